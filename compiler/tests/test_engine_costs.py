"""Each way of running a layer, on the RTL: exact, and as quick as the cost model says."""

from dataclasses import replace

import pytest
from back_end import assert_results, integer_graph, random_frames
from front_end import builder

from quadring.backend.build import build_bundle
from quadring.lower import cost, lower
from quadring.run.harness import harness_program
from quadring.run.measurements import layer_profiles
from quadring.run.rtl import RtlMachine
from quadring.schedule import Banding
from quadring.spec.machine import Machine
from quadring.spec.uop import Opcode


def depthwise(kernel, stride=1, dilation=1):
    def build(net, x):
        pads = [dilation * (kernel // 2)] * 4
        return net.depthwise(x, kernel, strides=[stride] * 2, dilations=[dilation] * 2, pads=pads)

    return build


def transposed(kernel, stride, pad, groups=1):
    def build(net, x):
        weights = net.weights(x.channels, 32 // groups, kernel, kernel)
        attributes = {"strides": [stride] * 2, "pads": [pad] * 4, "group": groups}
        return net.node("ConvTranspose", x, weights, **attributes)

    return build


def pool(net, x):
    return net.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)


def gated(net, x):
    return net.node("Mul", x, net.node("Sigmoid", net.node("GlobalMaxPool", x)))


WINDOW = Opcode.DEPTHWISE_WINDOW
CASES = {
    "3x3": ((32, 7, 7), depthwise(3), WINDOW),
    "3x3 at stride 2": ((32, 15, 32), depthwise(3, 2), WINDOW),
    "3x3 beyond the line buffer": ((16, 2, 520), depthwise(3), WINDOW),
    "3x3 dilated": ((32, 14, 14), depthwise(3, dilation=2), WINDOW),
    "5x5": ((48, 14, 14), depthwise(5), WINDOW),
    "5x5 beyond the accumulators": ((16, 3, 300), depthwise(5), WINDOW),
    "5x5 at stride 2": ((16, 19, 40), depthwise(5, 2), WINDOW),
    "7x7": ((16, 9, 20), depthwise(7), WINDOW),
    "7x7 at stride 2": ((16, 3, 530), depthwise(7, 2), WINDOW),
    "5x5 at stride 3": ((64, 6, 6), depthwise(5, 3), Opcode.DEPTHWISE),
    "transposed 2x2": ((48, 6, 12), transposed(2, 2, 0), Opcode.CONV),
    "transposed 4x4": ((16, 3, 5), transposed(4, 2, 1), Opcode.CONV),
    "transposed at stride 4": ((32, 2, 3), transposed(4, 4, 0), Opcode.CONV),
    "transposed depthwise": ((32, 5, 9), transposed(4, 2, 1, 32), Opcode.DEPTHWISE),
    "pool": ((32, 12, 17), pool, Opcode.MAX),
    "gate": ((32, 16, 16), gated, Opcode.PRODUCT),
    "one pixel": ((160, 1, 1), lambda net, x: net.conv(x, 160), Opcode.CONV),
}


@pytest.fixture(scope="module")
def program():
    return harness_program(Machine())


@pytest.mark.parametrize("case", CASES)
def test_layer_is_exact_and_takes_its_predicted_cycles(program, case, tmp_path):
    shape, build, opcode = CASES[case]
    net = builder((1, *shape))
    # A layer that is dropped again keeps the result to 8 bits, as it is inside a network.
    y = net.conv(build(net, net.input), 1)
    graph = integer_graph(net.finish(y, samples=2), tmp_path)
    *_, operation, _ = lower(graph).operations
    graph = replace(graph, layers=graph.layers[:-1], outputs=(operation.output.tensor,))
    assert operation.opcode == opcode and not operation.output.wide
    bundle = build_bundle(graph, Machine(), Banding(1, 1, 1))
    inputs, expected = random_frames(graph, bundle, 1)
    with RtlMachine(program, threads=1) as rtl:
        rtl.start(bundle)
        assert_results(bundle, (result.data for result in rtl.run(inputs, 10**6)), expected)
        (profile,) = (p for p in layer_profiles(bundle, rtl, 1) if p["name"] == operation.name)
    assert operation.frame_cycles() + cost.DRAIN_CYCLES == pytest.approx(
        profile["cycles"], rel=0.05
    )


@pytest.mark.parametrize(("kernel", "stride", "most"), [(5, 1, 3), (5, 2, 5), (7, 1, 8), (7, 2, 8)])
def test_a_large_depthwise_kernel_takes_few_cycles_per_output(kernel, stride, most, tmp_path):
    net = builder((1, 16, 28 * stride, 28 * stride))
    y = net.conv(depthwise(kernel, stride)(net, net.input), 1)
    operation, _ = lower(integer_graph(net.finish(y, samples=2), tmp_path)).operations
    assert operation.frame_cycles() <= most * 28 * 28
