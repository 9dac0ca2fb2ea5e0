"""Drive an image through the camera's pins and the dies, and draw its boxes."""

import argparse
from pathlib import Path

from quadring.cli.console import say, warn
from quadring.cli.options import (
    add_calibration_options,
    add_graph_options,
    add_machine_options,
    compile_arguments,
)
from quadring.cli.run_command import refuse_aborted
from quadring.errors import QuadringError
from quadring.run.batch import TARGETS
from quadring.run.folder import REPORT

EXAMPLES = """examples:
  quadring demo
  quadring demo --model detector.onnx --image street.jpg
  quadring demo --model yolox.onnx --image street.jpg --calibrate photos/ --std 1 --bgr
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", type=Path, metavar="MODEL.onnx", help="default: a small detector of shapes")
    add("--image", type=Path, metavar="IMAGE", help="default: a generated image of shapes")
    add(
        "-o",
        dest="folder",
        type=Path,
        default="demo",
        metavar="OUT",
        help="the folder to write (default: demo)",
    )
    add("--on", choices=TARGETS, default="rtl", help="the machine model, or the RTL (default: rtl)")
    add(
        "--score",
        type=float,
        default=0.25,
        metavar="S",
        help="hide boxes that score less (default: 0.25)",
    )
    add_calibration_options(parser)
    add_graph_options(parser)
    add_machine_options(parser)


def execute(options: argparse.Namespace) -> None:
    from quadring.demo import report, steps  # slow to import, and no other command needs them

    folder, drawn = options.folder, options.folder / report.PICTURE
    if not 0 <= options.score <= 1:
        raise QuadringError(f"--score is {options.score}. Give a number from 0 to 1.")
    if options.image and drawn.exists() and drawn.samefile(options.image):
        raise QuadringError(f"{options.image} would be drawn over. Choose another -o.")
    if options.model:
        steps.check_model(options.model)
    report.check_demo_folder(folder, profile=options.on == "rtl")

    settings = compile_arguments(options)
    demo = steps.run_demo(options.model, options.image, options.on, options.score, settings, say)
    report.write_demo(demo, folder)
    warn([*demo.model.warnings, *demo.run.warnings])
    facts = (f"{name:10}{fact}" for name, fact in report.facts(demo).items())
    say("\n".join(["", *report.findings(demo), "", *facts, ""]))
    say(f"Wrote {drawn}, {folder / report.PAGE} and {folder / REPORT}")
    refuse_aborted(demo.run)
