"""Checks vectors of 32-bit sums, of which only the first lanes may hold channels."""

from pyuvm import uvm_component

from quadring.spec.machine import LANES
from quadring_dv import Scoreboard, StreamSink, unpack_lanes


class SumScoreboard(Scoreboard):
    def __init__(self, name: str, parent: uvm_component, sink: StreamSink) -> None:
        super().__init__(name, parent)
        sink.observe(lambda sums: self.actual(_by_lane(unpack_lanes(sums, LANES, 32, signed=True))))

    def expect_sums(self, vectors: list[list[int]]) -> None:
        self.expect_all(map(_by_lane, vectors))


def _by_lane(sums: list[int]) -> dict[str, int]:
    return {f"lane {lane}": value for lane, value in enumerate(sums)}
