"""Fetches and spills move exactly their words, and every fault leaves a bus that still works."""

from collections.abc import Callable

from quadring.spec.uop import EXTERNAL_BODY, UOP, Opcode
from quadring_dv import Bench, BenchTest
from quadring_dv.benches._shared.external_jobs import Job, random_job, words_of
from quadring_dv.benches._shared.promises import throughout, within
from quadring_dv.benches._shared.subsystem_ports import SLEEP_CYCLES, Engine, under_icarus

from .env import CHANNELS, EXTERNAL_WORDS, IMAGE_WORDS, SRAM_CONSTANTS, SRAM_WORDS, PortEnv

BENCH = Bench(top="external_rig", configs=under_icarus())

ONE_RUN = {"plane_words": 40, "offset": 0, "words": 40, "planes": 1, "stride": 0}
FETCH = ONE_RUN | {"base": SRAM_CONSTANTS, "address": 0}
SPILL = ONE_RUN | {"base": 0, "address": IMAGE_WORDS}
TIMEOUT, PATIENCE = 60, 2000


class PortTest(BenchTest[PortEnv]):
    """Fetches go from the image to above the SRAM's constants, and spills the other way round."""

    timeout_cycles = 40_000

    async def soon(self, holds: Callable[[], object], what: str) -> None:
        await within(self.clock, PATIENCE, holds, what)

    async def issue(self, engine: Engine, job: Job) -> None:
        await self.soon(lambda: engine.open < 4 and not engine.request["offered"], "room")
        uop = UOP.pack(opcode=Opcode.EXTERNAL, body=EXTERNAL_BODY.pack(**job))
        engine.request.set(uop=uop, shown=1, offered=1)
        await self.soon(lambda: engine.response["ready"], f"{engine.name} is ready")
        engine.request.clear()

    def draw(self, engine: Engine) -> Job:
        if engine is self.env.fetch:
            return random_job(self.rng, range(SRAM_CONSTANTS, SRAM_WORDS), range(IMAGE_WORDS))
        return random_job(self.rng, range(SRAM_CONSTANTS), range(IMAGE_WORDS, EXTERNAL_WORDS))

    def contents(self, engine: Engine) -> dict[int, int]:
        """Of all that the engine could write."""
        if engine is self.env.fetch:
            return dict(self.env.sram.words)
        return {word: self.env.external(word) for word in range(EXTERNAL_WORDS)}

    def writes_of(self, engine: Engine, job: Job) -> dict[int, int]:
        if engine is self.env.fetch:
            return {sram: self.env.external(external) for sram, external in words_of(job)}
        return {external: self.env.sram[sram] for sram, external in words_of(job)}

    async def move(self, engine: Engine, jobs: list[Job]) -> None:
        """Checks the memory in the very cycle in which the last one completes."""
        expected = self.contents(engine)
        for job in jobs:
            expected |= self.writes_of(engine, job)
            await self.issue(engine, job)
        await self.clock.cycles(1)
        await self.soon(lambda: not engine.open, f"{engine.name} completes")
        found = self.contents(engine)
        self.check(sorted(found.items()), sorted(expected.items()), f"the words of {engine.name}")

    async def move_both_ways(self, count: int) -> None:
        engines = self.env.fetch, self.env.spill
        draws = [[self.draw(engine) for _ in range(count)] for engine in engines]
        for task in [self.start(self.move(*each)) for each in zip(engines, draws, strict=True)]:
            await task

    async def recover(self) -> None:
        """Aborts and flushes as a die does. The bus must then be idle, and work."""
        env = self.env
        env.permit.set(aborted=1)
        await self.clock.cycles(self.rng.randint(1, 20))
        self.pins.flush_i = 1
        await self.clock.cycles(6)
        await self.soon(lambda: not env.status["busy"], "an idle port")
        left = [name for name in CHANNELS if not env.channel(name).empty()]
        self.check(left, [], "the channels that hold something once the port is idle")
        env.fetch.open = env.spill.open = self.pins.flush_i = 0
        env.permit.set(aborted=0)
        env.may_fault = False
        await self.move_both_ways(1)

    async def expect_fault(self, name: str, cycles: int = 200) -> None:
        await within(self.clock, cycles, self.env.faults, f"the fault {name}")
        self.check(self.env.faults(), [name], "the faults")


class BothWays(PortTest):
    """All five channels stall at random, so reads and writes overtake each other."""

    async def stimulus(self) -> None:
        self.env.stall_at_random()
        for _ in range(3):
            await self.move_both_ways(5)


