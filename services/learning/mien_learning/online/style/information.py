"""Represents Gaussian evidence about a vector of coefficients in information form.

An array's first column is the precision times the mean, and the rest is the precision. In this
form evidence is added by adding, taken out by subtracting, and forgotten by scaling.
"""

import base64
import math
from functools import cache
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

Array = NDArray[np.floating[Any]]


VAGUE = 0.01
"""A precision that carries almost no information, and keeps a matrix invertible."""


def zeros(size: int) -> Array:
    return np.zeros((size, size + 1))


def observed(features: Array, value: float, precision: float) -> Array:
    """Returns the evidence from one observation of `features @ coefficients`."""
    return np.outer(features * precision, np.concatenate(([value], features)))


def resized(information: Array, size: int) -> Array:
    """Truncates or pads the evidence. Nothing is known about coefficients that are added."""
    if len(information) == size:
        return information
    kept, result = min(size, len(information)), zeros(size)
    result[:kept, : kept + 1] = information[:kept, : kept + 1]
    return result


def marginalize(information: Array, variances: Array) -> Array:
    """Turns evidence about `a + u` into evidence about `a`, for a random effect u.

    However much evidence there is, the result's precision stays under 1 / variances. That bounds
    one rater's influence on an agent, and one agent's influence on an archetype.
    """
    return np.linalg.solve(
        _identity(len(information)) + information[:, 1:] * variances, information
    )


@cache
def _identity(size: int) -> Array:
    return np.eye(size)


def moments(information: Array) -> tuple[Array, Array]:
    """Returns the mean and the covariance."""
    covariance = np.linalg.inv(information[:, 1:])
    return covariance @ information[:, 0], covariance


def log_evidence(information: Array) -> float:
    """Returns the log of the Gaussian's integral, less a constant.

    Differences are log Bayes factors.
    """
    shift, precision = information[:, 0], information[:, 1:]
    return float(shift @ np.linalg.solve(precision, shift) - np.linalg.slogdet(precision)[1]) / 2


def without_intercept(information: Array) -> Array:
    """Marginalizes the intercept out, which leaves the evidence on the other coefficients."""
    result: Array = information - np.outer(information[:, 1], information[0]) / (
        information[0, 1] + VAGUE
    )
    result[0], result[:, 1] = 0, 0
    return result


def from_moments(mean: Array, covariance: Array) -> Array:
    precision = np.linalg.inv(covariance)
    return np.column_stack((precision @ mean, precision))


@cache
def _upper_triangle(size: int) -> tuple[Any, ...]:
    return np.triu_indices(size)


def _pack(information: Array) -> str:
    """Encodes it for storage without the symmetric half, since there is one for every rater."""
    upper = information[:, 1:][_upper_triangle(len(information))]
    numbers = np.concatenate((information[:, 0], upper))
    return base64.b64encode(numbers.astype("<f8").tobytes()).decode()


def _unpack(stored: str | Array) -> Array:
    if not isinstance(stored, str):
        return stored
    numbers = np.frombuffer(base64.b64decode(stored), "<f8")
    size = (math.isqrt(9 + 8 * len(numbers)) - 3) // 2
    information, upper = zeros(size), _upper_triangle(size)
    information[:, 0] = numbers[:size]
    information[:, 1:][upper] = information[:, 1:][upper[::-1]] = numbers[size:]
    return information


Information = Annotated[Array, PlainValidator(_unpack), PlainSerializer(_pack, when_used="json")]
