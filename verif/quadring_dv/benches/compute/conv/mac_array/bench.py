"""The array's sums equal numpy's products, in each of its three modes."""

import numpy as np

from quadring.spec.machine import LANES
from quadring.spec.uop import ARRAY_OPCODES, Opcode
from quadring_dv import (
    Bench,
    BenchTest,
    Covergroup,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
    pack_lanes,
    reset_under_traffic,
    unpack_lanes,
)

BENCH = Bench()
SUM_BITS = 21
TAPS = LANES - 1


class ArrayEnv(Env):
    def build_phase(self) -> None:
        self.operands = StreamSource("in", self)
        self.weights = StreamSource("weights", self)
        self.sink = StreamSink("out", self)
        self.sums = Scoreboard("sums", self)
        self.sink.observe(lambda v: self.sums.actual(unpack_lanes(v, LANES, SUM_BITS, signed=True)))
        self.clock.each_cycle(self.predict)
        self.tile = np.zeros((LANES, LANES), int)
        self.cover = Covergroup(
            "sum",
            self,
            mode={opcode.name: opcode for opcode in ARRAY_OPCODES},
            size={"lowest": -LANES * 255 * 128, "highest": LANES * 255 * 128, "zero": 0},
        )

    def predict(self) -> None:
        def lanes(vector: int, rows: int, width: int) -> np.ndarray:
            return np.reshape(unpack_lanes(vector, rows * LANES, width, signed=True), (rows, LANES))

        pins = self.pins
        if pins.in_valid_i:
            word = lanes(pins.in_word_i, 1, 9)[0]
            if pins.in_opcode_i == Opcode.CONV:
                sums = word @ self.tile
            elif pins.in_opcode_i == Opcode.DEPTHWISE:
                sums = word * self.tile[1]
            else:
                sums = (lanes(pins.in_taps_i, TAPS, 9) * self.tile[1:]).sum(axis=0)
            self.sums.expect(sums.tolist())
            self.cover.sample(mode=pins.in_opcode_i, size=int(sums[0]))
        if pins.weights_valid_i:
            self.tile = lanes(pins.weights_data_i, LANES, 8)


class RandomOperands(BenchTest[ArrayEnv]):
    """Tiles change at any time, also in the cycle of an operand."""

    async def stimulus(self) -> None:
        bits = self.rng.getrandbits
        await self.env.weights.send([bits(8 * LANES * LANES)])
        self.env.weights.queue(bits(8 * LANES * LANES) for _ in range(100))
        await self.env.operands.send(
            {"opcode": self.rng.choice(ARRAY_OPCODES), "word": bits(144), "taps": bits(TAPS * 144)}
            for _ in range(300)
        )


class Extremes(BenchTest[ArrayEnv]):
    """The largest sums of either sign do not overflow."""

    async def stimulus(self) -> None:
        for weight in (-128, 127):
            await self.env.weights.send([pack_lanes([weight] * LANES * LANES, 8)])
            await self.env.operands.send(
                {
                    "opcode": opcode,
                    "word": pack_lanes([value] * LANES, 9),
                    "taps": pack_lanes([value] * TAPS * LANES, 9),
                }
                for opcode in ARRAY_OPCODES
                for value in (-255, 0, 255)
            )


class ResetUnderTraffic(BenchTest[ArrayEnv]):
    """No sum in flight outlives a reset."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=14)

    async def traffic(self) -> None:
        bits = self.rng.getrandbits
        await self.env.weights.send([bits(8 * LANES * LANES)])
        await self.env.operands.send({"opcode": Opcode.CONV, "word": bits(144)} for _ in range(12))
