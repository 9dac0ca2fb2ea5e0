"""The many ways in which exporters spell one block, each against onnxruntime and on the dies."""

import numpy as np
import onnx
import pytest
from back_end import assert_results, random_frames
from front_end import builder, check_against_onnxruntime, imported, kinds

from quadring.backend.build import build_bundle
from quadring.errors import QuadringError
from quadring.run.model import MachineModel
from quadring.spec.machine import Machine


def check(folder, net, y):
    """The layers, but for the convolutions that come before and after the block."""
    model = check_against_onnxruntime(folder, net.finish(net.conv(y, 4, 3)), 0.04, host_ops=False)
    bundle = build_bundle(model.graph, Machine(dies=1), level=1)
    inputs, expected = random_frames(model.graph, bundle, 1)
    assert_results(bundle, MachineModel(bundle).run(inputs), expected)
    return kinds(model)[1:-1]


def last(net, x):
    return net.node("Transpose", x, perm=[0, 2, 3, 1])


def first(net, x):
    return net.node("Transpose", x, perm=[0, 3, 1, 2])


CHANNELS_LAST = {
    "bias": (lambda net, x: net.node("Add", x, net.rng.normal(size=6)), []),
    "pad": (lambda net, x: net.node("Pad", x, [0, 0, 1, 0, 0, 2, 0, 0]), []),
    "pad some axes": (lambda net, x: net.node("Pad", x, [1, 2], None, [-2]), []),
    "resize": (lambda net, x: net.node("Resize", x, None, [1.0, 2, 2, 1]), []),
    "dense": (lambda net, x: net.node("MatMul", x, net.weights(6, 5)), ["conv"]),
    "mean": (lambda net, x: net.node("ReduceMean", x, [1, 2]), ["sum"]),
    "gate": (
        lambda net, x: net.node("Mul", net.node("Sigmoid", net.node("ReduceMean", x, [1, 2])), x),
        ["sum", "product"],
    ),
    "mask": (
        lambda net, x: net.node("Mul", x, net.node("MatMul", x, net.weights(6, 1))),
        ["conv", "conv", "product"],
    ),
}


@pytest.mark.parametrize("name", CHANNELS_LAST)
def test_channels_last_between_layers(tmp_path, name):
    net, (block, layers) = builder((1, 5, 6, 6), 18), CHANNELS_LAST[name]
    assert check(tmp_path, net, first(net, block(net, last(net, net.conv(net.input, 6))))) == layers


def test_maps_in_different_layouts_are_not_added_as_if_alike(tmp_path):
    net = builder((1, 5, 6, 6))
    x = net.conv(net.input, 6)
    with pytest.raises(QuadringError, match="one layout"):
        imported(tmp_path, net.finish(net.conv(net.node("Add", x, last(net, net.conv(x, 6))), 4)))


SQUEEZES = {
    "global": lambda net, x: net.node("GlobalAveragePool", x),
    "window": lambda net, x: net.node("AveragePool", x, kernel_shape=x.size),
    "axis by axis": lambda net, x: net.node(
        "ReduceMean", net.node("ReduceMean", x, [3], keepdims=0), [2], keepdims=0
    ),
    "flattened": lambda net, x: net.node("ReduceMax", net.node("Reshape", x, [1, 6, -1]), [-1]),
    "sum": lambda net, x: net.node("Div", net.node("ReduceSum", x, [2, 3]), 72.0),
}


@pytest.mark.parametrize("squeeze", SQUEEZES)
@pytest.mark.parametrize("expand", [False, True])
def test_squeeze_and_excite(tmp_path, squeeze, expand):
    net = builder(opset=18)
    x = net.conv(net.input, 6)
    gate = net.node("Sigmoid", net.dense(SQUEEZES[squeeze](net, x), 6))
    gate = net.node("Reshape", gate, [1, 6, 1, 1])
    gate = net.node("Expand", gate, x.shape) if expand else gate
    assert check(tmp_path, net, net.node("Mul", x, gate))[-2:] == ["conv", "product"]


def test_two_expanded_operands_keep_their_size(tmp_path):
    net = builder()
    pooled = net.node("GlobalAveragePool", net.conv(net.input, 6))
    a, b = (net.node("Expand", net.conv(pooled, 6), [1, 6, 9, 8]) for _ in range(2))
    check_against_onnxruntime(tmp_path, net.finish(net.node("Add", a, b)))


@pytest.mark.parametrize("operator", ["ReduceMean", "ReduceMax", "ReduceSum"])
@pytest.mark.parametrize("axes", [[2], [3], []])
def test_reducing_one_axis_or_none(tmp_path, operator, axes):
    net = builder((1, 2, 300, 5), 18)
    x = net.conv(net.input, 3)
    y = net.node(operator, x, np.array(axes, np.int64), noop_with_empty_axes=1)
    assert len(check(tmp_path, net, y)) == {(2,): 2, (3,): 1, (): 0}[tuple(axes)]


@pytest.mark.parametrize("value", [0.0, -1.5])
@pytest.mark.parametrize(
    "pads",
    [
        [0, 0, 1, 2, 0, 0, 0, 1],
        [0, 3, 0, 0, 0, 14, 0, 0],
        [0, 1, 1, 0, 0, 0, 2, 1],
        [0, -1, -2, 1, 0, 2, 1, -1],
    ],
)
def test_padding_of_any_axis_with_any_value(tmp_path, pads, value):
    net = builder()
    assert len(check(tmp_path, net, net.node("Pad", net.conv(net.input, 6), pads, value))) <= 4


def test_a_slope_for_each_channel(tmp_path):
    net = builder()
    y = net.node("PRelu", net.conv(net.input, 6), net.rng.normal(0, 0.7, (6, 1, 1)))
    assert check(tmp_path, net, y) == ["sum", "depthwise"]


def test_a_sum_of_many(tmp_path):
    net = builder()
    x = net.conv(net.input, 6)
    y = net.node("Sum", 0.5, net.rng.normal(size=(6, 1, 1)), x, net.conv(x, 6), net.silu(x))
    assert check(tmp_path, net, y)


def test_a_shuffle_spelt_with_gather_is_a_view(tmp_path):
    net = builder()
    pairs = net.node("Reshape", net.conv(net.input, 6), [3, 2, 72])
    halves = net.node("Reshape", net.node("Transpose", pairs, perm=[1, 0, 2]), [2, -1, 3, 9, 8])
    assert check(tmp_path, net, net.node("Gather", halves, 1, axis=0)) == []


def test_a_comparison_that_leaves_the_chain_runs_on_the_host(tmp_path):
    net = builder()
    above = net.node("Greater", net.conv(net.input, 6), 9.0)
    network = net.finish(net.node("Cast", above, to=onnx.TensorProto.FLOAT))
    assert len(check_against_onnxruntime(tmp_path, network).host_nodes) == 2
