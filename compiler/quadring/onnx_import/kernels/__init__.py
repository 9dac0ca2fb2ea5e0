"""The whitelist: groups of ONNX nodes that one hand-written kernel replaces.

Exporters spell these in many ways. So a kernel finds only the outline of its region, reads its
parameters off the region's response to probes, and then must equal the region on random data.
"""

from quadring.onnx_import.kernels.attention import find_attention
from quadring.onnx_import.kernels.region import Match
from quadring.onnx_import.kernels.tail import find_tail
from quadring.onnx_import.source import Node, SourceGraph

# By the operator from which the search starts.
WHITELIST = {"Softmax": find_attention, "TopK": find_tail}


def find_kernels(source: SourceGraph) -> dict[Node, Match]:
    """For each node that a kernel may replace, its match. Matches do not overlap."""
    matches: dict[Node, Match] = {}
    for node in source.nodes:
        if node.op in WHITELIST and node not in matches:
            match = WHITELIST[node.op](source, node)
            if match and match.is_private(source) and matches.keys().isdisjoint(match.nodes):
                matches.update(dict.fromkeys(match.nodes, match))
    return matches


__all__ = ["Match", "find_kernels"]
