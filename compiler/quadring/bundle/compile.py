"""The whole compiler: from an ONNX file to a bundle."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from quadring.bundle.build import build_bundle
from quadring.bundle.contents import Bundle
from quadring.bundle.report import describe_nodes
from quadring.onnx_import import import_model
from quadring.quantize import Preprocessing, QuantizedModel, quantize_model
from quadring.schedule import Banding
from quadring.spec.machine import Machine


def bundle_model(model: QuantizedModel, machine: Machine, banding: Banding | None = None) -> Bundle:
    bundle = build_bundle(model.graph, machine, banding)
    return replace(
        bundle,
        host_files=model.interface.to_files(),
        report=bundle.report | describe_nodes(model, bundle.report["layers"]),
    )


def compile_model(
    path: Path,
    *,
    calibration: Path | None = None,
    preprocessing: Preprocessing | None = None,
    method: str = "auto",
    input_shape: Sequence[int] | None = None,
    outputs: Sequence[str] | None = None,
    host_ops: bool = True,
    machine: Machine | None = None,
    banding: Banding | None = None,
    progress: bool = False,
) -> Bundle:
    imported = import_model(path, input_shape=input_shape, outputs=outputs, host_ops=host_ops)
    model = quantize_model(
        imported,
        calibration=calibration,
        preprocessing=preprocessing or Preprocessing(),
        method=method,
        progress=progress,
    )
    return bundle_model(model, machine or Machine(), banding)
