"""Token layouts, constant tokens and embeddings, and picking or pooling tokens."""

import numpy as np
import pytest
from front_end import (
    check_against_onnxruntime,
    host_operators,
    imported,
    kinds,
    onnxruntime_runner,
    quantize_with_onnxruntime,
    run_integer,
)
from onnx import load
from token_builder import TokenBuilder, on_dies

from quadring.errors import QuadringError
from quadring.onnx_import import import_model
from quadring.quantize import quantize_model


def embedded(net, constants=1, last=False):
    parts = [net.constant(1, constants, 12), net.tokens()]
    x = net.node("Concat", *parts[:: -1 if last else 1], axis=1)
    return net.node("Add", x, net.constant(*x.shape))


def mean(net, x):
    return net.node("ReduceMean", x, axes=[1], keepdims=0)


HEADS = {
    "class token": lambda net, x: net.node("Gather", x, 0, axis=1),
    "a patch": lambda net, x: net.sliced(x, 10, 11),
    "mean of all": mean,
    "mean of patches": lambda net, x: mean(net, net.sliced(x, 1, 99)),
    "sum of some": lambda net, x: net.node("ReduceSum", net.sliced(x, 0, 9), [1]),
    "largest of patches": lambda net, x: net.node("ReduceMax", net.sliced(x, 1, 99), axes=[1]),
    "1-D pool": lambda net, x: net.node(
        "Flatten", net.node("GlobalAveragePool", net.node("Transpose", x, perm=[0, 2, 1]))
    ),
    "class and mean": lambda net, x: net.concat(net.node("Gather", x, 0, axis=1), mean(net, x)),
    "every token": lambda net, x: x,
}


@pytest.mark.parametrize("head", HEADS)
def test_heads_of_a_vision_transformer(tmp_path, head):
    net = TokenBuilder()
    x = embedded(net)
    x = net.node("Add", x, net.attention(x))
    network = net.finish(net.linear(HEADS[head](net, x), 5))
    model = on_dies(tmp_path, network, on_machine=head in ("class token", "every token"))
    assert model.graph.layers[kinds(model).index("Attention")].tokens == 25


@pytest.mark.parametrize(("constants", "last"), [(2, False), (7, True)])
def test_constant_tokens_and_their_embedding_share_a_layer(tmp_path, constants, last):
    net = TokenBuilder()
    model = on_dies(tmp_path, net.finish(net.linear(embedded(net, constants, last), 5)), 0.02)
    assert sum(layer.residual is not None for layer in model.graph.layers if layer.operator) == 1


@pytest.mark.parametrize("size", [(1, 2), (17, 3), (2, 70), (300, 1)])
@pytest.mark.parametrize("op", ["Add", "Mul"])
def test_a_constant_for_each_pixel(tmp_path, size, op):
    net = TokenBuilder((1, 3, *size))
    x = net.conv(net.input, 5)
    x = net.node(op, x, net.constant(*x.shape))
    on_dies(tmp_path, net.finish(net.conv(x, 4)), 0.03, on_machine=op == "Add")


def test_constants_that_subtract_and_divide(tmp_path):
    net = TokenBuilder()
    x = net.node("Sub", net.constant(24, 12), net.node("Sub", net.tokens(), net.constant(24, 1)))
    on_dies(tmp_path, net.finish(net.linear(net.node("Div", x, 3 + net.constant(24, 12)), 4)))


def test_a_constant_map_after_the_last_layer_stays_on_the_host(tmp_path):
    net = TokenBuilder()
    network = net.finish(net.node("Add", net.linear(net.tokens(), 4), net.constant(24, 4)))
    assert host_operators(check_against_onnxruntime(tmp_path, network)) == ["Add"]


@pytest.mark.parametrize(
    ("size", "value", "reason"),
    [((65, 64), 1.0, "as large as 65×64"), ((3, 3), 1e9, "none of 8 bits")],
)
def test_constant_maps_that_are_refused(tmp_path, size, value, reason):
    net = TokenBuilder((1, 3, *size))
    x = net.node("Add", net.conv(net.input, 2), value * net.constant(*size))
    with pytest.raises(QuadringError, match=reason):
        imported(tmp_path, net.finish(net.conv(x, 2)))


@pytest.mark.parametrize("count", [1, 12, 293])
def test_tokens_as_the_input(tmp_path, count):
    """The class token lies farther down than one window reaches."""
    net = TokenBuilder((1, count, 12))
    x = net.node("Concat", net.constant(1, 1, 16), net.linear(net.input, 16), axis=1)
    x = net.node("Add", x, net.attention(x))
    on_dies(tmp_path, net.finish(x, net.node("Gather", x, 0, axis=1)), on_machine=count == 12)


def test_computed_tokens_of_several_maps_are_joined(tmp_path):
    net = TokenBuilder()
    halved = net.node("MaxPool", net.input, kernel_shape=[2, 2], strides=[2, 2])
    x = net.node("Concat", net.tokens(halved), net.tokens(), net.tokens(), axis=1)
    on_dies(tmp_path, net.finish(net.attention(x)), on_machine=True)


def test_neighbouring_tokens_are_merged(tmp_path):
    net = TokenBuilder()
    squares = net.moved(net.tokens(), [1, 2, 2, 3, 2, 12], [0, 1, 3, 4, 2, 5])
    x = net.node("LayerNormalization", net.moved(squares, [1, 6, 48]), np.ones(48))
    on_dies(tmp_path, net.finish(net.linear(x, 8)))


def test_one_matrix_for_every_head(tmp_path):
    net = TokenBuilder()
    model = on_dies(tmp_path, net.finish(net.linear(net.heads(net.tokens(), 3, 6), 5)))
    assert model.graph.layers[-1].weights.shape == (15, 18, 1, 1)


def test_batch_normalization_of_tokens(tmp_path):
    net = TokenBuilder()
    x = net.batch_norm(net.moved(net.linear(net.tokens(), 8), [24, 8]))
    assert kinds(on_dies(tmp_path, net.finish(net.linear(x, 4))))[-2:] == ["conv", "conv"]


@pytest.mark.parametrize("sizes", [(8, 8), (6, 7), (8, 5)])
def test_a_linear_resize_by_a_pixel_or_two(tmp_path, sizes):
    net = TokenBuilder((1, 3, 7, 7))
    x = net.node("Resize", net.conv(net.input, 4), None, None, [1, 4, *sizes], mode="linear")
    on_dies(tmp_path, net.finish(net.conv(x, 4)), on_machine=sizes == (8, 5))


def test_a_quantised_transformer_needs_no_calibration(tmp_path):
    net = TokenBuilder()
    x = embedded(net)
    x = net.node("Gather", net.node("Add", x, net.attention(x)), 0, axis=1)
    network = net.finish(net.linear(x, 5))
    path = quantize_with_onnxruntime(tmp_path, network)
    model, sample = quantize_model(import_model(path)), network.samples[:1]
    ((name, want),) = onnxruntime_runner(load(path))(sample).items()
    assert "Attention" in kinds(model)
    np.testing.assert_allclose(run_integer(model, sample)[name], want, atol=0.05 * abs(want).max())
