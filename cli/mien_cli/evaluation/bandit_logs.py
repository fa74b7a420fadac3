"""Implements `mien eval estimate`: off-policy estimates from a CSV of any bandit's logs."""

import io
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mien_cli.importing.columns import normalize_name
from mien_cli.output import CommandError, print_json, print_table
from mien_cli.tables import NoHeaderError, read_table
from mien_cli.text_decoding import read_text
from mien_learning.offline.evaluation.off_policy import LoggedSamples, estimate

_MIN_PROBABILITY = 1e-100
_BOOLEANS = {"true": "1", "false": "0"}


def print_estimate(
    path: Path, reward: str, probability: str, target: str, range_: str | None, *, as_json: bool
) -> None:
    fixed_target = _parse_number(target)
    if fixed_target is not None and not 0 < fixed_target <= 1:
        raise CommandError("--target: a chance lies above 0 and up to 1.")
    columns = {"--reward": reward, "--probability": probability}
    table = np.array(list(_rows(path, columns if fixed_target else columns | {"--target": target})))
    if not len(table):
        raise CommandError(f"{path} holds no rows.")
    lines, rewards, logged = table.T[:3]
    targets = np.full(len(table), fixed_target) if fixed_target else table[:, 3]
    least, most = _parse_range(range_) if range_ else (-1 if rewards.min() < 0 else 0, 1)
    checks = {
        f"{reward} is not from {least:g} to {most:g}. See --range": (rewards < least)
        | (rewards > most),
        f"{probability} must be above 0 and at most 1": (logged < _MIN_PROBABILITY) | (logged > 1),
        f"{target} must be from 0 to 1": (targets < 0) | (targets > 1),
    }
    for message, is_wrong in checks.items():
        if is_wrong.any():
            raise CommandError(f"{path}: line {lines[is_wrong][0]:.0f}: {message}.")
    result = estimate(LoggedSamples(rewards, targets / logged), least, most)
    if as_json:
        print_json(result)
        return
    rows = [
        ("IPS", f"{result.ips:.4g}"),
        (
            "Self-normalized",
            "-" if result.self_normalized is None else f"{result.self_normalized:.4g}",
        ),
        ("Its 95% interval", f"{result.low:.4g} to {result.high:.4g}"),
        ("Effective sample size", f"{result.effective_sample_size:,.1f}"),
        ("The logs' own mean", f"{rewards.mean():.4g}"),
    ]
    print_table(("Logs", f"{result.logs:,}"), rows)
    if result.why_not:
        print(f"\nThe logs can't tell: {result.why_not}.")


def _rows(path: Path, columns: dict[str, str]) -> Iterator[list[float]]:
    """Yields each row's line number, followed by its numbers. `columns` maps flags to names."""

    def is_header(cells: list[str]) -> bool:
        return all(
            list(map(normalize_name, cells)).count(normalize_name(name)) == 1
            for name in columns.values()
        )

    # Only numbers and headings are used, so other text may be in any encoding.
    text = io.StringIO(read_text(path, errors="replace"), newline="")
    try:
        table = read_table(text, is_header)
        header = list(map(normalize_name, table.header))
        for line, cells in table.rows:
            if "".join(cells[len(header) :]).strip():
                raise CommandError(f"line {line}: more cells than headings")
            if (
                list(map(normalize_name, cells)) != header
            ):  # joined files may spell their headers apart
                named = dict(zip(header, cells, strict=False))
                yield [line, *(_cell(line, name, named) for name in columns.values())]
    except NoHeaderError as error:
        raise CommandError(
            f"{path}: no header row has one column for each of {', '.join(columns.values())}. "
            f"Name them with {', '.join(columns)}. {error}."
        ) from None
    except CommandError as error:
        raise CommandError(f"{path}: {error}.") from None


def _cell(line: int, name: str, named: dict[str, str]) -> float:
    text = named.get(normalize_name(name), "").strip()
    if (number := _parse_number(_BOOLEANS.get(text.lower(), text))) is None:
        raise CommandError(f"line {line}: {name} is {text[:40]!r}, and not a number")
    return number


def _parse_number(text: str) -> float | None:
    """Reads a finite number, such as 0.5, 0,5 or 1/2, or returns None."""
    numerator, _, denominator = text.replace(",", ".").partition("/")
    try:
        number = float(numerator) / float(denominator or 1)
    except (ValueError, ZeroDivisionError):
        return None
    return number if math.isfinite(number) else None


def _parse_range(text: str) -> tuple[float, float]:
    least, most = (_parse_number(end) for end in text.partition("..")[::2])
    if least is None or most is None or least >= most:
        raise CommandError("--range takes LEAST..MOST, as in 0..100.")
    return least, most
