"""Logits lose their query's largest, and mixed sums become the spec's `weighted_mean`."""

import numpy as np

from quadring.spec.arithmetic import Integers
from quadring.spec.kernels import MAX_QUERIES, MAX_TOKENS, SOFTMAX_JOB, Pass
from quadring.spec.machine import GROUP_BITS, LANES, groups_of
from quadring.spec.ram_access import RAM_RESPONSE
from quadring_dv import (
    Bench,
    BenchTest,
    Covergroup,
    Env,
    StreamSource,
    reset_under_traffic,
    runs_from,
    transfer_cycles,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.attention_passes import as_vectors, softmax_vectors
from quadring_dv.benches._shared.checked_sink import CheckedSink
from quadring_dv.benches._shared.ram_backdoor import set_parity

BENCH = Bench(probes=ram_checks.PROBES)
LEAST_TOTAL, MOST_TOTAL = 255, 255 * MAX_TOKENS
DIVIDER_CYCLES = 26


class SoftmaxEnv(Env):
    def build_phase(self) -> None:
        self.numbers = np.random.default_rng(self.rng.getrandbits(64))
        self.jobs = StreamSource("job", self, layouts={"job": SOFTMAX_JOB})
        self.sums = StreamSource("in", self)
        self.results = CheckedSink("out", self)
        queries = {"one": 1, "two": 2, "some": range(3, MAX_QUERIES), "most": MAX_QUERIES}
        totals = {"least": LEAST_TOTAL, "power_of_two": 4096, "most": MOST_TOTAL}
        self.cover = Covergroup(
            "pass", self, queries=queries, last_lanes=range(LANES), total=totals
        )

    def queue(self, kind: Pass, sums: Integers, tokens: int) -> None:
        counts = {"pixels": len(sums), "groups": sums.shape[1] // LANES}
        self.jobs.queue([{"kind": kind, "last_lanes": (tokens - 1) % LANES, **counts}])
        self.sums.queue(as_vectors(sums))
        self.results.expect_all(softmax_vectors(kind, sums, tokens))

    def queue_logits(self, queries: int, tokens: int) -> None:
        """Lanes past the last token hold what would win, and half of the maxima are negative."""
        self.cover.sample(queries=queries, last_lanes=(tokens - 1) % LANES)
        logits = self.numbers.integers(-(1 << 28), 0, (queries, groups_of(tokens) * LANES))
        logits += self.numbers.choice([0, 1 << 27], (queries, 1))
        logits[:, tokens:] = 1 << 29
        self.queue(Pass.MAXIMUM, logits, tokens)
        self.queue(Pass.EXPONENT, logits, tokens)

    def queue_mix(self, queries: int, groups: int) -> None:
        totals = self.numbers.integers(LEAST_TOTAL, MOST_TOTAL >> self.rng.randrange(12), queries)
        totals[::2] = self.numbers.choice([LEAST_TOTAL, 256, 4096, MOST_TOTAL], len(totals[::2]))
        for total in totals.tolist():
            self.cover.sample(total=total)
        means = np.clip(self.numbers.uniform(-150, 150, (queries, groups * LANES)), -128, 127)
        means = np.pad(means, [(0, 0), (LANES, 0)], constant_values=1)
        self.queue(Pass.MIX, (means * totals[:, None]).astype(np.int64), LANES)

    def queue_product(self, queries: int, groups: int) -> None:
        sums = self.numbers.integers(-(1 << 31), 1 << 31, (queries, groups * LANES))
        self.queue(Pass.PRODUCT, sums, LANES)


class RandomHeads(BenchTest[SoftmaxEnv]):
    """Every count of tokens in the last group, few queries or many, and stalls on both sides."""

    async def stimulus(self) -> None:
        for lanes in range(1, LANES + 1):
            queries = (1, 2, 3, 7)[lanes % 4]
            self.env.queue_logits(queries, lanes + LANES * self.rng.randrange(3))
            self.env.queue_mix(queries, self.rng.randint(1, 2))
            if lanes % 3 == 0:
                self.env.queue_product(queries, self.rng.randint(1, 2))


class MostValueGroups(BenchTest[SoftmaxEnv]):
    """With the sums of the weights, the longest V makes one group more than a tensor can have."""

    async def stimulus(self) -> None:
        self.env.queue_mix(1, groups=(1 << GROUP_BITS) - 1)


class FullSpeed(BenchTest[SoftmaxEnv]):
    """A group passes at one vector a cycle, and a reciprocal takes 26. Only results stall."""

    async def stimulus(self) -> None:
        self.full_speed()
        env, taken = self.env, transfer_cycles(self.env.sums)
        env.queue_logits(MAX_QUERIES, LANES + 1)
        await self.drain()
        for group in np.reshape(taken, (-1, MAX_QUERIES)):
            self.check(group, runs_from(group[0], [MAX_QUERIES]), "cycles of a group")
        for queries in (1, 2):
            env.queue_logits(queries, 4 * LANES)
        await self.drain()
        taken.clear()
        env.queue_mix(12, groups=1)
        await self.drain()
        self.check(np.diff(taken[:12]), [DIVIDER_CYCLES] * 11, "cycles between totals")
        with env.results.sink.stalled():
            env.queue_logits(1, LANES)
            env.queue_logits(3, LANES)
            await self.clock.cycles(40)
            self.check(self.pins.out_valid_o, 1, "out_valid_o before out_ready_i")
            self.check(env.sums.unsent <= 3, True, "MAXIMUM passes a result that waits")


class ResetUnderTraffic(BenchTest[SoftmaxEnv]):
    """Neither a pass nor a division outlives a reset."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=120)
        await self.reset()
        await self.clock.cycles(1)
        self.check(self.pins.job_ready_o, 1, "job_ready_o after a reset")

    async def traffic(self) -> None:
        self.env.queue_logits(3, LANES + 5)
        self.env.queue_mix(3, groups=1)
        await self.drain()


class DamagedRams(RandomHeads):
    """Each RAM answers the host, and reports a damaged word and no other."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams = ram_checks.rams_below("softmax")
        await ram_checks.ask_every_ram(self, rams)
        await ram_checks.check_rams(self, super().stimulus, rams)
        await ram_checks.check_rams(self, self.only_mix, rams)
        await ram_checks.check_rams(self, self.one_query, rams)

    async def one_query(self) -> None:
        """The first query's number is read between groups, unlike the others."""
        self.env.queue_logits(1, LANES)

    async def only_mix(self) -> None:
        self.env.queue_mix(3, groups=1)


class ProductOverJunk(BenchTest[SoftmaxEnv]):
    """A product stores no numbers, so those that it finds must raise no alarm."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        queries = 4
        set_parity("u_per_query.u_ram", range(queries), is_right=False)
        quiet = {"lost_data": 0, "lost_bundle": 0}
        self.clock.each_cycle(
            lambda: self.check(RAM_RESPONSE.unpack(self.pins.ram_o), quiet, "the alarms")
        )
        self.env.queue_product(queries, groups=3)
