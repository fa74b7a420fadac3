"""Writes a scorer's network as an ONNX graph, and runs such a graph. It needs the `onnx` extra."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from mien_shared.infra.scorers.onnx_runtime import session_of
from mien_shared.maths.scoring.bag_of_words import Array
from mien_shared.maths.scoring.scorer import Output

_HEADER = "mien"

_GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
scorer (float[1, C] context, float[N, Y] candidates, float[N, L] matches)
    => (float[N] members, float[N, R] embedded, float[N, R] paired, float[L] overlap_weights)
{
    embedded = MatMul(candidates, candidate_factors)
    wants = MatMul(context, context_factors)
    affinity = Einsum<equation = "nr,cr->n">(embedded, wants)
    of_context = MatMul(context, context_linear)
    of_candidate = MatMul(candidates, candidate_linear)
    of_likeness = MatMul(matches, match)
    members = Sum(bias, of_context, of_candidate, affinity, of_likeness)
    paired = MatMul(embedded, pair)
    overlap_weights = Identity(overlap)
}
"""


def write_graph(weights: Mapping[str, Array], header: str) -> bytes:
    from onnx import helper, numpy_helper, parser

    model = parser.parse_model(_GRAPH)
    model.graph.initializer.extend(
        numpy_helper.from_array(array.astype(np.float32), name) for name, array in weights.items()
    )
    helper.set_model_props(model, {_HEADER: header})
    return bytes(model.SerializeToString())


class Graph:
    """A scorer's `Network` that runs on ONNX Runtime."""

    def __init__(self, content: bytes) -> None:
        self._session = session_of(content)
        self.header: str = self._session.get_modelmeta().custom_metadata_map.get(_HEADER, "{}")

    def run(self, context: csr_array, candidates: csr_array, matches: Array) -> Output:
        inputs = {
            "context": context.toarray(),
            "candidates": candidates.toarray(),
            "matches": matches,
        }
        outputs = self._session.run(None, {k: v.astype(np.float32) for k, v in inputs.items()})
        return Output(*(output.astype(float) for output in outputs))
