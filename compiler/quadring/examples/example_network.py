"""A small network that uses every kind of layer."""

from pathlib import Path

import numpy as np

from quadring.errors import QuadringError
from quadring.examples.builder import Builder, Network


def example_network(seed: int, size: int = 16, *, with_norm: bool = False) -> Network:
    """Takes `[1, 3, size, size]`; gives a `[1, 6, size/2, size/2]` map and ten class scores.

    A normalisation over channels is the one kind of layer that it has only `with_norm`.
    """
    if size < 4 or size % 4:
        raise QuadringError(f"The example network's size is a multiple of 4, not {size}.")
    net = Builder(np.random.default_rng(seed), (1, 3, size, size))
    stem = net.silu(net.conv(net.input, 16, 3, strides=[2, 2]))

    kept, branch = net.split(net.silu(net.conv(stem, 32)), 16, 16)
    branch = net.node("Add", branch, net.silu(net.conv(branch, 16, 3)))
    x = net.node("Relu", net.conv(net.concat(kept, branch), 24))

    x = net.silu(net.depthwise(x, 3))
    x = net.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1])
    x = net.node("Clip", net.conv(x, 32, 3), 0.0, 6.0)
    x = net.node("LeakyRelu", net.depthwise(x, 5), alpha=0.1)
    x = net.silu(net.conv(x, 16))

    if with_norm:
        pixels = net.node("Transpose", x, perm=[0, 2, 3, 1])
        pixels = net.node("LayerNormalization", pixels, *net.rng.normal([[1], [0]], 0.2, (2, 16)))
        x = net.node("Transpose", pixels, perm=[0, 3, 1, 2])

    smooth = net.node("AveragePool", x, kernel_shape=[3, 3], pads=[1, 1, 1, 1])
    x = net.node("Mul", x, net.node("Sigmoid", net.conv(smooth, 16)))
    x = net.silu(net.conv(net.concat(net.upsample(x, 2), stem), 16))

    scores = net.node("Softmax", net.dense(net.node("GlobalAveragePool", x), 10))
    return net.finish(net.conv(x, 6, 3), scores)


def write_example_network(folder: Path, seed: int, size: int = 16) -> tuple[Path, Path]:
    """Returns the paths of the ONNX file and of its calibration stack."""
    return example_network(seed, size).write(Path(folder), "example")
