"""Models of the other end of a link that retries, and of the way there. Each steps once a cycle."""

from collections import deque
from collections.abc import Callable, Iterable
from random import Random

from quadring.spec.packet import FLIT
from quadring.spec.wires import ACK, FLIT_NUMBER_BITS, NUMBERED, RETRY_CYCLES

NUMBERS = 1 << FLIT_NUMBER_BITS


def numbered(flit: int, count: int, epoch: int) -> int:
    return NUMBERED.pack(number=count % NUMBERS, epoch=epoch) | flit


def flit_of(word: int) -> int:
    return word % (1 << FLIT.width)


class Way:
    """A word takes `flight` cycles, and is lost with the chance `loss`."""

    def __init__(self, rng: Random) -> None:
        self.flight, self.loss = 0, 0.0
        self._rng = rng
        self._words: deque[int | None] = deque()

    def step(self, word: int | None) -> int | None:
        self._words.append(None if self._rng.random() < self.loss else word)
        return self._words.popleft() if len(self._words) > self.flight else None


class FarReceiver:
    def __init__(self, deliver: Callable[[int], None], epoch: int) -> None:
        self.epoch, self.taken, self.credits, self.stalled = epoch, 0, 0, False
        self._deliver = deliver

    def step(self, word: int | None) -> int:
        if word is not None and word == numbered(flit_of(word), self.taken, self.epoch):
            self._deliver(flit_of(word))
            self.taken += 1
        return ACK.pack(
            taken=self.taken % NUMBERS, credits=self.credits, stalled=self.stalled, epoch=self.epoch
        )


class FarSender:
    def __init__(self, window: int, epoch: int) -> None:
        self.window, self.epoch = window, epoch
        self.credits: int | None = None
        """Those of the latest acknowledgement. It sends nothing before the first."""
        self.acked = self.retries = 0
        self._flits: list[int] = []
        self._next = self._waited = 0

    @property
    def is_done(self) -> bool:
        return self.acked == len(self._flits)

    def queue(self, flits: Iterable[int]) -> None:
        self._flits += flits

    def step(self, word: int | None) -> int | None:
        self._waited += self._next > self.acked
        if word is not None and (ack := ACK.unpack(word))["epoch"] == self.epoch:
            self.credits = ack["credits"]
            progress = (ack["taken"] - self.acked) % NUMBERS
            if progress or ack["stalled"]:
                self.acked, self._waited = self.acked + progress, 0
        if self._waited == RETRY_CYCLES:
            self._next, self._waited, self.retries = self.acked, 0, self.retries + 1
        count = self._next = max(self._next, self.acked)
        if self.credits is None or count == min(len(self._flits), self.acked + self.window):
            return None
        self._next += 1
        return numbered(self._flits[count], count, self.epoch)
