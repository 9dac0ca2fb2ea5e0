"""Finds the whitelisted kernels: groups of ONNX nodes that one kernel replaces.

Exporters spell these in many ways. So a kernel finds only the outline of its region, reads its
parameters off the region's response to probes, and then must equal the region on random data.
"""

from itertools import product

from quadring.kernels.region import Match
from quadring.onnx_import.source import Node, SourceGraph
from quadring.whitelist import KERNELS


def find_kernels(source: SourceGraph) -> dict[Node, Match]:
    """For each node that a kernel may replace, its match. Matches do not overlap."""
    matches: dict[Node, Match] = {}
    for node, kernel in product(source.nodes, KERNELS):
        if node.op == kernel.start and node not in matches:
            match = kernel.pattern.load()(source, node)
            if match and match.is_private(source) and matches.keys().isdisjoint(match.nodes):
                matches.update(dict.fromkeys(match.nodes, match))
    return matches


__all__ = ["Match", "find_kernels"]
