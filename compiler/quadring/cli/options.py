"""Options that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from quadring.backend.fit import RAM_SIZES, sized_machine
from quadring.errors import QuadringError
from quadring.kernels.registry import register_file
from quadring.partition import GOALS
from quadring.quantize import METHODS
from quadring.quantize.fitting import FITS
from quadring.spec.external import ExternalPort
from quadring.spec.machine import Machine

T = TypeVar("T")


def list_of(kind: Callable[[str], T], example: str) -> Callable[[str], tuple[T, ...]]:
    def parse(text: str) -> tuple[T, ...]:
        try:
            return tuple(kind(part.strip()) for part in text.split(","))
        except ValueError:
            raise argparse.ArgumentTypeError(f"{text!r} is not a list like {example}") from None

    return parse


def _size(text: str) -> tuple[str, int]:
    name, value = text.split("=")
    if name not in RAM_SIZES:
        raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(RAM_SIZES)}")
    return name, int(value)


def add_inputs(parser: argparse.ArgumentParser) -> None:
    kinds = "images, .npy inputs or stacks of them, .npz files of several inputs, or folders"
    parser.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help=kinds)


def add_graph_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--input-shape",
        type=list_of(int, "1,3,320,320"),
        metavar="1,3,H,W",
        help="fix a dynamic input's size",
    )
    add(
        "--outputs",
        type=list_of(str, "a,b"),
        metavar="TENSOR,...",
        help="cut the graph at these tensors",
    )
    add(
        "--host-fallback",
        action="store_true",
        help="let the host run operators that the dies lack, even between two layers",
    )
    add(
        "--kernels",
        type=register_file,
        metavar="FILE.py",
        help="run a file that registers kernels, which are your own code for operators",
    )


def add_machine_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--goal",
        choices=GOALS,
        default=GOALS[0],
        help="the most frames per second (the default), or the soonest result, for which all dies "
        "work on each layer",
    )
    add(
        "--dies",
        type=int,
        default=Machine().dies,
        metavar="N",
        help="how many dies: 1, 2 or 4 (default: 4)",
    )
    add(
        "--machine",
        type=list_of(_size, "bank_depth=4096,uops=1024"),
        default=(),
        metavar="SIZE=N,...",
        help=f"change the sizes of a die's RAMs: {', '.join(RAM_SIZES)}",
    )
    add(
        "--external-memory",
        action="store_true",
        help="give each die a port to external memory, for a model that the SRAM cannot hold",
    )
    add(
        "--memory-bandwidth",
        type=float,
        metavar="B",
        help=f"plan for B bytes per cycle on each port (default: {ExternalPort().bytes_per_cycle})",
    )
    add(
        "--memory-latency",
        type=int,
        metavar="N",
        help=f"plan for a memory that answers after N cycles (default: {ExternalPort().latency})",
    )


def port_of(options: argparse.Namespace) -> ExternalPort | None:
    """None without external memory."""
    speed = options.memory_bandwidth, options.memory_latency
    if options.external_memory:
        return ExternalPort.given(*speed) or ExternalPort()
    if speed != (None, None):
        raise QuadringError("--memory-bandwidth and --memory-latency need --external-memory.")
    return None


def machine_of(options: argparse.Namespace) -> Machine:
    return sized_machine(options.dies, dict(options.machine), options.external_memory)


def add_calibration_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    levels = list_of(float, "127 or 123.7,116.3,103.5")
    add(
        "--calibrate",
        type=Path,
        metavar="FOLDER|FILE.npy",
        help="typical images, or model inputs stacked on the first axis, to learn each tensor's "
        "range from; a model that is already quantised needs none",
    )
    add(
        "--method",
        choices=METHODS,
        default="auto",
        help="how calibration chooses ranges (default: auto)",
    )
    add(
        "--mean",
        type=levels,
        default=(0.0,),
        metavar="M",
        help="an image becomes (pixel - M) / S; give one value or three (default: 0)",
    )
    add("--std", type=levels, default=(255.0,), metavar="S", help="see --mean (default: 255)")
    add("--bgr", action="store_true", help="the model takes blue first")
    add(
        "--fit",
        choices=FITS,
        default="letterbox",
        help="how an image takes the input's size; crop keeps the centre (default: letterbox)",
    )


def compile_arguments(options: argparse.Namespace) -> dict[str, Any]:
    """The three groups of options above, as `quadring.compile` takes them."""
    names = ("input_shape", "outputs", "dies", "calibrate", "method", "mean", "std", "bgr", "fit")
    others = {"goal": options.goal, "machine": dict(options.machine)}
    others["host_fallback"] = options.host_fallback
    others["external_memory"] = port_of(options) or False
    return {name: getattr(options, name) for name in names} | others
