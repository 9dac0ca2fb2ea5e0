"""Each trained model: its share on the dies, its bits and cycles on the RTL, and its accuracy."""

import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import quadring
from benchmarks.rows import Row, data_folder
from quadring.bundle import read_bundle
from quadring.evaluate.accuracy import evaluate_bundle, float_runner, machine_runner
from quadring.inspect import inspect_model
from quadring.quantize import HostInterface
from quadring.quantize.inputs import Input

FRAMES = 6

# Each file's own preprocessing, as options of `quadring.compile`.
DETECTORS: dict[str, dict[str, Any]] = {
    "yolo26n_512": {},
    "yolox_nano": {"std": 1, "bgr": True},
    "yunet_n_dynamic": {"std": 1, "bgr": True, "input_shape": (1, 3, 320, 320)},
    "ultraface_rfb320": {"mean": 127, "std": 128},
}
CLASSIFIERS: dict[str, dict[str, Any]] = {"mlperf_resnet8_qdq": {"std": 1}, "mlperf_vww_qdq": {}}
MODELS = DETECTORS | CLASSIFIERS
FLAGSHIP = "yolo26n_512"  # whose cycles have a group of their own
COCO_DETECTORS = (FLAGSHIP, "yolox_nano")
AGREEMENT = {"yolox_nano": 85, "yunet_n_dynamic": 90, "ultraface_rfb320": 90}
UTILISATION = {
    "yolox_nano": 85,
    "yunet_n_dynamic": 72,
    "ultraface_rfb320": 72,
    "mlperf_resnet8_qdq": 85,
    "mlperf_vww_qdq": 60,
}


def measure(data: Path, names: Iterable[str] = MODELS) -> dict[str, Any]:
    return {name: _measure_model(data, name) for name in names}


def _measure_model(data: Path, name: str) -> dict[str, Any]:
    print(f"Measuring {name}", file=sys.stderr)
    path, options = data / f"models/{name}.onnx", MODELS[name]
    images = sorted((data / "coco/images").iterdir())
    calibration = data / "coco/calibration" if name in DETECTORS else None
    with tempfile.TemporaryDirectory() as scratch:
        bundle, start = Path(scratch, "bundle"), time.process_time()
        model = quadring.compile(path, bundle, calibrate=calibration, **options)
        seconds = time.process_time() - start
        if name in DETECTORS:
            accuracy = _detection_accuracy(bundle, path, data / "coco")
        else:
            accuracy = _class_accuracy(bundle, path, images)
    macs = inspect_model(path, input_shape=options.get("input_shape"))["macs"]
    return {
        "input_shape": list(model.input_shape),
        "compile_cpu_seconds": seconds,
        "warnings": list(model.warnings),
        "macs": macs,
        "percent_of_macs_on_dies": 100 * model.report["macs"] / macs,
        **accuracy,
        **({} if name == FLAGSHIP else on_rtl(model, images[:FRAMES])),
    }


def _detection_accuracy(bundle: Path, model: Path, folder: Path) -> dict[str, Any]:
    """The labels are COCO's, so mAP means something only for a model with COCO's classes."""
    accuracy = evaluate_bundle(read_bundle(bundle), folder, model)
    return {
        key: getattr(accuracy, key) for key in ("images", "agreement", "map50_95", "float_map50_95")
    }


def _class_accuracy(folder: Path, model: Path, images: Sequence[Path]) -> dict[str, Any]:
    bundle = read_bundle(folder)
    interface = HostInterface.from_files(bundle.host_files)
    runners = machine_runner(bundle), float_runner(model, interface)
    same = 0
    for model_input in map(interface.read_input, images):
        (got,), (want,) = (run(model_input).values() for run in runners)
        same += int(got.argmax() == want.argmax())
    return {"images": len(images), "agreement": 100 * same / len(images)}


def on_rtl(model: quadring.CompiledModel, images: Sequence[Input]) -> dict[str, Any]:
    expected, run = model.run(images), model.run(images, on="rtl")
    exact = sum(
        frame.status == "completed"
        and all(np.array_equal(frame.outputs[key], value) for key, value in want.outputs.items())
        for frame, want in zip(run.frames, expected.frames, strict=True)
    )
    report = run.report
    interval = float(np.diff([frame["end_cycle"] for frame in report["frames"][2:]]).mean())
    return {
        "frames": len(images),
        "exact_frames": exact,
        "interval": interval,
        "latency": report["frames"][0]["end_cycle"] - report["frames"][0]["start_cycle"],
        "ram_bytes_per_die": report["ram_bytes_per_die"],
        "predicted_interval": report["predicted_interval"],
        "predicted_latency": report["predicted_latency"],
        "utilization_percent": 100 * report["macs"] / (interval * report["multipliers"]),
        "deadline_misses": report["deadline_misses"],
    }


def rows() -> list[Row]:
    found = []
    for name, model in measure(data_folder()).items():
        streamed = f"{FRAMES} frames of {'×'.join(map(str, model['input_shape']))} on the RTL"
        accuracy = f"against onnxruntime, on {model['images']} images"
        if name in COCO_DETECTORS:
            accuracy += f"; mAP50-95 {model['map50_95']:.1f}, float {model['float_map50_95']:.1f}"
        share, macs = model["percent_of_macs_on_dies"], f"of {model['macs']:,}"
        found += [
            Row(f"{name}: MACs on the dies", share, "%", macs, at_least=99),
            Row(f"{name}: agreement", model["agreement"], "", accuracy, AGREEMENT.get(name)),
        ]
        if "interval" in model:
            found += [
                Row(f"{name}: exact frames", model["exact_frames"], "", streamed, at_least=FRAMES),
                Row(f"{name}: interval", model["interval"], "cycles", streamed),
                Row(
                    f"{name}: utilisation",
                    model["utilization_percent"],
                    "%",
                    streamed,
                    UTILISATION[name],
                ),
            ]
    return found
