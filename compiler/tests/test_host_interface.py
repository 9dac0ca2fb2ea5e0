"""Inputs as people have them, and the interface's stored form."""

import dataclasses
import json

import numpy as np
import pytest
from front_end import builder, quantized, run_integer
from PIL import Image

from quadring.errors import QuadringError
from quadring.quantize import HostInterface, Preprocessing
from quadring.quantize.inputs import ModelInput

ORANGE = (250, 130, 20)
RAW = Preprocessing(std=(1,))


def read(path, shape=(1, 3, 8, 8), preprocessing=RAW):
    return ModelInput("x", shape, preprocessing, None).read(path)


@pytest.mark.parametrize(
    ("name", "mode", "tolerance"),
    [
        ("a.png", "RGB", 0),
        ("a.PNG", "RGBA", 0),
        ("a.png", "P", 0),
        ("a.bmp", "RGB", 0),
        ("a.JPG", "RGB", 3),
        ("a.jpeg", "CMYK", 3),
        ("a.webp", "RGB", 3),
    ],
)
def test_formats_and_modes(tmp_path, name, mode, tolerance):
    image = Image.new("RGB", (8, 8), ORANGE).convert(mode, palette=Image.Palette.ADAPTIVE)
    image.save(tmp_path / name)
    assert np.abs(read(tmp_path / name)[0].T - ORANGE).max() <= tolerance


@pytest.mark.parametrize("level", [np.uint8(200), np.uint16(200 * 257)])
@pytest.mark.parametrize("shape", [(1, 3, 8, 8), (1, 1, 8, 8), (1, 8, 8, 1)])
def test_grey_images_and_grey_models(tmp_path, level, shape):
    Image.fromarray(np.full((8, 8), level)).save(tmp_path / "a.png")
    np.testing.assert_array_equal(
        read(tmp_path / "a.png", shape), np.full(shape, 200), strict=False
    )


def test_letterbox_order_and_normalisation(tmp_path):
    Image.new("RGB", (40, 20), ORANGE).save(tmp_path / "a.png")
    preprocessing = Preprocessing((10, 20, 30), (2, 4, 8), bgr=True)
    expected = np.full((1, 9, 8, 3), 114.0)
    expected[0, 2:6] = ORANGE[::-1]
    expected = (expected - (10, 20, 30)) / (2, 4, 8)
    np.testing.assert_array_equal(read(tmp_path / "a.png", (1, 9, 8, 3), preprocessing), expected)
    channels_first = read(tmp_path / "a.png", (1, 3, 9, 8), preprocessing)
    np.testing.assert_array_equal(channels_first, expected.transpose(0, 3, 1, 2))


def test_exif_rotation(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 8, 3), dtype=np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6  # shown after a quarter turn clockwise
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(read(tmp_path / "a.png", (1, 8, 4, 3))[0], np.rot90(pixels, -1))


def test_too_many_pixels(tmp_path):
    Image.new("1", (9000, 9000)).save(tmp_path / "a.png")
    with pytest.raises(QuadringError, match="Scale it down"):
        read(tmp_path / "a.png")


def test_an_image_for_a_model_that_takes_none(tmp_path):
    with pytest.raises(QuadringError, match=r"Give a \.npy"):
        read(tmp_path / "a.png", (1, 5, 8, 8))


@pytest.mark.parametrize("name", ["a.jpg", "a.npy"])
@pytest.mark.parametrize(
    "content", [None, b"", b"hello", b"\x93NUMPY\x01\x00\x04\x00{'a(", b"\xff\xd8\xff"]
)
def test_unreadable_input(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(QuadringError, match=name):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((1, 8, 8, 3)), r"\[1, 3, 8, 8\]"),
        (np.full((1, 3, 8, 8), 1e300), "infinite"),
        (np.zeros((1, 3, 8, 8), complex), "float32"),
        (np.array([{}], object), "of numbers"),
    ],
)
def test_unsuitable_array(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(QuadringError, match=message):
        read(tmp_path / "a.npy")


def test_an_array_is_the_input_itself(tmp_path):
    array = np.random.default_rng(0).normal(size=(3, 8, 8))
    np.save(tmp_path / "a.npy", np.asfortranarray(array))
    got = read(tmp_path / "a.npy", preprocessing=Preprocessing((5,), (7,), bgr=True))
    np.testing.assert_array_equal(got, array[None].astype(np.float32), strict=True)


@pytest.mark.parametrize("options", [{"mean": (1, 2)}, {"std": (0,)}, {"mean": (np.nan,)}])
def test_bad_preprocessing(options):
    with pytest.raises(QuadringError, match=f"--{next(iter(options))}"):
        Preprocessing(**options)


@pytest.fixture(scope="module")
def network():
    net = builder((1, 6, 7, 3))
    x = net.conv(net.node("Transpose", net.input, perm=[0, 3, 1, 2]), 8, 3)
    return net.finish(net.node("Softmax", net.dense(x, 5)), net.split(x, 3, 5)[1])


def test_files_repeat_and_restore_the_interface(tmp_path, network):
    model = quantized(tmp_path / "one", network, method="auto")
    files = model.interface.to_files()
    assert files == quantized(tmp_path / "two", network, method="auto").interface.to_files()
    restored = dataclasses.replace(model, interface=HostInterface.from_files(files))
    assert restored.interface.to_files() == files
    x = network.samples[:1]
    np.testing.assert_equal(run_integer(restored, x), run_integer(model, x))


def test_damaged_or_newer_files(tmp_path, network):
    files = quantized(tmp_path, network).interface.to_files()
    for name in files:
        with pytest.raises(QuadringError, match="Compile the model again"):
            HostInterface.from_files(files | {name: files[name][:20]})
        with pytest.raises(QuadringError, match="Compile the model again"):
            HostInterface.from_files({other: files[other] for other in files if other != name})
    newer = json.loads(files["interface.json"]) | {"version": 99}
    with pytest.raises(QuadringError, match="format 99"):
        HostInterface.from_files(files | {"interface.json": json.dumps(newer).encode()})
