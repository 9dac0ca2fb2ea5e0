"""Run a bundle on the machine model or on the RTL."""

import argparse
import sys
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

from quadring.bundle import read_bundle
from quadring.run.batch import REPORT, TARGETS, run_batch
from quadring.spec.camera import PixelFormat

EXAMPLES = """examples:
  quadring run detector.bundle street.jpg park.png -o results
  quadring run detector.bundle street.jpg -o results --on rtl
  quadring run detector.bundle street.jpg -o results --on rtl --camera
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bundle", type=Path, metavar="BUNDLE")
    add("inputs", type=Path, nargs="+", metavar="INPUT", help="images, or model inputs as .npy")
    add("-o", dest="folder", type=Path, required=True, metavar="OUT", help="folder for results")
    add("--on", choices=TARGETS, default="model", help="what runs it (default: model)")
    add("--camera", action="store_true", help="send the images through the camera's DVP pins")
    add(
        "--camera-format",
        choices=[format.name.lower() for format in PixelFormat],
        help="the sensor's pixel format; implies --camera (default: yuv422)",
    )


def execute(options: argparse.Namespace) -> None:
    bundle = read_bundle(options.bundle)
    camera = None
    if options.camera or options.camera_format:
        camera = PixelFormat[(options.camera_format or "yuv422").upper()]
    console = Console(stderr=True)
    columns = (SpinnerColumn(), "{task.description}", MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        frames = bar.add_task("Frames", total=len(options.inputs))
        report = run_batch(
            bundle,
            options.inputs,
            options.folder,
            options.on,
            status=lambda text: bar.update(frames, description=f"{text}; frames"),
            on_frame=lambda: bar.advance(frames),
            camera=camera,
        )
    for frame in report["frames"]:
        start, end = frame["start_cycle"], frame["end_cycle"]
        cycles = "" if end is None else f", cycles {start:,} to {end:,}"
        print(f"{frame['input']}: {options.folder / frame['output']}{cycles}")
    for entry in report["sequencer_faults"]:
        faults = ", ".join(entry["faults"])
        print(f"quadring: warning: die {entry['die']} reports {faults}.", file=sys.stderr)
    print(f"Wrote {options.folder / REPORT}")
