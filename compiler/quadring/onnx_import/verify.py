"""What every pass must leave true of the float graph."""

from collections.abc import Iterator

from quadring.errors import CompilerFault
from quadring.onnx_import.graph import (
    BROADCAST,
    FeatureMap,
    FloatGraph,
    FloatOperation,
    Kind,
    Part,
    Parts,
)
from quadring.onnx_import.limits import window_misfit
from quadring.spec.machine import LANES, MAX_SEGMENTS


def verify(graph: FloatGraph, after: str, *, legal: bool) -> None:
    """`after` names the pass. A `legal` graph must also keep the promises of `legalize`."""
    if fault := next(_faults(graph, legal), None):
        raise CompilerFault(f"after the pass {after}, {fault}. Please report this.")


def _faults(graph: FloatGraph, legal: bool) -> Iterator[str]:
    made = {graph.input}
    for operation in graph.operations:
        faults = [fault for part in operation.operands for fault in _part_faults(part, made)]
        if operation.output in made:
            faults.append("writes a map that is already written")
        if isinstance(operation, FloatOperation):
            faults += _shape_faults(operation)
            faults += _illegal_operands(operation) if legal else ()
        elif legal and any(each.parts != _whole(each.parts) for each in operation.inputs):
            faults.append("reads an operand that is not a whole map")
        yield from (f"{operation.node} {fault}" for fault in faults)
        made.add(operation.output)
    for result in graph.results:
        for part in result.parts:
            yield from (f"result {result.name} {fault}" for fault in _part_faults(part, made))
            if legal and (part.upsample or part.map is graph.input):
                yield f"result {result.name} does not come straight from a layer"
    for unread in made - {graph.input, *graph.count_readers()}:
        yield f"nothing reads {unread.name}"


def _whole(parts: Parts) -> Parts:
    return (Part.whole(parts[0].map),)


def _part_faults(part: Part, made: set[FeatureMap]) -> Iterator[str]:
    if part.map not in made:
        yield f"reads {part.map.name} before it is written"
    if not 0 <= part.first < part.first + part.channels <= part.map.channels:
        yield f"reads channels that {part.map.name} does not have"
    if part.upsample == BROADCAST and part.map.size != (1, 1):
        yield f"broadcasts {part.map.name}, which is more than one pixel"


def _shape_faults(operation: FloatOperation) -> Iterator[str]:
    output, kind = operation.output, operation.kind
    channels = sum(part.channels for part in operation.inputs)
    if misfit := window_misfit(operation.window):
        yield f"has a window that does not fit: {misfit}"
    if kind in (Kind.CONV, Kind.DEPTHWISE, Kind.NORM):
        shape = (output.channels, channels if kind is Kind.CONV else 1, *operation.window.kernel)
        if operation.weights is None or operation.weights.shape != shape:
            yield f"lacks weights of shape {list(shape)}"
        if operation.bias is None or operation.bias.shape != shape[:1]:
            yield "lacks a bias for each channel"
    if (kind is Kind.NORM) != bool(operation.norm):
        yield "does not say how it normalises"
    if (kind is Kind.PRODUCT) != bool(operation.other):
        yield "has the wrong number of factors"
    in_step = [operation.other, operation.residual, () if kind is Kind.CONV else operation.inputs]
    if any(sum(part.channels for part in parts) != output.channels for parts in in_step if parts):
        yield "has an operand with other channels than its output"
    for part in operation.other + operation.residual:
        if part.upsample != BROADCAST and part.size != output.size:
            yield f"combines {part.map.name} with a map of another size"


def _illegal_operands(operation: FloatOperation) -> Iterator[str]:
    dense = operation.kind is Kind.CONV
    if dense and len({(part.map, part.upsample) for part in operation.inputs}) > MAX_SEGMENTS:
        yield f"reads more than {MAX_SEGMENTS} tensors"
    for parts in (operation.other, operation.residual, () if dense else operation.inputs):
        if len(parts) > 1 or any(part.first % LANES for part in parts):
            yield "has an operand that is not one run of channels from the start of a word"
    if any(part.upsample for part in operation.residual):
        yield "has an upsampled residual"
