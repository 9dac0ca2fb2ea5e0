"""Compile an ONNX model into a bundle."""

import argparse
import sys
from collections.abc import Callable
from os.path import realpath
from pathlib import Path
from typing import Any

from quadring.bundle import Bundle
from quadring.bundle.compile import compile_model
from quadring.bundle.storage import check_destination, write_bundle
from quadring.cli.options import add_graph_options, add_machine_options, list_of, machine_of
from quadring.errors import QuadringError
from quadring.partition import LEVELS
from quadring.quantize import METHODS, Preprocessing

EXAMPLES = """examples:
  quadring compile detector.onnx -o detector.bundle --calibrate photos/
  quadring compile resnet8_qdq.onnx -o resnet8.bundle --std 1
"""
_WORST_LAYERS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    levels = list_of(float, "127 or 123.7,116.3,103.5")
    add("model", type=Path, metavar="MODEL.onnx")
    add("-o", dest="bundle", type=Path, required=True, metavar="BUNDLE", help="folder to write")
    add(
        "--calibrate",
        type=Path,
        metavar="FOLDER|FILE.npy",
        help="images, or model inputs stacked on the first axis; a QDQ model needs none",
    )
    add("--method", choices=METHODS, default="auto", help="how calibration chooses ranges")
    add(
        "-O",
        dest="level",
        type=int,
        choices=LEVELS,
        default=2,
        help="0: whole tensors, a subnet an anchor; 1: fused; 2: streamed and balanced (default)",
    )
    add("--dump", type=Path, metavar="FOLDER", help="write what each back-end pass leaves")
    add_machine_options(parser)
    add_graph_options(parser)
    add("--mean", type=levels, default=(0.0,), metavar="M", help="one value or three (default 0)")
    add("--std", type=levels, default=(255.0,), metavar="S", help="input = (pixel - M) / S (255)")
    add("--bgr", action="store_true", help="the model takes blue first")
    add("--no-host-ops", action="store_true", help="refuse operators that the dies cannot run")


def _error_summary(report: dict[str, Any]) -> list[str]:
    errors = report["layer_errors"]
    if not errors:
        return []
    worst = sorted(errors, key=lambda each: -each["own"])[:_WORST_LAYERS]
    return [
        f"Ranges by {report['calibration_method']}. The last layer is {errors[-1]['total']:.1%} "
        "from float, and these add the most error:",
        *(f"  {each['own']:6.1%}  {each['layer']}" for each in worst),
    ]


def _level_summary(report: dict[str, Any]) -> list[str]:
    lines = ["level  subnets  boundary bytes  sync variables    interval     latency"]
    for row in report["levels"]:
        mark = "*" if row["level"] == report["level"] else " "
        sizes = f"-O{row['level']}{mark}   {row['subnets']:7}  {row['boundary_bytes']:14,}"
        if "shortfall" in row:
            lines.append(f"{sizes}  {row['shortfall']}")
        else:
            variables = f"{row['virtual_sync_variables']} in {row['sync_variables']}"
            cycles = f"{row['predicted_interval']:10,}  {row['predicted_latency']:10,}"
            lines.append(f"{sizes}  {variables:>14}  {cycles}")
    return lines


def _summary(bundle: Bundle) -> str:
    report = bundle.report
    lines = ["die  layers           MACs  SRAM bytes  UOPs"]
    for index, die in enumerate(report["dies"]):
        macs = [layer["macs"] for layer in report["layers"] if layer["die"] == index]
        lines.append(
            f"{index:3}  {len(macs):6}  {sum(macs):13,}  {die['sram_bytes']:10,}  {die['uops']:4}"
        )
    lines += _level_summary(report) + _error_summary(report)
    host = [f"{node['name']} ({node['op']})" for node in report["host_ops"]]
    return "\n".join([*lines, f"On the host: {', '.join(host) or 'nothing'}"])


def _is_inside(path: Path, folder: Path) -> bool:
    # `Path.resolve` raises a RuntimeError on a loop of links.
    return Path(realpath(path)).is_relative_to(realpath(folder))


def execute(options: argparse.Namespace) -> None:
    check_destination(options.bundle)
    if options.dump and _is_inside(options.dump, options.bundle):
        raise QuadringError(f"{options.dump} is inside the bundle. Choose another --dump.")
    dumps: dict[str, str] = {}

    def dump(name: str, describe: Callable[[], str]) -> None:
        if options.dump:
            dumps[name] = describe()

    bundle = compile_model(
        options.model,
        calibration=options.calibrate,
        preprocessing=Preprocessing(options.mean, options.std, options.bgr),
        method=options.method,
        input_shape=options.input_shape,
        outputs=options.outputs,
        host_ops=not options.no_host_ops,
        machine=machine_of(options),
        level=options.level,
        dump=dump,
        progress=sys.stderr.isatty(),
    )
    for number, (name, text) in enumerate(dumps.items(), 1):
        options.dump.mkdir(parents=True, exist_ok=True)
        (options.dump / f"{number}-{name}.txt").write_text(text, encoding="utf-8")
    write_bundle(bundle, options.bundle)
    for warning in bundle.report["warnings"]:
        print(f"quadring: warning: {warning}", file=sys.stderr)
    print(_summary(bundle))
    print(f"Wrote {options.bundle}")
