"""What a regression prints: live progress on a terminal, and plain lines everywhere."""

from collections.abc import Sequence
from types import TracebackType
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.text import Text

from quadring_dv.results.jobs import Result
from quadring_dv.results.status import Status
from quadring_dv.results.wording import (
    failure_buckets,
    failure_details,
    replay_command,
    short_path,
    tally,
)

_SHOWN = 16
_MARKS = {
    Status.PASSED: ("PASS", "green"),
    Status.FAILED: ("FAIL", "bold red"),
    Status.SKIPPED: ("SKIP", "yellow"),
}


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
            (
                f": {result.message}" if result.message and result.status != Status.FAILED else "",
                "dim",
            ),
            (f"  {result.seconds:.1f} s" if result.seconds else "", "dim"),
        )
        self._console.print(line)
        details = failure_details(result) if result.status == Status.FAILED else []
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
