"""Gradients through the float graph, and the ranges that they guide."""

from dataclasses import replace

import numpy as np
import pytest
from architectures import MobileNet, Yolo
from front_end import builder, imported, quantized
from token_builder import TokenBuilder

from quadring.examples import Network
from quadring.kernels.attention.integer import Attention
from quadring.onnx_import.graph import FloatOperation
from quadring.quantize.gradients import Trace, pull_back
from quadring.quantize.simulate import simulate


def pooling_network():
    net = builder((1, 4, 9, 8))
    x = net.node("Tanh", net.conv(net.input, 4, 3, dilations=[2, 1], pads=[2, 0, 1, 1]))
    x = net.node("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 1])
    x = net.node("ConvTranspose", x, net.weights(4, 4, 3, 3), strides=[2, 2])
    return net.finish(net.node("Relu", net.node("Add", net.conv(x, 4), x)))


NETWORKS = {
    "attention, max pooling and upsampling": lambda: Yolo(11).network(),
    "depthwise layers and gates": lambda: MobileNet(3, keras=False).network(),
    "windows": pooling_network,
}


def traced(graph, image):
    made, before, stored = zip(*simulate(graph, image), strict=True)
    return Trace(dict(zip(made, before, strict=True)), dict(zip(made, stored, strict=True)))


@pytest.mark.parametrize("name", NETWORKS)
def test_gradients_match_finite_differences(tmp_path, name):
    graph = imported(tmp_path, NETWORKS[name]()).graph
    rng = np.random.default_rng(0)
    image = rng.random((*graph.input.size, graph.input.channels))
    trace = traced(graph, image)
    seeds = {each: rng.normal(size=trace.stored[each].shape) for each in graph.outputs}
    first = graph.operations[0]
    assert isinstance(first, FloatOperation)
    gradient = dict(pull_back(graph, trace, seeds, {}))[first.output]

    weights = first.weights + 1e-6 * rng.normal(size=first.weights.shape)
    operations = (replace(first, weights=weights), *graph.operations[1:])
    moved = traced(replace(graph, operations=operations), image)
    changes = {each: moved.stored[each] - trace.stored[each] for each in trace.stored}
    actual = sum(np.sum(seed * changes[each]) for each, seed in seeds.items())
    assert np.sum(gradient * changes[first.output]) == pytest.approx(actual, rel=0.02)


def test_a_raw_head_gets_its_steps_where_the_objects_are(tmp_path):
    """One feature is huge on the background, and only its small values decide a score."""
    net = builder((1, 3, 64, 64))
    levels = []
    for stride in (4, 8, 16):
        picks = np.array([200.0, 3, 1]).reshape(1, 3, 1, 1)
        feature = net.node("Relu", net.node("Conv", net.input, picks, strides=[stride] * 2))
        gains = np.array([0, 0, 0, 0, -1.0]).reshape(5, 1, 1, 1)
        head = net.node("Conv", feature, gains, [0.5, 0.5, 0, 0, 3])
        levels.append(net.node("Reshape", head, [1, 5, -1]))
    boxes, logits = net.split(net.node("Concat", *levels, axis=2), 4, 1)
    scores = net.node("Sigmoid", logits)
    rows = net.node("Transpose", net.concat(boxes, scores, scores), perm=[0, 2, 1])
    network = net.finish(rows)
    samples = np.rint(255 * net.rng.random(network.samples.shape, np.float32) ** 3) / 255
    calibrated = Network(network.model, samples)
    chosen, plain = (quantized(tmp_path, calibrated, method) for method in ("auto", "minmax"))
    assert chosen.method == "guided"
    assert chosen.output_errors["guided"] < 0.8 * plain.output_errors["minmax"]
    assert chosen.graph.layers[0].output.scale < plain.graph.layers[0].output.scale / 5


def test_attention_writes_a_scale_for_each_channel_that_a_convolution_reads(tmp_path):
    net = TokenBuilder()
    model = quantized(tmp_path, net.finish(net.attention(net.tokens())), "guided")
    (attention,) = (each for each in model.graph.layers if isinstance(each, Attention))
    assert len(set(attention.output.scale[:8])) > 1
    assert model.output_errors["guided"] < 0.02


def test_a_layer_that_moves_pixels_rounds_nothing(tmp_path):
    net = builder()
    picks = np.tile([0.0, 1.0], (6, 1, 1, 1))
    moved = net.node("Conv", net.conv(net.input, 6), picks, group=6)
    first, second, _ = quantized(tmp_path, net.finish(net.conv(moved, 4)), "guided").graph.layers
    assert len(set(first.output.scale)) > 1
    np.testing.assert_equal(second.output.scale, first.output.scale)
    np.testing.assert_equal(second.output.zero_point, first.output.zero_point)