class AcrossUops(PortTest):
    """The bursts of four UOPs are open before the first word is back. Idle engines then sleep."""

    async def stimulus(self) -> None:
        env = self.env
        for engine, job, asks, answers in (
            (env.fetch, FETCH, "ar", "r"),
            (env.spill, SPILL, "aw", "b"),
        ):
            env.channel(answers).pause = True
            moving = self.start(self.move(engine, [job | {"words": 7}] * 4))
            await self.clock.cycles(3 * SLEEP_CYCLES)
            shown = [engine.open, engine.response["blocked"], engine.response["gated"]]
            self.check([*shown, env.status["busy"]], [4, 1, 0, 1], "open, blocked, gated and busy")
            self.check(getattr(self.pins, f"axi_{asks}valid"), 0, "addresses still on offer")
            env.channel(answers).pause = False
            await moving
            await self.clock.cycles(SLEEP_CYCLES)
            self.check([engine.response["gated"], env.status["busy"]], [1, 0], "asleep and idle")


class Bounds(PortTest):
    """Each memory's constants may be read and not written, and nothing beyond its end is either."""

    async def stimulus(self) -> None:
        env, words = self.env, ONE_RUN["words"]
        last_sram, last_external = SRAM_WORDS - words, EXTERNAL_WORDS - words
        for engine, job, field, edge, step, fault in (
            (env.fetch, FETCH, "base", SRAM_CONSTANTS, -1, "fetch"),
            (env.fetch, FETCH, "base", last_sram, 1, "fetch"),
            (env.fetch, FETCH, "address", last_external, 1, "bad_address"),
            (env.spill, SPILL, "base", last_sram, 1, "spill"),
            (env.spill, SPILL, "address", IMAGE_WORDS, -1, "bad_address"),
            (env.spill, SPILL, "address", last_external, 1, "bad_address"),
        ):
            await self.move(engine, [job | {field: edge}])
            forbidden = [env.external(IMAGE_WORDS - 1), env.external(EXTERNAL_WORDS)]
            env.may_fault = True
            await self.issue(engine, job | {field: edge + step})
            await self.expect_fault(fault)
            await self.clock.cycles(words)
            self.check(env.status["busy"], 1, "busy, with the refused UOP")
            await self.recover()
            found = [env.external(IMAGE_WORDS - 1), env.external(EXTERNAL_WORDS)]
            self.check(found, forbidden, "the words on either side of the spill area")
        self.check(min(env.sram.words), SRAM_CONSTANTS, "the lowest word written in the SRAM")


class ErrorResponses(PortTest):
    """The RAM answers SLVERR when its storage raises. Such a UOP never completes."""

    async def stimulus(self) -> None:
        def broken(*_: object) -> None:
            raise OSError

        env = self.env
        for engine, job, side, access in (
            (env.fetch, FETCH, env.ram.read_if, "read"),
            (env.spill, SPILL, env.ram.write_if, "write"),
        ):
            env.may_fault, written = True, env.writes.count
            setattr(side, access, broken)
            await self.issue(engine, job)
            await self.expect_fault(f"{access}_error")
            await self.clock.cycles(100)
            self.check([engine.open, env.writes.count], [1, written], "open UOPs, and SRAM writes")
            delattr(side, access)
            await self.recover()


class Silence(PortTest):
    """Any one channel may stop. That is reported on time, and the port stays busy meanwhile."""

    async def stimulus(self) -> None:
        env = self.env
        self.full_speed()
        for name in CHANNELS:
            engine, job = (env.fetch, FETCH) if name in ("ar", "r") else (env.spill, SPILL)
            env.settings.set(timeout=TIMEOUT)
            env.channel(name).pause = env.may_fault = True
            await self.clock.cycles(3)
            await self.issue(engine, job)
            waited = 0
            for _ in range(4 * TIMEOUT):
                if env.faults():
                    break
                waited = waited + 1 if engine.response["blocked"] else 0
                await self.clock.cycles(1)
            self.check([env.faults(), waited], [["timed_out"], TIMEOUT], f"after {name} stopped")
            recovering = self.start(self.recover())
            await self.clock.cycles(2)
            await throughout(self.clock, 2 * TIMEOUT, lambda: env.status["busy"], "busy")
            self.check(env.faults(), [], "the faults of an aborted port")
            env.channel(name).pause = False
            await recovering
        with env.writes.stalled(), env.reads.stalled():  # which is no fault of the memory's
            moving = self.start(self.move_both_ways(1))
            await self.clock.cycles(2 * TIMEOUT)
        await moving


class AbortsInMidBurst(PortTest):
    """A spill that is cut short leaves each word old or new, and a fetch writes nothing more."""

    async def stimulus(self) -> None:
        env = self.env
        env.stall_at_random()
        for _ in range(10):
            old, job = self.contents(env.spill), self.draw(env.spill)
            new = old | self.writes_of(env.spill, job)
            await self.issue(env.fetch, self.draw(env.fetch))
            await self.issue(env.spill, job)
            await self.clock.cycles(self.rng.randint(1, 40))
            env.permit.set(aborted=1)
            await self.clock.cycles(1)
            written = env.writes.count
            await self.clock.cycles(5)
            await self.soon(lambda: not env.status["busy"], "an idle port")
            found = self.contents(env.spill)
            strays = [word for word in found if found[word] not in (old[word], new[word])]
            self.check([strays, env.writes.count], [[], written], "stray words, and SRAM writes")
            await self.recover()
