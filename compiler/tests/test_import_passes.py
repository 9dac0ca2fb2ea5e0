"""Simplification, the host boundary, legalisation, fusion and provenance."""

import numpy as np
import onnx
import pytest
from front_end import (
    builder,
    check_against_onnxruntime,
    host_operators,
    imported,
    kinds,
    onnxruntime_runner,
    quantized,
    run_integer,
)

from quadring.errors import QuadringError
from quadring.examples import Network


def parsed(text, shape):
    samples = np.random.default_rng(0).normal(size=(16, *shape)).astype(np.float32)
    return Network(onnx.parser.parse_model(text), samples)


def operators(model, positions):
    return [model.nodes[position].op for position in positions]


SHAPE_ARITHMETIC = """
<ir_version: 8, opset_import: ["" : 17]>
g (float[N, 2, H, W] x) => (float[N, 2] y) {
    w = Constant <value = float[2, 2, 1, 1] {1, -2, 0.5, 3}> ()
    c = Conv (x, w)
    p = GlobalAveragePool (c)
    s = Shape <end = 1> (c)
    rest = Constant <value = int64[1] {-1}> ()
    wanted = Concat <axis = 0> (s, rest)
    row = Reshape (p, wanted)
    y = Softmax (row)
}"""


def test_shape_arithmetic_folds_into_the_layers_that_it_serves(tmp_path):
    network = parsed(SHAPE_ARITHMETIC, (2, 5, 7))
    model = check_against_onnxruntime(tmp_path, network, input_shape=(1, 2, 5, 7))
    assert [operators(model, layer.nodes) for layer in model.graph.layers] == [
        ["Constant", "Conv"],
        ["GlobalAveragePool", "Shape", "Constant", "Concat", "Reshape"],
    ]
    assert model.nodes[1] == ("Conv_1", "Conv") and host_operators(model) == ["Softmax"]


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (None, "Fix its size with --input-shape"),
        ((1, 2, 5), "for each axis"),
        ((1, 2, 0, 5), "positive size"),
        ((4, 2, 5, 5), "batch of 1"),
        ((1, 3, 5, 5), "weights are for a fixed number of channels"),
        ((1, 2, 5000, 5), "hardware's limits"),
        ((1, 2, 10**6, 10**6), "smaller --input-shape"),
    ],
)
def test_bad_input_shape(tmp_path, shape, message):
    with pytest.raises(QuadringError, match=message):
        imported(tmp_path, parsed(SHAPE_ARITHMETIC, (2, 5, 7)), input_shape=shape)


def test_input_shape_overrides_a_fixed_size(tmp_path):
    net = builder()
    network = net.finish(net.conv(net.input, 3, 3, strides=[2, 2]))
    network = Network(onnx.shape_inference.infer_shapes(network.model), network.samples)
    (result,) = imported(tmp_path, network, input_shape=(1, 5, 20, 12)).graph.results
    assert result.shape == (1, 3, 10, 6)


def test_nested_functions_are_inlined_and_owned_once(tmp_path):
    network = parsed(
        """
        <ir_version: 8, opset_import: ["" : 17, "local" : 1]>
        g (float[1, 2, 4, 4] x) => (float[1, 2, 4, 4] y) {
            h = local.Block (x)
            y = local.Block (h)
        }
        <domain: "local", opset_import: ["" : 17, "local" : 1]>
        Block (a) => (b) {
            w = Constant <value = float[2, 2, 1, 1] {1, -0.5, 0.5, 1}> ()
            c = Conv (a, w)
            s = local.Silu (c)
            b = Conv (s, w)
        }
        <domain: "local", opset_import: ["" : 17]>
        Silu (a) => (b) { s = Sigmoid (a)  b = Mul (a, s) }
        """,
        (2, 4, 4),
    )
    model = check_against_onnxruntime(tmp_path, network, tolerance=0.05)
    assert kinds(model) == ["conv"] * 4
    assert [layer.nodes for layer in model.graph.layers] == [(), (0,), (), (1,)]


