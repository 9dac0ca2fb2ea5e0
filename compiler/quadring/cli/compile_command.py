"""Compile an ONNX model into a bundle, the folder that the dies load."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import quadring
from quadring.cli.console import say, warn
from quadring.cli.options import (
    add_calibration_options,
    add_graph_options,
    add_machine_options,
    compile_arguments,
)
from quadring.cli.workload_text import (
    describe_external,
    describe_host,
    describe_parts,
    describe_share,
)
from quadring.partition import LEVELS

EXAMPLES = """examples:
  quadring compile detector.onnx -o detector.bundle --calibrate photos/
  quadring compile resnet8_qdq.onnx -o resnet8.bundle --std 1
"""
_WORST_LAYERS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.onnx", help="the model to compile")
    add("-o", dest="bundle", type=Path, required=True, metavar="BUNDLE", help="the folder to write")
    add_calibration_options(parser)
    add(
        "-O",
        dest="level",
        type=int,
        choices=LEVELS,
        default=2,
        help="0 stores every tensor whole; 1 fuses layers to save SRAM; 2, the default, also "
        "streams rows between the dies and balances their work",
    )
    add("--dump", type=Path, metavar="FOLDER", help="write each pass's result there, as text")
    add_machine_options(parser)
    add_graph_options(parser)
    add("--no-host-ops", action="store_true", help="refuse operators that the dies cannot run")


def _error_summary(report: Mapping[str, Any]) -> list[str]:
    errors = report["layer_errors"]
    if not errors:
        return []
    worst = sorted(errors, key=lambda each: -each["own"])[:_WORST_LAYERS]
    method = report["calibration_method"]
    return [
        f"Calibrated by the method {method}." if method else "The model brings its own scales.",
        f"On the calibration inputs, the results are {report['output_error']:.1%} from float, as "
        "the ONNX file computes it.",
        "These layers add the most error:",
        *(f"  {each['own']:6.1%}  {each['layer']}" for each in worst),
    ]


def _level_summary(report: Mapping[str, Any]) -> list[str]:
    lines = ["level  subnets  boundary bytes  syncs/counters    interval     latency"]
    for row in report["levels"]:
        mark = "*" if row["level"] == report["level"] else " "
        sizes = f"-O{row['level']}{mark}   {row['subnets']:7}  {row['boundary_bytes']:14,}"
        if "shortfall" in row:
            lines.append(f"{sizes}  {row['shortfall']}")
        else:
            variables = f"{row['virtual_sync_variables']}/{row['sync_variables']}"
            cycles = f"{row['predicted_interval']:10,}  {row['predicted_latency']:10,}"
            lines.append(f"{sizes}  {variables:>14}  {cycles}")
    return lines


def _summary(report: Mapping[str, Any]) -> str:
    lines = ["die  layers           MACs  SRAM bytes  UOPs"]
    for index, die in enumerate(report["dies"]):
        macs = [layer["macs"] for layer in report["layers"] if layer["die"] == index]
        lines.append(
            f"{index:3}  {len(macs):6}  {sum(macs):13,}  {die['sram_bytes']:10,}  {die['uops']:4}"
        )
    lines += _level_summary(report) + describe_external(report) + _error_summary(report)
    return "\n".join(lines + _shares(report))


def _shares(report: Mapping[str, Any]) -> list[str]:
    macs = report["model_macs"], report["macs_on_dies"]
    share = describe_share(*macs, report["predicted_utilization"])
    return [share, *describe_host(report["host_summary"])]


def execute(options: argparse.Namespace) -> None:
    model = quadring.compile(
        options.model,
        options.bundle,
        host_ops=not options.no_host_ops,
        level=options.level,
        dump=options.dump,
        progress=True,
        **compile_arguments(options),
    )
    warn(model.warnings)
    report = model.report
    say(
        "\n".join(describe_parts(report) + _shares(report))
        if "parts" in report
        else _summary(report)
    )
    say(f"Wrote {options.bundle}")
