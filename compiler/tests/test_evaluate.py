"""`quadring eval`: label files, the way back through the letterbox, and the figures."""

import json

import numpy as np
import pytest
from front_end import builder
from PIL import Image

from quadring.cli.main import main
from quadring.errors import QuadringError
from quadring.evaluate.labels import read_labelled_folder, read_labels
from quadring.evaluate.metrics import agreement, mean_average_precision, to_picture
from quadring.examples import write_example_network
from quadring.examples.kernel_blocks import ExportStyle, end_to_end_tail


def quadring(*arguments):
    return main([str(argument) for argument in arguments])


def test_label_files_as_people_have_them(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes(b"\xef\xbb\xbf3 0.5 0.5 0.5 0.25\r\n\r\n \t\r\n 0\t0.25\t0.75  0.5 0.5 ")
    wanted = [[0.25, 0.375, 0.75, 0.625, 1, 3], [0, 0.5, 0.5, 1, 1, 0]]
    assert read_labels(path).tolist() == wanted


def test_a_polygon_counts_as_its_extent(tmp_path):
    (tmp_path / "a.txt").write_text("2 0.5 -0.001 0.75 0.5 0.25 0.25\n1 0.5 0.5 0.5 0.5\n")
    wanted = [[0.25, 0, 0.75, 0.5, 1, 2], [0.25, 0.25, 0.75, 0.75, 1, 1]]
    assert read_labels(tmp_path / "a.txt").tolist() == wanted


@pytest.mark.parametrize(
    "line",
    [
        *("0 .5 .5 .5", "cat .5 .5 .5 .5", "0 120 80 40 40", "1.5 .5 .5 .5 .5", "0 nan 0 0 0"),
        *("0 .5 .5 .5 .5 .9", "0 10 10 20 10 20 20"),
    ],
)
def test_a_bad_label_is_named_by_its_line(tmp_path, line):
    (tmp_path / "a.txt").write_text(f"0 .5 .5 .5 .5\n\n{line}\n")
    with pytest.raises(QuadringError, match=r"a\.txt:3: .* is not a label"):
        read_labels(tmp_path / "a.txt")


def test_a_folder_without_labels(tmp_path):
    (tmp_path / "images").mkdir()
    with pytest.raises(QuadringError, match="labels: is not a folder"):
        read_labelled_folder(tmp_path)
    (tmp_path / "labels").mkdir()
    with pytest.raises(QuadringError, match="no image with a labelled object"):
        read_labelled_folder(tmp_path)


def test_boxes_go_back_through_the_letterbox():
    table = np.array([[16, 24, 48, 60, 0.5, 1]])
    assert to_picture(table, (200, 100), (64, 64)).tolist() == [[50, 25, 150, 100, 0.5, 1]]
    assert to_picture(table, (100, 200), (64, 64)).tolist() == [[0, 75, 100, 187.5, 0.5, 1]]


def test_boxes_go_back_through_a_stretch_and_a_crop():
    table = np.array([[16, 16, 48, 64, 0.5, 1]])
    assert to_picture(table, (200, 100), (64, 64), "stretch")[0, :4].tolist() == [50, 25, 150, 100]
    assert to_picture(table, (200, 100), (64, 64), "crop")[0, :4].tolist() == [75, 25, 125, 100]


def test_precision_and_agreement():
    truth = np.array([[0, 0, 100, 100, 0.9, 0], [200, 0, 300, 100, 0.2, 1]])
    shorter = np.array([[0, 0, 100, 72, 0.8, 0]])  # passes five of the ten overlap thresholds
    assert mean_average_precision([truth], [truth]) == pytest.approx(100)
    assert mean_average_precision([truth], [shorter]) == pytest.approx(25)
    assert mean_average_precision([truth], [shorter[:0]]) == 0
    assert agreement([truth], [shorter]) == pytest.approx(50)
    assert agreement([truth[1:]], [shorter]) is None


@pytest.fixture
def photographs(tmp_path):
    """Black 64x32 pictures. A red or green square fills one cell of the detector's 4x4 grid."""
    for folder in ("images", "labels"):
        (tmp_path / folder).mkdir()
    for index, (row, column, colour) in enumerate([(0, 0, 0), (1, 2, 1), (1, 3, 0), (0, 1, 1)]):
        pixels = np.zeros((32, 64, 3), np.uint8)
        pixels[16 * row : 16 * row + 16, 16 * column : 16 * column + 16, colour] = 255
        Image.fromarray(pixels).save(tmp_path / f"images/v1.{index}.PNG")
        label = f"{colour} {(column + 0.5) / 4} {(row + 0.5) / 2} 0.25 0.5"
        (tmp_path / f"labels/v1.{index}.txt").write_text(label)
    Image.new("RGB", (20, 50)).save(tmp_path / "images/nothing.jpg")
    (tmp_path / "images/notes.txt").write_text("not a picture")
    return tmp_path


def square_detector():
    net = builder((1, 3, 32, 32))
    cells = net.node("AveragePool", net.input, kernel_shape=[8, 8], strides=[8, 8])
    boxes = net.node("Conv", cells, np.zeros((4, 3, 1, 1)), np.full(4, 0.5))
    colours = np.array([[12.0, -12, 0], [-12, 12, 0]])[:, :, None, None]
    logits = net.node("Conv", cells, colours, np.full(2, -6.0))
    return net.finish(end_to_end_tail(net, [(boxes, logits, 8)], 5, ExportStyle()))


def test_a_detector_that_cannot_miss(photographs, tmp_path, capsys):
    (model, _), bundle = square_detector().write(tmp_path), tmp_path / "bundle"
    assert quadring("compile", model, "-o", bundle, "--calibrate", photographs / "images") == 0
    capsys.readouterr()
    assert quadring("eval", bundle, photographs, "--float", model, "--json") == 0
    printed = capsys.readouterr()
    report = json.loads(printed.out)
    assert (report["images"], report["objects"]) == (5, 4) and "notes.txt" in printed.err
    for figure in ("map50_95", "float_map50_95", "agreement"):
        assert report[figure] == pytest.approx(100)

    (photographs / "labels/v1.1.txt").write_text("1 0.1 0.1 0.1 0.1")
    assert quadring("eval", bundle, photographs, "--limit", 3) == 0
    assert "mAP50-95         50.0" in capsys.readouterr().out

    other, _ = write_example_network(tmp_path, seed=0)
    assert quadring("eval", bundle, photographs, "--float", other) == 1
    assert "does not take the bundle's input" in capsys.readouterr().err


def test_links_are_followed_and_stray_labels_noted(photographs, tmp_path, capsys):
    (model, _), bundle = square_detector().write(tmp_path), tmp_path / "bundle"
    assert quadring("compile", model, "-o", bundle, "--calibrate", photographs / "images") == 0
    for kind in ("images", "labels"):
        (tmp_path / "linked" / kind).mkdir(parents=True)
        (tmp_path / "linked" / kind / "part").symlink_to(photographs / kind)
    (photographs / "labels/renamed.txt").write_text("0 0.5 0.5 0.5 0.5")
    (photographs / "labels/nothing.txt").write_text("2 0.5 0.5 0.5 0.5")
    capsys.readouterr()
    assert quadring("eval", bundle, tmp_path / "linked", "--json") == 0
    printed = capsys.readouterr()
    report = json.loads(printed.out)
    assert (report["objects"], report["unknown_classes"], report["score_floor"]) == (5, [2], 0)
    assert report["map50_95"] == pytest.approx(200 / 3)
    assert report["unmatched_labels"] == [f"{tmp_path}/linked/labels/part/renamed.txt"]
    assert "match no image" in printed.err and "classes 0 to 1" in printed.err


def test_a_stretched_detector_finds_its_boxes(photographs, tmp_path, capsys):
    (model, _), bundle = square_detector().write(tmp_path), tmp_path / "bundle"
    for path in (photographs / "images").glob("*.PNG"):  # one cell high only when stretched
        with Image.open(path) as image:
            taller = image.crop((0, 0, 64, 64)).resize((128, 64))
        taller.save(path)
        label = photographs / f"labels/{path.stem}.txt"
        colour, x, y, *_ = label.read_text().split()
        label.write_text(f"{colour} {x} {float(y) / 2} 0.25 0.25")
    flags = ["--calibrate", photographs / "images", "--fit", "stretch"]
    assert quadring("compile", model, "-o", bundle, *flags) == 0
    assert quadring("eval", bundle, photographs) == 0
    printed = capsys.readouterr().out
    assert "mAP50-95        100.0" in printed and "score floor" in printed


def test_a_model_that_is_no_detector(photographs, tmp_path, capsys):
    model, samples = write_example_network(tmp_path, seed=0)
    assert quadring("compile", model, "-o", tmp_path / "bundle", "--calibrate", samples) == 0
    assert quadring("eval", tmp_path / "bundle", photographs) == 1
    assert "not a table of detections" in capsys.readouterr().err
