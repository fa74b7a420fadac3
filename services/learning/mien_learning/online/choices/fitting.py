"""Fits a scorer to slates, under any loss on their values.

As in LoRA, the candidates' factors start as a random projection and the contexts' as zero. The
prior is centred there, so the fit is nearly convex and has no saddle at zero to stick in, and the
projection bends only where the data insist.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from mien_shared.maths.scoring.bag_of_words import Array
from mien_shared.maths.scoring.features import Slate
from mien_shared.maths.scoring.scorer import Scorer, Weights
from mien_shared.maths.scoring.vocabulary import Vocabulary

Loss = Callable[[Array], tuple[float, Array]]
"""Maps the slates' values to a negative log-likelihood and its gradient."""

_MOST_BYTES, _BYTES_A_TERM, _BYTES_A_FACTOR = 448 * 1024, 44, 2
"""These limit the vocabulary, so that a scorer fits in one event whatever its rank."""
_PRIOR_DEVIATIONS = {
    "bias": 1.0,
    "context_linear": 0.1,
    "candidate_linear": 0.1,
    "candidate_factors": 0.05,
    "match": 3.0,
    "pair": 0.5,
    "overlap": 1.0,
}


class Slates:
    """Holds many slates as matrices."""

    def __init__(self, slates: Sequence[Slate], contexts: Vocabulary, members: Vocabulary) -> None:
        sizes = np.array([len(slate.members) for slate in slates])
        owners = np.repeat(np.arange(len(slates)), sizes)
        self._sizes = sizes[:, None]
        self._summing = csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))))
        self._owners = owners
        self._contexts = contexts.matrix([slate.context for slate in slates])
        self._members = members.matrix([bag for slate in slates for bag in slate.members])
        self._matches = np.array([slate.matches for slate in slates]) / self._sizes
        self._overlaps = np.array([slate.overlaps for slate in slates]) / self._sizes
        self._has_pairs = bool(sizes.max() > 1)

    def values(self, weights: Weights) -> tuple[Array, Callable[[Array], Weights]]:
        """Returns each slate's value, and a function that backpropagates to the weights."""
        contexts, members, sizes, owners = self._contexts, self._members, self._sizes, self._owners
        wants = contexts @ weights.context_factors
        embedded = members @ weights.candidate_factors
        sums = self._summing @ embedded
        own = members @ weights.candidate_linear
        if self._has_pairs:
            others = sums[owners] - embedded
            pull = others @ weights.pair
            own += _row_dots(pull, embedded) / 2
        values = (
            weights.bias
            + contexts @ weights.context_linear
            + (self._summing @ own + _row_dots(wants, sums)) / sizes[:, 0]
            + self._matches @ weights.match
            + self._overlaps @ weights.overlap
        )

        def backward(slopes: Array) -> Weights:
            shared = slopes[:, None] / sizes
            toward, pair = wants[owners], np.zeros_like(weights.pair)
            if self._has_pairs:
                toward += pull
                pair = (shared[owners] * embedded).T @ others / 2
            return Weights(
                bias=slopes.sum(keepdims=True),
                context_linear=contexts.T @ slopes,
                candidate_linear=members.T @ shared[owners, 0],
                context_factors=contexts.T @ (shared * sums),
                candidate_factors=members.T @ (shared[owners] * toward),
                match=slopes @ self._matches,
                pair=pair,
                overlap=slopes @ self._overlaps,
            )

        return values, backward


def fit(
    slates: Sequence[Slate],
    loss: Loss,
    rank: int,
    steps: int,
    start: Scorer | None = None,
    spread: float = 1.0,
) -> tuple[Vocabulary, Vocabulary, Weights]:
    """Returns the likeliest weights that `steps` steps of L-BFGS find, continuing from `start`."""
    _keep_to_one_thread()
    most_terms = _MOST_BYTES // (_BYTES_A_TERM + _BYTES_A_FACTOR * rank)
    members = Vocabulary.of([bag for slate in slates for bag in slate.members], most_terms // 3)
    contexts = Vocabulary.of([slate.context for slate in slates], most_terms - len(members))
    matrices = Slates(slates, contexts, members)
    prior = Weights.zeros(len(contexts), len(members), rank)
    prior.candidate_factors[:] = [_projection(key, rank) for key in members.keys.tolist()]
    mean = _flat(prior)
    by_part = _PRIOR_DEVIATIONS | {"context_factors": spread}
    deviations = np.repeat(
        [by_part[name] for name in Weights._fields], [part.size for part in prior]
    )

    def objective(offsets: Array) -> tuple[float, Array]:
        values, backward = matrices.values(_shaped(mean + deviations * offsets, prior))
        cost, slopes = loss(values)
        return cost + float(offsets @ offsets) / 2, deviations * _flat(backward(slopes)) + offsets

    first = (_flat(_carried_over(start, contexts, members, prior)) - mean) / deviations
    found = minimize(
        objective, first, jac=True, method="L-BFGS-B", options={"maxiter": steps, "maxcor": 5}
    )
    return contexts, members, _shaped(mean + deviations * found.x, prior)


@cache
def _keep_to_one_thread() -> None:
    """Limits BLAS to one thread.

    Its threads spin as they wait, so beside a server they make a fit several times slower.
    """
    threadpool_limits(1, "blas")


def _carried_over(
    start: Scorer | None, contexts: Vocabulary, members: Vocabulary, prior: Weights
) -> Weights:
    """Returns the old scorer's weights in the new vocabularies, with the prior for new terms."""
    old = start.network if start else None
    if not (start and isinstance(old, Weights) and old.rank == prior.rank):
        return prior
    parts = old._asdict()
    sides = {"context": (start.contexts, contexts), "candidate": (start.candidates, members)}
    for side, (before, after) in sides.items():
        known, columns = before.find(after.keys)
        for name in (f"{side}_linear", f"{side}_factors"):
            parts[name] = getattr(prior, name).copy()
            parts[name][known] = getattr(old, name)[columns]
    return Weights(**parts)


@lru_cache(65536)
def _projection(key: int, rank: int) -> Array:
    direction = np.random.default_rng(key).standard_normal(rank)
    return direction / np.linalg.norm(direction)


def _flat(weights: Weights) -> Array:
    return np.concatenate([part.ravel() for part in weights])


def _shaped(flat: Array, like: Weights) -> Weights:
    pieces = np.split(flat, np.cumsum([part.size for part in like])[:-1])
    return Weights(*(piece.reshape(part.shape) for piece, part in zip(pieces, like, strict=True)))


def _row_dots(left: Array, right: Array) -> Array:
    dots: Array = np.einsum("ij,ij->i", left, right)
    return dots
