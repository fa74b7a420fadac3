"""Datasets built from feedback."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mien.models.base import AgentId, Id, Model, Name, StatedTime, Time, Unit, Whole

DatasetKind = Literal["sft", "preference", "unpaired", "choices"]
DatasetSplit = Literal["train", "eval", "all"]


class Period(Model):
    since: StatedTime | None = None
    until: StatedTime | None = None
    """Up to but not including."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.since and self.until and self.since >= self.until:
            raise ValueError("since: must be before `until`")
        return self


class Recipe(Period):
    """The same recipe on the same feedback gives the same bytes."""

    kind: DatasetKind
    agent_id: AgentId | None = None
    archetype: Id | None = None
    choice: Name | None = None
    least_confidence: Unit = 0
    most_examples: Annotated[Whole, Field(ge=1, le=100_000)] = 10_000
    """The newest are kept."""
    eval_share: Annotated[Unit, Field(le=0.9)] = 0.2
    mask: bool = True
    """Whether e-mail addresses, phone numbers and keys are replaced."""
    with_steps: bool = False
    """For `sft`: whether a reply's reasoning steps go before it, inside <think> tags."""
    with_judge: bool = True
    """Whether the judge's ratings count."""
    seed: Whole = 0

    @model_validator(mode="after")
    def _check_scope(self) -> Self:
        if (self.agent_id is None) == (self.archetype is None):
            raise ValueError("agentId: give either it or `archetype`")
        if self.choice and self.kind != "choices":
            raise ValueError("choice: goes only with the kind `choices`")
        return self


class NewDataset(Recipe):
    name: Name | None = None
    """By default, made from the agent or archetype and the kind."""


class Catalogued(Model):
    """A version of a dataset or a model. It is named as `name`, `name@3` or `name@label`."""

    name: Name
    version: int
    label: Name | None = None
    agent_ids: list[str]
    """Whose feedback is in it. A key must reach them all to see it."""
    created_at: Time


class DatasetFile(Model):
    path: str
    sha256: str
    examples: int


class Dataset(Catalogued):
    recipe: Recipe
    hash: str
    train: DatasetFile
    eval: DatasetFile
    first_at: Time | None
    last_at: Time | None
    sources: dict[str, int]
    """How many examples came from ratings, corrections, regenerations and so on."""
    left_out: dict[str, int]
    """By reason."""
    masked: dict[str, int]
