"""One-dimensional operators run as two-dimensional ones."""

import numpy as np
import pytest
from front_end import (
    builder,
    check_against_onnxruntime,
    kinds,
    onnxruntime_runner,
    quantize_with_onnxruntime,
)

import quadring


def conv(b, x, channels, taps=1, **attributes):
    weights = b.weights(channels, x.channels // attributes.get("group", 1), taps)
    return b.node("Conv", x, weights, b.rng.normal(0, 0.2, channels), **attributes)


OPERATORS = {
    "strided": lambda b, x: conv(b, x, 7, 5, strides=[2], pads=[2, 1]),
    "causal": lambda b, x: conv(b, x, 7, 3, dilations=[4], pads=[8, 0], kernel_shape=[3]),
    "depthwise": lambda b, x: conv(b, x, 20, 9, group=20, auto_pad="SAME_UPPER"),
    "transposed": lambda b, x: b.node(
        "ConvTranspose", x, b.weights(20, 5, 4), strides=[2], pads=[1, 1], output_padding=[1]
    ),
    "max": lambda b, x: b.node("MaxPool", x, kernel_shape=[3], strides=[2], ceil_mode=1),
    "average": lambda b, x: b.node("AveragePool", x, kernel_shape=[4], pads=[1, 2]),
    "global": lambda b, x: b.node("GlobalMaxPool", x),
    "zeros": lambda b, x: b.node("Pad", x, [0, 0, 3, 0, 0, 1]),
    "reflect": lambda b, x: b.node("Pad", x, [2, 1], None, [-1], mode="reflect"),
    "linear": lambda b, x: b.node("Resize", x, None, [1.0, 1, 2], mode="linear"),
    "norm": lambda b, x: b.batch_norm(b.node("Relu", x)),
}


@pytest.mark.parametrize("operator", OPERATORS)
@pytest.mark.parametrize("shape", [(1, 6, 26), (1, 6, 1, 26)])
def test_between_layers(tmp_path, operator, shape):
    b = builder(shape, opset=19)
    x = b.input if len(shape) == 3 else b.node("Squeeze", b.conv(b.input, 6), [2])
    y = conv(b, OPERATORS[operator](b, conv(b, x, 20)), 4)
    assert not check_against_onnxruntime(tmp_path, b.finish(y, samples=4), 0.04).host_nodes


@pytest.fixture
def keyword_spotter():
    b = builder((1, 10, 49))
    x = b.node("Relu", conv(b, b.node("Relu", conv(b, b.input, 24, 3)), 32, 9, strides=[2]))
    return b.finish(b.dense(b.node("GlobalAveragePool", x), 12), samples=4)


def test_activations_still_join_their_layers(tmp_path, keyword_spotter):
    model = check_against_onnxruntime(tmp_path, keyword_spotter)
    assert kinds(model) == ["conv", "conv", "sum", "conv"]


def test_a_quantised_file_keeps_its_weights(tmp_path, keyword_spotter):
    path = quantize_with_onnxruntime(tmp_path, keyword_spotter, per_channel=True)
    model = quadring.compile(path, host_ops=False)
    assert not model.warnings and model.report["macs"] == model.report["model_macs"]
    (got,) = model.run(keyword_spotter.samples[0]).frames[0].outputs.values()
    (want,) = onnxruntime_runner(keyword_spotter.model)(keyword_spotter.samples[:1]).values()
    np.testing.assert_allclose(got, want, atol=0.03 * np.abs(want).max())
