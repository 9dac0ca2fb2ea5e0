"""`quadring run`: stacks, memory, fits, saturation, and a folder in which nothing is lost."""

import json
import os
import tracemalloc
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from back_end import assert_results, integer_graph, random_frames
from front_end import builder
from PIL import Image, ImageOps

import quadring
from quadring.backend.build import build_bundle
from quadring.cli.main import main
from quadring.quantize.images import fitted
from quadring.quantize.samples import Entries
from quadring.run import batch
from quadring.run.folder import profile_checksums
from quadring.run.model import MachineModel
from quadring.spec.machine import Machine

SHAPE = (1, 3, 16, 16)
PROFILE = {"profile.html": "<h1>Measured on the RTL</h1>", "timeline.json": '{"source":"rtl"}'}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A network that gives its input back in three of its channels."""
    net = builder(SHAPE)
    copy = net.node("Conv", net.input, np.eye(64, 3)[:, :, None, None])
    return net.finish(copy).write(tmp_path_factory.mktemp("running"))


@pytest.fixture(scope="module")
def model(files):
    return quadring.compile(files[0], files[0].parent / "b", calibrate=files[1], dies=1)


@pytest.fixture
def run(model, files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", np.load(files[1])[0])
    return lambda *words: main(["run", str(files[0].parent / "b"), *map(str, words)])


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, lambda stack: stack[:, None]])
def test_a_stack_gives_numbered_results(run, files, tmp_path, form):
    stack = np.load(files[1])[:11]
    np.save("clips.npy", form(stack))
    assert run("clips.npy", "a.npy", "-o", "out") == 0
    frames = json.loads((tmp_path / "out/run.json").read_text())["frames"]
    assert [(f["input"], f["position"], f["output"]) for f in frames[10:]] == [
        ("clips.npy", 10, "clips_0010.npz"),
        ("a.npy", None, "a.npz"),
    ]
    for path, sample in zip(sorted(tmp_path.glob("out/clips*")), stack, strict=True):
        (output,) = np.load(path).values()
        np.testing.assert_allclose(output[0, :3], sample, atol=0.01)


def test_a_bad_input_late_in_a_stack_changes_nothing(run, files, tmp_path, capsys):
    stack = np.load(files[1])
    np.save("clips.npy", stack)
    assert run("clips.npy", "-o", "out") == 0
    stack[-1, 0, 0, 0] = np.nan
    np.save("clips.npy", 1 - stack)
    before = contents(tmp_path)
    assert run("clips.npy", "-o", "out") == 1
    assert "clips.npy[15]: holds NaN" in capsys.readouterr().err and contents(tmp_path) == before


def test_a_run_that_fails_midway_leaves_no_trace(run, files, tmp_path, monkeypatch):
    def fails(bundle, frames, *_):
        yield next(batch._on_model(bundle, frames))
        raise quadring.QuadringError("The simulator stopped.")

    monkeypatch.setattr(batch, "_on_rtl", fails)
    assert run(files[1], "-o", "new/out", "--on", "rtl") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["a.npy"]


def test_memory_does_not_grow_with_the_frames(model, files, tmp_path):
    def peak(count):
        np.save(tmp_path / "clips.npy", np.load(files[1])[:1].repeat(count, axis=0))
        tracemalloc.start()
        try:
            run = model.run(tmp_path / "clips.npy", tmp_path / "out", keep_outputs=False)
            return run, tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    (_, few), (run, many) = peak(2), peak(22)
    assert many - few < 10 * 64 * 16 * 16 * 4  # half of the further frames' outputs
    with pytest.raises(quadring.QuadringError, match="did not keep its outputs"):
        run.save(tmp_path / "again")


def test_an_input_from_a_stack_keeps_no_map_of_the_file(files):
    for _, source in Entries(files[1], SHAPE).read(lambda source, _: source):
        assert type(source) is np.ndarray and source.base is None


def test_the_timeline_of_a_long_run_is_cut_short(files, monkeypatch):
    monkeypatch.setattr(batch, "TRACED_FRAMES", 2)
    run = quadring.compile(files[0], calibrate=files[1]).run(np.load(files[1])[:8], on="rtl")
    events = json.loads(run.profile["timeline.json"])["traceEvents"]
    assert 1 <= max(event["args"].get("frame", 0) for event in events) < 6


def test_a_picture_from_a_pipe(model, tmp_path):
    Image.new("RGB", (16, 16), "red").save(tmp_path / "a.png")
    reading, writing = os.pipe()
    os.write(writing, (tmp_path / "a.png").read_bytes())
    os.close(writing)
    piped, plain = model.run([f"/dev/fd/{reading}", tmp_path / "a.png"]).frames
    os.close(reading)
    np.testing.assert_equal(piped.outputs, plain.outputs)


def test_a_huge_kernel_takes_little_memory(tmp_path):
    net = builder((1, 4, 2, 2))
    up = net.node("ConvTranspose", net.input, net.weights(4, 1, 32, 32), strides=[32, 32])
    graph = integer_graph(net.finish(up, samples=1), tmp_path)
    bundle = build_bundle(graph, Machine(dies=1), level=0)
    inputs, expected = random_frames(graph, bundle, 1)
    tracemalloc.start()
    try:
        assert_results(bundle, MachineModel(bundle).run(inputs), expected)
        assert tracemalloc.get_traced_memory()[1] < 100 << 20  # all taps at once take 512 MiB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["timeline.json", "profile.html", "run.json", "a.npz"])
def test_a_file_of_the_users_is_kept(run, tmp_path, capsys, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text('{"mine": 1}')
    assert run("a.npy", "-o", "out") == (0 if name in PROFILE else 1)
    assert run("a.npy", "-o", "out", "--on", "rtl") == 1
    assert f"{name} is not an earlier result" in capsys.readouterr().err
    assert (tmp_path / "out" / name).read_text() == '{"mine": 1}'


@pytest.mark.parametrize("record", [{"profile": profile_checksums(PROFILE)}, {"engines": [{}]}])
def test_an_earlier_profile_goes_unless_the_user_replaced_it(run, model, tmp_path, record):
    """The second form of `run.json` is that of release 0.1.0."""
    earlier = model.run("a.npy")
    report = {key: value for key, value in earlier.report.items() if key != "profile"} | record
    replace(earlier, report=report, profile=PROFILE).save("out")
    (tmp_path / "out/timeline.json").write_text("mine")
    assert run("a.npy", "-o", "out") == 0
    assert sorted(map(str, contents(tmp_path / "out"))) == ["a.npz", "run.json", "timeline.json"]


def test_results_of_any_earlier_run_are_replaced(run, files, tmp_path):
    assert run("a.npy", "-o", "out") == run(files[1], "-o", "out") == run("a.npy", "-o", "out") == 0
    assert run(files[1], "-o", "out") == 0
    with zipfile.ZipFile("out/a.npz", "a") as archive:
        archive.comment = b""  # as release 0.1.0 wrote it
    assert run("a.npy", "-o", "out") == run(files[1], "-o", "out") == 0
    np.savez("out/a.npz", labels=[1])
    assert run("a.npy", "-o", "out") == 1


@pytest.mark.parametrize("name", ["report.html", "detections.png", "detections.json"])
def test_the_demo_keeps_a_file_of_the_users(tmp_path, capsys, name):
    (tmp_path / name).write_text("mine")
    assert main(["demo", "--on", "model", "-o", str(tmp_path)]) == 1
    assert "not an earlier result" in capsys.readouterr().err
    assert list(contents(tmp_path).values()) == [b"mine"]


def test_an_input_that_saturates_is_named(run, capsys):
    np.save("levels.npy", np.load("a.npy") * 255)
    assert run("a.npy", "-o", "out") == 0 and not capsys.readouterr().err
    assert run("a.npy", "levels.npy", "-o", "out") == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert "warning:" in line and "saturated by levels.npy (100%" in line and "--std" in line


def gradient(width, height):
    y, x = np.indices((height, width))
    return Image.fromarray(np.uint8(np.dstack([255 * x / width, 255 * y / height, 0 * x + 60])))


@pytest.mark.parametrize("fit", ["stretch", "crop"])
def test_a_bundle_fits_pictures_as_pillow_does(files, tmp_path, fit):
    flags = ["--calibrate", str(files[1]), "--dies", "1", "--fit", fit]
    assert main(["compile", str(files[0]), "-o", str(tmp_path / "b"), *flags]) == 0
    model = quadring.load(tmp_path / "b")
    for picture in (gradient(96, 32), gradient(32, 48)):
        scale = ImageOps.fit if fit == "crop" else Image.Image.resize
        wanted = np.moveaxis(np.array(scale(picture, (16, 16), Image.Resampling.BILINEAR)), 2, 0)
        for camera, levels in (False, 1), (True, 6):
            (output,) = model.run(picture, camera=camera).frames[0].outputs.values()
            np.testing.assert_allclose(255 * output[0, :3], wanted, atol=levels)


@pytest.mark.parametrize("size", [(1, 1), (1, 5000), (5000, 1), (37, 11)])
def test_any_picture_can_be_cropped(size):
    assert fitted(Image.new("RGB", size, "red"), (12, 7), "crop").getcolors() == [(84, (255, 0, 0))]
