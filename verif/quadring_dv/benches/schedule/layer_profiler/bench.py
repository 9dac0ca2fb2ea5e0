"""Each tag's totals equal a count that the bench keeps of the same events."""

from collections import Counter, deque

from quadring.spec.machine import LAYER_TAGS
from quadring_dv import Bench, BenchTest, Covergroup, Env

BENCH = Bench()
MOST_OPEN, FULL = 4, 0xFFFF_FFFF


class ProfilerEnv(Env):
    def build_phase(self) -> None:
        self.clock.each_cycle(self.count)
        self.cover = Covergroup("issue", self, already_open=range(MOST_OPEN))

    def on_reset(self) -> None:
        self.pins.issue_i = self.pins.beat_i = self.pins.done_i = 0
        self.open: deque[int] = deque()
        self.selected: deque[int] = deque(maxlen=4)
        self.feeding: deque[int] = deque()
        self.cycles: Counter[int] = Counter()
        self.beats: Counter[int] = Counter()

    def count(self) -> None:
        pins = self.pins
        self.selected.append(pins.select_i)
        most = [max(totals[tag] for tag in self.selected) for totals in (self.cycles, self.beats)]
        shown = pins.cycles_o <= most[0] and pins.beats_o <= most[1]
        self.check(shown, True, "the outputs are not those of another tag, or from before a reset")
        if self.open:
            self.cycles[self.open[0]] += 1
        if pins.beat_i:
            self.beats[self.feeding.popleft() if pins.beat_job_end_i else self.feeding[0]] += 1
        if pins.done_i:
            self.open.popleft()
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
            pins.beat_i, pins.beat_job_end_i = bool(env.feeding) and chance() < 0.7, chance() < 0.2
            finished = len(env.open) > len(env.feeding) and self.clock.cycle - last_done >= 3
            pins.done_i = done = finished and chance() < 0.1
            last_done = self.clock.cycle if done else last_done
            await self.clock.cycles(1)
        pins.issue_i = pins.beat_i = pins.done_i = 0

    async def check_totals(self, tags: list[int]) -> None:
        for tag in tags:
            self.pins.select_i = tag
            await self.clock.cycles(4)
            self.check(self.pins.cycles_o, min(self.env.cycles[tag], FULL), f"cycles of tag {tag}")
            self.check(self.pins.beats_o, min(self.env.beats[tag], FULL), f"beats of tag {tag}")


class OverlappingBands(ProfilerTest):
    """Up to four bands are open at once, and a reset clears every total."""

    async def stimulus(self) -> None:
        tags = [0, LAYER_TAGS - 1, *self.rng.sample(range(LAYER_TAGS), 6)]
        for count in (80, 5):
            await self.clock.until(lambda: self.pins.ready_o)
            await self.run_bands(tags, count)
            await self.check_totals(tags)
            await self.reset()


class LongBands(ProfilerTest):
    """After a reset in mid-band, preset counters stand for bands of up to 2**32 cycles."""

    async def stimulus(self) -> None:
        pins = self.pins
        await self.clock.until(lambda: pins.ready_o)
        interrupted = self.start(self.run_bands([0], 20))
        await self.clock.until(lambda: pins.beat_i and not pins.beat_job_end_i)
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
        self.pins.cycles_q = self.pins.beats_q = preset
        self.env.cycles[tag] += preset
        self.env.beats[tag] += preset
        await self.run_bands([tag], 1)


class KeptTotals(ProfilerTest):
    """A reset that keeps the totals forgets only the open band."""

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        await self.clock.until(lambda: pins.ready_o)
        await self.run_bands([1, 2], 10)
        await self.check_totals([1, 2])
        totals = env.cycles.copy(), env.beats.copy()
        interrupted = self.start(self.run_bands([2], 1))
        await self.clock.until(lambda: pins.issue_i)
        interrupted.cancel()
        pins.keep_i = 1
        await self.reset()
        env.cycles, env.beats = totals
        self.check([pins.ready_o, pins.cycles_o], [1, env.cycles[2]], "the outputs after it")
        await self.run_bands([1, 2], 4)
        await self.check_totals([1, 2])
