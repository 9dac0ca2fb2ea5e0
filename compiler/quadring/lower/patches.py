"""Rewrites a 3x3 stem of stride 2 to read whole patches, which halves its cycles again."""

from dataclasses import replace

import numpy as np

from quadring.lower import constants
from quadring.lower.layers import LayerOperation
from quadring.lower.operation import GroupView, Network, Operation, Stored
from quadring.quantize.graph import Layer, Window
from quadring.spec.machine import LANES, PATCH_GROUPS, PATCH_LANES

_STEM = Window((3, 3), (2, 2), pad=(1, 1))


def _is_stem(operation: Operation, image: Stored) -> bool:
    layer, output = operation.layer, operation.output
    fits = output.height <= image.height and output.width <= image.width
    return isinstance(layer, Layer) and layer.window == _STEM and fits


def _on_patches(operation: Operation, image: Stored) -> LayerOperation:
    assert isinstance(operation, LayerOperation) and isinstance(operation.layer, Layer)
    assert operation.layer.weights is not None
    taps = operation.layer.weights.transpose(0, 2, 3, 1)
    lanes = np.pad(taps, [(0, 0)] * 3 + [(0, PATCH_LANES - taps.shape[3])]).reshape(len(taps), -1)
    weights = np.pad(lanes, [(0, 0), (0, PATCH_GROUPS * LANES - lanes.shape[1])])
    return replace(
        operation,
        window=Window(),
        sources=(GroupView.whole(image),),
        weights=constants.dense_tiles(weights[:, :, None, None]),
    )


def with_patches(network: Network) -> Network | None:
    """None unless the input is folded, has at most three channels, and feeds only such stems."""
    folded = network.input
    readers = {operation for operation in network.operations if folded in operation.inputs}
    if not (folded.folded and folded.tensor.channels <= PATCH_LANES and readers):
        return None
    if folded in network.outputs or not all(_is_stem(reader, folded) for reader in readers):
        return None
    image = replace(folded, in_patches=True)
    operations = (_on_patches(op, image) if op in readers else op for op in network.operations)
    return Network(image, tuple(operations), network.outputs)
