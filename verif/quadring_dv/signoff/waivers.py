"""Excuses for missed coverage. Each names the source text that it is about, not a line number."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from quadring.errors import QuadringError
from quadring_dv.results.coverage import METRICS, Coverage, Point
from quadring_dv.results.verdict import AppliedWaiver, Waiver
from quadring_dv.signoff.toml_files import read_toml, tables
from quadring_dv.tb.toggles import MAX_BITS

WAIVER_FILE = "waivers.toml"
FORMAT_VERSION = 1
CATEGORIES = ("unreachable", "defensive", "parameter", "constant", "tool")
_BIN_METRICS = {"fsm", "functional"}
_TEXT_KEYS = {"module", "source", "label", "category", "reason"}


def read_waiver_file(path: Path) -> dict[str, Any]:
    return read_toml(path, FORMAT_VERSION, ("waiver", "mutant"))


def load_waivers(folders: Iterable[Path]) -> list[Waiver]:
    waivers = []
    for path in (folder / WAIVER_FILE for folder in folders):
        if not path.exists():
            continue
        for number, entry in enumerate(tables(read_waiver_file(path), "waiver", path), 1):
            for each in _one_per_label(entry):
                if problem := _problem_with(each):
                    raise QuadringError(f"{path}: waiver {number} {problem}.")
                fields = {"module": path.parent.name, **each, "metrics": tuple(each["metrics"])}
                waivers.append(Waiver(path, **fields))
    return waivers


def _one_per_label(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """So that each label of a list goes stale by itself."""
    labels = entry.get("label")
    if labels and isinstance(labels, list):
        return [entry | {"label": label} for label in labels]
    return [entry]


def apply_waivers(waivers: Sequence[Waiver], coverage: Coverage) -> list[AppliedWaiver]:
    """Marks the excused points. A waiver for a module that this run did not cover is left out."""
    modules = coverage.by_module()
    applied = []
    for waiver in waivers:
        if waiver.module not in (coverage.files if waiver.source else modules):
            continue
        lines = range(1)
        if waiver.source:
            places = _find_lines(waiver.source, coverage.files[waiver.module])
            if len(places) != 1:
                stale = f"its source text occurs {len(places)} times in {waiver.module}, not once"
                applied.append(AppliedWaiver(waiver, 0, 0, stale))
                continue
            lines = places[0]
        label = _label_pattern(waiver.label)
        # The text may be in another module of the same file.
        file = coverage.files.get(waiver.module) if waiver.source else None
        owners = [name for name, other in coverage.files.items() if other == file]
        points = [
            point
            for owner in owners or [waiver.module]
            for point in modules.get(owner, [])
            if point.metric in waiver.metrics
            and point.line in lines
            and label.fullmatch(_full_label(point))
        ]
        excused = [point for point in points if not coverage.hits[point]]
        coverage.waived.update(dict.fromkeys(excused, f"{waiver.category}: {waiver.reason}"))
        applied.append(AppliedWaiver(waiver, len(points), len(excused)))
    return applied


def _label_pattern(label: str) -> re.Pattern[str]:
    """`*` is any text. `[7:4]` is itself, as an expression has it, or any one of those bits."""

    def any_bit(found: re.Match[str]) -> str:
        low, high = sorted(map(int, found.groups()))
        bits = map(str, range(low, min(high, MAX_BITS) + 1))
        return rf"\[(?:{'|'.join([':'.join(found.groups()), *bits])})\]"

    pattern = ".*".join(map(re.escape, label.split("*")))
    return re.compile(re.sub(r"\\\[(\d+):(\d+)\\\]", any_bit, pattern))


def _full_label(point: Point) -> str:
    return f"{point.group}: {point.label}" if point.group else point.label


def _find_lines(text: str, file: Path) -> list[range]:
    """The lines of each occurrence, however it is indented or wrapped."""
    source = file.read_text(errors="replace")
    pattern = r"\s+".join(map(re.escape, text.split()))
    return [
        range(source.count("\n", 0, found.start()) + 1, source.count("\n", 0, found.end()) + 2)
        for found in re.finditer(pattern, source)
    ]


def _problem_with(entry: dict[str, Any]) -> str | None:
    for key, value in entry.items():
        if key != "metrics" and key not in _TEXT_KEYS:
            return f"has an unknown key `{key}`"
        if key in _TEXT_KEYS and not (isinstance(value, str) and value.strip()):
            return f"needs some text for `{key}`"
    metrics = entry.get("metrics")
    if not (isinstance(metrics, list) and metrics and all(name in METRICS for name in metrics)):
        return f"needs `metrics`, a list from: {', '.join(METRICS)}"
    if entry.get("category") not in CATEGORIES:
        return f"needs a `category`, one of: {', '.join(CATEGORIES)}"
    if "reason" not in entry:
        return "needs a `reason`"
    if _BIN_METRICS.isdisjoint(metrics):
        return None if "source" in entry else "needs `source`, the text of the lines that it covers"
    if not _BIN_METRICS.issuperset(metrics) or "source" in entry or "label" not in entry:
        return "is about bins, so it needs a `label`, no `source` and no code metric"
    return None
