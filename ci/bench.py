"""Runs groups of benchmarks, and writes the latest result of every group as JSON and as tables."""

import argparse
import json
import os
import platform
import shutil
import sys
import traceback
from importlib import import_module
from typing import Any

from benchmarks.groups import BY_MODEL, GROUPS, USUAL, version_of
from benchmarks.kept import KEPT, processor
from benchmarks.rows import FOLDER, Row
from quadring.errors import QuadringError

FORMAT_VERSION = 1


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


def measure(group: str, models: list[str]) -> None:
    """A group that was measured whole also gets a note of its sources and the processor."""
    result, note = FOLDER / f"{group}.json", FOLDER / f"{group}.note"
    result.unlink(missing_ok=True)
    note.unlink(missing_ok=True)
    measured = {"version": version_of(group), "processor": processor()}
    measure_rows = import_module(f"benchmarks.{group}").rows
    is_partial = models and group in BY_MODEL
    rows = measure_rows(models) if is_partial else measure_rows()
    result.write_text(json.dumps([row._asdict() for row in rows]))
    if not is_partial:
        note.write_text(json.dumps(measured))


def _stored(suffix: str) -> dict[str, Any]:
    files = {group: FOLDER / f"{group}{suffix}" for group in GROUPS}
    return {group: json.loads(file.read_text()) for group, file in files.items() if file.exists()}


def publish() -> None:
    results = _stored(".json")
    host = {"machine": platform.machine(), "cores": len(os.sched_getaffinity(0))}
    report = {
        "format_version": FORMAT_VERSION,
        "host": host | {"processor": processor()},
        "measured": _stored(".note"),
        "groups": results,
    }
    (FOLDER / "bench.json").write_text(json.dumps(report, indent=1) + "\n")
    tables = "\n".join(table(name, [Row(**row) for row in rows]) for name, rows in results.items())
    (FOLDER / "bench.md").write_text(tables, encoding="utf-8")
    print(tables, f"Wrote {FOLDER / 'bench.json'} and bench.md", sep="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(USUAL), help="`all`, or groups with commas")
    parser.add_argument("--models", help=f"of {', '.join(BY_MODEL)}, with commas between")
    parser.add_argument("--again", action="store_true", help="forget these groups' kept results")
    options = parser.parse_args()
    groups = GROUPS if options.only == "all" else options.only.split(",")
    if unknown := [group for group in groups if group not in GROUPS]:
        parser.error(f"there is no group {unknown[0]}; choose from {', '.join(GROUPS)}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    failures = []
    for group in groups:
        if options.again:
            shutil.rmtree(KEPT / group, ignore_errors=True)
        try:
            measure(group, options.models.split(",") if options.models else [])
        except QuadringError as error:
            failures.append(f"{group} was not measured: {error}")
        except Exception:  # the other groups take hours, and may still work
            failures.append(f"{group} was not measured:\n{traceback.format_exc()}")
    publish()
    for failure in failures:
        print(failure, file=sys.stderr)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
