"""Queues that wait for one another issue every UOP, in order and never before it is safe."""

from collections import deque
from random import Random
from typing import Any

from pyuvm import uvm_component

from quadring.run.model.machine import is_met, stamp
from quadring.spec.machine import FRAME_BITS
from quadring.spec.uop import QUEUE_RANGE, SYNC_UPDATE, UOP, Opcode, Queue
from quadring_dv import (
    BOOL,
    Beat,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
    find_signal,
    pack_lanes,
    reset_under_traffic,
)
from quadring_dv.benches._shared.ram_loading import load_during_reset
from quadring_dv.benches._shared.sequences.scheduler import NoisyLinkAndSlowEngines

# The programs need two counters for each queue, and one for the link.
BENCH = Bench(configs=[Config(UopDepth=40, SyncCounters=14), Config(UopDepth=16, SyncCounters=16)])

Uop = dict[str, Any]
WAITS = ("wait0", "wait1")


def random_program(
    rng: Random, queues: list[Queue], uops: int, counters: int, link_counter: int
) -> dict[Queue, list[Uop]]:
    """Fills the UOP RAM. Each UOP waits only for those made before it, so none can deadlock.

    A queue's first UOP waits for the link, which thereby keeps the queues within a few frames.
    """
    free = rng.sample([c for c in range(counters) if c != link_counter], counters - 1)
    program: dict[Queue, list[Uop]] = {queue: [] for queue in Queue}
    signals = [{"enable": 1, "counter": link_counter, "step": 1}]
    for index, queue in enumerate(queues + rng.choices(queues, k=uops - len(queues))):
        uop = UOP.unpack(rng.getrandbits(UOP.width))
        uop["opcode"] = Opcode.JOIN if rng.random() < 0.15 else rng.choice(list(Opcode)[1:])
        for wait in WAITS:
            chance = {"enable": int(rng.random() < 0.5), "frames_back": rng.choice([0, 0, 0, 1, 2])}
            uop[wait] = rng.choice(signals[-4:]) | chance
        if not program[queue]:
            uop[rng.choice(WAITS)] = signals[0] | {"frames_back": 0}
        counter = free[2 * queue + rng.getrandbits(1)]
        uop["signal"] = {
            "enable": int(rng.random() < 0.7),
            "counter": counter,
            "step": 99 * index + 1,
        }
        if uop["signal"]["enable"] and uop["opcode"] != Opcode.JOIN:
            signals.append(uop["signal"])
        program[queue].append(uop)
    return program


class Engine(StreamSink):
    """Takes one queue's UOPs, and completes them in order after a while."""

    def __init__(self, queue: Queue, parent: uvm_component) -> None:
        super().__init__("issue", parent, lane=queue)
        ports = ("head_valid_o", "head_uop_o", "head_frame_o", "done_i")
        self.shown, self.uop, self.frame, self.done = (
            find_signal(port, queue, len(Queue)) for port in ports
        )
        self.running: deque[tuple[dict[str, int], int]] = deque()

    def on_reset(self) -> None:
        super().on_reset()
        self.running.clear()
        self.done.update(0)


class SchedulerEnv(Env):
    def build_phase(self) -> None:
        self.counter_count = self.parameter("SyncCounters")
        self.engines = [Engine(queue, self) for queue in Queue]
        self.link = StreamSource("remote", self)
        self.link.observe(self.take_update)
        self.issues = Scoreboard("issues", self, key=lambda issue: issue["queue"])
        self.cover = Covergroup("issue", self, queue=list(Queue), after_join=BOOL, together=BOOL)
        self.cover.cross("queue", "after_join")
        self.clock.each_cycle(self.follow)
        self.clock.each_cycle(self.check_turns)

    def on_reset(self) -> None:
        self.age = 0
        self.overtakers = {ram: [0] * len(Queue) for ram in ("fetch", "poll")}
        self.fetched: set[int] = set()
        self.counters = [0] * self.counter_count
        self.upcoming: list[deque[Beat]] = [deque() for _ in Queue]

    def expect(self, program: dict[Queue, list[Uop]], frames: int) -> None:
        self.uops = {queue: {UOP.pack(**uop) for uop in uops} for queue, uops in program.items()}
        for queue, uops in program.items():
            for frame in range(frames):
                waits: list[dict[str, int]] = []
                for uop in uops:
                    waits += [uop[wait] for wait in WAITS]
                    if uop["opcode"] != Opcode.JOIN:
                        head = {"uop": UOP.pack(**uop), "frame": frame % (1 << FRAME_BITS)}
                        self.issues.expect({"queue": queue, "shown": 1} | head)
                        self.upcoming[queue].append(
                            Beat(frame=frame, waits=waits, signal=uop["signal"])
                        )
                        waits = []

    def take_update(self, word: int) -> None:
        update = SYNC_UPDATE.unpack(word)
        self.check(self.pins.ready_o, 1, "ready_o when an update is taken")
        self.counters[update["counter"]] = stamp(**update["stamp"])

    def follow(self) -> None:
        self.check(self.pins.ready_o, self.age >= self.counter_count, "ready_o")
        if self.age < self.counter_count:
            self.check(self.pins.head_valid_o, 0, "head_valid_o before ready_o")
        self.age += 1
        for queue in Queue:
            if self.pins.fetched_o >> queue & 1:
                self.check(self.pins.fetched_uop_o in self.uops[queue], True, "a fetch's queue")
                self.fetched.add(self.pins.fetched_uop_o)
        issuing = [queue for queue in Queue if self.engines[queue].monitor.fired]
        for queue in issuing:
            self.cover.sample(together=len(issuing) > 1)
            self.check_issue(queue)
        for engine in self.engines:
            finishing = bool(engine.running) and self.rng.random() < 0.2
            engine.done.update(finishing)
            if finishing:
                signal, frame = engine.running.popleft()
                if signal["enable"]:
                    self.counters[signal["counter"]] = stamp(frame, signal["step"])

    def check_turns(self) -> None:
        """No queue is served twice at either RAM while another waits there."""
        for ram, overtakers in self.overtakers.items():
            served = getattr(self.pins, f"{ram}_gnt")
            waiting = getattr(self.pins, f"{ram}_req") & ~served
            for queue in Queue:
                if waiting >> queue & 1:
                    self.check(overtakers[queue] & served, 0, f"a second {ram} before {queue.name}")
                    overtakers[queue] |= served
                else:
                    overtakers[queue] = 0

    def check_issue(self, queue: Queue) -> None:
        engine = self.engines[queue]
        self.check(engine.uop.read() in self.fetched, True, "the UOP was shown as it was fetched")
        head = {
            "shown": engine.shown.read(),
            "uop": engine.uop.read(),
            "frame": engine.frame.read(),
        }
        self.issues.actual({"queue": queue} | head)
        due = self.upcoming[queue].popleft()
        unmet = [wait for wait in due.waits if not is_met(wait, due.frame, self.counters)]
        self.check(unmet, [], f"unmet waits of a UOP that {queue.name} issued")
        engine.running.append((due.signal, due.frame))
        self.cover.sample(queue=queue, after_join=len(due.waits) > len(WAITS))


