"""The environment and the clocks of the benches that build `models/ring_rig`."""

from collections.abc import Sequence
from typing import TypeVar

from cocotb.clock import Clock
from cocotb.handle import Immediate
from cocotb.task import Task
from cocotb.triggers import Timer

from quadring.run.driver import Image
from quadring.spec.machine import WORD_BITS
from quadring.spec.wires import MAX_FLIGHT
from quadring_dv import (
    AxiLiteMaster,
    Bench,
    Config,
    StreamSink,
    StreamSource,
    pack_lanes,
    random_words,
)
from quadring_dv.benches._shared import ram_backdoor
from quadring_dv.benches._shared.die_probes import WATCHES
from quadring_dv.benches._shared.ram_backdoor import depth_of, word_of
from quadring_dv.benches._shared.ring_bands import as_words
from quadring_dv.benches._shared.whole_networks import NetworkEnv, NetworkTest

ALONE, PAIR = {"Dies": 1}, {"Dies": 2}  # for `only_with`
DRIFT = 0.03  # of a period, either way
DRIFT_CYCLES = 400
LANES_A_DIE = 6
EXTERNAL_MEMORY = "gen_memory.u_memory"


def rig_bench(*configs: Config, probes: Sequence[str] = (), watches: Sequence[str] = ()) -> Bench:
    models = ["../../../models/ring_rig", "../../../models/wires", "../../../models/jitter"]
    return Bench(
        top="ring_rig",
        configs=configs,
        probes=(*ram_backdoor.PROBES, *probes),
        watches=(*WATCHES, *watches),
        system=True,
        search=[*models, "../../../checkers"],
    )


class RingEnv(NetworkEnv):
    def build_phase(self) -> None:
        super().build_phase()
        self.bus = AxiLiteMaster("axil", self, rate=1.0)
        self.tensors = StreamSource("tensor_t", self)
        self.sink = StreamSink("result_t", self)


EnvT = TypeVar("EnvT", bound=RingEnv)


class RingTest(NetworkTest[EnvT]):
    """Clocks drift, synchronisers jitter, and all wires between dies take time, unless `steady`."""

    steady = False

    def die_periods_ps(self) -> list[int]:
        return self.rng.sample(range(7000, 13000, 2), self.env.machine.dies)

    def flight(self) -> int:
        choices = [0, 0, self.rng.randint(1, MAX_FLIGHT), MAX_FLIGHT]
        return 0 if self.steady else self.rng.choice(choices)

    def start_of_simulation_phase(self) -> None:
        super().start_of_simulation_phase()
        self.pins.jitter_i = not self.steady
        self.periods_ps = self.die_periods_ps()
        flights = (self.flight() for _ in range(LANES_A_DIE * len(self.periods_ps)))
        self.pins.flight_i = pack_lanes(flights, 8)
        self._clocks: dict[int, Clock] = {}
        self._drifts: dict[int, Task[None]] = {}
        for die in range(len(self.periods_ps)):
            self.start_clock(die)

    def place(self, image: Image) -> None:
        """The words after the image hold junk."""
        words = as_words(image.data)
        words += random_words(self.rng, image.words - len(words), WORD_BITS)
        self.check(len(words) <= depth_of(EXTERNAL_MEMORY), True, "the rig's memory is big enough")
        self.pins.memory_base_i = image.address
        for index, word in enumerate(words):
            word_of(EXTERNAL_MEMORY, index).handle.value = Immediate(word)

    def start_clock(self, die: int) -> None:
        self._drifts[die] = self.start(self._run_clock(die, self.periods_ps[die]))

    def stop_clock(self, die: int) -> None:
        self._drifts[die].cancel()
        self._clocks[die].stop()

    async def _run_clock(self, die: int, period: int) -> None:
        """No agent lives on these clocks, so Python wakes only to change their period."""
        pin, now = getattr(self.dut, f"die{die}_clk"), period
        while True:
            clock = self._clocks[die] = Clock(pin, now, "ps", impl="gpi")
            clock.start()
            if self.steady:
                return
            await Timer(DRIFT_CYCLES * now + 1, "ps")
            await pin.rising_edge
            clock.stop()
            now = 2 * round(period * self.rng.uniform(1 - DRIFT, 1 + DRIFT) / 2)

    async def finish_frames(self, count: int) -> None:
        await self.drain()
        self.check(await self.total("FRAMES_DONE"), count, "FRAMES_DONE")
        self.check(await self.total("LINK_ERRORS"), 0, "LINK_ERRORS")
        self.check(await self.total("LINK_RETRIES"), 0, "LINK_RETRIES")
        self.check(await self.total("DEADLINE_MISSES"), 0, "DEADLINE_MISSES")
