"""Measure how far a bundle's results are from its ONNX file's. The inputs need no labels."""

import argparse
import json
import os
from itertools import count
from pathlib import Path

import quadring
from quadring.cli.console import say, warn
from quadring.cli.options import add_inputs
from quadring.compare.result import Comparison, decisions, is_page

EXAMPLES = """examples:
  quadring compare classifier.bundle photos/ --float classifier.onnx
  quadring compare speech.bundle clips.npy --float speech.onnx --json -o speech.html
"""
_WORST_SHOWN = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bundle", type=Path, metavar="BUNDLE", help="the folder that `quadring compile` wrote")
    add_inputs(parser)
    add("--float", type=Path, required=True, metavar="MODEL.onnx", help="the file to compare with")
    add(
        "-o",
        dest="page",
        type=Path,
        metavar="PAGE.html",
        help="the HTML page to write (default: NAME.compare.html in the current folder)",
    )
    add("--json", action="store_true", help="print the figures as JSON")


def _default_page(bundle: Path) -> Path:
    """In the current folder, or beside the bundle if that is the current folder."""
    bundle = Path(os.path.realpath(bundle))
    folder = bundle.parent if Path.cwd().is_relative_to(bundle) else Path()
    stem = f"{bundle.name.removesuffix('.bundle')}.compare"
    paths = (folder / (f"{stem}-{n}.html" if n > 1 else f"{stem}.html") for n in count(1))
    return next(path for path in paths if is_page(path) or not os.path.lexists(path))


def _summary(comparison: Comparison) -> list[str]:
    inputs = f"{comparison.inputs:,} input{'s' * (comparison.inputs != 1)}"
    lines = [f"{inputs}, on the machine model", " cosine  relative error  output"]
    for name, figures in comparison.outputs.items():
        paired = " (rows paired, and weighted by score)" if figures["rows_paired"] else ""
        lines.append(f"{figures['cosine']:7.5f}  {figures['relative_error']:14.2%}  {name}{paired}")
    lines += [f"{title}: {value}" for title, value in decisions(comparison)]
    lines.append("The worst inputs:")
    for each in comparison.worst_inputs[:_WORST_SHOWN]:
        note = f" ({each.note})" if each.note else ""
        lines.append(f"  {each.relative_error:7.2%}  {each.input}{note}")
    return lines


def execute(options: argparse.Namespace) -> None:
    model, page = quadring.load(options.bundle), options.page or _default_page(options.bundle)
    comparison = model.compare(options.inputs, options.float, page, progress=True)
    warn(comparison.warnings)
    if options.json:
        print(json.dumps(comparison.report | {"page": str(page)}, indent=1, allow_nan=False))
    else:
        say("\n".join([*_summary(comparison), f"Wrote {page}, with the error by layer"]))
