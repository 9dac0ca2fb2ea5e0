"""The results of a mutation run, for the console, other programs and a browser."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from quadring_dv.mutation.campaign import Options
from quadring_dv.mutation.mutants import Mutant
from quadring_dv.mutation.scores import ModuleScore, Tried, counts, percent_killed
from quadring_dv.reports.html import html_templates
from quadring_dv.results.status import MutantStatus
from quadring_dv.results.wording import short_path

FORMAT_VERSION = 1


@dataclass(frozen=True)
class MutationReport:
    options: Options
    modules: Sequence[ModuleScore]
    targets: Mapping[str, float]
    shortfalls: Sequence[str]
    interrupted: bool
    seconds: float
    cpu_seconds: float
    revision: str | None
    tools: Mapping[str, str]

    @property
    def passed(self) -> bool:
        return not (self.shortfalls or self.interrupted)

    @property
    def tried(self) -> list[Tried]:
        return [tried for score in self.modules for tried in score.tried]


def write_reports(report: MutationReport, folder: Path) -> None:
    summary = {
        "version": FORMAT_VERSION,
        "simulator": report.options.simulator,
        "seed": report.options.seed,
        "survivors_only": report.options.survivors_only,
        "passed": report.passed,
        "interrupted": report.interrupted,
        "seconds": round(report.seconds, 2),
        "cpu_seconds": round(report.cpu_seconds, 2),
        "revision": report.revision,
        "tools": report.tools,
        "targets": report.targets,
        "shortfalls": report.shortfalls,
        "score": percent_killed(report.tried),
        "counts": counts(report.tried),
        "modules": [_module_entry(s) for s in sorted(report.modules, key=lambda s: s.module)],
    }
    folder.mkdir()
    (folder / "summary.json").write_text(json.dumps(summary, indent=1) + "\n")
    page = html_templates(folder).get_template("mutation.html").render(summary)
    (folder / "index.html").write_text(page, encoding="utf-8")


def print_tried(tried: Tried) -> None:
    mutant, verdict = tried.mutant, tried.verdict
    by = f" by {verdict.job}" if verdict.status == MutantStatus.KILLED else ""
    line = f"{verdict.status:9}{mutant.name}:{mutant.line} {mutant.kind}{by}"
    print(line + (" (cached)\n" if tried.cached else "\n"), end="", flush=True)


def print_summary(report: MutationReport, published: Path) -> None:
    for tried in report.tried:
        if tried.verdict.status == MutantStatus.SURVIVED:
            mutant = tried.mutant
            print(f"\nSurvivor in {short_path(mutant.source.path)}:{mutant.line}")
            print(textwrap.indent(mutant.diff.split("\n", 3)[3], "    "), end="")
    print()
    for score in report.modules:
        print(f"{score.module}: {_tally(score.tried)}")
    for shortfall in report.shortfalls:
        print(f"Not signed off: {shortfall}")
    if report.interrupted:
        print("Interrupted: the next run carries on from here.")
    print(f"Report:   {short_path(published / 'index.html')}")
    print(f"Mutation: {_tally(report.tried)}, in {report.cpu_seconds:.0f} CPU-seconds")


def _tally(tried: Sequence[Tried]) -> str:
    percent = percent_killed(tried)
    parts = ", ".join(f"{count} {status}" for status, count in counts(tried).items() if count)
    return f"{'no score' if percent is None else f'{percent:g}%'} ({parts or 'no mutants'})"


def _module_entry(score: ModuleScore) -> dict[str, Any]:
    return {
        "module": score.module,
        "dut": score.bench,
        "possible": score.possible,
        "score": percent_killed(score.tried),
        "counts": counts(score.tried),
        "mutants": [
            {
                "id": tried.mutant.key,
                "kind": tried.mutant.kind,
                "file": short_path(tried.mutant.source.path),
                "line": tried.mutant.line,
                **vars(tried.verdict),
                "cached": tried.cached,
                "diff": tried.mutant.diff,
                "waiver": _waiver_for(tried.mutant, score.bench),
            }
            for tried in sorted(score.tried, key=lambda tried: tried.mutant.start)
        ],
    }


def _waiver_for(mutant: Mutant, bench: str) -> str:
    """TOML to paste, which lacks only the reason."""
    source, becomes = (json.dumps(text, ensure_ascii=False) for text in mutant.excerpt)
    module = "" if mutant.source.module == bench else f'module = "{mutant.source.module}"\n'
    return f'[[mutant]]\n{module}source = {source}\nbecomes = {becomes}\nreason = ""\n'
