"""What the static check knows of a memory: what each word holds, who wrote it, and who read it."""

from dataclasses import dataclass

import numpy as np

from quadring.bundle.footprint import Touch
from quadring.errors import QuadringError
from quadring.spec.machine import MAX_DIES
from quadring.spec.uop import Queue

# A queue's own completions, then its packets' arrivals on each die.
_CLOCK_SHAPE = (MAX_DIES, len(Queue), 1 + MAX_DIES)
AGENTS = int(np.prod(_CLOCK_SHAPE))
# A fetched constant is known by its external address plus this, which no row's contents reach.
_CONSTANT = 1 << 48


class UnsafeBundleError(QuadringError):
    """A fault of the compiler, not of the model."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"The compiled bundle is unsafe: {problem}. Please report this.")


def agent(die: int, queue: int, arriving_on: int = -1) -> int:
    """An entry of a vector clock."""
    return (die * _CLOCK_SHAPE[1] + queue) * _CLOCK_SHAPE[2] + 1 + arriving_on


@dataclass
class Step:
    """One UOP of one frame. It is the `number`th of its `agent`."""

    name: str
    agent: int
    number: int
    certain: np.ndarray

    def clock(self) -> np.ndarray:
        clock = self.certain.copy()
        clock[self.agent] = self.number
        return clock


class TrackedMemory:
    """A die's SRAM or the external memory. The host has loaded the words below `first_free`."""

    def __init__(self, name: str, first_free: int, words: int) -> None:
        self.name, self.first_free = name, first_free
        self.holds = np.zeros(words, np.int64)
        self._writer, self._written = np.zeros(words, np.int16), np.zeros(words, np.int32)
        self._last_reads: dict[int, np.ndarray] = {}  # by agent
        self._awaits_reader = np.zeros(words, bool)

    def _words(self, step: Step, words: np.ndarray) -> np.ndarray:
        if words.min() < self.first_free or words.max() >= len(self.holds):
            raise UnsafeBundleError(f"{step.name} uses a ring buffer outside {self.name}")
        return words

    def _is_written(self, certain: np.ndarray, words: np.ndarray) -> bool:
        return bool((certain[self._writer[words]] >= self._written[words]).all())

    def _mark_read(self, step: Step, words: np.ndarray) -> None:
        if step.agent not in self._last_reads:
            self._last_reads[step.agent] = np.zeros(len(self.holds), np.int32)
        self._last_reads[step.agent][words] = step.number

    def read(self, step: Step, touch: Touch) -> None:
        words = self._words(step, touch.words)
        holds = self.holds[words]
        if (holds != touch.contents).any():
            why = "another live buffer overlaps" if holds.all() else "nothing has written"
            raise UnsafeBundleError(f"{step.name} reads rows that {why}, or that are not there yet")
        if not (touch.is_scratch or self._is_written(step.certain, words)):
            raise UnsafeBundleError(f"{step.name} may read rows before they are written")
        self._mark_read(step, words)

    def write(self, step: Step, touch: Touch) -> None:
        words = self._words(step, touch.words)
        # An engine's own earlier accesses are over before it writes.
        certain = step.clock()
        if not self._is_written(certain, words):
            raise UnsafeBundleError(f"{step.name} may write words at once with another queue")
        for reader, reads in self._last_reads.items():
            if reads[words].max() > certain[reader]:
                die, queue, _ = np.unravel_index(reader, _CLOCK_SHAPE)
                raise UnsafeBundleError(
                    f"{step.name} may overwrite rows that die {die}'s "
                    f"{Queue(int(queue)).name.lower()} queue has yet to read"
                )
        if self._awaits_reader[words].any():
            raise UnsafeBundleError(f"{step.name} overwrites constants that no UOP has read yet")
        self.holds[words], self._writer[words] = touch.contents, step.agent
        self._written[words] = step.number

    def write_constants(self, step: Step, words: np.ndarray, external: np.ndarray) -> None:
        self.write(step, Touch(words, _CONSTANT + external))
        self._awaits_reader[words] = True

    def read_constants(self, step: Step, before_waits: np.ndarray, run: range) -> range:
        """Gives the external words that the run holds. An engine reads them before its waits."""
        words = self._words(step, np.arange(run.start, run.stop))
        first = int(self.holds[run.start]) - _CONSTANT
        if first < 0 or (self.holds[words] - words != self.holds[run.start] - run.start).any():
            raise UnsafeBundleError(f"{step.name} names constants that no fetch has put there")
        if not self._is_written(before_waits, words):
            raise UnsafeBundleError(f"{step.name} may prefetch constants before they are fetched")
        self._mark_read(step, words)
        self._awaits_reader[words] = False
        return range(first, first + len(run))
