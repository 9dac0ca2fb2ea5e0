"""The commands, the bundle on disk, and what bad input leaves behind."""

import io
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

from quadring.bundle import read_bundle
from quadring.cli.main import main
from quadring.examples import write_example_network
from quadring.examples.builder import Builder


def quadring(*arguments):
    return main([str(argument) for argument in arguments])


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    model, samples = write_example_network(folder, seed=0)
    assert quadring("compile", model, "-o", folder / "bundle", "--calibrate", samples) == 0
    np.save(folder / "input.npy", np.load(samples)[:1])
    return model, samples, folder / "bundle", folder / "input.npy"


@pytest.fixture
def bundle(files, tmp_path):
    return shutil.copytree(files[2], tmp_path / "bundle")


def refusal(capsys, *arguments):
    capsys.readouterr()
    assert quadring(*arguments) == 1
    return capsys.readouterr().err


def test_results_follow_onnxruntime(files, tmp_path):
    model, _, bundle, frame = files
    assert quadring("run", bundle, frame, "-o", tmp_path) == 0
    session = onnxruntime.InferenceSession(model)
    results = np.load(tmp_path / "input.npz")
    assert list(results) == [output.name for output in session.get_outputs()]
    for name, expected in zip(results, session.run(None, {"input": np.load(frame)}), strict=True):
        assert (results[name].dtype, results[name].shape) == (np.float32, expected.shape)
        assert np.abs(results[name] - expected).max() < 0.08 * np.abs(expected).max()
    report = json.loads((tmp_path / "run.json").read_text())
    assert report["multipliers"] == 1024
    assert report["frames"][0].items() >= {"status": "completed", "end_cycle": None}.items()


def test_manifest_places_every_node(files):
    manifest = json.loads((files[2] / "manifest.json").read_text())
    assert [n["op"] for n in manifest["nodes"]] == [
        n.op_type for n in onnx.load(files[0]).graph.node
    ]
    assert [n["op"] for n in manifest["nodes"] if n["die"] is None] == ["Softmax"]
    assert [n["op"] for n in manifest["host_ops"]] == ["Softmax"]
    for node in manifest["nodes"]:
        assert node["die"] is None or manifest["subnets"][node["subnet"]]["die"] == node["die"]
    assert {node["die"] for node in manifest["nodes"]} == {0, 1, 2, 3, None}
    assert "CONV" in (files[2] / "d0.uop").read_text()
    assert "PLAY" in (files[2] / "d3.oasm").read_text()


def test_compiling_again_replaces_the_bundle_with_the_same_bytes(files, bundle):
    model, samples, original, _ = files
    assert quadring("compile", model, "-o", bundle, "--calibrate", samples, "--dies", 1) == 0
    assert not (bundle / "d1.uop").exists()
    assert len(read_bundle(bundle).dies) == 1
    assert quadring("compile", model, "-o", bundle, "--calibrate", samples) == 0
    assert contents(bundle) == contents(original)
    assert [path.name for path in bundle.parent.iterdir()] == ["bundle"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--dies", 3], "1, 2 or 4 dies"),
        (["--machine", "bank_depth=8"], "does not fit"),
        (["--outputs", "nowhere"], "nowhere"),
        (["--input-shape", "1,3,5000,16"], "H and W up to"),
        (["--std", "1e-50"], "black from white"),
        (["--std", "1,1,1e50"], "black from white"),
        (["--mean", "1e39"], "black from white"),
        (["--mean", "1e30"], "black from white"),
    ],
)
def test_failed_compile_keeps_the_earlier_bundle(files, bundle, capsys, arguments, message):
    model, samples, original, _ = files
    error = refusal(capsys, "compile", model, "-o", bundle, "--calibrate", samples, *arguments)
    assert message in error
    assert contents(bundle) == contents(original)


@pytest.mark.parametrize("stray", ["notes.txt", "host/notes.txt", "results/a.npz"])
def test_compile_destroys_nothing_that_is_not_a_bundle(files, bundle, capsys, stray):
    (bundle / stray).parent.mkdir(exist_ok=True)
    (bundle / stray).write_text("mine")
    assert stray in refusal(capsys, "compile", files[0], "-o", bundle, "--calibrate", files[1])
    assert "is a file" in refusal(capsys, "compile", files[0], "-o", bundle / stray)
    assert (bundle / stray).read_text() == "mine"


