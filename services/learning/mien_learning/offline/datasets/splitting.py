"""Holds examples out for evaluation, so that no conversation or prompt is in both splits."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence

import scipy  # which loads its slow submodules only when they are used

from mien_learning.offline.datasets.examples import Example
from mien_learning.offline.datasets.intents import intent_of, words_in

_LONGEST_GREETING = 3
_SHARE_THAT_IS_COMMON = 0.1


def group_keys(examples: Sequence[Example]) -> list[list[str]]:
    """Returns the keys that group each example: its conversations, and its prompt as written.

    A prompt's first and last question count too, unless they are as short and common as "hi
    there", which would tie everything together. So would a choice's features.
    """
    ends = [_ends_of(example) for example in examples]
    counts = Counter(end for own in ends for end in own)
    most = _SHARE_THAT_IS_COMMON * len(examples)
    return [
        [
            *example.conversations,
            *_prompt_of(example),
            *(
                end
                for end, words in own.items()
                if words > _LONGEST_GREETING or counts[end] <= most
            ),
        ]
        for example, own in zip(examples, ends, strict=True)
    ]


def _prompt_of(example: Example) -> list[str]:
    if "prompt" in example.row:
        return [repr(intent_of(example.row["prompt"]))]
    words = words_in(example.row.get("context", {}).get("text") or "")
    return [" ".join(words)] if words else []


def _ends_of(example: Example) -> dict[str, int]:
    """Returns the prompt's first and last question, each with its length in words."""
    asked = [message for message in example.row.get("prompt", ()) if message["role"] == "user"]
    return {
        repr(intent_of([each])): len(words_in(each["content"])) for each in asked[:1] + asked[-1:]
    }


def held_out(keys: Sequence[Sequence[str]], share: float, seed: int) -> set[int]:
    """Returns the positions of about `share` of the examples. Those that share a key stay together.

    Groups are taken in the order of a hash, so most keep their side as a dataset grows.
    """
    joined = scipy.cluster.hierarchy.DisjointSet(key for own in keys for key in own)
    for first, *others in keys:
        for other in others:
            joined.merge(first, other)
    groups = defaultdict(list)
    for place, own in enumerate(keys):
        groups[joined[own[0]]].append(place)

    def rank(root: str) -> bytes:
        return hashlib.sha256(f"{seed}\n{min(joined.subset(root))}".encode()).digest()

    taken: set[int] = set()
    for root in sorted(groups, key=rank):
        group, wanted = groups[root], share * len(keys) - len(taken)
        if len(group) < 2 * wanted and len(taken) + len(group) < len(keys):
            taken.update(group)
    return taken
