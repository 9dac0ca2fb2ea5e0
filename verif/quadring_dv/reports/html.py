"""The HTML report: a summary, each module's annotated source and bins, and each bench's tree."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from quadring_dv.reports.hierarchy import Trees, total_of
from quadring_dv.reports.trend import kept_runs, series
from quadring_dv.results.comparison import Comparison, pass_rates
from quadring_dv.results.coverage import METRICS, Coverage, Point
from quadring_dv.results.index_sets import as_ranges, members
from quadring_dv.results.jobs import Job, format_parameters
from quadring_dv.results.report import Report
from quadring_dv.results.summary import Summary
from quadring_dv.results.wording import (
    failure_buckets,
    replay_command,
    short_path,
    short_revision,
    signed,
)

_TEMPLATES = Path(__file__).with_name("templates")


@dataclass
class SourceLine:
    number: int
    text: str
    hits: int | None = None
    measured: bool = False
    missed: dict[str, list[str]] = field(default_factory=dict)
    """The labels of the missed points, by metric."""
    waivers: set[str] = field(default_factory=set)
    runs: int = 0
    """Those that ran it."""
    hit: dict[int, list[str]] = field(default_factory=dict)
    """The labels of its other points that were hit, by the runs that hit them."""

    @property
    def state(self) -> str:
        if self.missed:
            return "missed" if "line" in self.missed else "partial"
        if self.waivers:
            return "waived"
        return "covered" if self.measured else ""


def html_templates(folder: Path) -> jinja2.Environment:
    """The templates of pages for `folder`, which gets their style sheet and script."""
    for name in ("style.css", "report.js"):
        shutil.copyfile(_TEMPLATES / name, folder / name)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(parameters=format_parameters, replay=replay_command)
    templates.filters.update(short_path=short_path, ranges=as_ranges)
    templates.filters.update(revision=short_revision, signed=signed)
    return templates


def write_html(
    report: Report, summary: Summary, comparison: Comparison | None, trees: Trees, folder: Path
) -> None:
    trend = kept_runs(summary, folder)
    templates = html_templates(folder)
    coverage = report.coverage
    modules = coverage.by_module()
    scores = {module: coverage.scores(points) for module, points in modules.items()}
    overall = coverage.scores(coverage.hits)

    totals = {bench: total_of(nodes) for bench, nodes in trees.items()}

    index = templates.get_template("index.html").render(
        report=report,
        overall=overall,
        scores=scores,
        metrics=[metric for metric in METRICS if metric in overall],
        buckets=failure_buckets(report.results),
        attached=report.attachments,
        comparison=comparison,
        rates=pass_rates(summary.tests),
        trend=trend,
        series=series(trend),
        trees=trees,
        totals=totals,
        code_metrics=[m for m in METRICS if any(m in total for total in totals.values())],
    )
    (folder / "index.html").write_text(index, encoding="utf-8")
    (folder / "modules").mkdir()
    for module, points in modules.items():
        page = templates.get_template("module.html").render(
            module=module,
            coverage=coverage,
            scores=scores[module],
            source=annotate(coverage, module, points),
            runs=_runs_that_hit(report, points),
            properties=sorted(point for point in points if point.metric == "property"),
            groups=_group_bins(points),
            untoggled=sorted(name for owner, name in coverage.untoggled if owner == module),
        )
        (folder / "modules" / f"{module}.html").write_text(page, encoding="utf-8")
    for bench, nodes in trees.items():
        page = templates.get_template("instances.html").render(
            bench=bench,
            nodes=nodes,
            metrics=[metric for metric in METRICS if metric in totals[bench]],
            unrecorded=coverage.unrecorded.bit_count(),
        )
        (folder / "instances").mkdir(exist_ok=True)
        (folder / "instances" / f"{bench}.html").write_text(page, encoding="utf-8")


def annotate(coverage: Coverage, module: str, points: Sequence[Point]) -> list[SourceLine]:
    file = coverage.files.get(module)
    if file is None or not file.is_file():
        return []
    # `splitlines` would also break at a form feed, which a simulator does not count as a line.
    texts = file.read_text(errors="replace").removesuffix("\n").split("\n")
    lines = [SourceLine(number, text) for number, text in enumerate(texts, 1)]
    for point in points:
        if not 1 <= point.line <= len(lines):
            continue
        line = lines[point.line - 1]
        line.measured = True
        runs = coverage.hit_by.get(point, 0)
        if point.metric == "line":
            line.hits, line.runs = coverage.hits[point], runs
        elif runs:
            line.hit.setdefault(runs, []).append(point.label)
        if point in coverage.waived:
            line.waivers.add(coverage.waived[point])
        elif not coverage.hits[point]:
            line.missed.setdefault(point.metric, []).append(point.label)
    return lines


def _runs_that_hit(report: Report, points: Sequence[Point]) -> list[tuple[int, Job, int, int]]:
    """Each one's position and job, how many of the points it hit, and how many no other did."""
    sets = Counter(report.coverage.hit_by.get(point, 0) for point in points)
    hit: Counter[int] = Counter()
    for runs, count in sets.items():
        hit.update(dict.fromkeys(members(runs), count))
    return [(run, report.results[run].job, hit[run], sets[1 << run]) for run in sorted(hit)]


def _group_bins(points: Sequence[Point]) -> dict[str, list[Point]]:
    groups: dict[str, list[Point]] = {}
    for point in points:
        if point.group:
            groups.setdefault(point.group, []).append(point)
    return groups
