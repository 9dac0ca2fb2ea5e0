"""`summary.json`, the one description of a regression that is both written and read back."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from quadring.errors import QuadringError
from quadring_dv.results.jobs import Design, Job, Result, Run
from quadring_dv.results.report import Report
from quadring_dv.results.status import Status
from quadring_dv.results.wording import replay_command, short_path
from quadring_dv.tb.bench import Value

SUMMARY_FILE = "summary.json"
SUMMARY_VERSION = 1


@dataclass
class TestEntry:
    dut: str
    test: str
    seed: int
    status: Status
    seconds: float
    parameters: dict[str, Value]
    coverage: str
    checks: int
    time_ns: float | None
    signature: str | None
    message: str
    log: str | None
    attached: dict[str, str]
    """The copies of its `log` and `waves` in the report's folder."""
    replay: str
    scoreboards: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def of(cls, result: Result, attachments: dict[Path, str]) -> Self:
        job, files = result.job, {"log": result.log, "waves": result.waves}
        return cls(
            dut=job.design.bench,
            test=job.test,
            seed=job.seed,
            status=result.status,
            seconds=round(result.seconds, 3),
            parameters=dict(job.design.parameters),
            coverage=job.design.coverage,
            checks=result.checks,
            time_ns=result.time_ns,
            signature=result.signature,
            message=result.message,
            log=str(result.log) if result.log else None,
            attached={kind: attachments[f] for kind, f in files.items() if f and f in attachments},
            replay=replay_command(job),
            scoreboards=dict(result.scoreboards),
        )

    def result(self, bench: Path, simulator: str, report_folder: Path) -> Result:
        parameters = tuple(sorted(self.parameters.items()))
        design = Design(bench, self.dut, simulator, parameters, coverage=self.coverage)
        copies = {kind: report_folder / name for kind, name in self.attached.items()}
        return Result(
            Job(design, self.test, self.seed),
            self.status,
            self.message,
            self.seconds,
            self.time_ns,
            self.checks,
            log=copies.get("log") or (Path(self.log) if self.log else None),
            waves=copies.get("waves"),
            scoreboards=tuple(self.scoreboards.items()),
        )


@dataclass
class Summary:
    """A key that format 1 did not have from the start has a default, so older files still load."""

    version: int
    simulator: str
    benches: list[str]
    shards: list[tuple[int, int]]
    passed: bool
    interrupted: bool
    started: str
    seconds: float
    revision: str | None
    tools: dict[str, str]
    tests: list[TestEntry]
    coverage: dict[str, float]
    coverage_raw: dict[str, float]
    modules: dict[str, dict[str, dict[str, int]]]
    toggle_skipped: list[str]
    stale_waivers: list[str]
    features: list[dict[str, Any]]
    shortfalls: list[str]
    targets_held: bool
    whole_runs: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """For each bench, the `parameters` of each configuration and the `tests` that it has."""

    @classmethod
    def of(cls, report: Report) -> Self:
        coverage, verdict = report.coverage, report.verdict
        overall = coverage.scores(coverage.hits)
        return cls(
            version=SUMMARY_VERSION,
            simulator=report.simulator,
            benches=[short_path(root) for root in report.roots],
            shards=list(report.shards),
            passed=report.passed,
            interrupted=report.interrupted,
            started=report.started,
            seconds=round(report.seconds, 2),
            revision=report.revision,
            tools=report.tools,
            tests=[TestEntry.of(result, report.attachments) for result in report.results],
            coverage={metric: score.percent for metric, score in overall.items()},
            coverage_raw={metric: score.raw_percent for metric, score in overall.items()},
            modules={
                module: {metric: vars(score) for metric, score in coverage.scores(points).items()}
                for module, points in coverage.by_module().items()
            },
            toggle_skipped=sorted(f"{module}.{name}" for module, name in coverage.untoggled),
            stale_waivers=[f"{a.waiver.origin}: {a.stale}" for a in report.stale_waivers],
            features=[
                {"dut": judged.bench, **vars(judged.feature)}
                | {"status": judged.status, "reason": judged.reason, "bins": vars(judged.bins)}
                for judged in verdict.features
            ],
            shortfalls=verdict.shortfalls,
            targets_held=verdict.targets_held,
            whole_runs={
                bench: [
                    {"parameters": dict(config), "tests": [t for p, t in runs if p == config]}
                    for config in dict.fromkeys(parameters for parameters, _ in runs)
                ]
                for bench, runs in report.whole_runs.items()
            },
        )

    def runs_of(self, bench: str) -> list[Run]:
        return [
            (tuple(sorted(config["parameters"].items())), test)
            for config in self.whole_runs[bench]
            for test in config["tests"]
        ]

    def save(self, folder: Path) -> None:
        (folder / SUMMARY_FILE).write_text(json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        with stored_document(folder / SUMMARY_FILE, SUMMARY_VERSION) as document:
            tests = [TestEntry(**t | {"status": Status(t["status"])}) for t in document["tests"]]
            shards = [(index, count) for index, count in document["shards"]]
            document.update(tests=tests, shards=shards)
            return cls(**document)


@contextmanager
def stored_document(path: Path, version: int) -> Iterator[dict[str, Any]]:
    """A report's JSON file. Whatever is wrong with it, inside the block too, gets one message."""
    try:
        document = json.loads(path.read_text())
        if document["version"] != version:
            raise QuadringError(f"{path} is not in format {version}. Run the regression again.")
        yield document
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise QuadringError(
            f"{path} is not part of a regression's report ({error!r}). Run the regression again."
        ) from error
