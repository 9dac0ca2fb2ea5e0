"""A small detector that uses every opcode, and so every engine."""

import numpy as np

from quadring.examples import Builder, Network
from quadring.examples.kernel_blocks import ExportStyle, attention, end_to_end_tail


def every_engine_network(seed: int) -> Network:
    net, style = Builder(np.random.default_rng(seed), (1, 3, 12, 12)), ExportStyle()
    stem = net.silu(net.conv(net.input, 16, 3, strides=[2, 2]))
    x = net.depthwise(net.node("Relu", net.conv(stem, 24)), 3)
    x = net.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1])
    x = net.node("Transpose", net.depthwise(x, (1, 3)), perm=[0, 2, 3, 1])
    x = net.node("LayerNormalization", x, *net.rng.normal(0, 0.7, (2, 24)))
    x = net.conv(net.node("Transpose", x, perm=[0, 3, 1, 2]), 32)
    x = net.node("Add", x, net.conv(attention(net, x, 2, 8, 16, style), 32))
    x = net.node("Mul", x, net.node("AveragePool", x, kernel_shape=[3, 3], pads=[1, 1, 1, 1]))
    fine = net.conv(net.concat(net.upsample(x, 2), stem), 16)
    levels = [(net.conv(y, 4), net.conv(y, 11), stride) for y, stride in ((fine, 2), (x, 4))]
    return net.finish(end_to_end_tail(net, levels, 12, style), fine)
