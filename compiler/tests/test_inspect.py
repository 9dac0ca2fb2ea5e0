"""`quadring inspect`, and what the manifest says of nodes, tensors and errors."""

import hashlib
import json

import numpy as np
import onnx
import pytest
from front_end import builder, quantized

from quadring.backend.build import build_bundle
from quadring.backend.model_report import describe_nodes
from quadring.cli.main import main
from quadring.examples import yolo_like_network
from quadring.examples.kernel_blocks import ExportStyle, attention
from quadring.spec.machine import Machine


def inspect(capsys, *arguments, status=0):
    assert main(["inspect", *map(str, arguments), "--json"]) == status
    report = json.loads(capsys.readouterr().out)
    assert main(["inspect", *map(str, arguments)]) == status
    return report, capsys.readouterr()


@pytest.fixture
def classifier(tmp_path):
    net = builder((1, 3, 8, 6))
    x = net.depthwise(net.node("Relu", net.conv(net.input, 10, 3)), 3, strides=[2, 2])
    return net.finish(net.node("Softmax", net.dense(x, 7))).write(tmp_path)


def test_the_contract(classifier, capsys, tmp_path):
    path, samples = classifier
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    report, printed = inspect(capsys, path, "--sha256", digest.upper())
    assert (report["sha256"], report["sha256_matches"], report["opset"]) == (digest, True, 17)
    assert [each["shape"] for each in report["inputs"] + report["outputs"]] == [
        [1, 3, 8, 6],
        [1, 7],
    ]
    assert report["weights"] == 270 + 90 + 840
    assert report["macs"] == 270 * 48 + 90 * 12 + 840
    assert [node["runs_on"] for node in report["nodes"]] == ["dies"] * 5 + ["host"]
    assert report["compiles"] and "14,880" in printed.out and "It compiles" in printed.out

    bundle = tmp_path / "bundle"
    assert main(["compile", str(path), "-o", str(bundle), "--calibrate", str(samples)]) == 0
    assert report["ram"]["dies"] == json.loads((bundle / "manifest.json").read_text())["dies"]
    assert "add the most error" in capsys.readouterr().out


def test_attention_counts_as_macs(tmp_path, capsys):
    net = builder((1, 4, 2, 3))
    path, _ = net.finish(attention(net, net.input, 2, 16, 16, ExportStyle())).write(tmp_path)
    report, _ = inspect(capsys, path)
    assert report["macs"] == 6 * (4 * 96 + 9 * 32) + 6 * 6 * (32 + 32)
    assert {node["runs_on"] for node in report["nodes"]} == {"dies"}


def test_another_digest_fails(classifier, capsys):
    report, printed = inspect(capsys, classifier[0], "--sha256", "0" * 64, status=1)
    assert report["sha256_matches"] is False and report["sha256"] in printed.err
    assert main(["inspect", str(classifier[0]), "--sha256", "abc"]) == 1
    assert "64 hexadecimal digits" in capsys.readouterr().err


def test_a_model_that_does_not_fit(classifier, capsys):
    report, printed = inspect(capsys, classifier[0], "--machine", "bank_depth=4")
    assert not report["compiles"] and report["ram"]["dies"] is None
    assert "bytes of SRAM" in report["problem"] and report["problem"] in printed.out


def test_a_model_with_an_operator_that_runs_nowhere(tmp_path, capsys):
    net = builder()
    x = net.conv(net.node("LRN", net.conv(net.input, 8), size=3), 8)
    report, printed = inspect(capsys, net.finish(x).write(tmp_path)[0])
    assert [node["runs_on"] for node in report["nodes"]] == ["dies", "nowhere", "dies"]
    assert report["macs"] == 72 * (40 + 64) and not report["compiles"]
    assert "lrn1 (LRN): the hardware has no such operator" in printed.out


def test_a_model_of_no_fixed_size(tmp_path, capsys):
    net = builder()
    network = net.finish(net.conv(net.input, 2))
    network.model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = "height"
    path, _ = network.write(tmp_path)
    report, _ = inspect(capsys, path)
    assert report["inputs"][0]["shape"] == [1, 5, "height", 8] and report["macs"] is None
    assert "--input-shape" in report["problem"]
    assert inspect(capsys, path, "--input-shape", "1,5,3,8")[0]["macs"] == 10 * 24


def test_a_file_that_is_no_model(tmp_path, capsys):
    (tmp_path / "a.onnx").write_text("hello")
    assert main(["inspect", str(tmp_path / "a.onnx")]) == 1
    assert "a.onnx: is not an ONNX model" in capsys.readouterr().err


def test_every_node_and_tensor_has_its_module_subnet_and_die(tmp_path):
    network = yolo_like_network(0)
    model = quantized(tmp_path, network)
    schedule = build_bundle(model.graph, Machine()).report
    report = describe_nodes(model, schedule["layers"], schedule["tensors"])
    tensors = {tensor["name"]: tensor for tensor in report["tensors"]}
    assert len(tensors) == len(report["tensors"])
    for stored in schedule["tensors"]:
        assert tensors[stored["name"]].items() >= stored.items()

    graph = onnx.shape_inference.infer_shapes(network.model).graph
    for node, entry in zip(graph.node, report["nodes"], strict=True):
        assert entry["module"] == "M" + node.name.split("/")[1].removeprefix("model.")
        assert {tensors[name]["module"] for name in node.output} == {entry["module"]}
        for each in (entry, *(tensors[name] for name in (*node.input, *node.output) if name)):
            assert each["die"] == schedule["subnets"][each["subnet"]]["die"]
    for value in graph.value_info:
        shape = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        assert tensors[value.name]["onnx_shape"] == shape


def test_the_error_report_names_the_layer_that_loses_precision(tmp_path):
    """One huge channel leaves the others no steps, and the last layer reads only those."""
    net = builder((1, 3, 6, 6))
    first = net.node("Relu", net.conv(net.input, 8))
    gains = np.array([1000.0, 1, 1, 1]).reshape(4, 1, 1, 1)
    lopsided = net.node("Conv", first, np.abs(net.weights(4, 8, 1, 1)) * gains)
    network = net.finish(net.node("Conv", lopsided, np.eye(4)[1:, :, None, None]))
    fine, _, starved = quantized(tmp_path, network).layer_errors
    assert fine.layer == "conv0" and 0 < fine.own == fine.total < 0.02
    assert starved.layer == "conv3" and min(starved.own, starved.total) > 0.2
