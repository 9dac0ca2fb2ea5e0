"""Folders, names and metadata as people have them, and bundles that survive mishaps."""

import io
import json
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from front_end import builder
from PIL import Image, ImageOps

import quadring
from quadring import files
from quadring.bundle import storage
from quadring.cli.main import main
from quadring.errors import QuadringError
from quadring.evaluate.labels import read_labelled_folder
from quadring.quantize.images import open_image

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
LABEL = "3 0.5 0.5 0.5 0.25\r\n"


@pytest.fixture
def network():
    net = builder((1, 3, 6, 8))
    return net.finish(net.node("Softmax", net.dense(net.conv(net.input, 4), 3)))


@pytest.fixture
def model(network, tmp_path):
    path, samples = network.write(tmp_path)
    return quadring.compile(path, tmp_path / "bundle", calibrate=samples)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_folder_with_odd_names_and_stray_files(model, tmp_path, capsys):
    folder, out = tmp_path / "my photos", tmp_path / "résultats 1"
    latin1 = os.fsdecode(b"caf\xe9.png")
    pictures = [".cache/a.png", "A B.PNG", latin1, "more/A B.png", "写真.Bmp"]
    for index, name in enumerate(pictures):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.roll(PIXELS, index, 1)).save(folder / name)
    strays = ["._A B.PNG", "Thumbs.db", "empty.jpg", "notes.txt"]
    for name in strays:
        (folder / name).write_text("")
    (folder / "gone.jpg").symlink_to("nowhere")
    assert main(["run", f"{tmp_path}/bundle", str(folder), "-o", str(out)]) == 0
    notes = capsys.readouterr().err
    assert all(f"Skipped {folder / name}" in notes for name in [*strays, pictures[0], "gone.jpg"])
    frames = json.loads((out / "run.json").read_text())["frames"]
    assert [f["output"] for f in frames] == [
        "A B.npz",
        latin1[:-3] + "npz",
        "A B-2.npz",
        "写真.npz",
    ]
    for frame, name in zip(frames, pictures[1:], strict=True):
        (alone,) = model.run(folder / name).frames
        np.testing.assert_equal(dict(np.load(out / frame["output"])), alone.outputs)


@pytest.mark.parametrize("strays", [[], ["notes.txt"]])
def test_a_folder_without_pictures(model, tmp_path, strays):
    (tmp_path / "none").mkdir()
    for name in strays:
        (tmp_path / "none" / name).write_text("no picture")
    with pytest.raises(QuadringError, match=r"no input in .*none"):
        model.run(tmp_path / "none")
    with pytest.raises(QuadringError, match="none: holds no calibration images"):
        quadring.compile(tmp_path / "network.onnx", calibrate=tmp_path / "none")


@pytest.mark.parametrize("name", ["a.jpg", "a.npy"])
def test_a_folder_of_lfs_pointers_says_so(model, tmp_path, name):
    (tmp_path / "lfs").mkdir()
    (tmp_path / "lfs" / name).write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(QuadringError, match=f"{name}: is a Git LFS pointer"):
        model.run(tmp_path / "lfs")
    with pytest.raises(QuadringError, match=f"{name}: is a Git LFS pointer"):
        quadring.compile(tmp_path / "network.onnx", calibrate=tmp_path / "lfs")


@pytest.mark.parametrize("level", [np.float32(0.5), *np.int32([-1, 100, 1 << 16])])
def test_pixels_of_unknown_range_are_refused(tmp_path, level):
    Image.fromarray(np.full((6, 8), level)).save(tmp_path / "a.tif")
    with pytest.raises(QuadringError, match="do not say what white is"):
        open_image(tmp_path / "a.tif")
    with pytest.raises(QuadringError, match="do not say what white is"):
        open_image(Image.fromarray(np.full((6, 8), level)))


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "CMYK", "I;16"])
@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_every_orientation_of_a_tiff(tmp_path, mode, compression):
    white, path = PIXELS[..., 0] > 127, tmp_path / "a.tif"
    image = Image.fromarray(white * np.uint16(65535) if mode == "I;16" else white).convert(mode)
    # Orientations 1 to 4 are these flips, and 5 to 8 are the same flips of the transpose.
    flips = [np.s_[:], np.s_[:, ::-1], np.s_[::-1, ::-1], np.s_[::-1]]
    for number, upright in enumerate(
        (each[flip] for each in (white, white.T) for flip in flips), 1
    ):
        image.save(path, tiffinfo={0x0112: number}, compression=compression)
        with Image.open(path) as opened:
            for source in (path, opened):
                np.testing.assert_array_equal(open_image(source), np.dstack([255 * upright] * 3))


