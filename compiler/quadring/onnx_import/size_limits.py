"""How large a model may be. Each limit is checked before the memory for it is taken."""

import math
from collections.abc import Iterable, Iterator, Sequence

import onnx

from quadring.errors import QuadringError

MAX_FILE_BYTES = 1 << 30  # with its external data
MAX_NODES = 100_000  # with subgraphs, once functions are inlined
MAX_NESTING = 32  # functions and subgraphs within one another
MAX_ELEMENTS = 1 << 26  # in one tensor

_FunctionKey = tuple[str, str, str]


def check_bytes(count: int) -> None:
    if count > MAX_FILE_BYTES:
        raise QuadringError(
            f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB, external data included. "
            "The dies hold 16 MiB at most, so choose a smaller model."
        )


def check_elements(name: str, shape: Sequence[int]) -> None:
    if math.prod(shape) > MAX_ELEMENTS:
        raise QuadringError(
            f"tensor {name} has shape {list(shape)}, and the limit is {MAX_ELEMENTS:,} elements. "
            "Give a smaller --input-shape, or cut it off with --outputs."
        )


def _subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in node.attribute:
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


def check_nodes(model: onnx.ModelProto) -> None:
    """Counts without inlining: functions that each call the next twice double at every level."""
    functions = {(each.domain, each.name, each.overload): each for each in model.functions}
    measured: dict[_FunctionKey, tuple[int, int]] = {}

    def measure(nodes: Iterable[onnx.NodeProto], depth: int) -> tuple[int, int]:
        """The nodes that these become, and the levels below them."""
        _check_nesting(depth)
        count = height = 0
        for node in nodes:
            parts = [measure(graph.node, depth + 1) for graph in _subgraphs(node)]
            if (key := (node.domain, node.op_type, node.overload)) in functions:
                if key not in measured:
                    measured[key] = measure(functions[key].node, depth + 1)
                parts.append(measured[key])
            count += max(1, sum(inner for inner, _ in parts))
            height = max([height, *(below + 1 for _, below in parts)])
        _check_nesting(depth + height)
        return count, height

    count, _ = measure(model.graph.node, 0)
    if count > MAX_NODES:
        raise QuadringError(
            f"has {count:,} nodes once functions are inlined, and the limit is {MAX_NODES:,}. "
            "Export a smaller part of it."
        )


def _check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise QuadringError(
            f"nests functions or subgraphs more than {MAX_NESTING} deep, or has a function that "
            "calls itself. Export it without functions."
        )
