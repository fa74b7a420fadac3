"""Live experiments, and canaries, which ramp up and roll back by themselves."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mien.models.base import Model, Name, Time, Unit, Whole
from mien.models.providers import Route

CONTROL = "control"

Share = Annotated[Unit, Field(ge=0.01, le=0.99)]


class NewPins(Model):
    rule_set: Whole | None = None
    route: Route | None = None
    adapter: str | None = None
    """A registered adapter that has passed its gates. It takes the place of `route`."""
    choice_models: dict[Name, str] = Field(default_factory=dict, max_length=20)
    """For each choice, a model: `name`, `name@3` or `name@label`, and perhaps `:onnx`."""


class Change(NewPins):
    """How one side differs from what is being served."""

    policy_version: Whole | None = None
    """Serves that version's best guess and pins. 0 is the owner's settings."""


class Variant(Change):
    name: Name = "candidate"
    share: Share | None = None
    """Of users. By default all sides are equal."""


class CanarySettings(Model):
    tolerance: Annotated[Unit, Field(le=0.5)] = 0
    """How much satisfaction a variant may lose and still be promoted, as for a cheaper model."""
    ramp: list[Share] = Field(default=[0.1, 0.25, 0.5], min_length=1, max_length=8)
    """A canary's share at each stage."""
    users_per_stage: Annotated[Whole, Field(ge=1)] = 20
    """How many of a canary's users must have rated it before it leaves a stage."""
    most_days: float = Field(default=14, gt=0, le=365)
    """A canary that has shown nothing by then is rolled back."""

    @model_validator(mode="after")
    def _check_ramp(self) -> Self:
        if self.ramp != sorted(set(self.ramp)):
            raise ValueError("ramp: each share must be larger than the one before")
        return self


class NewExperiment(CanarySettings):
    id: Name | None = None
    """Also seeds the split. The same id and content again changes nothing."""
    kind: Literal["experiment", "canary"] = "experiment"
    control: Change = Field(default_factory=Change)
    variants: list[Variant] = Field(min_length=1, max_length=4)

    @model_validator(mode="after")
    def _check_sides(self) -> Self:
        names = [CONTROL, *(variant.name for variant in self.variants)]
        if len(set(names)) < len(names):
            raise ValueError(f"variants: each needs a name of its own, and not {CONTROL}")
        if self.kind == "canary" and (len(self.variants) > 1 or self.variants[0].share):
            raise ValueError("variants: a canary has one, whose share is set by `ramp`")
        if self.kind == "canary" and self.control != Change():
            raise ValueError("control: a canary's is what is being served")
        if self.shares(0)[CONTROL] < 0.00999:
            raise ValueError("variants: their shares must leave at least 0.01 for the control")
        return self

    def shares(self, stage: int) -> dict[str, float]:
        """By side, with the control last."""
        left = 1 - sum(variant.share or 0 for variant in self.variants)
        equal = left / (1 + sum(not variant.share for variant in self.variants))
        usual = self.ramp[stage] if self.kind == "canary" else equal
        shares = {variant.name: variant.share or usual for variant in self.variants}
        return shares | {CONTROL: round(1 - sum(shares.values()), 12)}


class Interval(Model):
    estimate: float
    low: float
    high: float


class Side(Model):
    name: str
    share: float
    users: int
    """A user whom a canary's ramp has randomized again counts once for each time."""
    rated_users: int
    rating_rate: float | None
    satisfaction: float | None
    """From 0 to 1: the mean of its rated users' rewards."""
    failed_users: int
    """Those for whom it failed, or could not be served as asked."""
    lift: Interval | None = None
    """Satisfaction less the control's. It holds 95% of the time, however often it is read."""


class Check(Model):
    name: Literal["split", "rating_rate", "failures"]
    variant: str
    passed: bool
    detail: str


class Recommendation(Model):
    action: Literal["promote", "stop", "go_on"]
    variant: str | None = None
    reason: str


class Experiment(NewExperiment):
    id: Name
    agent_id: str
    state: Literal["running", "promoted", "stopped", "rolled_back"]
    stage: int
    started_at: Time
    ended_at: Time | None
    outcome: str | None
    """How it ended, and why."""
    sides: list[Side]
    checks: list[Check]
    recommendation: Recommendation


class Promotion(Model):
    variant: Name | None = None
    """Needed where there are several. `control` may be named too."""
