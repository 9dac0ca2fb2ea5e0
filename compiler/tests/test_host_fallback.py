"""Operators that the dies lack, between layers: the host runs them between parts on the dies."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime.quantization import QuantFormat, quantize_static

import quadring
from quadring.chain import running
from quadring.cli.main import main
from quadring.examples import Builder, Value
from quadring.run import batch
from quadring.run.rtl import FrameResult
from quadring.run.tracing import Finding


def missing(net, value):
    """No translation exists, and it keeps the shape."""
    return net.node("CumSum", value, np.array(3), reverse=1)


def straight(net):
    return net.conv(missing(net, net.silu(net.conv(net.input, 16, 3))), 8, 3)


def with_residual(net):
    first = net.conv(net.input, 16, 3)
    return net.conv(net.node("Add", net.conv(missing(net, first), 16), first), 8)


def with_skip_of_another_size(net):
    skip = net.silu(net.conv(net.input, 16, 3))
    inner = net.conv(missing(net, net.conv(skip, 16, 3, strides=[2, 2])), 16, 3)
    return net.conv(net.concat(net.upsample(inner, 2), skip), 8, 3)


def twice(net):
    return net.conv(missing(net, straight(net)), 4)


def beside_the_input(net):
    """No layer comes before it on its own branch."""
    return net.conv(net.concat(missing(net, net.input), net.conv(net.input, 16)), 8, 3)


def asking_for_a_shape(net):
    first = net.conv(net.input, 16, 3)
    later = net.conv(missing(net, first), 16)
    reshaped = net.node("Reshape", later, net.node("Shape", first))
    return net.conv(Value(reshaped.name, first.shape), 8)


def write(build, folder):
    net = Builder(np.random.default_rng(0), (1, 3, 8, 8))
    return net.finish(build(net), samples=16).write(folder)


def outputs_of(model, samples):
    session = onnxruntime.InferenceSession(model)
    return np.array([session.run(None, {"input": x.reshape(1, 3, 8, 8)}) for x in samples])


def distance(got, want):
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def error(run, model, samples):
    got = np.array([list(frame.outputs.values()) for frame in run.frames])
    return distance(got, outputs_of(model, samples))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chain")
    model, samples = write(with_residual, folder)
    quadring.compile(model, folder / "b", calibrate=samples, method="minmax", host_fallback=True)
    return model, samples, folder / "b"


@pytest.mark.parametrize(
    ("build", "parts"),
    [
        (straight, 2),
        (with_residual, 2),
        (with_skip_of_another_size, 3),
        (twice, 3),
        (beside_the_input, 2),
        (asking_for_a_shape, 2),
    ],
)
def test_every_layer_stays_on_the_dies(build, parts, tmp_path):
    model, samples = write(build, tmp_path)
    with pytest.raises(quadring.QuadringError, match=r"(?s)CumSum.*--host-fallback"):
        quadring.compile(model, calibrate=samples)
    compiled = quadring.compile(model, calibrate=samples, method="minmax", host_fallback=True)
    report, inputs = compiled.report, np.load(samples)[:2]
    assert len(report["parts"]) == parts and report["macs_on_dies"] == report["model_macs"]
    assert {node["op"] for node in report["host_ops"]} - {"Concat"} == {"CumSum"}
    assert [node["op"] for node in report["nodes"]] == [
        n.op_type for n in onnx.load(model).graph.node
    ]
    assert all(node["die"] is not None for node in report["nodes"] if node["op"] == "Conv")
    assert error(compiled.run(inputs), model, inputs) < 0.05


def write_qdq(model, samples, path):
    feeds = iter([{"input": each.reshape(1, 3, 8, 8)} for each in samples])

    class Reader:
        def get_next(self):
            return next(feeds, None)

    quantize_static(model, path, Reader(), QuantFormat.QDQ)


def test_a_quantised_file_needs_no_calibration(tmp_path):
    model, samples = write(with_residual, tmp_path)
    write_qdq(model, np.load(samples), tmp_path / "qdq.onnx")
    compiled, inputs = quadring.compile(tmp_path / "qdq.onnx", host_fallback=True), np.load(samples)
    assert compiled.report["macs_on_dies"] == compiled.report["model_macs"]
    files_own = distance(*(outputs_of(each, inputs) for each in (tmp_path / "qdq.onnx", model)))
    assert error(compiled.run(inputs), model, inputs) < 1.5 * files_own


def test_a_later_part_with_three_channels_is_not_taken_for_an_image(tmp_path):
    def build(net):
        faint = net.node("Mul", net.conv(net.input, 3, 3), np.float32(0.001))
        return net.conv(missing(net, faint), 8, 3)

    model, _ = write(build, tmp_path)
    pictures = np.random.default_rng(0).random((16, 3, 8, 8), np.float32)
    write_qdq(model, pictures, tmp_path / "qdq.onnx")
    compiled = quadring.compile(tmp_path / "qdq.onnx", host_fallback=True)
    assert len(compiled.report["parts"]) == 2 and compiled.warnings == ()


def test_a_part_that_is_too_large_offers_no_input_size_of_its_own(tmp_path):
    net = Builder(np.random.default_rng(0), (1, 3, 32, 32))
    first = net.conv(net.conv(net.input, 64), 16)
    model, samples = net.finish(net.conv(missing(net, first), 16), samples=2).write(tmp_path)
    small = {"dies": 1, "level": 0, "machine": {"bank_depth": 256}}
    with pytest.raises(quadring.QuadringError, match="does not fit") as refusal:
        quadring.compile(model, calibrate=samples, method="minmax", host_fallback=True, **small)
    assert "--input-shape" not in str(refusal.value)


def test_a_part_that_saturates_names_the_users_file(files, tmp_path):
    _, samples, bundle = files
    np.save(tmp_path / "loud.npy", 20 * np.load(samples)[0])
    warnings = quadring.load(bundle).run([np.load(samples)[0], tmp_path / "loud.npy"]).warnings
    assert warnings and all(f"by {tmp_path / 'loud.npy'} (" in each for each in warnings)


def test_a_mismatch_names_the_users_file_and_offers_no_waves(files, tmp_path, capsys, monkeypatch):
    _, samples, bundle = files
    monkeypatch.setattr(batch, "_on_rtl", lambda *_: iter([FrameResult(b"wrong")]))
    monkeypatch.setattr(batch, "_traced", lambda *_: Finding((), range(10, 20)))
    arguments = ["run", bundle, samples, "-o", tmp_path, "--on", "rtl", "--check"]
    assert main([str(each) for each in arguments]) == 1
    said = capsys.readouterr().err
    assert f"result for {samples}[0] differs" in said and "--waves" not in said


def test_a_model_of_one_part_is_an_ordinary_bundle(tmp_path):
    model, samples = write(lambda net: missing(net, net.conv(net.input, 8)), tmp_path)
    plain, allowed = (
        quadring.compile(model, calibrate=samples, method="minmax", host_fallback=x).report
        for x in (False, True)
    )
    assert plain == allowed


def test_the_rtl_gives_the_models_bits_and_adds_up_the_parts(files, monkeypatch):
    _, samples, bundle = files
    monkeypatch.setattr(running, "FRAMES_PER_LOAD", 2)
    compiled, inputs = quadring.load(bundle), np.load(samples)[:3]
    expected, run = compiled.run(inputs), compiled.run(inputs, on="rtl", check=True)
    np.testing.assert_equal([f.outputs for f in run.frames], [f.outputs for f in expected.frames])
    first, second, third = run.frames
    assert run.report["loads"] == 4 and first.end_cycle < second.end_cycle < third.end_cycle
    latency = first.end_cycle - first.start_cycle
    assert latency == pytest.approx(run.report["predicted_latency"], rel=0.2)


def test_from_the_command_line(files, tmp_path, capsys):
    model, samples, _ = map(str, files)
    bundle, out = str(tmp_path / "b"), tmp_path / "out"
    arguments = ["compile", model, "-o", bundle, "--calibrate", samples, "--method=minmax"]
    assert main([*arguments, "--host-fallback", "--no-host-ops"]) == 1
    for _ in range(2):  # the second replaces the first
        assert main([*arguments, "--host-fallback"]) == 0
        assert "bytes cross the host's ports" in capsys.readouterr().out
    assert main(["run", bundle, samples, "-o", str(out)]) == 0
    assert (
        len(json.loads((out / "run.json").read_text())["frames"]) == 16 == len([*out.glob("*.npz")])
    )
    capsys.readouterr()
    assert main(["compare", bundle, samples, "--float", model, "--json"]) == 0
    (figures,) = json.loads(capsys.readouterr().out)["outputs"].values()
    assert figures["cosine"] > 0.999
    assert main(["inspect", model, "--json", "--host-fallback"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["compiles"] and report["macs_on_dies"] == report["macs"]
    assert [node["op"] for node in report["nodes"] if node["runs_on"] == "host"] == ["CumSum"]
    assert main(["inspect", model, "--host-fallback"]) == 0
    for refused in (["-o", bundle], ["-o", str(out), "--camera"]):
        assert main(["run", bundle, samples, *refused]) == 1


def test_a_damaged_step_is_named(files, tmp_path):
    quadring.load(files[2]).save(tmp_path / "b")
    (tmp_path / "b/host/step1.onnx").write_bytes(b"")
    with pytest.raises(quadring.QuadringError, match=r"step1\.onnx is missing or damaged"):
        quadring.load(tmp_path / "b")
