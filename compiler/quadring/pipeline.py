"""The whole compiler: from an ONNX file to a bundle."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from quadring.backend.build import build_bundle
from quadring.backend.early_refusal import check_weights, rehearse
from quadring.backend.report import describe_nodes
from quadring.bundle.contents import Bundle
from quadring.onnx_import import import_model
from quadring.partition.subnet import Dump, no_dump
from quadring.quantize import Preprocessing, quantize_model
from quadring.quantize.samples import CalibrationSource
from quadring.schedule import Banding
from quadring.spec.machine import Machine
from quadring.timing.release import Sequences


def compile_model(
    path: Path,
    *,
    calibration: CalibrationSource | None = None,
    preprocessing: Preprocessing | None = None,
    method: str = "auto",
    input_shape: Sequence[int] | None = None,
    outputs: Sequence[str] | None = None,
    host_ops: bool = True,
    machine: Machine | None = None,
    banding: Banding | None = None,
    level: int = 2,
    sequences: Sequences | None = None,
    dump: Dump = no_dump,
    progress: bool = False,
) -> Bundle:
    imported = import_model(path, input_shape=input_shape, outputs=outputs, host_ops=host_ops)
    machine = machine or Machine()
    check_weights(imported.graph, machine)
    if calibration is not None and banding is None:
        rehearse(imported, machine, level)
    model = quantize_model(
        imported,
        calibration=calibration,
        preprocessing=preprocessing or Preprocessing(),
        method=method,
        progress=progress,
    )
    bundle = build_bundle(
        model.graph,
        machine,
        banding,
        level=level,
        sequences=sequences,
        dump=dump,
        compare_levels=True,
    )
    report = bundle.report | describe_nodes(
        model, bundle.report["layers"], bundle.report["tensors"]
    )
    return replace(bundle, host_files=model.interface.to_files(), report=report)
