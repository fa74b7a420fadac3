"""Who makes a choice: the app's fallback, a scorer, or each for a share of the time."""

from dataclasses import dataclass
from random import Random

from mien.models import ChoiceRequest, ChoiceSettings, Duel, Leader, Pick
from mien_shared.infra.scorers.encoder import Encoder
from mien_shared.maths.policy.bounds import GovernedSettings
from mien_shared.maths.scoring import sampling
from mien_shared.maths.scoring.features import ChoiceFeatures
from mien_shared.maths.scoring.scorer import Scorer

_SHARE_WHEN_LEADING = 0.95
"""The fallback keeps the rest, so that a scorer which has gone bad can be found out."""


@dataclass(frozen=True)
class Picker:
    scorer: Scorer | None = None
    is_registered: bool = False
    has_won: bool = False
    fault: str | None = None


@dataclass(frozen=True)
class ChoicePlan:
    leader: Leader
    scorer: Scorer | None
    scorer_share: float
    explores: bool

    @classmethod
    def of(
        cls,
        agent: GovernedSettings,
        settings: ChoiceSettings,
        contender: Picker,
        *,
        has_fallback: bool,
    ) -> "ChoicePlan":
        scorer, explores = contender.scorer, agent.exploration.enabled
        may_lead = contender.has_won and settings.takes_over and agent.autonomy == "auto"
        if agent.autonomy == "off":
            return cls("fallback", None, 0, explores=False)
        if scorer and contender.is_registered:
            return cls("model", scorer, 1, explores)
        if not has_fallback:
            return cls("online", scorer, 1, explores)
        if scorer and may_lead:
            return cls("online", scorer, _SHARE_WHEN_LEADING if explores else 1, explores)
        return cls("fallback", scorer, settings.exploration * explores, explores)

    def carry_out(
        self, request: ChoiceRequest, encoder: Encoder | None, random: Random
    ) -> tuple[list[Pick], Duel | None]:
        count = len(request.candidates)
        by_scorer = sampling.uniform(count)
        if self.scorer:
            appraisal = self.scorer.appraise(
                ChoiceFeatures(request, encoder if self.scorer.encoder else None)
            )
            by_scorer = (sampling.exploring if self.explores else sampling.greedy)(appraisal)
        elif not self.explores:
            by_scorer = sampling.following(range(count), by_scorer, count)
        by_rules = sampling.following(request.places_of(request.fallback), by_scorer, count)
        picked = sampling.pick(
            random, min(request.count, count), by_scorer, by_rules, self.scorer_share
        )
        picks = [
            Pick(id=request.candidates[place].id, probability=probability)
            for place, probability in zip(picked.places, picked.probabilities, strict=True)
        ]
        if not 0 < self.scorer_share < 1:
            return picks, None
        return picks, Duel(scorer_share=self.scorer_share, scorer_credit=picked.credit)
