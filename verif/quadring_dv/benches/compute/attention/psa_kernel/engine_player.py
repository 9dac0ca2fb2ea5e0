"""Stands in for the compute engine around the kernel: it returns sums and reports writes."""

from collections import deque

from quadring.spec.kernels import Pass
from quadring_dv import Clocked, Env, StreamSink, StreamSource
from quadring_dv.benches._shared.attention_bands import AttentionBand
from quadring_dv.benches._shared.attention_passes import HeadPass, array_sums, as_vectors


class EnginePlayer(Clocked):
    def __init__(self, env: Env, sums: StreamSource, results: StreamSink) -> None:
        self.bands: dict[int, AttentionBand] = {}
        """Those that the test has made, by their UOPs."""
        self._env, self._sums, self._results = env, sums, results.monitor
        env.clock.attach(self)

    def on_reset(self) -> None:
        self._unwritten: deque[int] = deque()  # the count of results at which each pass is complete
        self._results_due = self._results.count
        self._env.pins.written_i = 0

    def run(self, uop: int, step: HeadPass) -> None:
        self._sums.queue(as_vectors(array_sums(self.bands[uop], step.head, step.kind)))
        if step.kind != Pass.MAXIMUM:
            self._results_due += step.band.pixels * step.output_groups
            self._unwritten.append(self._results_due)

    def drive(self) -> None:
        pins, rng = self._env.pins, self._env.rng
        is_complete = bool(self._unwritten) and self._unwritten[0] <= self._results.count
        pins.written_i = is_written = is_complete and rng.random() < 0.1
        if is_written:
            self._unwritten.popleft()
        pins.engine_ready_i = rng.random() < 0.4
