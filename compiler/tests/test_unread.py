"""Networks with rows, columns or channels that nothing reads, so that results may come early."""

import numpy as np
import pytest
from back_end import assert_results, integer_graph, random_frames
from front_end import builder

from quadring.backend.build import build_bundle
from quadring.run.harness import harness_program
from quadring.run.model import MachineModel
from quadring.run.rtl import RtlMachine
from quadring.schedule import Banding
from quadring.spec.machine import Machine


def wasteful_network(seed):
    """A chain in which slices and strides drop parts of the input and of inner tensors."""
    net = builder((1, 3, 48, 12), seed=seed)
    rng, x, outputs = net.rng, net.input, []

    def keep_part(x, axis):
        length = x.shape[axis]
        kept = int(rng.integers(-(-length // 4), length + 1))
        start = int(rng.choice([0, 0, rng.integers(0, length - kept + 1)]))
        return net.node("Slice", x, [start], [start + kept], [axis])

    for _ in range(rng.integers(2, 6)):
        for axis, chance in (1, 0.2), (2, 0.5), (3, 0.2):
            x = keep_part(x, axis) if rng.random() < chance else x
        stride, kernel = int(rng.choice([1, 1, 2, 3])), int(rng.choice([1, 3]))
        x = net.node("Relu", net.conv(x, int(rng.choice([8, 40])), kernel, strides=[stride, 1]))
        if rng.random() < 0.2:
            outputs.append(net.conv(keep_part(x, 2), 4))
    return net.finish(*outputs, net.conv(keep_part(x, 2), 4), samples=2)


def case(seed, folder, dies, level):
    graph = integer_graph(wasteful_network(seed), folder)
    banding = Banding(48, 1, 1) if seed % 2 else None
    bundle = build_bundle(graph, Machine(dies=dies), banding, level=level)
    return bundle, *random_frames(graph, bundle, 6)