def test_deep_grey_keeps_its_black_and_white(tmp_path):
    grey = PIXELS[..., 0]
    deep = Image.fromarray(grey * np.uint16(257))
    deep.save(tmp_path / "a.pgm")
    deep.save(tmp_path / "negative.tif", tiffinfo={262: 0})
    np.testing.assert_array_equal(np.asarray(open_image(tmp_path / "a.pgm"))[..., 0], grey)
    np.testing.assert_array_equal(
        np.asarray(open_image(tmp_path / "negative.tif"))[..., 0], 255 - grey
    )


def test_linked_folders_are_followed_once(tmp_path):
    for name in ("photos/a.png", "photos/real/b.png", "elsewhere/c.png", "beside.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    links = {"alias": "real", "far": "../elsewhere", "far2": "far", "loop": ".", "up": ".."}
    for name, target in {**links, "knot": "knot"}.items():
        (tmp_path / "photos" / name).symlink_to(target)
    found, left_out = files.files_under(tmp_path / "photos")
    names = [path.relative_to(tmp_path / "photos").as_posix() for path in found]
    assert names == ["a.png", "far/c.png", "real/b.png"]
    assert [path.name for path in left_out] == ["alias", "far2", "knot", "loop", "up"]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_in_every_format(tmp_path, suffix, orientation):
    exif, path = Image.Exif(), tmp_path / f"a.{suffix}"
    exif[0x0112] = orientation
    Image.fromarray(PIXELS).save(path, exif=exif)
    with Image.open(path) as file:
        expected = ImageOps.exif_transpose(file)
    assert expected.size == ((8, 6) if orientation < 5 else (6, 8))
    np.testing.assert_array_equal(open_image(path), expected)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "WEBP", "TIFF", "GIF"])
def test_a_damaged_picture_is_read_or_refused_by_name(tmp_path, kind):
    exif, stored = Image.Exif(), io.BytesIO()
    exif.update({0x0112: 6, 0x010F: "maker", 0x011A: 72.0})
    Image.fromarray(PIXELS).save(stored, kind, exif=exif)
    rng, refused = np.random.default_rng(0), 0
    for at in range(min(stored.tell(), 300)):
        content = bytearray(stored.getvalue())
        content[at] ^= int(rng.integers(1, 256))
        (tmp_path / "a").write_bytes(content)
        try:
            assert open_image(tmp_path / "a").mode == "RGB"
        except QuadringError as error:
            assert str(error).startswith(f"{tmp_path}/a: ")
            refused += 1
    assert refused


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA", "I;16"])
def test_black_and_white_in_every_png_mode(tmp_path, mode):
    white = PIXELS[..., 0] > 127
    image = Image.fromarray(white * np.uint16(65535) if mode == "I;16" else white).convert(mode)
    image.save(tmp_path / "a.png", **({"transparency": 7} if mode == "P" else {}))
    np.testing.assert_array_equal(open_image(tmp_path / "a.png"), np.dstack([255 * white] * 3))