def test_half_precision_model(tmp_path):
    net = builder()
    x = net.node("Cast", net.input, to=onnx.TensorProto.FLOAT16)
    y = net.node("Relu", net.node("Conv", x, net.weights(4, 5, 3, 3).astype(np.float16)))
    network = net.finish(net.node("Cast", y, to=onnx.TensorProto.FLOAT))
    model = quantized(tmp_path, network, host_ops=False)
    (want,) = onnxruntime_runner(network.model)(network.samples[:1]).values()
    (got,) = run_integer(model, network.samples[:1]).values()
    np.testing.assert_allclose(got, want, atol=0.02 * want.max())


def test_outputs_cut_the_graph(tmp_path):
    net = builder()
    raw = net.conv(net.input, 4)
    active = net.silu(raw)
    network = net.finish(net.conv(net.node("LRN", active, size=3), 4))
    model = quantized(tmp_path, network, outputs=[active.name, raw.name])
    assert operators(model, model.cut_nodes) == ["LRN", "Conv"]
    got = run_integer(model, network.samples[:1])
    want = onnxruntime_runner(net.finish(active, raw).model)(network.samples[:1])
    assert list(got) == list(want)
    for name in want:
        np.testing.assert_allclose(got[name], want[name], atol=0.03)


@pytest.mark.parametrize("wrong", ["conv0", "conv0_1"])
def test_unknown_output_gets_a_suggestion(tmp_path, wrong):
    net = builder()
    with pytest.raises(QuadringError, match=f"named {wrong}.*Did you mean conv0_0"):
        imported(tmp_path, net.finish(net.conv(net.input, 4)), outputs=[wrong])


def channels_last_classifier():
    net = builder((1, 6, 7, 3))
    x = net.conv(net.node("Transpose", net.input, perm=[0, 3, 1, 2]), 8, 3)
    return net.finish(net.node("Softmax", net.dense(x, 5)))


def test_host_runs_what_lies_before_and_after(tmp_path):
    model = check_against_onnxruntime(tmp_path, channels_last_classifier())
    assert host_operators(model) == ["Transpose", "Softmax"]


def test_host_operators_can_be_refused(tmp_path):
    with pytest.raises(QuadringError, match=r"accelerator: transpose0 \(Transpose\)\."):
        imported(tmp_path, channels_last_classifier(), host_ops=False)


def test_a_detectors_decoding_stays_on_the_host(tmp_path):
    net = builder((1, 16, 16, 16))
    fine = net.conv(net.silu(net.conv(net.input, 64, 5)), 8)
    coarse = net.conv(fine, 8, 3, strides=[2, 2])
    rows = net.node("Concat", *(net.node("Reshape", x, [1, 8, -1]) for x in (fine, coarse)), axis=2)
    bins = net.node("Softmax", net.node("Reshape", rows, [1, 4, 2, -1]), axis=1)
    model = check_against_onnxruntime(tmp_path, net.finish(net.conv(bins, 1)), tolerance=0.05)
    assert host_operators(model) == ["Concat", "Reshape", "Softmax", "Conv"]


def test_host_reads_the_input_and_a_transposed_output(tmp_path):
    net = builder()
    y = net.node("Add", net.node("Tan", net.input), net.conv(net.input, 5))
    turned = net.node("Transpose", net.conv(net.input, 2), perm=[0, 2, 3, 1])
    network = net.finish(y, net.node("Reshape", turned, [1, -1, 2]))
    model = check_against_onnxruntime(tmp_path, network)
    assert host_operators(model) == ["Tan", "Add", "Transpose", "Reshape"]


def test_a_last_layer_on_the_host_is_pointed_out(tmp_path):
    net = builder((1, 5, 2, 70))
    y = net.node("ConvTranspose", net.conv(net.input, 4), net.weights(4, 2, 3, 3), strides=[3, 3])
    (warning,) = check_against_onnxruntime(tmp_path, net.finish(y)).warnings
    assert "convtranspose1 (ConvTranspose) runs on the host" in warning


