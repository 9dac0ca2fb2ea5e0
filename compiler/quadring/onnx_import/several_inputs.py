"""Gives a model with several inputs a single one, which holds all their channels."""

from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from quadring.errors import QuadringError
from quadring.onnx_import.members import Members, spans


def members_of(inputs: Sequence[ir.Value]) -> Members:
    """Empty for a lone input."""
    if len(inputs) == 1:
        return ()
    shapes = [[n if isinstance(n, int) else None for n in each.shape or ()] for each in inputs]
    kinds = {
        (each.dtype, *shape[2:], len(shape)) for each, shape in zip(inputs, shapes, strict=True)
    }
    if len(kinds) != 1 or any(len(shape) < 2 or not shape[1] for shape in shapes):
        listed = ", ".join(f"{each.name} {each.dtype} {each.shape}" for each in inputs) or "none"
        raise QuadringError(
            "the accelerator takes one input, or several that differ only in a fixed number of "
            f"channels, and the outputs depend on {len(inputs)} ({listed}).\n"
            "Export the model with such inputs, or cut it with --outputs."
        )
    return tuple(
        (str(each.name), int(shape[1] or 0)) for each, shape in zip(inputs, shapes, strict=True)
    )


def join_inputs(graph: ir.Graph, inputs: Sequence[ir.Value], members: Members) -> ir.Value:
    """A value for the graph to take instead. New nodes pick each input from it."""
    first, total = inputs[0], sum(channels for _, channels in members)
    assert first.shape is not None
    shape = ir.Shape([first.shape[0], total, *first.shape[2:]])
    joined = ir.Value(name="+".join(name for name, _ in members), type=first.type, shape=shape)
    for value, span in zip(inputs, spans(members), strict=True):
        indices = ir.tensor(np.arange(span.start, span.stop, dtype=np.int64))
        channels = ir.val(f"{value.name}:channels", const_value=indices)
        graph.register_initializer(channels)
        pick = ir.node("Gather", [joined, channels], {"axis": 1})
        pick.outputs[0].name, pick.outputs[0].type = value.name, value.type
        ir.convenience.replace_all_uses_with(value, pick.outputs[0])
        graph.insert_before(graph[0], pick)
    return joined
