"""Writes and reads a scorer as a file. Reading validates it, so a bad file is never served."""

import importlib.util
import json
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any, Literal

import numpy as np
import safetensors.numpy
from pydantic import Field, ValidationError
from scipy.sparse import csr_array

from mien.models import Format
from mien.models.base import Model
from mien_shared.infra.scorers.onnx_graph import Graph, write_graph
from mien_shared.infra.scorers.onnx_runtime import NEEDS_EXTRA
from mien_shared.maths.scoring.features import SIMILARITY_KINDS
from mien_shared.maths.scoring.scorer import Network, Scorer, Weights
from mien_shared.maths.scoring.vocabulary import Vocabulary
from mien_shared.validation import describe_errors

LAYOUT = "mien-scorer/1"
_MAX_MAGNITUDE = 1e30


class FormatError(Exception):
    """The bytes are not a scorer that can be served here. The message says why."""


class _Header(Model):
    layout: Literal["mien-scorer/1"]
    encoder: str | None = None
    experience: float = Field(default=0, ge=0, le=1e12)
    temperature: float | None = Field(default=None, ge=1e-6)
    spread: float = Field(default=1, gt=0)


def writable_formats() -> list[Format]:
    has_onnx = importlib.util.find_spec("onnx") and importlib.util.find_spec("onnxruntime")
    return ["safetensors", "onnx", "json"] if has_onnx else ["safetensors", "json"]


def write(scorer: Scorer, format_: Format, *, is_compact: bool = False) -> bytes:
    """Serializes a scorer.

    `is_compact` halves the precision of the factors, which are most of its size.
    """
    assert isinstance(scorer.network, Weights)
    header = _Header.model_validate(vars(scorer) | {"layout": LAYOUT}, extra="ignore").model_dump()
    sides = {"context": scorer.contexts, "candidate": scorer.candidates}
    terms = {f"{side}_{k}": v for side, known in sides.items() for k, v in asdict(known).items()}
    weights = {
        name: array.astype(np.float16 if is_compact and "factors" in name else np.float32)
        for name, array in scorer.network._asdict().items()
    }
    if format_ == "safetensors":
        return safetensors.numpy.save(terms | weights, {"mien": json.dumps(header)})
    tensors = terms | weights if format_ == "json" else terms
    text = json.dumps(header | {"tensors": {k: v.tolist() for k, v in tensors.items()}})
    return text.encode() if format_ == "json" else write_graph(weights, text)


def read(content: bytes, format_: Format) -> Scorer:
    """Deserializes and validates a scorer, or raises `FormatError`."""
    try:
        if format_ == "safetensors":
            tensors = safetensors.numpy.load(content)
            # The library reads a header only from a path. It is JSON after its 8-byte length.
            index = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
            return assemble(json.loads(index.get("__metadata__", {}).get("mien", "{}")), tensors)
        if format_ == "json":
            if not isinstance(document := json.loads(content), dict):
                raise FormatError("not a scorer in json: it must be one object")
            return assemble(document, document.get("tensors", {}))
        graph = Graph(content)
        document = json.loads(graph.header)
        return assemble(document, document.get("tensors", {}), graph)
    except FormatError:
        raise
    except ImportError:
        raise FormatError(NEEDS_EXTRA) from None
    except Exception as error:  # three parsers, each with errors of its own
        raise FormatError(f"not a scorer in {format_}: {error}") from error


def assemble(
    header: Mapping[str, Any], tensors: Mapping[str, Any], network: Network | None = None
) -> Scorer:
    """Builds a scorer from its header and tensors, or raises `FormatError` if they are invalid."""
    try:
        parsed = _Header.model_validate(header, extra="ignore")
    except ValidationError as error:
        raise FormatError(f"not a scorer of Mien's: {describe_errors(error.errors())}") from None
    contexts, candidates = _vocabulary("context", tensors), _vocabulary("candidate", tensors)
    if network is None:
        rank = len(_tensor("pair", tensors))
        empty = Weights.zeros(len(contexts), len(candidates), rank)._asdict()
        network = Weights(*(_tensor(name, tensors, like.shape) for name, like in empty.items()))
    rows = [csr_array(np.ones((1, len(side)))) for side in (contexts, candidates)]
    if not all(
        np.isfinite(part).all()
        for part in network.run(rows[0], rows[1], np.ones((1, len(SIMILARITY_KINDS))))
    ):
        raise FormatError("its scores are not finite")
    return Scorer(contexts, candidates, network, **parsed.model_dump(exclude={"layout"}))


def _vocabulary(side: str, tensors: Mapping[str, Any]) -> Vocabulary:
    keys = _tensor(f"{side}_keys", tensors).astype(np.int64)
    if keys.ndim != 1 or (np.diff(keys) <= 0).any():
        raise FormatError(f"{side}_keys must be a rising list")
    names = [f"{side}_{field.name}" for field in fields(Vocabulary)[1:]]
    return Vocabulary(keys, *(_tensor(name, tensors, keys.shape) for name in names))


def _tensor(name: str, tensors: Mapping[str, Any], shape: tuple[int, ...] | None = None) -> Any:
    if name not in tensors:
        raise FormatError(f"it has no tensor {name}")
    array = np.array(tensors[name], dtype=float, ndmin=1)
    if shape and array.size == 0 == shape[0]:  # JSON can't tell an empty matrix's width
        return array.reshape(shape)
    if shape and array.shape != shape:
        raise FormatError(f"{name} has the shape {array.shape}, where {shape} is needed")
    if not (np.abs(array) < _MAX_MAGNITUDE).all():
        raise FormatError(f"{name} holds a value that is not finite, or is absurdly large")
    return array
