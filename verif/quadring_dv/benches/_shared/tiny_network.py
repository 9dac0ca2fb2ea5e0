"""The least networks that give each of four dies work."""

import numpy as np

from quadring.examples import Builder, Network


def tiny_network(seed: int) -> Network:
    """As a pipeline, it has a skip across two links."""
    net = Builder(np.random.default_rng(seed), (1, 3, 8, 8))
    skip = net.conv(net.input, 16, 2, strides=[2, 2], pads=[0, 0, 0, 0])
    value = skip
    for _ in range(3):
        value = net.conv(value, 16, 1)
    return net.finish(net.node("Add", value, skip))


def tiny_split_network(seed: int) -> Network:
    """Split between the dies, it has a halo, a gather, and a tensor with several writers."""
    net = Builder(np.random.default_rng(seed), (1, 3, 16, 16))
    value = net.conv(net.input, 16, 4, strides=[2, 2], pads=[1, 1, 1, 1])
    value = net.conv(value, 16, 3, strides=[2, 2])
    return net.finish(net.conv(value, 64, 3, strides=[2, 2]))


TINY_STREAMED_DEPTH = 13


def tiny_streamed_network(seed: int) -> Network:
    """With banks of `TINY_STREAMED_DEPTH` words, every die fetches weights and spills rows."""
    net = Builder(np.random.default_rng(seed), (1, 3, 24, 24))
    value = net.conv(net.input, 32, 2, strides=[2, 2], pads=[0, 0, 0, 0])
    value = net.node("Relu", net.conv(value, 16, 1))
    for channels in (16, 64):
        value = net.conv(value, channels, 2, strides=[2, 2], pads=[0, 0, 0, 0])
    return net.finish(value)
