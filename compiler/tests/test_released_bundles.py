"""The release's bundles give the release's bits. `released/README.md` describes the files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from quadring.cli.main import main
from quadring.run.harness import harness_program
from quadring.spec.machine import Machine
from quadring.spec.uop import Opcode

ARCHIVE = Path(__file__).parents[2] / "released/bundles.tar.xz"
CASES = ("detector", "host", "layers", "qdq")


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    shutil.unpack_archive(ARCHIVE, tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    # The bundles ask for 256 descriptors. They run on today's default ring, which has more.
    monkeypatch.setattr(
        "quadring.run.batch.harness_program", lambda *_, **__: harness_program(Machine())
    )


def quadring(command):
    assert main(command.split()) == 0


def read_json(path):
    return json.loads(Path(path).read_text())


def bits(folder):
    return {
        (file.name, name): (values.dtype, values.shape, values.tobytes())
        for file in Path(folder).glob("*.npz")
        for name, values in np.load(file).items()
    }


def keys(document, path=""):
    """The path of every value that is not null, with its type. A list's items share a path."""
    if isinstance(document, dict):
        return {path}.union(*(keys(value, f"{path}/{key}") for key, value in document.items()))
    if isinstance(document, list):
        return {path}.union(*(keys(value, f"{path}[]") for value in document))
    if document is None:
        return {path}
    return {path, f"{path}: {'number' if type(document) in (int, float) else type(document)}"}


def assert_keeps_keys(today, released):
    assert keys(read_json(released)) - keys(read_json(today)) == set()


def test_they_use_every_opcode_of_the_release():
    words = {word for file in Path().glob("*/bundle/d?.uop") for word in file.read_text().split()}
    assert {Opcode(number).name for number in range(15)} <= words


@pytest.mark.parametrize("on", ["model", "rtl"])
@pytest.mark.parametrize("case", CASES)
def test_a_bundle_gives_the_same_bits(case, on):
    quadring(f"run {case}/bundle {case}/images -o out --on {on}")
    assert bits("out") == bits(f"{case}/model") != {}
    assert_keeps_keys("out/run.json", f"{case}/{on}/run.json")
    if on == "rtl":
        assert_keeps_keys("out/timeline.json", f"{case}/rtl/timeline.json")
        assert read_json("out/run.json")["sequencer_faults"] == []


@pytest.mark.parametrize(
    ("form", "on"), [("yuv422", "model"), ("yuv422", "rtl"), ("rgb565", "model")]
)
def test_the_camera_gives_the_same_bits(form, on):
    camera = f"--camera --camera-format {form}"
    quadring(f"run detector/bundle detector/images -o out --on {on} {camera}")
    assert bits("out") == bits(f"detector/{form}") != {}


def test_inspect_keeps_its_keys(capsys):
    quadring("inspect detector/network.onnx --json")
    Path("inspect.json").write_text(capsys.readouterr().out)
    assert_keeps_keys("inspect.json", "detector/inspect.json")


def test_the_demo_and_its_bundle_keep_their_keys():
    files = "--model detector/network.onnx --image detector/images/0.png"
    quadring(f"demo {files} --calibrate detector/network_calibration.npy --on model --score 0")
    assert_keeps_keys("demo/detections.json", "detector/detections.json")
    for name in ("manifest.json", "timeline.json"):
        assert_keeps_keys(f"demo/bundle/{name}", f"detector/bundle/{name}")


def test_its_bundles_and_results_are_known_and_replaced():
    quadring("compile qdq/network.onnx -o qdq/bundle")
    quadring("run qdq/bundle qdq/images/1.png -o qdq/rtl")
    assert len(read_json("qdq/rtl/run.json")["frames"]) == 1
    assert not Path("qdq/rtl/profile.html").exists()
