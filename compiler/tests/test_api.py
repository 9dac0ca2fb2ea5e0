"""`import quadring`, and what becomes of a frame that the dies abort."""

import json
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from front_end import builder
from PIL import Image

import quadring
from quadring.cli.main import main
from quadring.run import batch


@pytest.fixture(scope="module")
def network():
    net = builder((1, 3, 8, 12))
    return net.finish(net.silu(net.conv(net.input, 6, 3)))


@pytest.fixture(scope="module")
def files(network, tmp_path_factory):
    return network.write(tmp_path_factory.mktemp("api"))


@pytest.fixture(scope="module")
def model(files):
    return quadring.compile(files[0], calibrate=files[1])


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_importing_loads_none_of_the_compilers_libraries():
    script = "import sys, quadring, quadring.spec.machine; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"numpy", "onnx", "onnxruntime", "PIL", "rich", "quadring.api"}.isdisjoint(loaded)


def test_every_public_name_is_there(capsys):
    assert all(getattr(quadring, name) and name in dir(quadring) for name in quadring.__all__)
    assert not hasattr(quadring, "compile_model")
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"quadring {quadring.__version__}\n"


def test_a_stack_runs_as_frames_that_follow_onnxruntime(network, files, model):
    run = model.run(network.samples[:3])
    assert [(f.name, f.path, f.status, f.cause) for f in run.frames] == [
        (f"frame{index}", None, "completed", None) for index in range(3)
    ]
    assert (model.input_shape, run.aborted, run.warnings) == ((1, 3, 8, 12), (), ())
    session = onnxruntime.InferenceSession(files[0])
    for frame, sample in zip(run.frames, network.samples, strict=False):
        (expected,) = session.run(None, {model.input_name: sample[None]})
        (name,) = model.output_names
        np.testing.assert_allclose(frame.outputs[name], expected, atol=0.03, strict=True)


def test_the_command_and_every_form_of_calibration_give_one_bundle(network, files, tmp_path):
    stack = network.samples[:4]  # few enough for a warning, which goes into the manifest
    (tmp_path / "each").mkdir()
    for index, sample in enumerate(stack):
        np.save(tmp_path / f"each/{index}.npy", sample)
    flags = ["--calibrate", f"{tmp_path}/each", "--std", "255", "--machine", "uops=64", "-O1"]
    assert main(["compile", str(files[0]), "-o", f"{tmp_path}/command", *flags]) == 0
    for form in (stack, iter(stack), sorted((tmp_path / "each").iterdir())):
        options = {"calibrate": form, "std": 255, "machine": {"uops": 64}, "level": 1}
        assert "too few" in quadring.compile(str(files[0]), tmp_path / "api", **options).warnings[0]
        assert contents(tmp_path / "api") == contents(tmp_path / "command")


def test_every_form_of_an_input_gives_one_result(model, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8)
    array = pixels.transpose(2, 0, 1) / np.float32(255)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    np.save(tmp_path / "b.npy", array)
    model.save(tmp_path / "bundle")
    forms = [f"{tmp_path}/a.png", tmp_path / "b.npy", Image.fromarray(pixels), array, array[None]]
    run = quadring.load(f"{tmp_path}/bundle").run(forms, tmp_path / "out")
    assert [frame.name for frame in run.frames] == ["a", "b", "frame2", "frame3", "frame4"]
    for form, frame in zip(forms, run.frames, strict=True):
        np.testing.assert_equal(model.run(form).frames[0].outputs, run.frames[0].outputs)
        np.testing.assert_equal(dict(np.load(tmp_path / f"out/{frame.name}.npz")), frame.outputs)
    assert json.loads((tmp_path / "out/run.json").read_text()) == run.report


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ([], {}, "no input in the list"),
        ([np.zeros((3, 8, 12)), np.zeros((8, 12, 3))], {}, r"inputs\[1\]: has shape \[8, 12, 3\]"),
        (np.zeros((3, 8, 12), complex), {}, "complex128"),
        ({"input": None}.values(), {}, "type NoneType"),
        (Image.new("RGB", (0, 0)), {}, "no pixels"),
        (np.zeros((3, 8, 12)), {"on": "board"}, "model or rtl"),
        (np.zeros((3, 8, 12)), {"check": True}, "--on rtl"),
        (np.zeros((3, 8, 12)), {"camera": "bayer"}, "no camera format"),
        (np.zeros((3, 8, 12)), {"camera": True}, "takes images"),
    ],
)
def test_bad_arguments_to_run(model, tmp_path, inputs, options, message):
    with pytest.raises(quadring.QuadringError, match=message):
        model.run(inputs, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"machine": {"sram": 1}}, "no size sram"),
        ({"level": 3}, "no level"),
        ({"mean": (1, 2)}, "or three"),
        ({"outputs": "nowhere"}, "named nowhere"),
        ({"calibrate": []}, "no calibration images"),
    ],
)
def test_bad_arguments_to_compile(files, options, message):
    with pytest.raises(quadring.QuadringError, match=message):
        quadring.compile(files[0], **{"calibrate": files[1]} | options)


@pytest.fixture
def tampered_rtl(monkeypatch):
    """Puts the machine model in the RTL's place, and changes what it says of the second frame."""

    def install(change):
        def on_rtl(bundle, frames, *_):
            for index, result in enumerate(batch._on_model(bundle, frames)):
                yield change(result) if index == 1 else result

        monkeypatch.setattr(batch, "_on_rtl", on_rtl)
        monkeypatch.setattr(batch, "_traced", lambda *_: batch.Finding(()))

    return install


def test_an_aborted_frame_has_no_result_and_the_others_keep_theirs(
    network, model, tampered_rtl, tmp_path, capsys
):
    tampered_rtl(lambda result: result._replace(data=b"", aborted="link timeout"))
    run = model.run(network.samples[:3], on="rtl", check=True)
    assert [frame.status for frame in run.frames] == ["completed", "aborted", "completed"]
    assert [(f.name, f.cause, f.outputs) for f in run.aborted] == [("frame1", "link timeout", {})]

    model.save(tmp_path / "bundle")
    for name, sample in zip("abc", network.samples, strict=False):
        np.save(tmp_path / name, sample)
    out = tmp_path / "out"
    command = ["run", f"{tmp_path}/bundle", *(f"{tmp_path}/{n}.npy" for n in "abc"), "-o", str(out)]
    assert main(command) == 0
    earlier = {name: (out / name).read_bytes() for name in ("a.npz", "c.npz")}
    assert main([*command, "--on", "rtl"]) == 1
    assert "b.npy was aborted: link timeout" in capsys.readouterr().err
    assert {path.name: path.read_bytes() for path in out.glob("*.npz")} == earlier
    entry = json.loads((out / "run.json").read_text())["frames"][1]
    assert (entry["status"], entry["cause"], entry["output"]) == ("aborted", "link timeout", None)


def test_checking_finds_one_wrong_bit(network, model, tampered_rtl):
    tampered_rtl(lambda result: result._replace(data=bytes([result.data[0] ^ 1]) + result.data[1:]))
    with pytest.raises(quadring.QuadringError, match="frame1 differs from the machine model"):
        model.run(network.samples[:3], on="rtl", check=True)


def test_onnxruntime_starts_no_thread_to_report_to_its_makers():
    count = "import quadring, onnxruntime, os; print(len(os.listdir('/proc/self/task')))"
    environment = {"OPENBLAS_NUM_THREADS": "1"}
    assert subprocess.check_output([sys.executable, "-c", count], env=environment) == b"1\n"
