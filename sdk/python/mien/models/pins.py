"""What a policy can serve besides traits, and who was served what in an experiment."""

from typing import Literal, Self

from pydantic import Field

from mien.models.base import Id, Model, Name, Whole
from mien.models.providers import Route

Format = Literal["safetensors", "onnx", "json"]
"""Of a scorer of choices."""
FileFormat = Format | Literal["peft", "peft_config", "gguf", "gguf_adapter"]


class ModelFile(Model):
    format: FileFormat
    path: str
    """Among the artifacts."""
    sha256: str
    size: int


class ModelPin(Model):
    name: str
    version: int
    file: ModelFile


class AdapterPin(Model):
    name: str
    version: int
    base_model: str
    files: list[ModelFile]

    @property
    def served_as(self) -> str:
        """With a digest, since a server may outlive Mien's data and be asked for another v1."""
        return f"{self.name[:50]}-v{self.version}-{self.files[0].sha256[:8]}".lower()


class Pins(Model):
    """What a policy serves in place of the usual. A rollback restores an earlier version's."""

    rule_set: Whole | None = None
    route: Route | None = None
    adapter: AdapterPin | None = None
    """What `route` leads to. The route is taken only while its server is known to have it."""
    choice_models: dict[Name, ModelPin] = Field(default_factory=dict)

    def under(self, newer: "Pins") -> Self:
        return type(self)(
            rule_set=self.rule_set if newer.rule_set is None else newer.rule_set,
            route=newer.route or self.route,
            adapter=newer.adapter if newer.route else self.adapter,
            choice_models=self.choice_models | newer.choice_models,
        )


class Assignment(Model):
    experiment_id: Id
    variant: Name
    unit: str
    """Who was randomized: a user, or a conversation that has no one user."""
    stage: Whole
    """How often a canary had ramped up by then."""
