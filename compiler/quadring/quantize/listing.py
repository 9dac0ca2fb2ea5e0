"""The integer graph as text, for `--dump`."""

import numpy as np

from quadring.quantize.graph import IntegerGraph, Layer, Tensor


def list_integer_graph(graph: IntegerGraph) -> str:
    lines = [f"input {_tensor(graph.input)}"]
    for layer in graph.layers:
        kind = layer.kind if isinstance(layer, Layer) else type(layer).__name__
        operands = ", ".join(dict.fromkeys(each.tensor.name for each in layer.operands))
        lines.append(f"{_tensor(layer.output)} = {kind}({operands})  % {layer.name}")
    return "\n".join([*lines, *(f"output {each.name}" for each in graph.outputs)]) + "\n"


def _span(values: np.ndarray) -> str:
    return " to ".join(dict.fromkeys(f"{end:.4g}" for end in (values.min(), values.max())))


def _tensor(tensor: Tensor) -> str:
    return (
        f"{tensor.name} [{tensor.channels}, {tensor.height}, {tensor.width}] int{tensor.bits}, "
        f"scale {_span(tensor.scale)}, zero point {_span(tensor.zero_point)}"
    )
