"""Test results for other programs: `summary.json` and JUnit XML."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from quadring_dv.results.jobs import Result, format_parameters
from quadring_dv.results.report import Report
from quadring_dv.runner.console import failure_details, replay_command, short_path
from quadring_dv.signoff.features import JudgedFeature

SUMMARY_VERSION = 1
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")


def write_summary(report: Report, path: Path) -> None:
    coverage = report.coverage
    overall = coverage.scores(coverage.hits)
    summary = {
        "version": SUMMARY_VERSION,
        "simulator": report.simulator,
        "benches": [short_path(root) for root in report.roots],
        "shards": report.shards,
        "passed": report.passed,
        "interrupted": report.interrupted,
        "started": report.started,
        "seconds": round(report.seconds, 2),
        "revision": report.revision,
        "tools": report.tools,
        "tests": [_test_entry(result, report.attachments) for result in report.results],
        "coverage": {metric: score.percent for metric, score in overall.items()},
        "coverage_raw": {metric: score.raw_percent for metric, score in overall.items()},
        "modules": {
            module: {metric: vars(score) for metric, score in coverage.scores(points).items()}
            for module, points in coverage.by_module().items()
        },
        "toggle_skipped": sorted(f"{module}.{name}" for module, name in coverage.untoggled),
        "stale_waivers": [f"{a.waiver.origin}: {a.stale}" for a in report.stale_waivers],
        "features": [_feature_entry(judged) for judged in report.verdict.features],
        "shortfalls": report.verdict.shortfalls,
        "targets_held": report.verdict.targets_held,
    }
    path.write_text(json.dumps(summary, indent=1) + "\n")


def write_junit(report: Report, path: Path) -> None:
    root = ElementTree.Element("testsuites", _counts(report.simulator, [*report.results]))
    for bench, results in report.by_bench().items():
        suite = ElementTree.SubElement(root, "testsuite", _counts(bench, results))
        for result in results:
            job = result.job
            name = f"{job.test}[{format_parameters(job.design.parameters)},seed={job.seed}]"
            case = ElementTree.SubElement(
                suite, "testcase", classname=bench, name=name, time=f"{result.seconds:.3f}"
            )
            headline = _NOT_XML.sub("?", result.message.partition("\n")[0])
            if result.status == "skipped":
                ElementTree.SubElement(case, "skipped", message=headline)
            elif result.status == "failed":
                failure = ElementTree.SubElement(case, "failure", message=headline)
                failure.text = _NOT_XML.sub("?", "\n".join(failure_details(result)))
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _test_entry(result: Result, attached: Mapping[Path, str]) -> dict[str, Any]:
    job, files = result.job, {"log": result.log, "waves": result.waves}
    return {
        "dut": job.design.bench,
        "test": job.test,
        "seed": job.seed,
        "status": result.status,
        "seconds": round(result.seconds, 3),
        "parameters": dict(job.design.parameters),
        "coverage": job.design.coverage,
        "checks": result.checks,
        "time_ns": result.time_ns,
        "signature": result.signature,
        "message": result.message,
        "log": str(result.log) if result.log else None,
        "attached": {kind: attached[f] for kind, f in files.items() if f and f in attached},
        "replay": replay_command(job),
    }


def _feature_entry(judged: JudgedFeature) -> dict[str, Any]:
    return {
        "dut": judged.bench,
        **vars(judged.feature),
        "status": judged.status,
        "reason": judged.reason,
        "bins": vars(judged.bins),
    }


def _counts(name: str, results: list[Result]) -> dict[str, str]:
    return {
        "name": name,
        "tests": str(len(results)),
        "failures": str(sum(result.status == "failed" for result in results)),
        "errors": "0",
        "skipped": str(sum(result.status == "skipped" for result in results)),
        "time": f"{sum(result.seconds for result in results):.3f}",
    }
