"""Each way of running a layer, on the RTL: exact, and as quick as the cost model says."""

import numpy as np
import pytest
from back_end import assert_results, integer_graph, random_frames
from front_end import builder

from quadring.backend.build import build_bundle
from quadring.lower import lower
from quadring.run.harness import harness_program
from quadring.run.rtl import RtlMachine
from quadring.spec.machine import Machine
from quadring.spec.uop import Opcode


def depthwise(kernel, stride=1, dilation=1):
    def build(net, x):
        pads = [dilation * (kernel // 2)] * 4
        return net.depthwise(x, kernel, strides=[stride] * 2, dilations=[dilation] * 2, pads=pads)

    return build


def gated(net, x):
    gate = net.node("Sigmoid", net.conv(net.node("MaxPool", x, kernel_shape=x.size), x.channels))
    for _ in range(4):
        x = net.node("Mul", x, gate)
    return x


def classifier(net, x):
    return net.conv(net.conv(net.conv(x, 320), 320), 16)


WINDOW = Opcode.DEPTHWISE_WINDOW
CASES = {
    "3x3": ((96, 7, 7), depthwise(3), WINDOW),
    "3x3 beyond the line buffer": ((16, 4, 600), depthwise(3), WINDOW),
    "3x3 dilated": ((32, 14, 14), depthwise(3, dilation=2), WINDOW),
    "5x5": ((48, 14, 14), depthwise(5), WINDOW),
    "5x5 beyond the accumulators": ((16, 5, 300), depthwise(5), WINDOW),
    "5x5 at stride 2": ((32, 27, 40), depthwise(5, 2), WINDOW),
    "7x7": ((32, 9, 20), depthwise(7), WINDOW),
    "7x7 at stride 2": ((16, 10, 530), depthwise(7, 2), WINDOW),
    "5x5 at stride 3": ((64, 6, 6), depthwise(5, 3), Opcode.DEPTHWISE),
    "gate": ((64, 8, 8), gated, Opcode.PRODUCT),
    "one pixel": ((16, 1, 1), classifier, Opcode.CONV),
}


def last_layer(shape, build, folder):
    net = builder((1, *shape))
    graph = integer_graph(net.finish(build(net, net.input), samples=2), folder)
    return graph, lower(graph).operations[-1]


@pytest.mark.parametrize("case", CASES)
def test_layer_is_exact_and_its_interval_is_predicted(case, tmp_path):
    shape, build, opcode = CASES[case]
    graph, operation = last_layer(shape, build, tmp_path)
    assert operation.opcode == opcode
    bundle = build_bundle(graph, Machine())
    inputs, expected = random_frames(graph, bundle, 8)
    with RtlMachine(harness_program(Machine())) as rtl:
        rtl.start(bundle)
        results = list(rtl.run(inputs, 10**6))
        assert rtl.total("DEADLINE_MISSES", 4) == 0
    assert_results(bundle, (result.data for result in results), expected)
    interval = np.diff([result.end_cycle for result in results[2:]]).mean()
    print(case, bundle.report["predicted_interval"], interval)
    assert bundle.report["predicted_interval"] == pytest.approx(interval, rel=0.05)


@pytest.mark.parametrize(("kernel", "stride", "most"), [(5, 1, 3), (5, 2, 5), (7, 1, 8), (7, 2, 8)])
def test_a_large_depthwise_kernel_takes_few_cycles_per_output(kernel, stride, most, tmp_path):
    _, operation = last_layer((16, 28 * stride, 28 * stride), depthwise(kernel, stride), tmp_path)
    assert operation.frame_cycles() <= most * 28 * 28
