"""Attention over any tokens, with biases and masks, and Softmax over channels."""

import numpy as np
import pytest
from front_end import check_against_onnxruntime, host_operators, imported, kinds
from onnx import TensorProto
from token_builder import TokenBuilder, on_dies

from quadring.errors import QuadringError

CAUSAL = np.tri(24, dtype=bool)


def kernels(model):
    return [each for each in kinds(model) if each[0].isupper()]


def pooled_tokens(net):
    return net.tokens(net.node("AveragePool", net.input, kernel_shape=[2, 2], strides=[2, 2]))


@pytest.mark.parametrize("more_keys", [False, True])
def test_queries_and_keys_of_different_maps(tmp_path, more_keys):
    net = TokenBuilder()
    x, context = [net.tokens(), pooled_tokens(net)][:: -1 if more_keys else 1]
    model = on_dies(tmp_path, net.finish(net.attention(x, context, 3, 20)), on_machine=True)
    assert kernels(model) == ["Attention"]


def test_one_query_of_many_tokens(tmp_path):
    net = TokenBuilder()
    x = net.tokens()
    assert kernels(on_dies(tmp_path, net.finish(net.attention(net.sliced(x, 3, 4), x))))


def test_more_heads_than_a_uop_has(tmp_path):
    net = TokenBuilder()
    network = net.finish(net.attention(net.tokens(), heads=33, width=2))
    assert kernels(on_dies(tmp_path, network)) == ["Attention"] * 2


def test_constant_queries(tmp_path):
    net = TokenBuilder()
    k, v = (net.heads(net.tokens(), 2, 8) for _ in range(2))
    logits = net.node("MatMul", net.constant(2, 3, 8), net.node("Transpose", k, perm=[0, 1, 3, 2]))
    network = net.finish(net.merged(net.node("MatMul", net.node("Softmax", logits), v)))
    assert kernels(on_dies(tmp_path, network, on_machine=True)) == ["Attention"]


def test_attention_spelt_with_einsum_and_exp(tmp_path):
    net = TokenBuilder()
    x = net.tokens()
    q, k, v = (net.node("Einsum", x, net.constant(12, 2, 8), equation="abc,cde") for _ in range(3))
    q, k, v = (net.moved(each, [1, 24, 2, 8]) for each in (q, k, v))
    logits = net.moved(net.node("Einsum", k, q, equation="aecd,abcd->acbe"), [1, 2, 24, 24])
    powers = net.node("Exp", net.node("Sub", logits, net.node("ReduceMax", logits, axes=[-1])))
    weights = net.node("Div", powers, net.node("ReduceSum", powers, [3]))
    mixed = net.node("Einsum", weights, v, equation="...cbe,...ecd->...bcd")
    network = net.finish(net.linear(net.moved(mixed, [1, 24, 16]), 4))
    assert kernels(on_dies(tmp_path, network)) == ["Attention"]


BIASES = {
    "by head": lambda net, x: net.node("Add", x, 4 * net.constant(2, 24, 24)),
    "by key": lambda net, x: net.node("Sub", x, 4 * net.constant(24)),
    "minus infinity": lambda net, x: net.node("Add", x, np.where(CAUSAL, 0, -np.inf)),
    "least float": lambda net, x: net.node("Where", CAUSAL, x, np.finfo(np.float32).min),
    "both": lambda net, x: net.node("Add", x, np.where(CAUSAL.T, net.constant(24, 24), -100)),
}


@pytest.mark.parametrize("bias", BIASES)
def test_constant_biases_and_masks(tmp_path, bias):
    net = TokenBuilder()
    network = net.finish(net.attention(net.tokens(), on_logits=lambda x: BIASES[bias](net, x)))
    assert kernels(on_dies(tmp_path, network, on_machine=bias == "both")) == ["BiasedAttention"]


