"""A regression in a few lines of Markdown, for the summary of a CI job."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from quadring_dv.results.report import Report
from quadring_dv.results.wording import failure_buckets, replay_command, tally

_MOST_LINES = 60


def write_markdown(report: Report, path: Path) -> None:
    path.write_text("\n\n".join(_paragraphs(report)) + "\n\n", encoding="utf-8")


def _paragraphs(report: Report) -> Iterator[str]:
    yield f"## Regression under {report.simulator}: {'passed' if report.passed else 'failed'}"
    yield f"Tests: {tally(report.results)}."
    if report.verdict.features:
        yield f"Features: {report.feature_tally()}."
    if scores := report.coverage.scores(report.coverage.hits):
        rows = [f"| {name} | {s.percent:g}% | {s.raw_percent:g}% |" for name, s in scores.items()]
        yield "\n".join(["| Coverage | After waivers | Raw |", "|---|---|---|", *rows])
    failures = []
    for (bench, signature), results in failure_buckets(report.results).items():
        replay = replay_command(results[0].job)
        failures += [f"{len(results)} × {bench}: {signature}", f"    {replay}"]
    yield from _listing("Failures by signature", failures)
    stale = [f"{applied.waiver.module}: {applied.stale}" for applied in report.stale_waivers]
    yield from _listing("Stale waivers", stale)
    yield from _listing("Not signed off", report.verdict.shortfalls)


def _listing(heading: str, lines: Sequence[str]) -> Iterator[str]:
    """As a code block, because messages are full of Markdown's special characters."""
    if lines:
        yield f"### {heading}"
        rest = ["and more: see index.html"] if len(lines) > _MOST_LINES else []
        yield "\n".join(f"    {line}" for line in (*lines[:_MOST_LINES], *rest))
