"""Measure a compiled detector's mAP, and its agreement with float, on labelled images."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from quadring.bundle import read_bundle
from quadring.cli.console import warn
from quadring.detections import LEAST_SCORE
from quadring.errors import QuadringError

EXAMPLES = """examples:
  quadring eval detector.bundle coco/ --float detector.onnx
  quadring eval detector.bundle coco/ --limit 16 --json
"""
FORMAT_VERSION = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bundle", type=Path, metavar="BUNDLE", help="the folder that `quadring compile` wrote")
    add("folder", type=Path, metavar="FOLDER", help="holds images/ and labels/, in YOLO's format")
    add("--float", type=Path, metavar="MODEL.onnx", help="the file to compare the bundle with")
    add("--limit", type=int, metavar="N", help="take only the first N images")
    add("--json", action="store_true", help="print the figures as JSON")


def execute(options: argparse.Namespace) -> None:
    from quadring.evaluate import evaluate_bundle  # slow to import, and no other command needs it

    if options.limit is not None and options.limit < 1:
        raise QuadringError(f"--limit is {options.limit}. Give a positive number.")
    bundle = read_bundle(options.bundle)
    accuracy = evaluate_bundle(
        bundle, options.folder, options.float, limit=options.limit, progress=True
    )
    warn(accuracy.warnings)
    if options.json:
        print(json.dumps({"format_version": FORMAT_VERSION, **asdict(accuracy)}, indent=1))
        return
    print(f"{accuracy.images} images with {accuracy.objects} objects, on the machine model")
    figures = {"mAP50-95": accuracy.map50_95}
    if options.float:
        figures |= {"Float mAP50-95": accuracy.float_map50_95, "Agreement": accuracy.agreement}
    for title, value in figures.items():
        print(f"{title:15}", "no objects to find" if value is None else f"{value:5.1f}")
    if accuracy.score_floor:
        print(f"The score floor is {accuracy.score_floor}: boxes that score less are left out.")
    else:
        print(f"The score floor is 0: an end-to-end table is not cut at {LEAST_SCORE}.")
    if not options.float:
        print("Add --float MODEL.onnx for the float model's mAP, and the agreement with it.")
