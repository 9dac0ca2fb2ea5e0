"""What a regression prints: live progress on a terminal, and plain lines everywhere."""

import os
import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.text import Text

from quadring.toolchain import checkout_root
from quadring_dv.results.jobs import Job, Result, format_parameters
from quadring_dv.sim.discovery import BUILT_IN_BENCHES

_SHOWN = 16
_MARKS = {
    "passed": ("PASS", "green"),
    "failed": ("FAIL", "bold red"),
    "skipped": ("SKIP", "yellow"),
}


def replay_command(job: Job) -> str:
    """Runs this job alone, with the same build and so the same initial state."""
    design = job.design
    options = {"sim": design.simulator, "dut": design.bench, "test": job.test}
    options |= {"params": format_parameters(design.parameters), "seed": str(job.seed)}
    if design.coverage != "basic":
        options["coverage"] = design.coverage
    if not design.folder.is_relative_to(BUILT_IN_BENCHES):
        options["benches"] = str(design.folder)
    if design.folder.is_relative_to(BUILT_IN_BENCHES) and checkout_root() == Path.cwd():
        words = ["make", "regression", *(f"{k.upper()}={v}" for k, v in options.items())]
    else:
        program = str(Path(sys.executable).with_name("quadring-dv"))
        words = [program, "regression", *(f"--{k}={v}" for k, v in options.items())]
    settings = [f"{n}={os.environ[n]}" for n in ("QUADRING_RTL",) if os.environ.get(n)]
    return shlex.join([*settings, *words])


def short_path(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def tally(results: Sequence[Result]) -> str:
    counts = Counter(result.status for result in results)
    return ", ".join(f"{counts[status]} {status}" for status in _MARKS)


class Display:
    """Collects the results, and shows each one as it arrives."""

    def __init__(self, total: int) -> None:
        self.results: list[Result] = []
        self._total = total
        self._console = Console(highlight=False, soft_wrap=True)
        self._bar = Progress(
            BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.description}"
        )
        self._task = self._bar.add_task("", total=total)
        self._live = Live(self._bar, console=self._console, transient=True, refresh_per_second=4)

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._live.stop()

    def running(self, labels: Sequence[str]) -> None:
        lines = (Text(f"  {label}", style="dim", no_wrap=True) for label in labels[:_SHOWN])
        self._live.update(Group(self._bar, *lines))

    def finished(self, result: Result) -> None:
        self.results.append(result)
        done = len(self.results)
        self._bar.update(self._task, completed=done, description=tally(self.results))
        line = Text.assemble(
            (f"[{done:>{len(str(self._total))}}/{self._total}] ", "dim"),
            _MARKS[result.status],
            f" {result.job.label}",
            (f": {result.message}" if result.status == "skipped" else "", "dim"),
            (f"  {result.seconds:.1f} s" if result.seconds else "", "dim"),
        )
        self._console.print(line)
        details = failure_details(result) if result.status == "failed" else []
        if result.waves:
            details.append(f"waves:  {short_path(result.waves)}")
        for detail in details:
            self._console.print(Text(f"    {detail}"))

    def note(self, text: str) -> None:
        self._console.print(Text(text, style="dim"))

    def recap(self) -> None:
        """Lists the failures again, grouped by signature, where they cannot scroll away."""
        buckets = failure_buckets(self.results)
        if buckets:
            self._console.print(Text("\nFailures by signature", style="bold red"))
        for (bench, signature), results in buckets.items():
            self._console.print(Text(f"  {len(results)} × {bench}: {signature}"))
            shown = next((result for result in results if result.waves), results[0])
            self.note(f"      {replay_command(shown.job)}")
            if shown.waves:
                self.note(f"      waves:  {short_path(shown.waves)}")


def failure_buckets(results: Sequence[Result]) -> dict[tuple[str, str], list[Result]]:
    """The failures, by bench and signature."""
    buckets: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        if result.signature is not None:
            buckets.setdefault((result.job.design.bench, result.signature), []).append(result)
    return buckets


def failure_details(result: Result) -> list[str]:
    when = "" if result.time_ns is None else f"at {result.time_ns:.10g} ns: "
    details = (when + result.message).splitlines()
    if result.log:
        details.append(f"log:    {short_path(result.log)}")
    return [*details, f"replay: {replay_command(result.job)}"]