class SchedulerTest(BenchTest[SchedulerEnv]):
    timeout_cycles = 20_000

    async def load(self, queues: list[Queue]) -> None:
        uops, counters = self.parameter("UopDepth"), self.env.counter_count
        self.link_counter = self.rng.randrange(counters)
        self.program = random_program(self.rng, queues, uops, counters, self.link_counter)
        words: list[int] = []
        ranges = {}
        for queue in self.rng.sample(list(Queue), len(Queue)):
            ranges[queue] = QUEUE_RANGE.pack(first=len(words), count=len(self.program[queue]))
            words += [UOP.pack(**uop) for uop in self.program[queue]]
        self.pins.ranges_i = pack_lanes([ranges[queue] for queue in Queue], QUEUE_RANGE.width)
        await load_during_reset(self, "load_uop_i", words)

    async def run_frames(self, frames: int) -> None:
        env = self.env
        env.expect(self.program, frames)
        for frame in range(frames):
            while any(uops and uops[0].frame < frame - 1 for uops in env.upcoming):
                await self.clock.cycles(4)
            await env.link.send(
                [SYNC_UPDATE.pack(counter=self.link_counter, stamp=stamp(frame, 1))]
            )
        await self.drain()


class FramesWrap(SchedulerTest):
    """All the queues run until the stamps have wrapped."""

    async def stimulus(self) -> None:
        await self.load(list(Queue))
        await self.run_frames((1 << FRAME_BITS) + 2)


class ConstrainedUpdates(SchedulerTest):
    """Updates that nothing waits for release no UOP, and delay none for good."""

    async def stimulus(self) -> None:
        await self.load(list(Queue))
        uops = (uop for queue in self.program.values() for uop in queue)
        used = {uop[field]["counter"] for uop in uops for field in (*WAITS, "signal")}
        spare = sorted({*range(self.env.counter_count)} - used)
        await NoisyLinkAndSlowEngines.run(self.env, frames=self.run_frames(3), spare_counters=spare)


class IdleQueuesAndResets(SchedulerTest):
    """Some queues are empty. A reset clears the counters and keeps the UOPs."""

    async def stimulus(self) -> None:
        for used in (2, 3, 4, 5, 5, 5):
            await self.load(self.rng.sample(list(Queue), used))
            await self.run_frames(1)
        await self.reset()
        await reset_under_traffic(self, lambda: self.run_frames(2), longest=150)


class NoWakeUpIsLost(SchedulerTest):
    """A lone update wakes its queue, in whichever cycle around the queue's poll it comes."""

    async def stimulus(self) -> None:
        self.full_speed()
        last = self.env.counter_count - 1
        wait = {"enable": 1, "counter": last, "step": 1, "frames_back": 0}
        uop = UOP.unpack(UOP.pack(opcode=Opcode.CONV, wait0=wait))
        self.pins.ranges_i = QUEUE_RANGE.pack(count=1)
        for delay in range(self.env.counter_count + 10):
            await load_during_reset(self, "load_uop_i", [UOP.pack(**uop)])
            self.env.expect({Queue.COMPUTE: [uop]}, frames=1)
            await self.clock.cycles(delay)
            await self.env.link.send([SYNC_UPDATE.pack(counter=last, stamp=stamp(0, 1))])
            await self.clock.cycles(10)
            self.check(self.env.issues.pending, 0, f"UOPs asleep after an update in cycle {delay}")
