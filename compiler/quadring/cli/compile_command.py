"""Compile an ONNX model into a bundle."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TypeVar

from quadring.bundle import Bundle
from quadring.bundle.compile import compile_model
from quadring.bundle.storage import check_destination, write_bundle
from quadring.quantize import METHODS, Preprocessing
from quadring.spec.machine import Machine

EXAMPLES = """examples:
  quadring compile detector.onnx -o detector.bundle --calibrate photos/
  quadring compile resnet8_qdq.onnx -o resnet8.bundle --std 1
"""
_SIZES = [field.name for field in fields(Machine) if field.name != "dies"]
T = TypeVar("T")


def _list_of(kind: Callable[[str], T], example: str) -> Callable[[str], tuple[T, ...]]:
    def parse(text: str) -> tuple[T, ...]:
        try:
            return tuple(kind(part.strip()) for part in text.split(","))
        except ValueError:
            raise argparse.ArgumentTypeError(f"{text!r} is not a list like {example}") from None

    return parse


def _size(text: str) -> tuple[str, int]:
    name, value = text.split("=")
    if name not in _SIZES:
        raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(_SIZES)}")
    return name, int(value)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    levels = _list_of(float, "127 or 123.7,116.3,103.5")
    add("model", type=Path, metavar="MODEL.onnx")
    add("-o", dest="bundle", type=Path, required=True, metavar="BUNDLE", help="folder to write")
    add(
        "--calibrate",
        type=Path,
        metavar="FOLDER|FILE.npy",
        help="images, or model inputs stacked on the first axis; a QDQ model needs none",
    )
    add("--method", choices=METHODS, default="auto", help="how calibration chooses ranges")
    add("--dies", type=int, default=Machine().dies, metavar="N", help="1, 2 or 4 (the default)")
    add(
        "--machine",
        type=_list_of(_size, "bank_depth=4096,uops=1024"),
        default=(),
        metavar="SIZE=N,...",
        help=f"other RAM sizes: {', '.join(_SIZES)}",
    )
    add(
        "--input-shape",
        type=_list_of(int, "1,3,320,320"),
        metavar="1,3,H,W",
        help="fix a dynamic input's size",
    )
    add(
        "--outputs",
        type=_list_of(str, "a,b"),
        metavar="TENSOR,...",
        help="cut the graph at these tensors",
    )
    add("--mean", type=levels, default=(0.0,), metavar="M", help="one value or three (default 0)")
    add("--std", type=levels, default=(255.0,), metavar="S", help="input = (pixel - M) / S (255)")
    add("--bgr", action="store_true", help="the model takes blue first")
    add("--no-host-ops", action="store_true", help="refuse operators that the dies cannot run")


def _summary(bundle: Bundle) -> str:
    report = bundle.report
    lines = ["die  layers           MACs  SRAM bytes  UOPs"]
    for index, die in enumerate(report["dies"]):
        macs = [layer["macs"] for layer in report["layers"] if layer["die"] == index]
        lines.append(
            f"{index:3}  {len(macs):6}  {sum(macs):13,}  {die['sram_bytes']:10,}  {die['uops']:4}"
        )
    lines.append(
        f"Predicted: a frame every {report['predicted_interval']:,} cycles, "
        f"and {report['predicted_latency']:,} for a lone frame."
    )
    host = [f"{node['name']} ({node['op']})" for node in report["host_ops"]]
    return "\n".join([*lines, f"On the host: {', '.join(host) or 'nothing'}"])


def execute(options: argparse.Namespace) -> None:
    check_destination(options.bundle)
    bundle = compile_model(
        options.model,
        calibration=options.calibrate,
        preprocessing=Preprocessing(options.mean, options.std, options.bgr),
        method=options.method,
        input_shape=options.input_shape,
        outputs=options.outputs,
        host_ops=not options.no_host_ops,
        machine=Machine(dies=options.dies, **dict(options.machine)),
        progress=sys.stderr.isatty(),
    )
    write_bundle(bundle, options.bundle)
    for warning in bundle.report["warnings"]:
        print(f"quadring: warning: {warning}", file=sys.stderr)
    print(_summary(bundle))
    print(f"Wrote {options.bundle}")
