"""`quadring demo`, with its own detector and with a user's files."""

import json

import numpy as np
import onnx
import pytest
from front_end import builder
from PIL import Image

from quadring.cli.main import main
from quadring.demo import steps
from quadring.demo.dataset import write_dataset
from quadring.demo.shapes import CLASSES, Split, scene
from quadring.detections import overlaps

SHOWN = scene(Split.HELD_OUT, steps._SHOWN_SCENE)
TRUTH = SHOWN.objects * (640, 480, 640, 480, 1)


def demo(*arguments):
    return main(["demo", *map(str, arguments)])


def assert_finds(folder, truth):
    found = json.loads((folder / "detections.json").read_text())["detections"]
    found = [each for each in found if each["score"] > 0.5]
    overlap = overlaps(truth[:, :4], np.array([each["box"] for each in found]))
    assert overlap.max(axis=1).min() > 0.75
    assert [found[at]["label"] for at in overlap.argmax(axis=1)] == truth[:, 4].tolist()
    return found


def test_the_detector_finds_every_shape_through_the_pins_of_the_rtl(tmp_path, capsys):
    assert steps.shapes_detector().stat().st_size < 1_000_000
    assert demo("-o", tmp_path) == 0
    assert sorted(each["name"] for each in assert_finds(tmp_path, TRUTH)) == sorted(
        CLASSES[int(label)] for label in TRUTH[:, 4]
    )
    report = json.loads((tmp_path / "run.json").read_text())
    assert (report["on"], report["camera"], report["checked"]) == ("rtl", "yuv422", True)
    assert {layer["die"] for layer in report["layers"]} == {0, 1, 2, 3}
    manifest = json.loads((tmp_path / "bundle/manifest.json").read_text())
    assert sum(subnet["call"] for subnet in manifest["subnets"]) == 2  # attention and the tail
    assert (manifest["host_ops"], capsys.readouterr().err) == ([], "")
    with Image.open(tmp_path / "detections.png") as drawn:
        assert 0.01 < np.any(np.asarray(drawn) != SHOWN.picture, axis=2).mean() < 0.2
    assert report["layers"][0]["name"] in (tmp_path / "report.html").read_text()


def test_a_users_boxes_are_in_the_upright_originals_coordinates(tmp_path):
    wide, exif = Image.new("RGB", (2400, 1440), (114,) * 3), Image.Exif()
    wide.paste(SHOWN.picture.resize((1920, 1440)), (400, 0))
    exif[0x0112] = 6
    wide.rotate(90, expand=True).save(tmp_path / "my photo.JPG", exif=exif)
    model = onnx.load(steps.shapes_detector())
    onnx.helper.set_model_props(model, {"names": repr(["<script>"] * len(CLASSES))})
    onnx.save(model, tmp_path / "<b>.onnx")
    files = ["--model", tmp_path / "<b>.onnx", "--image", tmp_path / "my photo.JPG"]
    assert demo(*files, "-o", tmp_path / "out", "--on", "model", "--method", "minmax") == 0
    assert_finds(tmp_path / "out", TRUTH * (3, 3, 3, 3, 1) + (400, 0, 400, 0, 0))
    with Image.open(tmp_path / "out/detections.png") as drawn:
        assert drawn.size == wide.size
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page and "<b>" not in page


def test_a_classifier_that_the_camera_cannot_feed(tmp_path, capsys):
    net = builder((1, 3, 8, 8))
    x = net.conv(net.node("Softmax", net.input, axis=3), 4)
    model, _ = net.finish(net.dense(x, 7)).write(tmp_path)
    assert demo("--model", model, "-o", tmp_path, "--on", "model") == 0
    (scores,) = np.load(tmp_path / "frame0.npz").values()
    said = capsys.readouterr().out
    assert "goes in through the tensor port" in said and "no detector" in said
    assert f"highest are:\n{scores.max():8.3f}  class {scores.argmax()}\n" in said
    assert json.loads((tmp_path / "detections.json").read_text())["detections"] is None


def test_a_layer_that_the_dies_share_counts_once(tmp_path, capsys):
    net = builder((1, 3, 32, 32))
    model, _ = net.finish(net.conv(net.node("Relu", net.conv(net.input, 64)), 64, 3)).write(
        tmp_path
    )
    options = ["--on", "model", "--method", "minmax", "--goal", "latency"]
    assert demo("--model", model, "-o", tmp_path, *options) == 0
    assert len(json.loads((tmp_path / "bundle/manifest.json").read_text())["layers"]) > 2
    assert "MACs in 2 layers" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--image", "absent.jpg", "absent.jpg: No such file"),
        ("--image", "demo/detections.png", "would be drawn over"),
        ("--model", "demo/detections.png", "not an ONNX model"),
        ("--score", "25", "from 0 to 1"),
    ],
)
def test_bad_input_keeps_the_earlier_picture(tmp_path, monkeypatch, capsys, flag, value, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo/detections.png").write_text("earlier")
    assert demo(flag, value) == 1
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in (tmp_path / "demo").iterdir()] == ["earlier"]


def test_accuracy_on_held_out_pictures(tmp_path, capsys):
    write_dataset(tmp_path, 10)
    model, bundle = f"{tmp_path}/detector.onnx", f"{tmp_path}/bundle"
    calibration = ["--calibrate", f"{tmp_path}/calibration", "--method", "minmax"]
    assert main(["compile", model, "-o", bundle, *calibration]) == 0
    capsys.readouterr()
    assert main(["eval", bundle, str(tmp_path), "--float", model, "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert min(figures["map50_95"], figures["float_map50_95"]) > 75 and figures["agreement"] > 90