def test_refusal_names_a_cut_that_works(tmp_path):
    net = builder()
    network = net.finish(net.conv(net.node("Tan", net.conv(net.input, 4)), 4))
    with pytest.raises(QuadringError, match=r"network.onnx: node tan1 \(Tan\)") as error:
        imported(tmp_path, network)
    cut = str(error.value).split("--outputs ")[1].split(", or")[0]
    assert kinds(quantized(tmp_path, network, outputs=cut.split(","))) == ["conv"]


def test_a_model_with_nothing_for_the_dies_is_refused(tmp_path):
    net = builder()
    with pytest.raises(QuadringError, match=r"softmax0 \(Softmax\).*nothing else"):
        imported(tmp_path, net.finish(net.node("Softmax", net.input)))


def test_an_operator_that_nobody_has_is_named(tmp_path):
    net = builder()
    network = net.finish(net.node("Relu", net.conv(net.input, 4)))
    network.model.graph.node[-1].domain = "vendor"
    network.model.opset_import.append(onnx.helper.make_opsetid("vendor", 1))
    with pytest.raises(QuadringError, match=r"onnxruntime cannot load.*vendor"):
        imported(tmp_path, network)


def test_a_concat_of_too_many_tensors_is_read_in_stages(tmp_path):
    net = builder()
    y = net.conv(net.concat(*(net.conv(net.input, 3) for _ in range(18))), 4)
    assert len(check_against_onnxruntime(tmp_path, net.finish(y)).graph.layers) == 18 + 2 + 1


def test_a_ragged_view_is_stored_once_for_all_its_readers(tmp_path):
    net = builder()
    x = net.split(net.conv(net.input, 20), 3, 17)[1]
    network = net.finish(net.depthwise(x, 3), net.node("MaxPool", x, kernel_shape=[2, 2]))
    model = check_against_onnxruntime(tmp_path, network)
    assert kinds(model) == ["conv", "conv", "depthwise", "max"]


def test_a_residual_block_is_two_layers(tmp_path):
    net = builder()
    x = net.node("Relu", net.batch_norm(net.conv(net.input, 5, 3)))
    y = net.node("Relu", net.node("Add", net.input, net.batch_norm(net.conv(x, 5, 3))))
    model = check_against_onnxruntime(tmp_path, net.finish(y))
    assert [operators(model, layer.nodes) for layer in model.graph.layers] == [
        ["Conv", "BatchNormalization", "Relu"],
        ["Conv", "BatchNormalization", "Add", "Relu"],
    ]
    assert model.graph.layers[1].residual.tensor is model.graph.input


@pytest.mark.parametrize(
    ("before", "after", "layers"),
    [("Relu", "Relu", 1), ("Tanh", "Relu", 1), ("Relu", "Tanh", 2), ("Tanh", "Tanh", 2)],
)
def test_only_a_clamp_fuses_after_an_add(tmp_path, before, after, layers):
    net = builder()
    x = net.node(before, net.conv(net.input, 5, 3))
    y = net.node(after, net.node("Add", x, net.input))
    assert len(check_against_onnxruntime(tmp_path, net.finish(y)).graph.layers) == layers


def test_a_value_with_two_readers_is_not_fused_away(tmp_path):
    net = builder()
    x = net.silu(net.conv(net.input, 5))
    network = net.finish(net.node("Add", x, net.input), net.batch_norm(x), net.node("Tanh", x))
    assert kinds(check_against_onnxruntime(tmp_path, network)) == [
        "conv",
        "sum",
        "depthwise",
        "sum",
    ]


def test_an_activation_after_a_concat_fuses_into_each_branch(tmp_path):
    net = builder()
    x = net.silu(net.concat(net.conv(net.input, 3), net.conv(net.input, 6, 3)))
    assert kinds(check_against_onnxruntime(tmp_path, net.finish(net.conv(x, 4)))) == ["conv"] * 3