@pytest.mark.parametrize("gain", [0.01, 4.0])
def test_a_mask_hides_keys_whatever_the_size_of_the_logits(tmp_path, gain):
    net = TokenBuilder()
    mixed = net.attention(
        net.tokens(), on_logits=lambda x: BIASES["minus infinity"](net, net.node("Mul", x, gain))
    )
    on_dies(tmp_path, net.finish(mixed), 0.04 if gain < 1 else 0.1)


@pytest.mark.parametrize(
    ("axes", "problems", "kernel"),
    [
        ([2, 4, 1, 3, 0, 5], 4, "Attention"),  # each place in the 2×2 squares, as in MobileViT
        ([1, 3, 2, 4, 0, 5], 6, "BiasedAttention"),  # each square, as in Swin
    ],
)
def test_attention_within_sets_of_pixels(tmp_path, axes, problems, kernel):
    net = TokenBuilder()
    sets = net.moved(net.moved(net.tokens(), [1, 2, 2, 3, 2, 12], axes), [problems, -1, 12])
    mixed = net.node("Add", sets, net.attention(sets, width=20))
    assert kernels(on_dies(tmp_path, net.finish(mixed), on_machine=True)) == [kernel]


def operator(net, *extra, flat=False, shared=4, outputs=1, **attributes):
    x, context = net.tokens(), pooled_tokens(net)
    sources = (x, 4, 8), (context, shared, 8), (context, shared, 6)
    if flat:
        attributes |= {"q_num_heads": 4, "kv_num_heads": shared}
    q, k, v = (net.linear(x, n * w) if flat else net.heads(x, n, w) for x, n, w in sources)
    return net.nodes("Attention", q, k, v, *extra, outputs=outputs, **attributes)


@pytest.mark.parametrize(
    ("mask", "options"),
    [
        (None, {"scale": 0.8}),
        (None, {"flat": True, "shared": 2, "softmax_precision": TensorProto.FLOAT}),
        (None, {"shared": 1, "is_causal": 1}),
        (np.arange(24 * 6).reshape(24, 6) % 5 > 0, {"flat": True}),
        (np.sin(np.arange(4 * 24 * 6)).reshape(1, 4, 24, 6), {"shared": 2, "is_causal": 1}),
    ],
)
def test_the_attention_operator(tmp_path, mask, options):
    net = TokenBuilder(opset=23)
    assert len(kernels(on_dies(tmp_path, net.finish(*operator(net, mask, **options))))) == 1


@pytest.mark.parametrize(
    ("reason", "make"),
    [
        ("caps its logits", lambda net: operator(net, softcap=2.0)),
        ("no key", lambda net: operator(net, np.tri(24, 6, -1, dtype=bool))),
        ("mask is computed", lambda net: operator(net, net.linear(net.tokens(), 6))),
        ("do not compute its output", lambda net: operator(net, outputs=4)),
        (
            "cache",
            lambda net: operator(
                net, None, np.ones((1, 4, 2, 8)), np.ones((1, 4, 2, 6)), outputs=3
            ),
        ),
    ],
)
def test_what_the_attention_operator_refuses(tmp_path, reason, make):
    net = TokenBuilder(opset=23)
    mixed = make(net)[0]
    with pytest.raises(QuadringError, match=rf"\(Attention\).*{reason}"):
        imported(tmp_path, net.finish(net.linear(mixed, 16)))


@pytest.mark.parametrize(
    ("channels", "shape", "axis", "opset"),
    [
        (5, [1, 5, 4, 6], 1, 17),
        (40, [1, 2, 20, 24], 2, 17),
        (6, [1, 2, 3, 24], 1, 17),
        (6, [1, 24, 2, 3], 2, 11),
    ],
)
def test_softmax_over_channels(tmp_path, channels, shape, axis, opset):
    net = TokenBuilder(opset=opset)
    x = net.node("Mul", net.conv(net.input, channels), 2.0)
    if opset < 13:
        x = net.node("Transpose", x, perm=[0, 2, 3, 1])
    x = net.node("Softmax", net.moved(x, shape), axis=axis)
    y = net.linear(net.moved(x, [1, 24, 6]), 4) if opset < 13 else None
    network = net.finish(y or net.conv(net.moved(x, [1, channels, 4, 6]), 4))
    assert kernels(on_dies(tmp_path, network, on_machine=channels == 40)) == ["Attention"]