@pytest.mark.parametrize("name", ["d2.sram.bin", "d0.uop.bin", "manifest.json"])
def test_damaged_bundle_is_named(files, bundle, tmp_path, capsys, name):
    data = (bundle / name).read_bytes()
    for damaged in (data[: len(data) // 2], data.replace(b"1", b"2", 9) + b" "):
        (bundle / name).write_bytes(damaged)
        error = refusal(capsys, "run", bundle, files[3], "-o", tmp_path / "out")
        assert f"{name} is missing or damaged" in error or "Upgrade" in error
    assert not (tmp_path / "out").exists()


def test_newer_format_and_other_folders_are_refused(files, bundle, tmp_path, capsys):
    manifest = json.loads((bundle / "manifest.json").read_text())
    (bundle / "manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    assert "format 99" in refusal(capsys, "run", bundle, files[3], "-o", tmp_path / "out")
    assert "not a bundle" in refusal(capsys, "run", tmp_path, files[3], "-o", tmp_path / "out")


def test_inputs_with_one_stem_keep_their_own_results(files, tmp_path):
    names = ["a.png", "a.BMP", "a-2.png"]
    for index, name in enumerate(names):
        Image.new("RGB", (20, 11), (90 * index, 30, 200)).save(tmp_path / name)
    assert quadring("run", files[2], *(tmp_path / n for n in names), "-o", tmp_path / "out") == 0
    frames = json.loads((tmp_path / "out/run.json").read_text())["frames"]
    assert [frame["output"] for frame in frames] == ["a.npz", "a-3.npz", "a-2.npz"]
    assert len({(tmp_path / "out" / frame["output"]).read_bytes() for frame in frames}) == 3


def test_bad_input_leaves_earlier_results_whole(files, tmp_path, capsys):
    _, _, bundle, frame = files
    assert quadring("run", bundle, frame, "-o", tmp_path / "out") == 0
    before = contents(tmp_path / "out")
    (tmp_path / "broken.jpg").write_text("not a picture")
    for bad in ("broken.jpg", "absent.png"):
        assert bad in refusal(capsys, "run", bundle, frame, tmp_path / bad, "-o", tmp_path / "out")
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize("kind", ["constant", "size", "input"])
def test_output_that_holds_no_result_is_named(tmp_path, capsys, kind, alone):
    b = Builder(np.random.default_rng(0), (1, 3, 4, 4))
    result = b.conv(b.input, 4)
    odd = {
        "constant": b.node("Constant", value_float=2.0),
        "size": b.node("Gather", b.node("Shape", result), 0),
        "input": b.input,
    }[kind].name
    model, samples = b.finish(result).write(tmp_path)
    outputs = odd if alone else f"{result.name},{odd}"
    options = ["-o", tmp_path / "bundle", "--calibrate", samples, "--outputs", outputs]
    message = "names the input" if kind == "input" else f"output {odd} is not computed"
    assert message in refusal(capsys, "compile", model, *options)


@pytest.mark.parametrize("text", ["", "{}", "[" * 100_000], ids=["empty", "bare", "nested"])
def test_bundle_with_a_damaged_manifest_can_be_compiled_again(files, bundle, capsys, text):
    model, samples, original, frame = files
    (bundle / "manifest.json").write_text(text)
    assert "compile" in refusal(capsys, "run", bundle, frame, "-o", bundle.parent / "out").lower()
    assert quadring("compile", model, "-o", bundle, "--calibrate", samples) == 0
    assert contents(bundle) == contents(original)


def test_compile_spares_another_manifest_and_the_current_folder(
    files, tmp_path, capsys, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert "current folder" in refusal(capsys, "compile", files[0], "-o", ".")
    (tmp_path / "manifest.json").write_text("{}")
    assert "holds manifest.json" in refusal(capsys, "compile", files[0], "-o", ".")


def test_unusable_dump_folder_keeps_the_earlier_bundle(files, bundle, capsys):
    model, samples, original, frame = files
    for dump in (frame, bundle / "passes"):
        options = ["--calibrate", samples, "--dies", 1, "--dump", dump]
        assert str(dump) in refusal(capsys, "compile", model, "-o", bundle, *options)
        assert contents(bundle) == contents(original)


def test_folder_in_the_place_of_a_result_keeps_the_others(files, tmp_path, capsys):
    (tmp_path / "run.json").mkdir()
    (tmp_path / "input.npz").write_text("earlier")
    assert "is a folder" in refusal(capsys, "run", files[2], files[3], "-o", tmp_path)
    assert (tmp_path / "input.npz").read_text() == "earlier"


def test_name_that_the_terminal_cannot_show_is_escaped(files, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    frame = shutil.copy(files[3], tmp_path / "café.npy")
    assert quadring("run", files[2], frame, "-o", tmp_path) == 0
    sys.stdout.seek(0)
    assert r"caf\xe9.npz" in sys.stdout.read()


def test_interrupt_while_the_libraries_load_is_quiet():
    script = """
import sys
class Interrupt:
    def find_spec(self, name, *rest):
        if name == "numpy":
            raise KeyboardInterrupt
sys.meta_path.insert(0, Interrupt())
from quadring.cli.main import main
sys.exit(main(["--help"]))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (result.returncode, result.stderr) == (130, b"")


@pytest.mark.parametrize("size", ["bank_depth", "uops", "descriptors", "sync_counters"])
def test_the_machine_that_a_refusal_names_fits(files, tmp_path, capsys, size):
    command = ["compile", files[0], "-o", tmp_path, "--calibrate", files[1], "--machine"]
    advice = re.search(r"--machine (\w+=\d+)", refusal(capsys, *command, f"{size}=2"))
    assert quadring(*command, advice[1]) == 0


def test_light_layers_spread_out_when_one_die_lacks_descriptors(tmp_path):
    b = Builder(np.random.default_rng(0), (1, 16, 32, 32))
    x = b.input
    for _ in range(3):
        x = b.node("Relu", b.conv(x, 16, 3))
    x = b.node("GlobalAveragePool", x)
    for _ in range(24):
        x = b.node("Tanh", b.conv(x, 16))
    network = b.finish(x, samples=2)
    model, samples = network.write(tmp_path)
    np.save(tmp_path / "x.npy", network.samples[0])
    for size in (16, 256):
        options = ["--calibrate", samples, "--machine", f"descriptors={size}"]
        assert quadring("compile", model, "-o", tmp_path / "b", *options) == 0
        assert quadring("run", tmp_path / "b", tmp_path / "x.npy", "-o", tmp_path / f"{size}") == 0
    assert (tmp_path / "16/x.npz").read_bytes() == (tmp_path / "256/x.npz").read_bytes()
