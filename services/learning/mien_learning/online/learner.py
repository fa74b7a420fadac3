"""An agent's learner. It is pure: lessons and raters go in, and a best guess and beliefs come out.

Its evidence is a sum over raters. A lesson takes a rater's old say out of the sums and puts their
new say in, so a changed or withdrawn vote takes out just what is left of it.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import Field

from mien.models.base import Model
from mien.models.signals import RATINGS
from mien.models.steering import TRAITS, Bounds
from mien_learning.evidence.opinions import Lesson, Observation
from mien_learning.evidence.rewards import UNIT
from mien_learning.online import actions, diversity, epochs, owner_notes, regression
from mien_learning.online.baselines import RunningMean, centred
from mien_learning.online.best_guess import BestGuess, Findings
from mien_learning.online.drift import DriftDetector
from mien_learning.online.epochs import Epoch, Fall
from mien_learning.online.forgetting import Age
from mien_learning.online.information import (
    Array,
    Information,
    blurred,
    moments,
    nothing,
    observed,
    resized,
    without_intercept,
)
from mien_learning.online.measures import Measures
from mien_learning.online.raters import Rater
from mien_learning.online.relevance import log_factor_of_a_taste, relevance
from mien_shared.policy.tastes import Taste
from mien_shared.policy.thompson import CENTRE
from mien_shared.store import Collection

_MOST_TRAITS_EVER = 24
_REFIT_EVERY = 25
_VOTES_WHILE_NEW = 600
_USERS_NOTE_PRECISION = 8.0
_STYLE_MATTERS, _STYLE_STILL_MATTERS = 0.6, 0.75
"""Prior chances: at the start, and after a change in an audience that had minded it."""
_NOTHING_SEEN = Observation(0.0, 0.0, False, {}, {})


class Learner(Model):
    agent_id: str
    generation: int
    names: list[str] = Field(default_factory=lambda: list(TRAITS))
    """The traits that have been rated, in their coefficients' order. None ever leaves."""
    age: Age = Field(default_factory=Age)
    epochs: list[Epoch] = Field(default_factory=lambda: [Epoch()])
    best: BestGuess = Field(default_factory=BestGuess)
    origin: RunningMean = Field(default_factory=RunningMean)
    """What the running means are compared with. It follows the first of them for a while."""
    dissent: diversity.Sums = Field(default_factory=list)
    log_factor_of_tastes: float = 0.0
    """Every rater's `log_factor_of_taste`, added up."""
    action_sums: actions.Sums = Field(default_factory=dict)
    owner_tags: owner_notes.OwnerNotes = Field(default_factory=dict)
    inherited: Information | None = None
    """What its archetype knew when it began."""
    inherited_at: int = 0
    mean: list[float] = Field(default_factory=list)
    """The coefficients as of a few votes ago, for predictions that don't depend on batching."""
    measures: Measures = Field(default_factory=Measures)
    lessons: int = 0
    rated_episodes: int = 0
    notes_heard: dict[str, int] = Field(default_factory=dict)
    """How often each wish was voiced, for the reasons of versions."""
    is_pooled: bool = True
    """Whether its archetype has its latest evidence."""

    @property
    def unpooled_id(self) -> str | None:
        return None if self.is_pooled else self.agent_id

    @property
    def binding_tags(self) -> dict[str, owner_notes.OwnerNote]:
        newest = {name: notes[0] for name, notes in self.owner_tags.items() if notes}
        return {name: note for name, note in newest.items() if note.binds(self.age)}

    def review(
        self, settings: Mapping[str, float], bounds: Mapping[str, Bounds]
    ) -> tuple[dict[str, float], Findings]:
        """Move the best guess as far as the evidence allows, and give it."""
        tags = self.binding_tags
        bounds = {k: tags[k].narrow(own) if k in tags else own for k, own in bounds.items()}
        found = self.findings(settings)
        return self.best.review(found, settings, bounds), found

    def findings(self, settings: Mapping[str, float]) -> Findings:
        names = self.names + [name for name in settings if name not in self.names]
        tops = owner_notes.tops(self.owner_tags, settings)
        # A setting that votes have overruled no longer says where the peak is likely to be.
        overruled = {k: CENTRE for k in self.best.traits if not self.owner_tags.get(k)}
        prior, evidence, chance_of_change = self._weighed(names, tops | overruled)
        has_changed = chance_of_change > 0
        beliefs = regression.beliefs(names, prior + evidence)
        had_mattered = has_changed and any(one.fall and one.fall.best for one in self.epochs)
        chance = _STYLE_STILL_MATTERS if had_mattered else _STYLE_MATTERS
        if self.inherited is not None and not has_changed:
            # Agents differ in what is best, but hardly in whether style matters at all.
            pool = self.age.kept(self.inherited_at) * self.inherited
            evidence = evidence + resized(
                without_intercept(pool) - without_intercept(self._inheritance()), len(evidence)
            )
        return Findings(
            {name: beliefs[name] for name in settings},
            relevance(names, evidence, tops, chance),
            self.epochs[-1].number,
            chance_of_change,
            self.epochs[-1].is_falling,
        )

    def taste_of(self, rater: Rater, settings: Mapping[str, float]) -> dict[str, Taste]:
        return rater.taste(self.names, self._posterior(settings), self.age.kept(rater.tick))

    def own_evidence(self, names: Sequence[str]) -> Array:
        """`names` must start as the learner's do."""
        evidence, _ = epochs.in_force(self.epochs, None, regression.prior(names, {}))
        return evidence + owner_notes.evidence(self.owner_tags, names, self.age)

    def _posterior(self, settings: Mapping[str, float]) -> Array:
        prior, evidence, _ = self._weighed(self.names, owner_notes.tops(self.owner_tags, settings))
        return prior + evidence

    def _weighed(
        self, names: Sequence[str], tops: Mapping[str, float]
    ) -> tuple[Array, Array, float]:
        prior = regression.prior(names, tops)
        inherited = None if self.inherited is None else self._inheritance()
        return prior, *epochs.in_force(self.epochs, inherited, prior)

    def _inheritance(self) -> Array:
        assert self.inherited is not None
        return self.age.kept(self.inherited_at) * blurred(self.inherited, regression.AGENTS_DIFFER)

    def study(
        self,
        lesson: Lesson,
        raters: Mapping[str, Rater],
        settings: Mapping[str, float],
        goal: str = RATINGS,
    ) -> None:
        """`raters` holds all who are named in the lesson, and they are changed too."""
        self._advance(lesson, settings)
        for name in dict.fromkeys([*lesson.before, *lesson.after]):
            before = lesson.before.get(name, _NOTHING_SEEN)
            after = lesson.after.get(name, _NOTHING_SEEN)
            rater = raters[name]
            is_new = after.weight and after.kind not in lesson.basis.baselines
            if is_new:
                self._fix_baseline(lesson, after)
            self._swap(rater, lesson, before, after)
            self._hear_notes(rater, lesson, before, after)
            self.measures.note_rating(rater, lesson, after, goal)
            if before.signals != after.signals:
                self.measures.note_signals(rater, lesson, goal)
            if name not in lesson.after and lesson.is_final:
                self._take_back(rater, lesson, before)
            # A draw that was certain, as when frozen, is not the learner's to be judged by.
            elif is_new and lesson.draw.probability < 1:
                self._watch_for_a_fall(rater, after)
        held = {**settings, **self.best.traits}
        self.best.place(owner_notes.hear(self.owner_tags, lesson, held))
        self.lessons += 1
        everyone = (*lesson.before.items(), *lesson.after.items())
        if any(seen.weight or not raters[name].is_owner for name, seen in everyone):
            self.best.lessons = (self.best.lessons or 0) + 1
        self.rated_episodes += bool(lesson.after) - bool(lesson.before)

    def _advance(self, lesson: Lesson, settings: Mapping[str, float]) -> None:
        new_names = [name for name in lesson.draw.traits if name not in self.names]
        self.names = (self.names + new_names)[:_MOST_TRAITS_EVER]
        size, then = regression.size_for(self.names), self.age.tick
        self.age.tick = max(then, lesson.after_tick)
        kept = self.age.kept(then)
        for epoch in self.epochs:
            epoch.evidence = kept * resized(epoch.evidence, size)
        self.dissent = [(square * kept, known * kept) for square, known in self.dissent]
        self.log_factor_of_tastes *= kept
        self.action_sums = {k: (w * kept, v * kept) for k, (w, v) in self.action_sums.items()}
        if len(self.mean) != size or self.age.tick // _REFIT_EVERY > then // _REFIT_EVERY:
            self.mean = moments(self._posterior(settings))[0].tolist()
        if lesson.basis.epoch is None:
            lesson.basis.epoch = self.epochs[-1].number

    def _fix_baseline(self, lesson: Lesson, seen: Observation) -> None:
        epoch = self.epochs[-1]
        mean = epoch.means.setdefault(seen.kind, RunningMean())
        lesson.basis.baselines[seen.kind] = mean.baseline(self.origin)
        mean.observe(regression.features(self.names, lesson.draw.traits), seen.reward, seen.votes)
        epoch.votes += seen.votes
        # A new agent's ratings rise because it is learning, which is not to be taken off them.
        is_new = not epoch.number and epoch.votes <= _VOTES_WHILE_NEW
        if is_new and mean is next(iter(epoch.means.values())):
            self.origin = mean.model_copy()

    def _swap(self, rater: Rater, lesson: Lesson, before: Observation, after: Observation) -> None:
        names, age, at = self.names, self.age, lesson.basis.epoch
        size, kept = regression.size_for(names), age.kept(rater.tick)
        live = {epoch.number: epoch for epoch in self.epochs}
        rater.by_epoch = {n: resized(own, size) for n, own in rater.by_epoch.items() if n in live}
        says = {number: kept * say for number, say in rater.says(names).items()}
        for number, say in says.items():
            live[number].evidence -= say
        self.dissent = diversity.add(self.dissent, rater.dissent, -kept)
        if says:
            diversity.refit(rater, says[max(says)], np.array(self.mean), self.dissent, names)
        old = age.kept(lesson.before_tick) * self._information(rater, lesson, before)
        new = age.kept(lesson.after_tick) * self._information(rater, lesson, after)
        own = {number: kept * evidence for number, evidence in rater.by_epoch.items()}
        if at is not None and at in live:
            own[at] = own.get(at, nothing(size)) - old + new
            if rater.since_forgotten is not None:
                rater.since_forgotten = kept * resized(rater.since_forgotten, size)
                rater.since_forgotten -= old * (lesson.before_tick > rater.forgotten_at)
                rater.since_forgotten += new * (lesson.after_tick > rater.forgotten_at)
        # Less than this is only what rounding has left.
        rater.by_epoch = {number: one for number, one in own.items() if np.abs(one).max() > 1e-9}
        if not rater.by_epoch:
            rater.leeway, rater.dissent = [], []
        for number, say in rater.says(names).items():
            live[number].evidence += say
        self.dissent = diversity.add(self.dissent, rater.dissent, 1)
        self.log_factor_of_tastes -= kept * rater.log_factor_of_taste
        rater.log_factor_of_taste = 0.0
        if says and rater.by_epoch and rater.user_id:
            latest = rater.by_epoch[max(rater.by_epoch)]
            rater.log_factor_of_taste = log_factor_of_a_taste(names, latest)
        self.log_factor_of_tastes += rater.log_factor_of_taste
        if rater.action_sums or before.actions or after.actions:
            self._swap_actions(rater, lesson, before, after)
        rater.tick = age.tick

    def _information(self, rater: Rater, lesson: Lesson, seen: Observation) -> Array:
        names, draw = self.names, lesson.draw
        information = nothing(regression.size_for(names))
        if seen.weight and (usual := lesson.basis.baselines.get(seen.kind)):
            x = centred(regression.features(names, draw.traits), usual.features)
            information = observed(x, seen.reward - usual.reward, seen.weight * usual.precision)
        for trait in () if rater.is_owner else seen.notes.keys() & names:
            notes, value = seen.notes[trait], draw.traits[trait]
            best, direction = draw.best_guess.get(trait, value), 1 if notes > 0 else -1
            note = regression.note(names, trait, value, best, direction)
            information += abs(notes) * _USERS_NOTE_PRECISION * note
        return information

    def _swap_actions(
        self, rater: Rater, lesson: Lesson, before: Observation, after: Observation
    ) -> None:
        kept, own = self.age.kept(rater.tick), rater.action_sums
        actions.add(self.action_sums, rater.say_in_actions(), -kept)
        rater.action_sums = {}
        actions.add(rater.action_sums, own, kept)
        for seen, tick, sign in ((before, lesson.before_tick, -1), (after, lesson.after_tick, +1)):
            sums = {k: (t.weight / UNIT, t.weighted_value / UNIT) for k, t in seen.actions.items()}
            actions.add(rater.action_sums, sums, sign * self.age.kept(tick))
        actions.add(self.action_sums, rater.say_in_actions(), 1)

    def _hear_notes(
        self, rater: Rater, lesson: Lesson, before: Observation, after: Observation
    ) -> None:
        """Also keeps the counts by which a user has a taste, and tags imply a preference."""
        for seen, tick, sign in ((before, lesson.before_tick, -1), (after, lesson.after_tick, +1)):
            if seen is not _NOTHING_SEEN and tick > rater.forgotten_at:
                rater.episodes += sign
                for trait, notes in seen.notes.items():
                    rater.notes[trait] = rater.notes.get(trait, 0) + sign * notes
        for trait, notes in after.notes.items():
            if abs(notes) > abs(before.notes.get(trait, 0)) and trait in self.names:
                who = "the owner" if rater.is_owner else "users"
                wish = f"heard {who} ask for {'more' if notes > 0 else 'less'} {trait}"
                self.notes_heard[wish] = self.notes_heard.get(wish, 0) + 1
                self.best.asked[trait] = self.best.asked.get(trait, 0) + notes

    def _watch_for_a_fall(self, rater: Rater, seen: Observation) -> None:
        detector = self.epochs[-1].detectors.setdefault(seen.kind, DriftDetector())
        capped, tick = None if rater.is_owner else rater.name, self.age.tick
        if detector.is_alarmed_by(seen.reward, seen.votes, capped, tick):
            detector.by_rater = {}
            fall = Fall(detector=detector, kind=seen.kind, tick=tick, best=dict(self.best.traits))
            self.epochs = epochs.with_another(self.epochs, fall)

    def _take_back(self, rater: Rater, lesson: Lesson, seen: Observation) -> None:
        """A vote that is withdrawn or excluded leaves the detectors too."""
        self.best.has_lost_votes |= bool(seen.weight or not rater.is_owner)
        if not rater.episodes:
            self.measures.harm.take_back(rater.stakes)
        for epoch in self.epochs:
            is_undone = epoch.take_back(seen, lesson)
            if is_undone and epoch.fall and epoch is self.epochs[-1]:
                self.best.restore(epoch.fall.best)


LEARNERS = Collection(
    "learning_learners",
    Learner,
    key=("agent_id",),
    holds="projection",
    indexes={"unpooled": ("unpooled_id",)},
    agent_field="agent_id",
)


def of_generation(learner: Learner | None, agent_id: str, generation: int) -> Learner:
    """An agent that was deleted and made again starts with no evidence."""
    if learner and learner.generation >= generation:
        return learner
    return Learner(agent_id=agent_id, generation=generation)