def test_a_final_softmax_stays_on_the_host_unless_it_must_not(tmp_path):
    net = TokenBuilder()
    network = net.finish(net.node("Softmax", net.dense(net.input, 10)))
    assert host_operators(check_against_onnxruntime(tmp_path, network)) == ["Softmax"]
    assert kernels(on_dies(tmp_path, network)) == ["Attention"]


@pytest.mark.parametrize(
    ("channels", "axis", "reason"), [(4, 2, "several pixels"), (513, 1, "more than 512")]
)
def test_softmaxes_that_are_refused(tmp_path, channels, axis, reason):
    net = TokenBuilder()
    x = net.node("Softmax", net.conv(net.input, channels), axis=axis)
    with pytest.raises(QuadringError, match=reason):
        imported(tmp_path, net.finish(net.conv(x, 4)))


def planes(net, channels, heads=2):
    """`[1, heads, channels, pixels]`."""
    return net.moved(
        net.conv(net.node("Add", net.input, -0.5), heads * channels), [1, heads, channels, 24]
    )


def turned(net, x):
    return net.node("Transpose", x, perm=[0, 1, 3, 2])


def over_channels(net):
    keys = net.heads(pooled_tokens(net), 2, 20)
    return net.node("MatMul", net.heads(net.tokens(), 2, 20), turned(net, keys))


def over_pixels(net):
    return net.node("MatMul", planes(net, 5), turned(net, planes(net, 18)))


def linear_attention(net):
    mixed = net.node("MatMul", over_pixels(net), planes(net, 18))
    return net.conv(net.moved(mixed, [1, 10, 4, 6]), 4)


def channel_attention(net):
    mixed = net.node("MatMul", net.node("Softmax", over_pixels(net)), planes(net, 18))
    return net.conv(net.moved(mixed, [1, 10, 4, 6]), 4)


def computed_weights(net):
    weights = net.moved(net.dense(net.input, 12), [1, 1, 3, 4])
    return net.conv(net.moved(net.node("MatMul", weights, planes(net, 4)), [1, 6, 4, 6]), 4)


def rows_by_columns(net):
    return net.node("MatMul", net.conv(net.input, 3), turned(net, net.conv(net.input, 3)))


def shared_projection(net):
    q, k = net.split_along(net.heads(net.tokens(), 2, 16), 3, [8, 8])
    return net.node("MatMul", q, turned(net, net.node("Relu", k)))


def gram_matrix(net):
    x = net.moved(planes(net, 6), [12, 24])
    return net.node("Gemm", x, x, transB=1)


@pytest.mark.parametrize(
    ("make", "products"),
    [
        (over_channels, 1),
        (over_pixels, 3),
        (linear_attention, 4),
        (channel_attention, 4),
        (computed_weights, 1),
        (rows_by_columns, 1),
        (gram_matrix, 3),
        (shared_projection, 1),
    ],
)
def test_products_of_two_computed_tensors(tmp_path, make, products):
    net = TokenBuilder()
    model = on_dies(tmp_path, net.finish(make(net)), on_machine=make is channel_attention)
    assert kinds(model).count("Product") == products


def test_a_product_that_is_refused(tmp_path):
    net = TokenBuilder()
    x = net.moved(planes(net, 6), [12, 24])
    product = net.node("Gemm", x, x, transB=1, alpha=2.0)
    with pytest.raises(QuadringError, match="scales or offsets"):
        imported(tmp_path, net.finish(net.linear(product, 4)))
