"""Matches what the design did against what a model expects."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from cocotb.simtime import get_sim_time
from pyuvm import uvm_analysis_export, uvm_component, uvm_scoreboard

from quadring_dv.tb.checks import CheckError, check, describe
from quadring_dv.tb.context import context
from quadring_dv.tb.factory import Overridable, watcher_prefix


class AnalysisExport(uvm_analysis_export):
    def __init__(self, name: str, parent: uvm_component, callback: Callable[[Any], object]) -> None:
        super().__init__(name, parent)
        self.callback = callback

    def write(self, item: Any) -> None:
        self.callback(item)


class Scoreboard(Overridable, uvm_scoreboard):
    """Compares what the design did with what was expected, in order.

    Either side may arrive first. Anything left on either side fails the test when it ends.
    `expected_export` and `actual_export` take what an analysis port writes.

    Args:
        name: Its name in messages.
        parent: The environment that holds it.
        key: With this function of an item, order matters only among items with equal keys.

    Example:
        ```python
        # In build_phase:
        self.words = Scoreboard("words", self, key=lambda word: word % 2)
        # In stimulus:
        self.env.words.expect_all([1, 2])
        self.env.words.actual(2)
        self.env.words.actual(1)
        ```
    """

    def __init__(
        self, name: str, parent: uvm_component, *, key: Callable[[Any], Hashable] | None = None
    ) -> None:
        super().__init__(name, parent)
        self._title = watcher_prefix(parent) + name
        self.matched = 0
        self.pending = 0
        """Items that are expected and have not arrived."""
        self.is_connected = False
        """Whether anything from the design can reach it."""
        context.scoreboards.append(self)
        self._key = key or (lambda item: None)
        self._expected: dict[Hashable, deque[Any]] = defaultdict(deque)
        self._early: dict[Hashable, deque[tuple[Any, float]]] = defaultdict(deque)
        self.expected_export = AnalysisExport("expected_export", self, self.expect)
        self.actual_export = AnalysisExport("actual_export", self, self.actual)

    def expect(self, item: Any) -> None:
        """Adds an item that the design must produce."""
        key = self._key(item)
        if self._early[key]:
            self._compare(self._early[key].popleft()[0], item)
        else:
            self._expected[key].append(item)
            self.pending += 1

    def expect_all(self, items: Iterable[Any]) -> None:
        """Expects each of the items, in order."""
        for item in items:
            self.expect(item)

    def actual(self, item: Any) -> None:
        """Takes an item that the design has produced."""
        self.is_connected = True
        key = self._key(item)
        if self._expected[key]:
            self.pending -= 1
            self._compare(item, self._expected[key].popleft())
        else:
            self._early[key].append((item, get_sim_time("ns")))

    def clear(self) -> None:
        """Forgets what is still expected, as after a reset or an abort."""
        self.refuse_unexpected()
        self._expected.clear()
        self.pending = 0

    def backlog(self) -> str | None:
        """What this scoreboard is waiting for, if anything."""
        for queue in self._expected.values():
            if queue:
                return (
                    f"{self._title} item {self.matched} never arrived "
                    f"({self.pending} outstanding)\n"
                    f"  expected: {describe(queue[0])}\n  actual:   nothing"
                )
        return None

    def check_phase(self) -> None:
        self.refuse_unexpected()
        if backlog := self.backlog():
            raise CheckError(backlog)

    def _compare(self, actual: Any, expected: Any) -> None:
        check(actual, expected, f"{self._title} item {self.matched}")
        self.matched += 1

    def refuse_unexpected(self, older_than_ns: float = 0) -> None:
        for queue in self._early.values():
            if queue and get_sim_time("ns") - queue[0][1] >= older_than_ns:
                item, time = queue[0]
                raise CheckError(
                    f"{self._title} got an unexpected item at {time:.0f} ns\n"
                    f"  expected: nothing\n  actual:   {describe(item)}"
                )


def note_observer(callback: Callable[[Any], object]) -> None:
    """A scoreboard that waits for an item which must never come is at work too."""
    owner = getattr(callback, "__self__", None)
    if isinstance(owner, Scoreboard) and callback != owner.expect:
        owner.is_connected = True
