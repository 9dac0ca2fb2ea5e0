"""Lets the host do the rounding that a QDQ model starts with."""

from quadring.onnx_import.graph import FloatGraph, FloatOperation, Part


def round_input_on_host(graph: FloatGraph) -> FloatGraph:
    """If the input is only ever put on a grid, the rounded map becomes the input."""
    if graph.input.grid or graph.count_readers()[graph.input] != 1 or not graph.operations:
        return graph
    first, *rest = graph.operations
    if not isinstance(first, FloatOperation):
        return graph
    whole = first.inputs == (Part.whole(graph.input),)
    if whole and first.only_copies and first.is_pointwise:
        return FloatGraph(first.output, tuple(rest), graph.results)
    return graph