@pytest.mark.parametrize(
    "content",
    [
        (LABEL * 2).encode("utf-16"),
        LABEL.encode("utf-8-sig") * 2,
        (LABEL * 2).replace("\r\n", "\r").encode() + b"\x1a",
    ],
    ids=["utf-16", "joined", "dos"],
)
def test_labels_beside_hidden_files_and_in_capitals(tmp_path, content):
    for name in ("images/é 1.JPG", "images/._é 1.JPG", "labels/é 1.TXT"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    (image,), skipped = read_labelled_folder(tmp_path)
    assert image.objects.tolist() == [[0.25, 0.375, 0.75, 0.625, 1, 3]] * 2
    assert [path.name for path in skipped] == ["._é 1.JPG"]


def test_a_models_names_stay_text(network, tmp_path, capsys, monkeypatch):
    name = "../../escaped\x1b[2J\n<b>"
    graph = network.model.graph
    graph.output[0].name = graph.node[-1].output[0] = name
    for index, node in enumerate(graph.node):
        node.name = f"{name}{index}"
    model, samples = network.write(tmp_path / "a/b")
    monkeypatch.chdir(model.parent)
    np.save("x.npy", network.samples[0])
    assert main(["inspect", str(model)]) == 0
    assert main(["compile", str(model), "-o", "b", "--calibrate", str(samples), "--dump", "d"]) == 0
    assert main(["run", "b", "x.npy", "-o", "out"]) == 0
    assert list(np.load("out/x.npz", allow_pickle=False)) == [name]
    printed = capsys.readouterr().out
    assert r"escaped\x1b[2J" in printed and "\x1b" not in printed
    assert not list(tmp_path.rglob("escaped*"))
    assert all(b"escaped" not in path.read_bytes() for path in model.parent.glob("b/d[0-3].*"))

    graph.output[0].name = graph.node[-1].output[0] = "cut\0short"
    onnx.save(network.model, model)
    with pytest.raises(QuadringError, match="Export or download it again"):
        quadring.compile(model)


def test_another_process_in_another_folder_writes_the_same_bytes(model, network, tmp_path):
    network.write(tmp_path / "elsewhere")
    script = (
        "import quadring as q; q.compile('network.onnx', 'b', calibrate='network_calibration.npy')"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    command = [sys.executable, "-c", script]
    subprocess.run(command, cwd=tmp_path / "elsewhere", env=environment, check=True)
    stored = contents(tmp_path / "bundle")
    assert contents(tmp_path / "elsewhere/b") == stored
    assert {path.suffix for path in stored} == {".json", ".html", ".bin", ".uop", ".oasm", ".onnx"}


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_bundle_is_replaced_whole_or_not_at_all(model, tmp_path, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(files, "_exchange", lambda *_: False)
    folder = tmp_path / "bundle"
    whole, beside = contents(folder), set(tmp_path.iterdir())
    (folder / "d0.uop").write_text("earlier")
    earlier = contents(folder)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "bundle_files", lambda _: {"first": b"", "x" * 999: b""})
        with pytest.raises(OSError, match="too long"):
            model.save(folder)
    assert contents(folder) == earlier
    model.save(folder)
    assert (contents(folder), set(tmp_path.iterdir())) == (whole, beside)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 0}, "format 0.* Compile the model again"),
        ({"queues": None}, "manifest.json is missing or damaged"),
        ({"checksums": {"../network.onnx": ""}}, "network.onnx is missing or damaged"),
    ],
)
def test_an_edited_manifest(model, tmp_path, change, message):
    path = tmp_path / "bundle/manifest.json"
    manifest = json.loads(path.read_text()) | change
    del manifest["manifest_checksum"]
    manifest["manifest_checksum"] = storage._manifest_checksum(manifest)
    path.write_text(json.dumps(manifest))
    with pytest.raises(QuadringError, match=message):
        quadring.load(path.parent)


def test_a_place_that_cannot_be_written_is_refused_before_the_work(model, tmp_path):
    below_a_file = tmp_path / "network.onnx/out"
    with pytest.raises(QuadringError, match="not a folder that you may write to"):
        quadring.compile(tmp_path / "absent.onnx", below_a_file)
    with pytest.raises(QuadringError, match="not a folder that you may write to"):
        model.run(Image.fromarray(PIXELS), below_a_file, on="nothing")
