"""A regression in a few lines of Markdown, for the summary of a CI job."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from quadring_dv.results.comparison import Comparison, pass_rates
from quadring_dv.results.report import Report
from quadring_dv.results.summary import Summary
from quadring_dv.results.wording import failure_buckets, replay_command, signed, tally

_MOST_LINES = 60


def write_markdown(
    report: Report, summary: Summary, comparison: Comparison | None, path: Path
) -> None:
    paragraphs = [*_paragraphs(report), *_partial_passes(summary)]
    paragraphs += _changes(comparison) if comparison else ()
    path.write_text("\n\n".join(paragraphs) + "\n\n", encoding="utf-8")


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


def _partial_passes(summary: Summary) -> Iterator[str]:
    rates = pass_rates(summary.tests).items()
    lines = [
        f"{r.passed}/{r.score.total} {case}" for case, r in rates if r.passed and r.failed_seeds
    ]
    return _listing("Tests that pass with only some seeds", lines)


def _changes(comparison: Comparison) -> Iterator[str]:
    yield "### Change from the baseline"
    yield comparison.note
    if comparison.overall:
        rows = [
            f"| {c.metric} | {c.before:g}% | {c.after:g}% | {signed(c.difference)} |"
            for c in comparison.overall
        ]
        yield "\n".join(["| Coverage | Baseline | Now | Change |", "|---|---|---|---|", *rows])
    for fate, cases in comparison.tests.items():
        yield from _listing(f"{fate}: {len(cases)}", [str(case) for case in cases])
    if not comparison.tests:
        yield "The same tests pass and fail."
    modules = [f"{m} {c.metric}: {c.before:g}% to {c.after:g}%" for m, c in comparison.modules]
    yield from _listing("Modules whose coverage changed", modules)


def _listing(heading: str, lines: Sequence[str]) -> Iterator[str]:
    """As a code block, because messages are full of Markdown's special characters."""
    if lines:
        yield f"### {heading}"
        rest = ["and more: see index.html"] if len(lines) > _MOST_LINES else []
        shown = "\n".join([*lines[:_MOST_LINES], *rest])
        yield "\n".join(f"    {line}" for line in shown.splitlines())
