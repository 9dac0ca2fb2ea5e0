"""A band that comes twice leaves once, as the spec normalises it."""

import numpy as np

from quadring.lower.cost import TALLY_CYCLES, measuring_cycles
from quadring.spec.arithmetic import Integers
from quadring.spec.machine import GROUP_BITS, LANES, groups_of
from quadring.spec.norm import MAX_NORM_PIXELS, NORM_JOB
from quadring.spec.normalizer import Normalizer
from quadring.spec.ram_access import RAM_RESPONSE
from quadring_dv import (
    BOOL,
    Beat,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    StreamSource,
    reset_under_traffic,
    runs_from,
    transfer_cycles,
    unpack_lanes,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.attention_passes import as_vectors
from quadring_dv.benches._shared.checked_sink import CheckedSink
from quadring_dv.benches._shared.norm_bands import LARGEST_VALUE, random_normalizer, random_values
from quadring_dv.benches._shared.ram_backdoor import flip, word_of

BENCH = Bench(probes=ram_checks.PROBES)
MOST_GROUPS = (1 << GROUP_BITS) - 1
FEWEST_AT_FULL_SPEED = 18  # pixels


class NormalizerEnv(Env):
    """It predicts from what the module takes in, so it can also watch one inside a die."""

    def build_phase(self) -> None:
        self.jobs = StreamSource("job", self, layouts={"job": NORM_JOB})
        # In the engine it is shown the sums of other bands too, and leaves them.
        self.values = StreamSource("in", self, may_retract=self.is_passive)
        self.results = CheckedSink("out", self)
        self.jobs.observe(self.start_band)
        self.values.observe(self.predict)
        self.clock.each_cycle(self.check_ready)
        pixels = {"one": 1, "few": range(2, FEWEST_AT_FULL_SPEED), "most": MAX_NORM_PIXELS}
        groups = {"one": 1, "some": range(2, MOST_GROUPS), "most": MOST_GROUPS}
        self.cover = Covergroup(
            "band", self, pixels=pixels, groups=groups, last_lanes=range(LANES), centres=BOOL
        )

    def on_reset(self) -> None:
        self.due = 0  # vectors that the job has yet to take

    def start_band(self, job: Beat) -> None:
        self.job, self.seen = job, list[list[int]]()
        self.due = 2 * job.groups * job.pixels
        self.cover.sample(
            pixels=job.pixels,
            groups=job.groups,
            last_lanes=job.norm["last_lanes"],
            centres=bool(job.norm["share"]),
        )

    def predict(self, vector: int) -> None:
        self.check(self.due > 0, True, "a job is open for the vector")
        self.due, job = self.due - 1, self.job
        self.seen.append(unpack_lanes(vector, LANES, 32, signed=True))
        if len(self.seen) == job.groups * job.pixels:
            band = np.hstack(np.split(np.array(self.seen), job.groups))
            self.results.expect_all(as_vectors(Normalizer.decode(job.norm, job.groups)(band)))

    def check_ready(self) -> None:
        if self.pins.out_valid_o or (self.due and not self.jobs.monitor.fired):
            self.check(self.pins.job_ready_o, 0, "job_ready_o during a job")


class NormalizerTest(BenchTest[NormalizerEnv]):
    def queue(self, normalizer: Normalizer, values: Integers) -> None:
        counts = {"pixels": len(values), "groups": values.shape[1] // LANES}
        self.env.jobs.queue([{"norm": normalizer.fields, **counts}])
        self.env.values.queue(as_vectors(values) * 2)

    def queue_random(self, pixels: int, channels: int) -> None:
        values = random_values(self.rng, pixels, groups_of(channels) * LANES)
        self.queue(random_normalizer(self.rng, channels), values)


class RandomBands(NormalizerTest):
    """Every count of channels in the last group, few pixels or many, and stalls on both sides."""

    async def stimulus(self) -> None:
        for lanes in range(1, LANES + 1):
            self.queue_random((1, 2, 5, 8, 20)[lanes % 5], lanes + LANES * (lanes % 3))


class Limits(NormalizerTest):
    """The most pixels; and the most channels, at their extremes or with one far from the rest."""

    async def stimulus(self) -> None:
        self.full_speed()
        self.queue_random(MAX_NORM_PIXELS, 3)
        values = np.full((2, MOST_GROUPS * LANES), -LARGEST_VALUE)
        values[0, 5] = LARGEST_VALUE
        self.queue(Normalizer.nearest(values.shape[1], True, 0), values)
        self.queue(
            Normalizer.nearest(2, False, 0), np.pad([[1, 0], [0, -1]], ((0, 0), (0, LANES - 2)))
        )


class FullSpeed(NormalizerTest):
    """A vector passes each cycle, and a band of few pixels takes what the compiler expects."""

    async def stimulus(self) -> None:
        self.full_speed()
        taken, left = map(transfer_cycles, (self.env.values, self.env.results.sink))
        for pixels, groups in (FEWEST_AT_FULL_SPEED, 3), (1, 4), (3, 2), (9, 1):
            taken.clear()
            left.clear()
            self.queue_random(pixels, groups * LANES)
            await self.drain()
            self.check(left, runs_from(left[0], [pixels * groups]), "cycles of the results")
            self.check(left[0] - taken[0], measuring_cycles(pixels, groups), "cycles before them")
        with self.env.results.sink.stalled():
            self.queue_random(1, LANES)
            await self.clock.cycles(40)
            self.check(self.pins.out_valid_o, 1, "out_valid_o before out_ready_i")


class ResetUnderTraffic(NormalizerTest):
    """Nothing of either round outlives a reset."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=70)
        await self.reset()
        await self.clock.cycles(1)
        self.check(self.pins.job_ready_o, 1, "job_ready_o after a reset")

    async def traffic(self) -> None:
        self.queue_random(6, LANES + 5)
        await self.drain()


class DamagedRams(RandomBands):
    """Its RAM answers the host, and reports a damaged word and no other."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams = ram_checks.rams_below("u_normalizer")
        await ram_checks.ask_every_ram(self, rams)
        await ram_checks.check_rams(self, super().stimulus, rams)
        await ram_checks.check_rams(self, self.one_group, rams)

    async def one_group(self) -> None:
        """It reads no tally, so only the second round can notice."""
        self.queue_random(2, LANES)


class DamagedTally(NormalizerTest):
    """A damaged tally is reported. What an earlier band left in its place is not."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        alarms: list[int] = []
        self.clock.each_cycle(
            lambda: alarms.append(RAM_RESPONSE.unpack(self.pins.ram_o)["lost_data"])
        )
        self.queue_random(1, LANES)
        await self.drain()
        first, second = as_vectors(random_values(self.rng, 1, 2 * LANES))
        self.env.jobs.queue([{"norm": {"last_lanes": LANES - 1}, "pixels": 1, "groups": 2}])
        for vectors, expected in ([first], 0), ([second, first, second], 1):
            flip(entry := word_of("u_per_pixel.u_ram", 0), entry.width - 1)
            await self.env.values.send(vectors)
            await self.clock.cycles(2 * TALLY_CYCLES)
            self.check(sum(alarms), expected, "alarms")
