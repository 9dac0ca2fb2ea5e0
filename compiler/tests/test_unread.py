"""Networks with rows, columns or channels that nothing reads, so that results may come early."""

import numpy as np
import pytest
from back_end import assert_results, integer_graph, random_frames
from front_end import builder

import quadring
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


def case(seed, folder):
    """Nine seeds in a row try each level on each number of dies."""
    graph = integer_graph(wasteful_network(seed), folder)
    banding = Banding(48, 1, 1) if seed % 2 else None
    bundle = build_bundle(graph, Machine(dies=(1, 2, 4)[seed % 3]), banding, level=seed // 3 % 3)
    return bundle, *random_frames(graph, bundle, 5)


@pytest.mark.parametrize("seed", range(9))
def test_on_the_machine_model(seed, tmp_path):
    bundle, inputs, expected = case(seed, tmp_path)
    assert_results(bundle, MachineModel(bundle, seed).run(inputs), expected)


@pytest.mark.parametrize("seed", [2, 5, 8])
def test_on_the_rtl(seed, tmp_path):
    bundle, inputs, expected = case(seed, tmp_path)
    with RtlMachine(harness_program(bundle.machine)) as rtl:
        rtl.start(bundle)
        assert_results(bundle, (result.data for result in rtl.run(inputs, 10**6)), expected)


def test_the_profile_has_the_work_that_follows_the_last_result(tmp_path):
    net = builder((1, 3, 64, 64))
    top = net.node("Slice", net.conv(net.input, 64), [0], [2], [2])
    path, samples = net.finish(net.conv(top, 8), samples=2).write(tmp_path)
    model = quadring.compile(path, calibrate=samples, method="minmax")
    run = model.run(np.load(samples), on="rtl", check=True)
    first = [
        layer
        for layer in run.report["layers"]
        if layer["name"] == model.report["layers"][0]["name"]
    ]
    assert sum(part["beats"] for part in first) == 64 * 64 * 4
