"""The pointer walks through model RAMs of several shapes, and each word is fetched ahead."""

from collections import deque

from quadring.spec.machine import SRAM_READ_LATENCY
from quadring.spec.ram_access import RAM_REQUEST, RAM_RESPONSE, READ_POINTER
from quadring_dv import BOOL, BenchTest, Covergroup, Env
from quadring_dv.benches._shared.promises import throughout, within

SLOWEST = SRAM_READ_LATENCY + 2
# By number: the words of an entry, the entries, and the cycles that an answer takes.
RAMS = {0: (4, 3, SLOWEST), 21: (1, 2**17 + 2, 2), 42: (16, 2, 2)}


def word_at(pointer: int) -> int:
    return pointer * 0x9E37_79B1 % 2**32


class ReaderEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup("fetch", self, found=BOOL)
        self.clock.each_cycle(self.answer)

    def on_reset(self) -> None:
        self.answers = deque([0] * SLOWEST)

    def answer(self) -> None:
        request = RAM_REQUEST.unpack(self.pins.ram_o)
        entry, ram, word = request["pointer"].values()
        words, entries, cycles = RAMS.get(ram, (0, 0, 0))
        if request["valid"] and entry < entries and word < words:
            data = word_at(READ_POINTER.pack(**request["pointer"]))
            self.answers[cycles - 1] = RAM_RESPONSE.pack(data=data, found=1, last=word == words - 1)
        junk = RAM_RESPONSE.pack(
            lost_data=self.rng.getrandbits(1), lost_bundle=self.clock.cycle % 2
        )
        self.pins.ram_i = self.answers.popleft() | junk
        self.answers.append(0)


class Walks(BenchTest[ReaderEnv]):
    """From each RAM's last entries to its end. `forget_i` and a reset drop the word."""

    async def ask(self, pin: str) -> None:
        setattr(self.pins, pin, 1)
        await self.clock.cycles(1)
        setattr(self.pins, pin, 0)
        self.pins.pointer_i = self.rng.getrandbits(READ_POINTER.width)
        await self.clock.cycles(1)
        self.check([self.pins.busy_o, self.pins.found_o], [1, 0], "busy_o and found_o")
        await within(self.clock, SLOWEST, lambda: not self.pins.busy_o, "the fetch")
        await self.clock.cycles(self.rng.choice([0, 3]))
        self.env.cover.sample(found=self.pins.found_o)

    async def point(self, **fields: int) -> None:
        self.pins.pointer_i = READ_POINTER.pack(**fields)
        await self.ask("pointer_valid_i")

    async def stimulus(self) -> None:
        pins = self.pins
        for ram, (words, entries, _) in RAMS.items():
            await self.point(ram=ram, entry=(first := max(entries - 3, 0)))
            for place in range(first * words, entries * words):
                pointer = READ_POINTER.pack(ram=ram, entry=place // words, word=place % words)
                shown = [pins.pointer_o, pins.found_o, pins.word_o]
                self.check(shown, [pointer, 1, word_at(pointer)], "the pointer and its word")
                await self.ask("step_i")
            self.check(pins.found_o, 0, "found_o beyond the end")
        await self.point(ram=0)
        pins.forget_i = 1
        await self.clock.cycles(1)
        pins.forget_i = 0
        await self.clock.cycles(2)
        self.check(pins.found_o, 0, "found_o after forget_i")
        await self.point(ram=21, entry=5)
        await self.reset()
        self.check([pins.pointer_o, pins.found_o, pins.busy_o], [0, 0, 0], "the outputs after it")
        # The RAMs have no reset, so they still answer a request that one has cut short.
        self.env.answers[1] = RAM_RESPONSE.pack(found=1)
        await throughout(
            self.clock, SLOWEST, lambda: not pins.found_o, "no word from a late answer"
        )
