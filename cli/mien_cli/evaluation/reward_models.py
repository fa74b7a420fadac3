"""Implements `mien eval reward-model`, which scores a reward model on preference pairs."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError

from mien.models.base import Model
from mien_cli.discovery import connect
from mien_cli.output import CommandError, escape_controls, print_json
from mien_cli.text_decoding import read_text
from mien_shared.maths.proportions import Proportion, win_score
from mien_shared.validation import describe_errors
from mien_trainer.examples import Chat
from mien_trainer.workspace import JobError

Score = Callable[[Chat, list[str]], list[float]]


class _Message(Model):
    role: str
    content: str


def _text_as_message(role: str) -> BeforeValidator:
    def as_messages(value: Any) -> Any:
        return [{"role": role, "content": value}] if isinstance(value, str) else value

    return BeforeValidator(as_messages)


class _Pair(Model):
    prompt: Annotated[list[_Message], Field(min_length=1), _text_as_message("user")]
    chosen: Annotated[list[_Message], Field(min_length=1), _text_as_message("assistant")]
    rejected: Annotated[list[_Message], Field(min_length=1), _text_as_message("assistant")]


def evaluate(model: str, dataset: str | None, file: Path | None, *, as_json: bool) -> None:
    is_local = Path(model).is_dir()
    if "/" in model and not is_local:
        raise CommandError(f"There is no folder {model}.")
    if (dataset and file) or (is_local and not (dataset or file)):
        raise CommandError("Give either --dataset or --pairs.")
    with ExitStack() as exits:
        if not (is_local and file):
            client = exits.enter_context(connect())
        if not is_local:
            found = client.get_model(model)
            if found.kind != "reward" or not found.dataset:
                raise CommandError(f"{model} is no reward model. `mien train reward` makes one.")
            dataset = dataset or f"{found.dataset.name}@{found.dataset.version}"
        source = str(file or dataset)
        content = read_text(file).encode() if file else client.download_dataset(source, "eval")
        pairs = list(_pairs_in(content, source))
        if not pairs:
            raise CommandError(f"{source} has no pairs{'' if file else ' that are held out'}.")
        score: Score = (
            _load_scorer(model)
            if is_local
            else lambda *case: client.score_replies(*case, model=model).scores
        )
        accuracy = Proportion.of([win_score(*score(prompt, replies)) for prompt, replies in pairs])
    longer = Proportion.of([win_score(*map(len, replies)) for _, replies in pairs])
    if as_json:
        print_json(
            {
                "model": model,
                "pairs": source,
                "accuracy": accuracy._asdict(),
                "longerWins": longer._asdict(),
            }
        )
    else:
        print(
            escape_controls(f"On {source}, with 95% intervals:\n  {model} is right in {accuracy}")
        )
        print(f'  "the longer reply wins" is right in {longer}')


def _pairs_in(content: bytes, source: str) -> Iterator[tuple[Chat, list[str]]]:
    for number, line in enumerate(content.splitlines(), 1):
        if line.strip():
            try:
                pair = _Pair.model_validate_json(line, extra="ignore")
            except ValidationError as error:
                raise CommandError(
                    f"{source}, line {number}: {describe_errors(error.errors())}"
                ) from None
            yield (
                [dict(each) for each in pair.prompt],
                [pair.chosen[-1].content, pair.rejected[-1].content],
            )


def _load_scorer(folder: str) -> Score:
    # Transformers would warn that the base model has no score head, which the adapter supplies.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    try:
        from mien_trainer.worker.rewards import RewardModel

        return RewardModel(folder).score
    except ImportError:
        raise CommandError("A reward model in a folder needs pip install 'mien[train]'") from None
    except JobError as error:
        raise CommandError(str(error)) from None
