"""The host's models before and after the dies, which also lay tokens out as maps, and back."""

import math

import numpy as np

from quadring.onnx_import.boundary import Placement
from quadring.onnx_import.host_model import HostModel, extract_host_model
from quadring.onnx_import.rewriting import Rewriter
from quadring.onnx_import.source import SourceGraph


def host_before(source: SourceGraph, placement: Placement) -> HostModel | None:
    graph, entry, made = Rewriter(source), placement.entry, placement.graph.input
    for node in placement.before:
        graph.keep(node)
    if placement.views[entry].order is not None:
        graph.current = source.consumers[entry][0]
        planes = graph.add("Transpose", entry, perm=[0, 2, 1])
        entry = graph.add("Reshape", planes, np.array([1, made.channels, *made.size]))
    inputs = {source.input: source.shapes[source.input]}
    return extract_host_model(graph.so_far(), graph.nodes, inputs, [entry])


def host_after(source: SourceGraph, placement: Placement) -> HostModel | None:
    graph, results = Rewriter(source), placement.graph.results
    for result in results:
        if result.holds:
            graph.current = source.producers.get(result.holds, source.nodes[0])
            graph.shapes[result.name] = result.shape
            graph.types[result.name] = source.types[result.holds]
            flat = graph.add("Reshape", result.name, np.array([math.prod(result.shape)]))
            places = placement.views[result.holds].places().astype(np.int32)
            graph.add("Gather", flat, places, output=result.holds)
    for node in placement.after:
        graph.keep(node)
    inputs = {result.name: result.shape for result in results}
    return extract_host_model(graph.so_far(), graph.nodes, inputs, source.outputs)
