"""A compile compares itself with the user's file, and checks the graph after every pass."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
from front_end import builder, onnxruntime_runner, quantize_with_onnxruntime
from onnxruntime.quantization import QuantFormat, QuantType

import quadring
from quadring.cli.main import main
from quadring.errors import CompilerFault
from quadring.examples import yolo_like_network
from quadring.kernels.attention.real import RealAttention
from quadring.kernels.tail.real import RealTail
from quadring.onnx_import import fuse, handover, passes
from quadring.onnx_import.operators import activations, linear
from quadring.onnx_import.original import OriginalModel
from quadring.onnx_import.translation import TRANSLATORS
from quadring.quantize import file_tensors
from quadring.quantize import passes as quantize_passes


@pytest.fixture
def network():
    net = builder((1, 3, 24, 20))
    x = net.node("LeakyRelu", net.batch_norm(net.conv(net.input, 6, 3)), alpha=0.1)
    x = net.node("MaxPool", net.concat(x, net.conv(x, 2)), kernel_shape=[2, 2], strides=[2, 2])
    return net.finish(net.node("Softmax", net.dense(net.node("Relu", net.conv(x, 4, 3)), 5)))


def compiled(network, folder, **options):
    model, samples = network.write(folder)
    return quadring.compile(model, calibrate=samples, method="minmax", dies=1, **options)


def wrong_slope(monkeypatch):
    monkeypatch.setitem(activations.FUNCTIONS, "LeakyRelu", lambda x, alpha: np.maximum(x, x / 8))


def no_bias(monkeypatch):
    monkeypatch.setattr(linear, "_bias", lambda translation, node, outputs: np.zeros(outputs))


def concat_backwards(monkeypatch):
    right = TRANSLATORS["Concat"]

    def wrong(translation, node):
        view = right.translate(translation, node)
        return replace(view, parts=view.parts[::-1])

    monkeypatch.setitem(TRANSLATORS, "Concat", replace(right, translate=wrong))


def fusion_drops_an_offset(monkeypatch):
    right = fuse._with_channel_scaling
    monkeypatch.setattr(
        fuse, "_with_channel_scaling", lambda a, b: right(a, replace(b, bias=0 * b.bias))
    )


def host_softmax_on_another_axis(monkeypatch):
    right = handover.extract_host_model

    def wrong(source, nodes, *rest):
        for node in nodes:
            node.proto.attribute.append(onnx.helper.make_attribute("axis", 0))
        return right(source, nodes, *rest)

    monkeypatch.setattr(handover, "extract_host_model", wrong)


@pytest.mark.parametrize(
    ("plant", "tensor", "after"),
    [
        (wrong_slope, "leakyrelu2_0", "translate"),
        (no_bias, "conv0_0", "translate"),
        (concat_backwards, "concat4_0", "translate"),
        (fusion_drops_an_offset, "leakyrelu2_0", "fuse-pointwise"),
        (host_softmax_on_another_axis, "softmax10_0", "translate"),
    ],
)
def test_a_planted_fault_stops_the_compile(
    plant, tensor, after, network, tmp_path, monkeypatch, capsys
):
    model, samples = network.write(tmp_path)
    command = ["compile", model, "-o", tmp_path / "b", "--calibrate", samples, "--dump", tmp_path]
    plant(monkeypatch)
    assert main(list(map(str, command))) == 1
    said = capsys.readouterr().err
    assert f"first tensor that differs is {tensor}," in said and f"its pass {after}." in said
    assert not (tmp_path / "b").exists() and list(tmp_path.glob(f"0?-{after}.txt"))


def test_a_large_model_is_compared_in_several_runs(network, tmp_path, monkeypatch):
    monkeypatch.setattr(file_tensors, "MOST_ELEMENTS_AT_ONCE", 4000)
    compiled(network, tmp_path)
    concat_backwards(monkeypatch)
    with pytest.raises(CompilerFault, match="differs is concat4_0"):
        compiled(network, tmp_path)


def test_a_fault_in_a_qdq_model_needs_no_calibration_to_show(network, tmp_path, monkeypatch):
    model = quantize_with_onnxruntime(tmp_path, network)
    quadring.compile(model, dies=1)
    no_bias(monkeypatch)
    with pytest.raises(CompilerFault, match=r"from node conv0 \(Conv\)"):
        quadring.compile(model, dies=1)


@pytest.mark.parametrize("kernel", [RealAttention, RealTail])
def test_a_fault_in_a_kernel_shows(kernel, tmp_path, monkeypatch):
    network, right = yolo_like_network(0), passes.split_producers

    def with_operands_swapped(graph):
        graph = right(graph)
        at, operation = next(e for e in enumerate(graph.operations) if isinstance(e[1], kernel))
        first, second, *others = operation.inputs
        swapped = (second, first) if kernel is RealAttention else (replace(first, gain=1.5), second)
        operations = list(graph.operations)
        operations[at] = replace(operation, inputs=(*swapped, *others))
        return replace(graph, operations=tuple(operations))

    monkeypatch.setattr(passes, "split_producers", with_operands_swapped)
    with pytest.raises(CompilerFault, match="its pass split-producers"):
        compiled(network, tmp_path)


def test_values_on_a_step_or_that_cancel_are_no_fault(tmp_path):
    """Float32 cannot tell these sums from zero, so their signs are a matter of chance."""
    net = builder((1, 8, 16, 16))
    weights = net.weights(4, 8, 1, 1)
    twice = net.concat(net.input, net.node("Mul", net.input, 3.0))
    nothing = net.node("Conv", twice, np.concatenate([3 * weights, -weights], axis=1))
    network = net.finish(net.conv(net.node("Sign", nothing), 2))
    assert compiled(network, tmp_path).report["host_ops"] == []


def test_errors_are_measured_against_the_file(network, tmp_path, monkeypatch):
    """With the check switched off, they still show the fault."""
    assert compiled(network, tmp_path).report["output_error"] < 0.03
    no_bias(monkeypatch)
    monkeypatch.setattr("quadring.pipeline.check_against_file", lambda *arguments: None)
    report = compiled(network, tmp_path).report
    assert report["output_error"] > 0.1 and report["layer_errors"][0]["own"] > 0.1


def test_sums_of_mixed_signs_do_not_saturate_in_the_file(tmp_path):
    net = builder((1, 64, 4, 4))
    network = net.finish(net.node("Conv", net.input, np.ones((2, 64, 1, 1))))
    kinds = {"activation_type": QuantType.QUInt8, "weight_type": QuantType.QInt8}
    path = quantize_with_onnxruntime(tmp_path, network, quant_format=QuantFormat.QOperator, **kinds)
    x = network.samples[:1]
    ((name, want),) = onnxruntime_runner(network.model)(x).items()
    got = OriginalModel(onnx.load(path), {"input": x.shape}, [name]).run({"input": x})[name]
    np.testing.assert_allclose(got, want, rtol=0.01)


def test_a_pass_that_breaks_the_graph_is_named(network, tmp_path, monkeypatch):
    monkeypatch.setattr(passes, "fold_padding", lambda g: replace(g, operations=g.operations[1:]))
    with pytest.raises(CompilerFault, match=r"pass fold-padding, .* reads conv0_0 before it is"):
        compiled(network, tmp_path)


def test_a_broken_integer_graph_is_refused(network, tmp_path, monkeypatch):
    right = quantize_passes.quantize_layers

    def wrong(*arguments, **options):
        graph, rounded = right(*arguments, **options)
        graph.layers[0].requantizer.bias[0] = (1 << 31) - 1
        return graph, rounded

    monkeypatch.setattr(quantize_passes, "quantize_layers", wrong)
    with pytest.raises(CompilerFault, match="in layer conv0 a sum can overflow"):
        compiled(network, tmp_path)


def test_every_pass_can_be_dumped(network, tmp_path):
    compiled(network, tmp_path, dump=tmp_path / "dump")
    dumps = {path.stem: path.read_text() for path in sorted((tmp_path / "dump").iterdir())}
    assert list(dumps)[:2] == ["0a-simplify", "0b-translate"]
    assert list(dumps)[8:10] == ["0i-quantize", "1-calls"]
    assert "conv0_0 [6, 24, 20] = conv(input, kernel=(3, 3), pad=(1, 1))" in dumps["0b-translate"]
    assert "leakyrelu2_0 [6, 24, 20] = table(conv(input" in dumps["0g-fuse-pointwise"]
    assert "leakyrelu2_0 [6, 24, 20] int8, scale" in dumps["0i-quantize"]
