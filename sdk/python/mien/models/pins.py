"""Models of what a policy can serve besides traits, and of a user's side in an experiment."""

from typing import Literal, Self

from pydantic import Field

from mien.models.base import Id, Model, Name, Whole
from mien.models.providers import Route

Format = Literal["safetensors", "onnx", "json"]
"""The file formats of a model that scores choices."""
FileFormat = Format | Literal["peft", "peft_config", "gguf", "gguf_adapter"]


class ModelFile(Model):
    """One file of a registered model."""

    format: FileFormat
    path: str
    """The file's path in the artifact store."""
    sha256: str
    size: int


class ModelPin(Model):
    """The exact file of a choice model that a policy serves."""

    name: str
    version: int
    file: ModelFile


class AdapterPin(Model):
    """The exact version of a fine-tuned adapter or a reward model, with its files."""

    name: str
    version: int
    base_model: str
    files: list[ModelFile]

    @property
    def served_as(self) -> str:
        """The adapter's name on a model server.

        It includes a digest, since a server may outlive Mien's data and be sent a different version
        1.
        """
        return f"{self.name[:50]}-v{self.version}-{self.files[0].sha256[:8]}".lower()


class Pins(Model):
    """The rule set, route and models that a policy serves in place of the usual ones.

    A rollback restores those of the earlier version.
    """

    rule_set: Whole | None = None
    route: Route | None = None
    adapter: AdapterPin | None = None
    """The adapter that `route` leads to.

    The route is used only while its server is known to have it.
    """
    choice_models: dict[Name, ModelPin] = Field(default_factory=dict)

    def under(self, newer: "Pins") -> Self:
        """Return these pins, overridden by those that `newer` sets."""
        return type(self)(
            rule_set=self.rule_set if newer.rule_set is None else newer.rule_set,
            route=newer.route or self.route,
            adapter=newer.adapter if newer.route else self.adapter,
            choice_models=self.choice_models | newer.choice_models,
        )


class Assignment(Model):
    """The side of an experiment that a user or a conversation was randomized into."""

    experiment_id: Id
    variant: Name
    unit: str
    """What was randomized: a user, or a conversation that has no single user."""
    stage: Whole
    """How many times a canary had ramped up by then."""
