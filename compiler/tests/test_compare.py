"""`quadring compare`, against figures that numpy takes from onnxruntime and from `run`."""

import json
import re

import numpy as np
import onnx
import pytest
from back_end import integer_graph
from front_end import builder, onnxruntime_runner, quantize_with_onnxruntime

import quadring
from quadring.backend.build import build_bundle
from quadring.cli.main import main
from quadring.compare.distance import distance
from quadring.compare.judges import DetectionJudge, judges_for
from quadring.compare.stored import WatchedMachine
from quadring.examples import yolo_like_network
from quadring.quantize import Preprocessing
from quadring.quantize.inputs import ModelInput
from quadring.quantize.reference import run_graph
from quadring.spec.machine import Machine


def compiled(network, folder, **options):
    path, samples = network.write(folder)
    options = {"calibrate": samples, "method": "minmax", "dies": 1} | options
    return quadring.compile(path, folder / "net.bundle", **options), path


def classifier(seed=0, classes=6):
    net = builder((1, 3, 8, 8), seed=seed)
    return net.finish(net.dense(net.silu(net.conv(net.input, 8, 3)), classes))


def both_outputs(model, network):
    exact = onnxruntime_runner(network.model)
    (name,) = model.output_names
    got = [frame.outputs[name] for frame in model.run(network.samples).frames]
    return np.concatenate(got), np.concatenate([exact(x[None])[name] for x in network.samples])


