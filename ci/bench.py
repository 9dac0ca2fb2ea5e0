"""Runs groups of benchmarks, and writes the latest result of every group as JSON and as tables."""

import argparse
import json
import os
import platform
import sys
from importlib import import_module

from benchmarks.rows import FOLDER, Row
from quadring.errors import QuadringError

FORMAT_VERSION = 1
GROUPS = (
    "flagship",
    "models",
    "latency",
    "external_memory",
    "zoo",
    "transformers",
    "compile_scaling",
    "ring_speed",
    "regression_speed",
    "faults",
    "programs",
    "seeded_faults",
    "clock",
)
# These keep a result for each model, and can measure only some.
BY_MODEL = ("external_memory", "zoo", "transformers")


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 or isinstance(value, int) else f"{value:.2f}"


def table(group: str, rows: list[Row]) -> str:
    lines = [f"## {group}", "", "| Measure | Value | Goal | Method |", "| --- | --- | --- | --- |"]
    for row in rows:
        bounds = (("≥", row.at_least), ("≤", row.at_most))
        goal = [f"{sign} {bound:,}" for sign, bound in bounds if bound is not None]
        value = f"{_number(row.value)} {row.unit}".strip()
        cells = (row.measure, value, ", ".join(goal + ["**missed**"] * row.is_short), row.method)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def publish() -> None:
    files = {group: FOLDER / f"{group}.json" for group in GROUPS}
    results = {
        group: json.loads(file.read_text()) for group, file in files.items() if file.exists()
    }
    host = {"machine": platform.machine(), "cores": len(os.sched_getaffinity(0))}
    report = {"format_version": FORMAT_VERSION, "host": host, "groups": results}
    (FOLDER / "bench.json").write_text(json.dumps(report, indent=1) + "\n")
    tables = "\n".join(table(name, [Row(**row) for row in rows]) for name, rows in results.items())
    (FOLDER / "bench.md").write_text(tables, encoding="utf-8")
    print(tables, f"Wrote {FOLDER / 'bench.json'} and bench.md", sep="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(GROUPS), help="groups, with commas between")
    parser.add_argument("--models", help=f"of {', '.join(BY_MODEL)}, with commas between")
    options = parser.parse_args()
    groups = options.only.split(",")
    if unknown := [group for group in groups if group not in GROUPS]:
        parser.error(f"there is no group {unknown[0]}; choose from {', '.join(GROUPS)}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    failures = []
    for group in groups:
        print(f"Measuring {group}", file=sys.stderr)
        (FOLDER / f"{group}.json").unlink(missing_ok=True)
        try:
            takes_models = options.models and group in BY_MODEL
            picked = [options.models.split(",")] if takes_models else []
            rows = import_module(f"benchmarks.{group}").rows(*picked)
        except QuadringError as error:
            failures.append(f"{group} was not measured: {error}")
        else:
            (FOLDER / f"{group}.json").write_text(json.dumps([row._asdict() for row in rows]))
    publish()
    for failure in failures:
        print(failure, file=sys.stderr)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
