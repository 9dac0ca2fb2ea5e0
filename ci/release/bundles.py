"""Compiles small networks with the Quadring that Python finds, and keeps all that it writes."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from onnxruntime import quantization
from PIL import Image

from quadring.examples import Builder, Network, example_network, yolo_like_network

PROGRAM = Path(sys.executable).with_name("quadring")


def _small_network(with_host: bool) -> Network:
    net = Builder(np.random.default_rng(0), (1, 3, 8, 8))
    x = net.node("Softmax", net.input, axis=1) if with_host else net.input
    x = net.node("Relu", net.conv(x, 8, 3))
    x = net.node("Add", x, net.depthwise(x, 3))
    x = net.conv(net.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]), 4)
    return net.finish(net.node("Softmax", x, axis=1) if with_host else x)


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, stack: Path) -> None:
        self._feeds = ({"input": sample[None]} for sample in np.load(stack))

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def _quadring(folder: Path, command: str) -> bytes:
    return subprocess.check_output([str(PROGRAM), *command.split()], cwd=folder)


def _write_case(folder: Path, network: Network, options: str, qdq: bool = False) -> None:
    model, stack = Network(network.model, network.samples[:4]).write(folder)
    if qdq:
        quantization.quantize_static(model, model, _Samples(stack), per_channel=True)
    else:
        options += f" --calibrate {stack.name}"
    (folder / "images").mkdir()
    for index, sample in enumerate(network.samples[4:6]):
        pixels = np.rint(255 * sample).astype(np.uint8).transpose(1, 2, 0)
        Image.fromarray(pixels).save(folder / f"images/{index}.png")
    _quadring(folder, f"compile {model.name} -o bundle {options}")
    _quadring(folder, "run bundle images -o model")
    _quadring(folder, "run bundle images -o rtl --on rtl --check")


def _write_detectors_extras(folder: Path) -> None:
    for form in ("yuv422", "rgb565"):
        _quadring(folder, f"run bundle images -o {form} --camera --camera-format {form}")
    (folder / "inspect.json").write_bytes(_quadring(folder, "inspect network.onnx --json"))
    files = "--model network.onnx --image images/0.png --calibrate network_calibration.npy"
    _quadring(folder, f"demo {files} --on model --score 0 -o demo")
    shutil.move(folder / "demo/detections.json", folder)
    shutil.rmtree(folder / "demo")


def main(archive: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        _write_case(root / "layers", example_network(0, size=8), "-O1")
        _write_case(root / "detector", yolo_like_network(0, (16, 16), keep=8), "-O2")
        _write_case(root / "qdq", _small_network(with_host=False), "-O0", qdq=True)
        _write_case(root / "host", _small_network(with_host=True), "--mean 10 --std 200 --bgr")
        _write_detectors_extras(root / "detector")
        (root / "layers/network.onnx").unlink()  # it is large, and the detector's serves
        command = ["tar", "--sort=name", "--mtime=@0", "--owner=0", "--group=0", "--numeric-owner"]
        subprocess.run([*command, "-cJf", archive, "-C", root, "."], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
