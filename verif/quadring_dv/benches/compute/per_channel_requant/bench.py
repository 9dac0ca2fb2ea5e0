"""Each vector equals the compiler's `Requantizer`, through ties, saturation, tables and stalls."""

from dataclasses import replace
from typing import Any
from unittest.mock import ANY

import numpy as np

from quadring.bundle.constants import decode_requantizer
from quadring.lower.constants import parameter_words, table_words
from quadring.spec.arithmetic import Integers, Requantizer
from quadring.spec.machine import LANES, TABLE_SEGMENTS, WORD_BITS, WORD_BYTES
from quadring.spec.ram_access import Ram
from quadring.vectors import load_cases
from quadring_dv import (
    BOOL,
    Beat,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
    pack_lanes,
    reset_under_traffic,
    to_signed,
    unpack_lanes,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.ring_bands import as_words

BENCH = Bench(probes=ram_checks.PROBES)
STAGES = 10


class RequantEnv(Env):
    def build_phase(self) -> None:
        self.numbers = np.random.default_rng(self.rng.getrandbits(64))
        self.source = StreamSource("in", self)
        self.entries = StreamSource("table", self, fields=["address", "entry"])
        self.sink = StreamSink("out", self)
        self.vectors = Scoreboard("vectors", self)
        self.sink.observe(lambda v: self.vectors.actual(unpack_lanes(v, LANES, 16, signed=True)))
        self.tables = np.zeros(2 * TABLE_SEGMENTS, "<u4")
        self.entries.observe(lambda write: np.put(self.tables, write.address, write.entry))
        self.source.observe(self.predict)
        self.clock.each_cycle(self.check_flow_control)
        self.modes = Covergroup("mode", self, table=BOOL, residual=BOOL)
        self.modes.cross("table", "residual")
        self.rounding = Covergroup("rounding", self, tie=BOOL, negative=BOOL, saturates=BOOL)
        self.rounding.cross("tie", "negative", "saturates")

    def on_reset(self) -> None:
        self.inside = 0

    def predict(self, vector: Beat) -> None:
        pins = self.pins
        words = pins.channels_i | pins.layer_i << LANES * WORD_BITS
        table = np.split(self.tables, 2)[pins.table_select_i].tobytes() if pins.use_table_i else b""
        settings = decode_requantizer(words.to_bytes((LANES + 1) * WORD_BYTES, "little"), table)
        if self.is_passive and settings.table is not None and table != table_words(settings.table):
            self.vectors.expect(ANY)  # the pieces do not join, which is their loader's fault
            return
        sums, residual = np.array(unpack_lanes(vector.sums, LANES, 32, signed=True)), None
        if pins.add_residual_i:
            stored = np.array(unpack_lanes(vector.residual, LANES, 8, signed=True))
            residual = stored - to_signed(pins.residual_zero_point_i, 8)
        self.vectors.expect(settings(sums, residual))
        self.modes.sample(table=bool(table), residual=residual is not None)
        product = int(sums[0] + settings.bias[0]) * int(settings.multiplier[0])
        one = 1 << int(settings.shift[0])
        low, high = np.ravel(settings.pre_low)[0], np.ravel(settings.pre_high)[0]
        self.rounding.sample(
            tie=2 * (product % one) == one,
            negative=product < 0,
            saturates=not low <= product // one <= high,
        )

    def check_flow_control(self) -> None:
        self.check(self.pins.idle_o, self.inside == 0, "idle_o")
        if not self.pins.out_valid_o:
            self.check(self.pins.in_ready_o, 1, "in_ready_o while no result waits")
        self.inside += self.source.monitor.fired - self.sink.monitor.fired


class RequantTest(BenchTest[RequantEnv]):
    def lanes(self, low: int, high: int) -> Integers:
        return self.env.numbers.integers(low, high, LANES)

    def scaling(self, sum_bits: int) -> Requantizer:
        """Sums of about so many bits land around the clamps."""
        return Requantizer(
            bias=self.lanes(-(1 << sum_bits - 2), 1 << sum_bits - 2),
            multiplier=self.lanes(-(1 << 24), 1 << 24),
            shift=sum_bits + self.lanes(6, 11),
            post_multiplier=self.lanes(0, 1 << 24),
            residual_multiplier=self.lanes(0, 1 << 24),
            post_shift=self.lanes(22, 33),
            zero_point=self.lanes(-128, 128),
            pre_offset=self.rng.randint(-9000, 9000),
            pre_low=self.rng.choice([-32768, self.rng.randint(-32768, 0)]),
            pre_high=self.rng.choice([32767, self.rng.randint(0, 32767)]),
            low=self.rng.choice([-32768, -128, 3]),
            high=self.rng.choice([32767, 127]),
        )

    async def load_table(self, select: int, knots: Integers) -> None:
        entries = enumerate(as_words(table_words(knots), 4), select * TABLE_SEGMENTS)
        await self.env.entries.send({"address": at, "entry": entry} for at, entry in entries)

    def apply(self, settings: Requantizer, residual: bool, zero_point: int) -> None:
        pins, words = self.pins, parameter_words(settings)
        pins.channels_i = int.from_bytes(words[:-WORD_BYTES], "little")
        pins.layer_i = int.from_bytes(words[-WORD_BYTES:], "little")
        pins.use_table_i, pins.add_residual_i = settings.table is not None, residual
        pins.residual_zero_point_i = zero_point

    async def requantize(self, settings: Requantizer, sums: Integers, residual: bool) -> None:
        self.apply(settings, residual, self.rng.randint(-128, 127))
        stored = self.env.numbers.integers(-128, 128, sums.shape)
        await self.env.source.send(
            {"sums": pack_lanes(vector, 32), "residual": pack_lanes(word, 8)}
            for vector, word in zip(sums, stored, strict=True)
        )
        await self.drain()


class RandomScalings(RequantTest):
    """Every magnitude of sum, with and without a residual."""

    async def stimulus(self) -> None:
        for bits in range(3, 32, 2):
            sums = self.env.numbers.integers(-(1 << bits - 1), 1 << bits - 1, (20, LANES))
            await self.requantize(self.scaling(bits), sums, residual=self.rng.random() < 0.5)


class Tables(RequantTest):
    """Each half of the table RAM is used while the other is rewritten."""

    async def stimulus(self) -> None:
        tables = self.env.numbers.integers(-32768, 32768, (4, TABLE_SEGMENTS + 1))
        await self.load_table(0, tables[0])
        for index in range(3):
            self.pins.table_select_i = index % 2
            loading = self.start(self.load_table(1 - index % 2, tables[index + 1]))
            settings = replace(
                self.scaling(20), table=tables[index], pre_low=-32768, pre_high=32767
            )
            sums = self.env.numbers.integers(-(1 << 20), 1 << 20, (100, LANES))
            await self.requantize(settings, sums, residual=index == 1)
            await loading


class TiesAndExtremes(RequantTest):
    """Halves round to even in both scalings, and no shift or sum is too large."""

    async def stimulus(self) -> None:
        zero, one = np.zeros(LANES, int), np.ones(LANES, int)
        plain = Requantizer(zero, one, zero, one, zero, zero, zero, low=-32768, high=32767)
        small = self.env.numbers.permuted(np.outer(np.arange(-40, 40), one), axis=0)
        halves = 1 + np.arange(LANES) % 3
        await self.requantize(replace(plain, shift=halves, pre_low=-9, pre_high=9), small, False)
        await self.requantize(replace(plain, post_shift=halves), small, False)
        large = self.env.numbers.choice([-(2**31), 2**31 - 1, -1, 0, 1, 2**30], (12, LANES))
        for first in range(0, 63, LANES):
            shift, most = np.minimum(first + np.arange(LANES), 62), one * (2**24 - 1)
            offset = self.rng.choice([-(2**23), 2**23 - 1]) * (first == 0)
            settings = replace(plain, multiplier=most, shift=shift, pre_offset=offset)
            await self.requantize(settings, large, False)
            settings = replace(plain, post_multiplier=most, residual_multiplier=most)
            await self.requantize(replace(settings, post_shift=shift), large, True)


class GoldenVectors(RequantTest):
    """Every case of `vectors/` gives its stored outputs, in every lane."""

    async def stimulus(self) -> None:
        for case in load_cases("requantize"):
            lanes: dict[str, Any] = {k: np.full(LANES, v) for k, v in case["channel"].items()}
            table = case["table"] and np.array(case["table"])
            settings = Requantizer(**lanes, **case["layer"], table=table)
            if table is not None:
                await self.load_table(0, table)
            residuals = case["residuals"] or [0] * len(case["outputs"])
            for total, rest, output in zip(
                case["accumulators"], residuals, case["outputs"], strict=True
            ):
                zero_point = -128 if rest > 0 else 127
                self.apply(settings, bool(case["residuals"]), zero_point)
                word = pack_lanes([rest + zero_point] * LANES, 8)
                await self.env.source.send(
                    [{"sums": pack_lanes([total] * LANES, 32), "residual": word}]
                )
                (vector,) = await self.env.sink.receive()
                self.check(unpack_lanes(vector, LANES, 16, signed=True), [output] * LANES, "case")


class OneVectorACycle(RequantTest):
    """Without backpressure, the pipeline adds only its depth."""

    async def stimulus(self) -> None:
        self.full_speed()
        cycles: list[int] = []
        self.env.sink.observe(lambda _: cycles.append(self.clock.cycle))
        self.env.source.observe(lambda _: cycles.append(self.clock.cycle))
        await self.requantize(
            self.scaling(16), self.env.numbers.integers(0, 999, (50, LANES)), True
        )
        self.check(cycles[-1] - cycles[0], 49 + STAGES, "cycles from first input to last output")


class ResetUnderTraffic(RequantTest):
    """No vector in flight outlives a reset."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=30)

    async def traffic(self) -> None:
        sums = self.env.numbers.integers(-9999, 9999, (20, LANES))
        await self.requantize(self.scaling(16), sums, residual=True)


class DamagedRams(Tables):
    """Each RAM answers the host, and reports a damaged word and no other."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams: dict[int, str] = {Ram.TABLES + 5: "gen_lane[5].u_tables"}
        await ram_checks.ask_every_ram(self, ram_checks.rams_below("requant"))
        await ram_checks.check_rams(self, self.traffic, rams)

    async def traffic(self) -> None:
        """A layer without a table comes first, while the RAM holds only junk."""
        await self.requantize(self.scaling(20), np.zeros((4, LANES), int), residual=False)
        await super().stimulus()
