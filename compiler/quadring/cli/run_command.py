"""Run a bundle on the machine model (a quick Python model of the dies) or on the RTL."""

import argparse
import os
import shlex
from pathlib import Path

import quadring
from quadring.cli.console import say, warn
from quadring.cli.options import add_inputs
from quadring.errors import QuadringError
from quadring.run.batch import TARGETS
from quadring.run.folder import REPORT, result_file
from quadring.run.results import Run
from quadring.run.tracing import RtlMismatch
from quadring.spec.camera import PixelFormat
from quadring.spec.external import ExternalPort

EXAMPLES = """examples:
  quadring run detector.bundle street.jpg park.png -o results
  quadring run detector.bundle photos/ -o results --on rtl --check
  quadring run detector.bundle street.jpg -o results --on rtl --camera
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bundle", type=Path, metavar="BUNDLE", help="the folder that `quadring compile` wrote")
    add_inputs(parser)
    add(
        "-o",
        dest="folder",
        type=Path,
        required=True,
        metavar="OUT",
        help="the folder for the results",
    )
    add(
        "--on",
        choices=TARGETS,
        default="model",
        help="the machine model, or the RTL (default: model)",
    )
    add(
        "--check",
        action="store_true",
        help="fail unless the RTL's results equal the machine model's",
    )
    add("--camera", action="store_true", help="send the images through the camera's DVP pins")
    add(
        "--camera-format",
        choices=[format.name.lower() for format in PixelFormat],
        help="the sensor's pixel format; implies --camera (default: yuv422)",
    )
    add("--waves", type=Path, metavar="FILE.fst", help="record the RTL's signals")
    add("--wave-cycles", type=_cycles, metavar="FIRST:STOP", help="record only these cycles")
    add(
        "--link-errors",
        type=float,
        default=0.0,
        metavar="RATE",
        help="on the RTL, flip each bit on the links between dies with this chance, such as 1e-6",
    )
    add(
        "--memory-bandwidth",
        type=float,
        metavar="BYTES",
        help="on the RTL, the bytes per cycle that each die's port to external memory moves "
        f"(default: {ExternalPort.bytes_per_cycle})",
    )
    add(
        "--memory-latency",
        type=int,
        metavar="CYCLES",
        help=f"on the RTL, the external memory's latency (default: {ExternalPort.latency})",
    )


def refuse_aborted(run: Run) -> None:
    if run.aborted:
        lines = [
            f"{frame.origin} was aborted: {frame.cause}"
            + ("." if frame.die is None else f" on die {frame.die}.")
            for frame in run.aborted
        ]
        counts = f"{len(run.frames) - len(run.aborted)} of {len(run.frames)}"
        raise QuadringError("\n".join([*lines, f"{counts} frames completed. Run the rest again."]))


def _cycles(text: str) -> range:
    first, _, stop = text.partition(":")
    if not (first.isdecimal() and stop.isdecimal()):
        raise argparse.ArgumentTypeError(f"{text!r} is not FIRST:STOP, such as 1000:3000")
    return range(int(first), int(stop))


def _replay_command(options: argparse.Namespace, cycles: range) -> str:
    """The same run, so that every cycle is the same."""
    words = [
        "quadring",
        "run",
        options.bundle,
        *options.inputs,
        "-o",
        options.folder,
        "--on",
        "rtl",
    ]
    if options.camera or options.camera_format:
        words += (
            ["--camera-format", options.camera_format] if options.camera_format else ["--camera"]
        )
    if options.link_errors:
        words += ["--link-errors", options.link_errors]
    if options.memory_bandwidth:
        words += ["--memory-bandwidth", options.memory_bandwidth]
    if options.memory_latency:
        words += ["--memory-latency", options.memory_latency]
    words += ["--check", "--waves", "waves.fst", "--wave-cycles", f"{cycles.start}:{cycles.stop}"]
    rtl = os.environ.get("QUADRING_RTL")
    return (f"QUADRING_RTL={shlex.quote(rtl)} " if rtl else "") + shlex.join(map(str, words))


def execute(options: argparse.Namespace) -> None:
    model = quadring.load(options.bundle)
    try:
        run = model.run(
            options.inputs,
            options.folder,
            on=options.on,
            camera=options.camera_format or options.camera,
            check=options.check,
            keep_outputs=False,
            waves=options.waves,
            wave_cycles=options.wave_cycles,
            link_errors=options.link_errors,
            memory_bandwidth=options.memory_bandwidth,
            memory_latency=options.memory_latency,
            progress=True,
        )
    except RtlMismatch as mismatch:
        if mismatch.cycles is None or "parts" in model.report:  # which cannot record waves
            advice = f"\nThe waves are in {options.waves}." if options.waves else ""
        else:
            advice = f"\nReplay it with waves: {_replay_command(options, mismatch.cycles)}"
        raise QuadringError(f"{mismatch}{advice}") from None
    warn(run.warnings)
    for frame in run.frames:
        if frame.status == "completed":
            start, end = frame.start_cycle, frame.end_cycle
            cycles = "" if end is None else f", cycles {start:,} to {end:,}"
            checked = ", equal to the machine model's" if options.check else ""
            say(f"{frame.origin}: {options.folder / result_file(frame.name)}{cycles}{checked}")
    if options.link_errors:
        say(f"Retries on the links: {run.report['link_retries']:,}")
    say(f"Wrote {', '.join(str(options.folder / name) for name in (REPORT, *run.profile))}")
    refuse_aborted(run)
