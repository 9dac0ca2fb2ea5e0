"""Each tag's totals equal a count that the bench keeps of the same events."""

from collections import Counter, defaultdict, deque
from copy import deepcopy

from quadring.spec.activity import LAYER_TOTALS
from quadring.spec.machine import LAYER_TAGS
from quadring.spec.subsystems import COMPUTE_WORK
from quadring_dv import Bench, BenchTest, Covergroup, Env
from quadring_dv.benches._shared import ram_checks

BENCH = Bench(probes=ram_checks.PROBES)
MOST_OPEN, FULL = 4, 0xFFFF_FFFF


class ProfilerEnv(Env):
    def build_phase(self) -> None:
        self.clock.each_cycle(self.count)
        self.cover = Covergroup("issue", self, already_open=range(MOST_OPEN))

    def on_reset(self) -> None:
        self.pins.issue_i = self.pins.work_i = self.pins.done_i = self.pins.gated_i = 0
        self.open: deque[int] = deque()
        self.selected: deque[int] = deque(maxlen=4)
        self.feeding: deque[int] = deque()
        self.totals: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self.uncharged: Counter[str] = Counter()

    def count(self) -> None:
        pins, totals = self.pins, self.totals
        self.selected.append(pins.select_i)
        shown, work = LAYER_TOTALS.unpack(pins.totals_o), COMPUTE_WORK.unpack(pins.work_i)
        is_sound = all(any(shown[n] <= totals[tag][n] for tag in self.selected) for n in shown)
        self.check(
            is_sound, True, "the totals are not those of another tag, or from before a reset"
        )
        if self.open:
            totals[self.open[0]]["cycles"] += 1
        if work["beat"]:
            totals[self.feeding.popleft() if work["last_beat"] else self.feeding[0]]["beats"] += 1
        if pins.done_i:
            totals[self.open.popleft()].update(self.uncharged)
            self.uncharged.clear()
        self.uncharged.update(accesses=work["accesses"], gated=pins.gated_i > pins.done_i)
        if pins.issue_i:
            self.cover.sample(already_open=len(self.open))
            self.open.append(pins.issue_tag_i)
            self.feeding.append(pins.issue_tag_i)


class ProfilerTest(BenchTest[ProfilerEnv]):
    async def run_bands(self, tags: list[int], count: int) -> None:
        env, pins, chance, last_done = self.env, self.pins, self.rng.random, 0
        while count or env.open:
            pins.issue_i = issue = count > 0 and len(env.open) < MOST_OPEN and chance() < 0.06
            pins.issue_tag_i, count = self.rng.choice(tags), count - issue
            beat, accesses = bool(env.feeding) and chance() < 0.7, self.rng.getrandbits(3)
            pins.work_i = COMPUTE_WORK.pack(beat=beat, last_beat=chance() < 0.2, accesses=accesses)
            pins.gated_i = chance() < 0.5
            finished = len(env.open) > len(env.feeding) and self.clock.cycle - last_done >= 3
            pins.done_i = done = finished and chance() < 0.1
            last_done = self.clock.cycle if done else last_done
            await self.clock.cycles(1)
        pins.issue_i = pins.work_i = pins.done_i = pins.gated_i = 0

    async def check_totals(self, tags: list[int]) -> None:
        for tag in tags:
            self.pins.select_i = tag
            await self.clock.cycles(4)
            totals = {f.name: min(self.env.totals[tag][f.name], FULL) for f in LAYER_TOTALS.fields}
            self.check(LAYER_TOTALS.unpack(self.pins.totals_o), totals, f"the totals of tag {tag}")


class OverlappingBands(ProfilerTest):
    """Up to four bands are open at once, and a reset clears every total."""

    async def select_at_random(self, tags: list[int]) -> None:
        while True:
            self.pins.select_i = self.rng.choice(tags)
            await self.clock.cycles(self.rng.randint(4, 9))

    async def stimulus(self) -> None:
        tags = [0, LAYER_TAGS - 1, *self.rng.sample(range(LAYER_TAGS), 6)]
        for count in (80, 5):
            await self.clock.until(lambda: self.pins.ready_o)
            roaming = self.start(self.select_at_random(tags))
            await self.run_bands(tags, count)
            roaming.cancel()
            await self.check_totals(tags)
            await self.run_bands(tags[-1:], 3)
            await self.check_totals(tags[-1:])
            await self.reset()


class LongBands(ProfilerTest):
    """After a reset in mid-band, preset counters stand for bands of up to 2**32 cycles."""

    async def stimulus(self) -> None:
        pins = self.pins
        await self.clock.until(lambda: pins.ready_o)
        interrupted = self.start(self.run_bands([0], 20))
        await self.clock.until(lambda: pins.work_i % 4 == COMPUTE_WORK.pack(beat=1))
        interrupted.cancel()
        await self.reset()
        await self.clock.until(lambda: pins.ready_o)
        await self.run_bands([0], 1)
        for tag, preset in enumerate((0x5555_5555, 0xAAAA_AAAA, 0x7FFF_FFFF), 1):
            await self.preset_band(tag, preset)
        await self.check_totals([0, 1, 2, 3, 4])
        await self.preset_band(2, 0x6000_0000)
        await self.run_bands([2], 2)
        await self.check_totals([2])

    async def preset_band(self, tag: int, preset: int) -> None:
        await self.clock.cycles(1)
        pins = self.pins
        pins.cycles_q = pins.beats_q = pins.accesses_q = pins.gated_q = preset
        self.env.totals[tag].update(cycles=preset, beats=preset)
        self.env.uncharged = Counter(accesses=preset, gated=preset)
        await self.run_bands([tag], 1)


class KeptTotals(ProfilerTest):
    """A reset that keeps the totals forgets only the open band."""

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        await self.clock.until(lambda: pins.ready_o)
        await self.run_bands([1, 2], 10)
        await self.run_bands([2], 1)
        await self.check_totals([1, 2])
        totals = deepcopy(env.totals)
        interrupted = self.start(self.run_bands([2], 1))
        await self.clock.until(lambda: pins.issue_i)
        interrupted.cancel()
        pins.keep_i = 1
        resetting = self.start(self.reset())
        for done in 0, 1, 0:  # an engine that is being reset may still report one
            await self.clock.cycles(1)
            pins.done_i = done
        await resetting
        env.totals = totals
        self.check(pins.ready_o, 1, "ready_o after it")
        self.check(LAYER_TOTALS.unpack(pins.totals_o), dict(totals[2]), "totals_o after it")
        await self.run_bands([1, 2], 4)
        await self.check_totals([1, 2])


class SelectedDuringAnUpdate(ProfilerTest):
    """The host moves from one tag to another in each cycle around a band's completion."""

    async def stimulus(self) -> None:
        await self.clock.until(lambda: self.pins.ready_o)
        await self.run_bands([1], 1)
        for delay in range(4):
            await self.check_totals([0])
            await self.run_bands([2], 1)
            await self.clock.cycles(delay)
            self.pins.select_i = 1
            await self.clock.cycles(1)
            await self.check_totals([2])


class RamsAnswer(BenchTest[ProfilerEnv]):
    """Its RAMs, and no others, can be read back through it."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        await ram_checks.ask_every_ram(self, ram_checks.rams_below("u_profiler"))
