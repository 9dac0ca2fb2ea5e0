"""Writes every report of a regression, and puts them in place as one."""

import shutil
from pathlib import Path

from quadring.toolchain import file_lock, reports_root
from quadring_dv.reports.coverage_formats import write_cobertura, write_lcov
from quadring_dv.reports.hierarchy import hierarchies, write_instances
from quadring_dv.reports.html import write_html
from quadring_dv.reports.junit import write_junit
from quadring_dv.reports.markdown import write_markdown
from quadring_dv.results.comparison import Comparison
from quadring_dv.results.coverage_file import save_coverage
from quadring_dv.results.report import Report
from quadring_dv.results.summary import Summary


def publish(report: Report, run_folder: Path, baseline: Summary | None = None) -> Path:
    """Returns the shared report folder. The run keeps a copy that no later run replaces."""
    own = run_folder / "report"
    own.mkdir()
    # With these the report stands alone, as an artefact of CI must.
    for file, name in report.attachments.items():
        (own / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(file, own / name)
    summary = Summary.of(report)
    summary.save(own)
    comparison = Comparison.of(summary, baseline) if baseline else None
    write_markdown(report, summary, comparison, own / "summary.md")
    write_junit(report, own / "results.xml")
    save_coverage(report.coverage, own)
    if report.simulator == "verilator":
        write_lcov(report.coverage, own / "coverage.info")
        write_cobertura(report.coverage, own / "coverage.xml")
    if trees := hierarchies(report.coverage):
        write_instances(trees, own / "instances.json")
    write_html(report, summary, comparison, trees, own)
    return put_in_place(own, report.simulator)


def put_in_place(own: Path, name: str) -> Path:
    """Copies a finished report over the shared one, which never holds files of two runs."""
    shared = reports_root() / name
    incoming, outgoing = (shared.with_name(f".{shared.name}.{end}") for end in ("new", "old"))
    with file_lock(shared.with_name(".lock")):
        for leftover in (incoming, outgoing):
            shutil.rmtree(leftover, ignore_errors=True)
        shutil.copytree(own, incoming)
        if shared.exists():
            shared.rename(outgoing)
        incoming.rename(shared)
        shutil.rmtree(outgoing, ignore_errors=True)
    return shared