def test_the_command_on_a_classifier(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    network = classifier()
    model, path = compiled(network, tmp_path)
    np.save("<b>.npy", network.samples)
    (tmp_path / "net.compare.html").write_text("mine")
    command = ["compare", "net.bundle", "<b>.npy", "--float", str(path)]
    assert main([*command, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    (figures,) = report["outputs"].values()

    got, want = both_outputs(model, network)
    ours, theirs, apart = (np.linalg.norm(each, axis=1) for each in (got, want, got - want))
    assert figures["cosine"] == pytest.approx(np.mean((got * want).sum(1) / ours / theirs))
    assert figures["relative_error"] == pytest.approx(np.mean(apart / theirs), rel=1e-4)
    assert figures["top1_agreement"] == 100 * np.mean(got.argmax(1) == want.argmax(1))
    assert figures["sure_inputs"] == np.sum(np.exp(want.max(1)) / np.exp(want).sum(1) > 0.5)
    worst = [f"<b>.npy[{index}]" for index in np.argsort(-apart / theirs)[:8]]
    assert [each["input"] for each in report["worst_inputs"]] == worst
    last = report["layers"][-1]["relative_error"]
    assert last == pytest.approx(np.linalg.norm(apart) / np.linalg.norm(theirs), rel=1e-3)

    assert main(command) == 0 and "Top-1 agreement" in capsys.readouterr().out
    assert main([*command, "-o", "net.compare.html"]) == 1
    pages = {path.name: path.read_text() for path in tmp_path.glob("*.html")}
    page = pages.pop("net.compare-2.html")
    assert pages == {"net.compare.html": "mine"} and "&lt;b&gt;.npy" in page
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"] * 8


def test_mask_overlap(tmp_path):
    net = builder((1, 3, 8, 12))
    network = net.finish(net.conv(net.conv(net.input, 8, 3), 4, 3))
    model, path = compiled(network, tmp_path)
    (figures,) = model.compare(network.samples, path).outputs.values()
    got, want = (each.argmax(1) for each in both_outputs(model, network))
    overlaps = [
        np.mean(
            [np.sum((a == c) & (b == c)) / np.sum((a == c) | (b == c)) for c in {*a.flat, *b.flat}]
        )
        for a, b in zip(got, want, strict=True)
    ]
    assert figures["mask_overlap"] == pytest.approx(100 * np.mean(overlaps))
    assert figures["pixel_agreement"] == pytest.approx(100 * np.mean(got == want))
    assert figures["pixel_agreement"] < 100


@pytest.mark.parametrize(
    ("shape", "kinds"),
    [
        ((1, 10, 1, 1), ["classifier"]),
        ((1, 1, 32, 48), ["segmentation"]),
        ((1, 16, 24, 5), ["segmentation"]),
        ((1, 3, 64, 96), []),
        ((1, 1), []),
    ],
)
def test_kinds(shape, kinds):
    picture = ModelInput("x", (1, 3, 32, 48), Preprocessing(), None)
    assert [each.kind for each in judges_for({"y": np.ones(shape)}, picture)] == kinds


@pytest.mark.parametrize(
    ("got", "want", "figures"),
    [
        ([0, 0], [0, 0], (1, 0, True)),
        ([1, 0], [0, 0], (0, 1, True)),
        ([0, 0], [1, 0], (0, 1, True)),
        ([1, np.nan], [1, 0], (0, 1, False)),
        ([3, -np.inf], [2, -np.inf], (1, 0.5, False)),
    ],
)
def test_zeros_and_infinities(got, want, figures):
    assert distance(np.array(got), np.array(want))[:3] == figures


def test_the_order_of_detections_is_no_error():
    want = np.array([[[0, 0, 10, 10, 0.5, 1], [20, 20, 40, 40, 0.5, 1], [0, 0, 10, 10, 0.4, 2]]])
    assert distance(want[:, ::-1], want).relative_error == 0
    assert distance(want + np.array([5, 0, 5, 0, 0, 0]), want).relative_error > 0.1


@pytest.mark.parametrize("end_to_end", [True, False])
def test_masks_of_instances(end_to_end):
    """One box covers the left half. Float's mask fills it, and the bundle's fills its top half."""
    prototypes = np.ones((1, 2, 8, 8))
    prototypes[0, 1, 4:] = -1

    def outputs(*weights):
        if end_to_end:
            return {"a": np.array([[[0, 0, 16, 32, 0.9, 0, *weights]]]), "b": prototypes}
        head = np.zeros((1, 7, 21))
        head[0, :, 5] = 8, 16, 16, 32, 0.9, *weights
        return {"a": head, "b": prototypes}

    judge = DetectionJudge((32, 32))
    judge.add(outputs(0, 1), outputs(1, 0))
    assert judge.figures() == pytest.approx(
        {"agreement": 100, "float_boxes": 1, "mask_overlap": 50}
    )


@pytest.mark.parametrize("dies", [1, 4])
def test_watched_tensors_are_the_integer_graphs(tmp_path, dies):
    graph = integer_graph(yolo_like_network(0, (32, 32), classes=4, keep=8), tmp_path)
    machine = WatchedMachine(build_bundle(graph, Machine(dies=dies)))
    stored = np.random.default_rng(0).integers(-128, 128, (32, 32, 3))
    machine.run(stored)
    wanted = run_graph(graph, stored)
    assert {each.name for each in machine.tensors} == {each.output.name for each in graph.layers}
    for tensor in machine.tensors:
        np.testing.assert_array_equal(tensor.codes, wanted[tensor.name], tensor.name)


def test_a_bundle_that_is_cut_and_resized(tmp_path):
    net = builder((1, 3, 8, 8))
    inner = net.node(
        "ConvTranspose", net.conv(net.input, 4), net.weights(4, 2, 2, 2), strides=[2, 1]
    )
    network = net.finish(net.conv(inner, 3))
    for side in network.model.graph.input[0].type.tensor_type.shape.dim[2:]:
        side.dim_param = "side"
    inputs = network.samples[:, :, :4, :6]
    options = {"calibrate": inputs, "input_shape": (1, 3, 4, 6), "outputs": inner.name}
    model, path = compiled(network, tmp_path, **options)
    comparison = model.compare(inputs[:2], path)
    assert comparison.outputs[inner.name]["relative_error"] < 0.02 and not comparison.warnings
    measured = [each for each in comparison.layers if each.relative_error is not None]
    assert [each.tensor for each in measured] == ["conv0_0", inner.name]
    assert len(comparison.layers) > 2 and all(each.relative_error < 0.02 for each in measured)


def test_a_qdq_bundle_against_its_file_and_its_original(tmp_path):
    network = classifier()
    path = quantize_with_onnxruntime(tmp_path, network)
    model = quadring.compile(path, dies=1)
    own = model.compare(network.samples[:2], path)
    assert not own.warnings and all(each.relative_error < 0.01 for each in own.layers)
    (warning,) = model.compare(network.samples[:2], tmp_path / "network.onnx").warnings
    assert "other nodes" in warning


def test_another_model_is_refused_or_doubted(tmp_path):
    network = classifier()
    model, _ = compiled(network, tmp_path)
    other, inputs, net = tmp_path / "other.onnx", network.samples[:4], builder((1, 3, 8, 8))
    for wrong, message in [
        (classifier(classes=5), r"as \[1, 5\], and the bundle as \[1, 6\]"),
        (net.finish(net.conv(net.input, 2)), "has no tensor"),
    ]:
        onnx.save(wrong.model, other)
        with pytest.raises(quadring.QuadringError, match=message):
            model.compare(inputs, other)
    onnx.save(classifier(seed=1).model, other)
    assert "little in common" in model.compare(inputs, other).warnings[0]
