"""A network for trying external memory on a machine with very little SRAM."""

import numpy as np

from quadring.examples.builder import Builder, Network


def streamed_network(seed: int) -> Network:
    """Takes `[1, 3, 64, 64]`. With `bank_depth=48`, its first maps spill and its weights stream."""
    net = Builder(np.random.default_rng(seed), (1, 3, 64, 64))
    stem = net.silu(net.conv(net.input, 32, 3, strides=[2, 2]))
    x = net.node("Add", stem, net.conv(net.silu(net.depthwise(stem, 3)), 32))
    x = net.node("MaxPool", net.conv(x, 16), kernel_shape=[2, 2], strides=[2, 2])
    for channels in (16, 64):
        x = net.node("Relu", net.conv(x, channels, 3, strides=[2, 2]))
    for channels in (256, 64, 256, 64):
        x = net.node("Relu", net.conv(x, channels))
    return net.finish(net.conv(x, 10), samples=2)
