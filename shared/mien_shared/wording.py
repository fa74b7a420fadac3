"""Helps to word the messages that people read."""


def counted(number: int, noun: str) -> str:
    """Returns a number with its noun, as in "1 job" or "2,000 jobs"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
