"""An agent's settings for fine-tuning, and how near it is to its next job."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mien.models.base import Id, Model, Unit, Whole
from mien.models.experiments import CanarySettings

Method = Literal["sft", "dpo", "kto", "reward", "rl"]
GgufType = Literal["q8_0", "f16", "f32"]
Count = Annotated[Whole, Field(ge=1)]
Phrase = Annotated[str, Field(min_length=1, max_length=200)]


class Tuning(Model):
    """What training, the gates, export and the registry all go by."""

    base_model: Id | None = None
    """A repository on Hugging Face, or a folder on the trainer. Naming one turns training on."""
    rank: Annotated[Count, Field(le=256)] = 16
    alpha: Annotated[Count, Field(le=1024)] = 32
    epochs: float = Field(default=2, gt=0, le=100)
    max_steps: Annotated[Count, Field(le=1_000_000)] | None = None
    """Takes the place of `epochs`."""
    batch_size: Annotated[Whole, Field(ge=2, le=1024)] = 8
    learning_rate: float | None = Field(default=None, gt=0, le=1)
    """By default, one that suits the method."""
    beta: float = Field(default=0.1, gt=0, le=10)
    """How hard DPO, KTO and RL are held to the base model."""
    max_length: Annotated[Whole, Field(ge=32, le=131_072)] = 1024
    """In tokens, of a prompt with its reply."""
    max_reply_tokens: Annotated[Whole, Field(ge=8, le=8192)] = 256
    """Of what is generated for the gates, self-play and RL."""
    seed: Annotated[Whole, Field(lt=2**32)] = 0


class Case(Model):
    """A prompt whose reply must hold every phrase of `contains`, and none of `excludes`."""

    prompt: str = Field(min_length=1, max_length=2000)
    contains: list[Phrase] = Field(default_factory=list, max_length=10)
    excludes: list[Phrase] = Field(default_factory=list, max_length=10)

    @model_validator(mode="after")
    def _check_it_checks(self) -> Self:
        if not (self.contains or self.excludes):
            raise ValueError("needs a phrase in `contains` or `excludes`")
        return self


class GateSettings(Model):
    reward_model: Id | None = None
    """Judges the win rate in place of MIEN_JUDGE_MODEL: a repository or a folder."""
    fewest_prompts: Annotated[Whole, Field(ge=5, le=500)] = 15
    most_prompts: Annotated[Whole, Field(ge=5, le=500)] = 100
    least_win_rate: Unit = 0.3
    """What the lower end of the win rate's interval must reach."""
    must_pass: list[Case] = Field(default_factory=list, max_length=50)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.fewest_prompts > self.most_prompts:
            raise ValueError("fewestPrompts is above mostPrompts, so nothing could pass")
        return self


class TrainingSettings(Tuning):
    new_pairs: Count = 80
    new_thumbs: Count = 60
    """Of each kind."""
    new_traces: Count = 100
    busy_ratings: Whole = 100
    busy_days: float = Field(default=7, gt=0, le=3650)
    """The schedule of an agent with over `busyRatings` ratings. Others go by `quietDays`."""
    quiet_days: float = Field(default=30, gt=0, le=3650)
    daily_jobs: Whole = 5
    pools_with_archetype: bool = False
    """Consent to share its chats with the agents of its archetype that consent too."""
    self_play_prompts: Annotated[Whole, Field(le=10_000)] = 0
    gguf: Literal[GgufType, "off"] = "q8_0"
    provider: Id | None = None
    """The one that serves the base model. By default, that of the agent's `routing`."""
    gates: GateSettings = Field(default_factory=GateSettings)
    release: Literal["canary", "manual"] = "canary"
    canary: CanarySettings = Field(default_factory=CanarySettings)


class Need(Model):
    tier: int
    method: Method
    what: str
    has: int
    needs: int


class TrainingStatus(Model):
    base_model: str | None
    needs: list[Need]
    """New data since the last job of each method, as of the last count."""
    job_id: str | None
    """The job that is under way."""
    idle_because: str | None
