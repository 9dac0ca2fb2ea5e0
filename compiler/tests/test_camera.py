"""The camera model against Pillow and the host's preprocessing, and `quadring run --camera`."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from quadring import CompiledModel
from quadring.bundle import read_bundle
from quadring.cli.main import main
from quadring.errors import QuadringError
from quadring.examples import yolo_like_network
from quadring.examples.builder import Builder
from quadring.quantize import HostInterface
from quadring.quantize.images import letterbox
from quadring.run.camera import CameraSettings, camera_lanes
from quadring.run.harness import harness_program
from quadring.run.model.camera import bridge_output
from quadring.run.rtl import RtlMachine
from quadring.run.sensor import read_frame, sensor_lines
from quadring.spec.camera import PixelFormat

YUV, RGB = PixelFormat.YUV422, PixelFormat.RGB565


def quadring(*arguments):
    return main([str(argument) for argument in arguments])


def noise(width, height, channels=3):
    return np.random.default_rng(width).integers(0, 256, (height, width, channels), np.uint8)


def smooth_image(size):
    return Image.fromarray(noise(4, 3)).resize(size, Image.Resampling.BICUBIC)


def through_bridge(image, canvas, format, lanes=()):
    settings = CameraSettings.letterboxing(image.size, canvas, format, lanes)
    return bridge_output(sensor_lines(image, format), settings), settings


def compiled(network, folder, *options):
    model, samples = network.write(folder)
    assert quadring("compile", model, "-o", folder / "b", "--calibrate", samples, *options) == 0
    return folder / "b"


def one_convolution(shape, before=lambda net: net.input):
    net = Builder(np.random.default_rng(0), shape)
    return net.finish(net.conv(before(net), 4))


@pytest.mark.parametrize("size", [(1920, 1080), (640, 427), (333, 500), (37, 20), (1, 1), (2, 900)])
def test_scaling_is_close_to_pillow(size):
    """On noise. Pillow's affine transform is bilinear without the low-pass filter of `resize`."""
    grey = Image.fromarray(noise(*size, channels=1)[..., 0])
    found, settings = through_bridge(grey.convert("RGB"), (512, 384), YUV)
    (left, top), (width, height) = settings.corner, settings.window
    across, down = size[0] / width, size[1] / height
    picture = grey.convert("F").transform(
        settings.window, Image.AFFINE, (across, 0, 0, 0, down, 0), Image.Resampling.BILINEAR
    )
    expected = np.full((384, 512, 1), 114.0)
    expected[top : top + height, left : left + width, 0] = picture
    assert np.abs(found - expected).max() <= 3


def test_yuv_is_within_one_level_of_pillow():
    lines = noise(256, 256, channels=2)
    yuv = np.dstack([lines[..., 0], *(lines[:, n::2, 1].repeat(2, axis=1) for n in (0, 1))])
    expected = Image.frombytes("YCbCr", (256, 256), yuv.tobytes()).convert("RGB")
    settings = CameraSettings.letterboxing((256, 256), (256, 256), YUV)
    assert np.abs(bridge_output(lines.reshape(256, -1), settings) - expected).max() <= 1


def test_rgb565_is_within_one_level_of_pillow():
    words = np.arange(1 << 16).reshape(256, 256)
    expected = Image.frombytes("RGB", (256, 256), words.astype("<u2").tobytes(), "raw", "BGR;16")
    settings = CameraSettings.letterboxing((256, 256), (256, 256), RGB)
    assert np.abs(bridge_output(words.astype(">u2").view(np.uint8), settings) - expected).max() <= 1


@pytest.mark.parametrize("format", PixelFormat)
@pytest.mark.parametrize("size", [(641, 480), (300, 451)])
def test_a_smooth_image_arrives_as_the_host_letterboxes_it(size, format):
    image = smooth_image(size)
    error = through_bridge(image, (512, 512), format)[0] - letterbox(image, 512, 512)
    assert np.abs(error).max() <= 6
    assert np.abs(error).mean() <= 1.5


def channels_last(net):
    return replace(net.node("Transpose", net.input, perm=[0, 3, 1, 2]), shape=(1, 3, 8, 12))


