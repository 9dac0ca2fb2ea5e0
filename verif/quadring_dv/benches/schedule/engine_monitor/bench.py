"""Every cycle of every engine counts once, under the first activity that fits it."""

from collections import Counter, deque

from quadring.spec.activity import ACTIVITY_SELECT, ENGINE_TRACE, EXTERNAL_TRACE, EngineActivity
from quadring.spec.uop import CORE_QUEUES, Queue
from quadring_dv import Bench, BenchTest, Covergroup, Env

LEVELS = ("safe_i", "released_i", "moves_i", "refused_i", "blocked_i")
MOST_OPEN, FULL = 7, 0xFFFF_FFFF
COUNTS = {queue: f"gen_queue[{queue:d}].gen_engine.counts_q" for queue in Queue}
GATED = {queue: f"gen_queue[{queue:d}].gen_engine.gated_q" for queue in Queue}
BENCH = Bench(probes=[*COUNTS.values(), *GATED.values()])


class MonitorEnv(Env):
    keeps = False
    counts: Counter[int]
    gated: Counter[int]

    def build_phase(self) -> None:
        self.cover = Covergroup("cycle", self, queue=Queue, activity=EngineActivity)
        self.cover.cross("queue", "activity")
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.pins.issue_i = self.pins.done_i = self.trace = self.external_trace = 0
        self.open = [0] * len(Queue)
        self.counts = self.counts + Counter(self.uncounted) if self.keeps else Counter()
        self.gated = self.gated if self.keeps else Counter()
        self.gated_answer: int | None = None
        self.uncounted: list[int] = []
        self.answers: deque[tuple[int, int]] = deque(maxlen=2)

    def activity(self, queue: Queue) -> EngineActivity:
        safe, released, moves, refused, blocked = (
            getattr(self.pins, n) >> queue & 1 for n in LEVELS
        )
        busy = self.open[queue]
        conditions = {
            EngineActivity.MOVING: busy and moves,
            EngineActivity.BANK_CONFLICT: busy and refused,
            EngineActivity.STREAM: busy and blocked,
            EngineActivity.PIPELINE: busy,
            EngineActivity.WAITING: not safe,
            EngineActivity.HELD: not released,
            EngineActivity.SETUP: True,
        }
        return next(activity for activity, holds in conditions.items() if holds)

    def follow(self) -> None:
        pins, answers = self.pins, self.answers
        self.check(pins.trace_o, self.trace, "trace_o")
        self.check(pins.external_trace_o, self.external_trace, "external_trace_o")
        issued, done = (divmod(bits, 1 << len(CORE_QUEUES)) for bits in (pins.issue_i, pins.done_i))
        self.external_trace = EXTERNAL_TRACE.pack(issued=issued[0], done=done[0])
        self.trace = ENGINE_TRACE.pack(issued=issued[1], done=done[1])
        if len(answers) == 2 and answers[0][0] == answers[1][0]:
            self.check(pins.cycles_o, answers[0][1], "cycles_o")
        answers.append((pins.select_i, min(self.counts[pins.select_i], FULL)))
        if self.gated_answer is not None:
            self.check(pins.gated_cycles_o, self.gated_answer, "gated_cycles_o")
        self.gated_answer = min(self.gated[ACTIVITY_SELECT.unpack(pins.select_i)["engine"]], FULL)
        self.gated.update(queue for queue in Queue if pins.gated_i >> queue & 1)
        self.counts.update(self.uncounted)
        self.uncounted = []
        for queue in Queue:
            activity = self.activity(queue)
            self.cover.sample(queue=queue, activity=activity)
            self.uncounted.append(ACTIVITY_SELECT.pack(engine=queue, activity=activity))
            self.open[queue] += (pins.issue_i >> queue & 1) - (pins.done_i >> queue & 1)


class RandomActivity(BenchTest[MonitorEnv]):
    """Engines are mostly idle or mostly busy, while every count, and absent ones, are read."""

    def preset_counts(self, value: int) -> None:
        """So that a short test carries into the high bits."""
        for queue, register in COUNTS.items():
            setattr(self.pins, register, [value] * len(EngineActivity))
            setattr(self.pins, GATED[queue], value)
            self.env.gated[queue] = value
            for activity in EngineActivity:
                self.env.counts[ACTIVITY_SELECT.pack(engine=queue, activity=activity)] = value

    async def stimulus(self) -> None:
        rng, pins, env = self.rng, self.pins, self.env
        rounds = (0.1, 0x7FFF_FFFC, True), (0.4, 0, False), (0.6, FULL - 3, False), (0.2, 0, False)
        for issue_rate, preset, keeps in rounds:
            if preset:
                self.preset_counts(preset)
            for cycle in range(3 << ACTIVITY_SELECT.width + 1):
                pins.select_i = cycle // 3 % (1 << ACTIVITY_SELECT.width)
                for name in *LEVELS, "gated_i":
                    setattr(pins, name, rng.getrandbits(len(Queue)))
                issues = [n < MOST_OPEN and rng.random() < issue_rate for n in env.open]
                pins.issue_i = sum(issue << queue for queue, issue in enumerate(issues))
                pins.done_i = sum(
                    (env.open[queue] + issues[queue] > 0 and rng.random() < 0.4) << queue
                    for queue in Queue
                )
                await self.clock.cycles(1)
            pins.keep_i = env.keeps = keeps
            await self.reset()
            pins.keep_i = rng.getrandbits(1)  # which means nothing outside a reset
