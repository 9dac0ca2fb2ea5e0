"""Show a model's shapes and size, where each operator can run, and whether it fits."""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from quadring.cli.console import say, warn
from quadring.cli.options import add_graph_options, add_machine_options, machine_of, port_of
from quadring.cli.workload_text import (
    describe_causes,
    describe_external,
    describe_host,
    describe_parts,
    describe_share,
)
from quadring.errors import QuadringError
from quadring.inspect import inspect_model

EXAMPLES = """examples:
  quadring inspect detector.onnx
  quadring inspect detector.onnx --input-shape 1,3,320,320 --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.onnx", help="the model to inspect")
    add("--sha256", metavar="HEX", help="fail unless the file has this digest")
    add("--json", action="store_true", help="print everything, node by node, as JSON")
    add_graph_options(parser)
    add_machine_options(parser)


def _count(value: int | None) -> str:
    return "unknown" if value is None else f"{value:,}"


def _facts(report: dict[str, Any]) -> Iterator[str]:
    verdict = {None: "", True: " (as expected)", False: " (NOT as expected)"}
    yield f"File     {report['file']}, {report['bytes']:,} bytes"
    yield f"SHA-256  {report['sha256']}{verdict[report['sha256_matches']]}"
    yield f"Opset    {report['opset']}"
    for title, key in (("Input", "inputs"), ("Output", "outputs")):
        for value in report[key]:
            yield f"{title:8} {value['name']} {value['shape'] or 'of unknown shape'}"
    yield f"Nodes    {len(report['nodes']):,}"
    yield f"MACs     {_count(report['macs'])}"
    yield f"Weights  {_count(report['weights'])}, one byte each on the dies"


def _operators(report: dict[str, Any]) -> Iterator[str]:
    yield f"{'operator':22}  nodes  runs on"
    for row in report["operators"]:
        yield f"{row['op']:22}  {row['count']:5}  {row['runs_on'] or 'unknown'}"


def _work(report: dict[str, Any]) -> Iterator[str]:
    if report["obstacles"]:
        yield f"Obstacles: {len(report['obstacles'])}"
    kinds = defaultdict(list)
    for obstacle in report["obstacles"]:
        kinds[obstacle["op"], obstacle["reason"]].append(obstacle["node"])
    for (op, reason), names in kinds.items():
        if op is None:
            yield f"  The whole model: {reason}"
        else:
            yield from (f"  {name} ({op}): {reason}" for name in names)
    if any(each["node"] for each in report["obstacles"]) or report["macs_on_dies"] is None:
        for node in report["nodes"]:
            if node["runs_on"] == "host" and node["reason"]:
                yield f"The host would run {node['name']} ({node['op']}): {node['reason']}"
        return
    yield describe_share(report["macs"], report["macs_on_dies"], report["predicted_utilization"])
    yield from describe_host(report["host_summary"])
    yield from describe_external(report) + describe_parts(report)
    if report["cycle_causes"]:
        yield from describe_causes(report["cycle_causes"])


def _capacity(report: dict[str, Any]) -> Iterator[str]:
    capacity = report["ram"]["capacity"]
    yield "die  " + "".join(f"{name:>20}" for name in capacity)
    for index, die in enumerate(report["ram"]["dies"] or ()):
        cells = (f"{die[name]:,} ({die[name] / most:.0%})" for name, most in capacity.items())
        yield f"{index:3}  " + "".join(f"{cell:>20}" for cell in cells)
    yield "most " + "".join(f"{most:20,}" for most in capacity.values())


def _verdict(report: dict[str, Any]) -> str:
    if report["problem"]:
        return f"It does not compile: {report['problem']}"
    return f"It compiles. Predicted: a frame every {report['predicted_interval']:,} cycles."


def execute(options: argparse.Namespace) -> None:
    report = inspect_model(
        options.model,
        sha256=options.sha256,
        input_shape=options.input_shape,
        outputs=options.outputs,
        machine=machine_of(options),
        goal=options.goal,
        port=port_of(options),
        host_fallback=options.host_fallback,
    )
    warn(report["warnings"])
    if options.json:
        print(json.dumps(report, indent=1))
    else:
        sections = ("\n".join(lines(report)) for lines in (_facts, _operators, _work, _capacity))
        say("\n\n".join([*sections, _verdict(report)]))
    if report["sha256_matches"] is False:
        raise QuadringError(
            f"{options.model}: its SHA-256 is {report['sha256']}, not {options.sha256}. "
            "Download or export the model again, or correct --sha256."
        )