@pytest.mark.parametrize(
    ("network", "options"),
    [
        (one_convolution((1, 3, 8, 12)), []),
        (one_convolution((1, 3, 8, 12)), ["--bgr", "--mean", "0,15,30", "--std", "280,250,220"]),
        (one_convolution((1, 1, 8, 12)), ["--mean", "128", "--std", "200"]),
        (one_convolution((1, 8, 12, 3), channels_last), ["--bgr"]),
    ],
    ids=["plain", "bgr", "grey", "nhwc"],
)
def test_lanes_store_what_the_host_would(network, options, tmp_path):
    interface = HostInterface.from_files(
        read_bundle(compiled(network, tmp_path, *options)).host_files
    )
    image = Image.fromarray(noise(12, 6))
    seen = through_bridge(image, (12, 8), RGB)[0]
    Image.fromarray(seen.astype(np.uint8)).save(tmp_path / "seen.png")
    expected = interface.encode(interface.read_input(tmp_path / "seen.png"))
    stored = through_bridge(image, (12, 8), RGB, camera_lanes(interface))[0]
    assert len(np.unique(expected)) > 20
    assert np.abs(stored[..., : expected.shape[2]] - expected).max() <= 1
    assert not stored[..., expected.shape[2] :].any()


@pytest.mark.parametrize(("size", "sensor"), [((4000, 3000), (1440, 1080)), ((31, 9), (32, 9))])
def test_sensor_size(size, sensor, tmp_path):
    Image.new("L", size).save(tmp_path / "a.png")
    frame = read_frame(tmp_path / "a.png", (64, 64), YUV, ())
    assert frame.settings.sensor == sensor == (frame.lines.shape[1] // 2, frame.lines.shape[0])


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    folder = tmp_path_factory.mktemp("camera")
    images = []
    for size in ((97, 60), (9, 14), (48, 32), (1920, 12)):
        images.append(folder / f"{size[0]}.png")
        Image.fromarray(noise(*size)).save(images[-1])
    return compiled(yolo_like_network(0, (32, 48)), folder), images


@pytest.mark.parametrize(
    ("flags", "format"), [(["--camera"], "yuv422"), (["--camera-format", "rgb565"], "rgb565")]
)
def test_rtl_equals_model(detector, flags, format, tmp_path):
    bundle, images = detector
    for on in ("model", "rtl"):
        assert quadring("run", bundle, *images, "-o", tmp_path / on, "--on", on, *flags) == 0
    results = {
        on: [(tmp_path / on / f"{image.stem}.npz").read_bytes() for image in images]
        for on in ("model", "rtl")
    }
    assert results["rtl"] == results["model"]
    assert len(set(results["rtl"])) == len(images)
    report = json.loads((tmp_path / "rtl/run.json").read_text())
    assert (report["camera"], report["deadline_misses"]) == (format, 0)
    assert all(0 < frame["start_cycle"] < frame["end_cycle"] for frame in report["frames"])


def test_a_dropped_frame_is_reported(detector):
    bundle = read_bundle(detector[0])
    frame = read_frame(detector[1][0], (48, 32), YUV, ())
    with RtlMachine(harness_program(bundle.machine)) as rtl:
        rtl.start(bundle, frame.settings)
        broken = frame._replace(lines=frame.lines.repeat(2, axis=1))
        results = list(rtl.run([frame, broken, frame], 10**6))
    assert [result.aborted for result in results] == [None, "LONG_LINE", None]
    assert results[0].data == results[2].data != b""


def test_refusals(detector, tmp_path):
    def refuses(bundle, path, message):
        with pytest.raises(QuadringError, match=message):
            CompiledModel(bundle).run(path, tmp_path / "out", camera=True)
        assert not (tmp_path / "out").exists()

    bundle, image = read_bundle(detector[0]), detector[1][0]
    np.save(tmp_path / "input.npy", np.zeros((1, 3, 32, 48), np.float32))
    refuses(bundle, tmp_path / "input.npy", "a camera takes images")
    refuses(replace(bundle, camera_queue=None), image, "no room for a whole input frame")
    features = compiled(one_convolution((1, 5, 8, 8)), tmp_path / "features")
    refuses(read_bundle(features), image, "not a grey or colour image")
    mixing = one_convolution((1, 3, 8, 8), lambda net: net.node("Softmax", net.input, axis=3))
    refuses(
        read_bundle(compiled(mixing, tmp_path / "host")), image, "host operators before the dies"
    )
