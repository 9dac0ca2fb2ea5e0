"""Where the multipliers' cycles go in a frame, as the compiler predicts them."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

from quadring.lower import Network, Operation
from quadring.lower.layers import LayerOperation
from quadring.quantize.graph import BROADCAST, Kind, Layer, Tensor
from quadring.spec.machine import LANES
from quadring.spec.uop import Queue

# All but the first and the last are cycles beyond those that the layers' own MACs need.
CAUSES = {
    "useful": "The model's MACs",
    "stem": "The stem, whose few channels leave lanes empty",
    "depthwise_3x3": "3×3 depthwise layers",
    "depthwise_5x5": "5×5 depthwise layers",
    "depthwise_other": "Other depthwise layers",
    "conv_transpose": "ConvTranspose",
    "one_pixel": "Layers of one pixel, which wait for their weights",
    "channel_padding": "Channels padded to 16, and the zeros between groups",
    "copies": "Copies and gathers",
    "gates": "Multiplying by a gate for each channel",
    "global_pools": "Global pools",
    "pools": "Other pools",
    "elementwise": "Elementwise layers",
    "kernels": "Kernels",
    "other": "Loading tiles for small maps, and writing 16-bit results",
    "idle": "Waiting, or starting and ending bands",
}

_TILE_MACS = LANES * LANES


def cycle_causes(network: Network, interval: int, dies: int) -> dict[str, float]:
    """For each of `CAUSES`, its share of all the dies' cycles."""
    cycles: Counter[str] = Counter()
    unweighted = {network.input.tensor}  # the input, and what only rearranges it
    for operation in network.operations:
        if operation.queue is Queue.COMPUTE:
            is_first = all(each.tensor in unweighted for each in operation.inputs)
            if is_first and not operation.macs:
                unweighted.add(operation.output.tensor)
            cycles.update(dict(_split(operation, is_first)))
    total = max(interval * dies, cycles.total())
    cycles["idle"] = total - cycles.total()
    return {cause: round(cycles[cause] / total, 4) for cause in CAUSES}


def largest_first(shares: Mapping[str, float]) -> list[tuple[str, float]]:
    """What each cause means, with its share. Those that would show as 0.0% are left out."""
    shown = [(CAUSES[cause], share) for cause, share in shares.items() if share >= 0.0005]
    return sorted(shown, key=lambda each: -each[1])


def _split(operation: Operation, is_first: bool) -> Iterator[tuple[str, int]]:
    useful, layer = operation.macs // _TILE_MACS, operation.layer
    lost = operation.frame_cycles() - useful
    yield "useful", useful
    if not (isinstance(operation, LayerOperation) and isinstance(layer, Layer)):
        yield "kernels", lost
    elif (cause := _cause(layer, is_first)) != "channel_padding":
        yield cause, lost
    else:
        passes = len(operation.weights) // _TILE_MACS * _pixels(layer.output)
        padding = min(lost, passes - useful)
        yield from (("channel_padding", padding), ("other", lost - padding))


def _cause(layer: Layer, is_first: bool) -> str:
    kernel, one_pixel = layer.window.kernel, _pixels(layer.output) == 1
    if layer.operator == "ConvTranspose":
        return "conv_transpose"
    if layer.weights is not None and layer.operator == "Conv" and is_first:
        narrow = not layer.macs or sum(each.channels for each in layer.inputs) % LANES
        if narrow:
            return "stem"
    if layer.kind is Kind.CONV:
        return "copies" if not layer.macs else "one_pixel" if one_pixel else "channel_padding"
    if layer.kind is Kind.PRODUCT:
        return "gates" if layer.inputs[1].upsample == BROADCAST else "elementwise"
    if layer.kind is Kind.DEPTHWISE and layer.macs:
        return {(3, 3): "depthwise_3x3", (5, 5): "depthwise_5x5"}.get(kernel, "depthwise_other")
    if math.prod(kernel) > 1:
        pooling = "global_pools" if one_pixel else "pools"
        return "copies" if layer.kind is Kind.DEPTHWISE else pooling
    moves = layer.kind is Kind.SUM and not layer.residual and layer.requantizer.table is None
    return "copies" if moves else "elementwise"


def _pixels(tensor: Tensor) -> int:
    return tensor.height * tensor.width
