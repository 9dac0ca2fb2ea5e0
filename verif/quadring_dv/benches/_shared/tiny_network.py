"""The least network that gives each of four dies work and has a skip across two links."""

import numpy as np

from quadring.examples import Builder, Network


def tiny_network(seed: int) -> Network:
    net = Builder(np.random.default_rng(seed), (1, 3, 8, 8))
    skip = net.conv(net.input, 16, 2, strides=[2, 2], pads=[0, 0, 0, 0])
    value = skip
    for _ in range(3):
        value = net.conv(value, 16, 1)
    return net.finish(net.node("Add", value, skip))
