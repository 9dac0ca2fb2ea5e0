"""Queues that wait for one another issue every UOP, in order and never before it is safe."""

from collections import deque
from collections.abc import Iterator
from itertools import count
from random import Random
from typing import Any

from quadring.run.model.machine import OPEN_UOPS, is_met, stamp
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
    StreamSink,
    StreamSource,
    pack_lanes,
    reset_under_traffic,
    unpack_lanes,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.ram_loading import EveryEdge, load_during_reset
from quadring_dv.benches._shared.sequences.scheduler import NoisyLinkAndSlowEngines

# The programs need two counters for each queue, and one for the link.
BENCH = Bench(
    configs=[Config(UopDepth=40, SyncCounters=18), Config(UopDepth=4096, SyncCounters=32)],
    probes=ram_checks.PROBES,
)

Uop = dict[str, Any]
WAITS = ("wait0", "wait1")
TURNS = ("fetch_req", "fetch_gnt", "poll_req", "poll_gnt")
"""The inner signals that the environment reads, for the `watches` of a larger bench."""
CYCLES_PER_WAIT = 32  # ample, even with every queue fetching and polling


def random_program(
    rng: Random, queues: list[Queue], uops: int, counters: int, link_counter: int
) -> dict[Queue, list[Uop]]:
    """Each UOP waits only for those made before it, so none can deadlock.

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


def queues_in(mask: int) -> list[Queue]:
    return [queue for queue in Queue if mask >> queue & 1] if mask else []


def issues_of(words: list[int]) -> Iterator[Beat]:
    """A queue's UOPs in every frame, each with its own waits and those of the JOINs before it."""
    uops, waits = [UOP.unpack(word) for word in words], []
    for frame in count() if any(uop["opcode"] != Opcode.JOIN for uop in uops) else ():
        for word, uop in zip(words, uops, strict=True):
            waits += [(uop[wait], frame) for wait in WAITS]
            if uop["opcode"] != Opcode.JOIN:
                yield Beat(uop=word, frame=frame, waits=waits, signal=uop["signal"])
                waits = []


class Engine(StreamSink):
    """Takes one queue's UOPs, and completes them in order after a while."""

    def __init__(self, queue: Queue, parent: Env) -> None:
        super().__init__("issue", parent, lane=queue)
        ports = ("head_valid_o", "head_uop_o", "head_frame_o", "done_i")
        self.shown, self.uop, self.frame, self.done = (
            parent.signal(port, queue, len(Queue)) for port in ports
        )
        self.running: deque[Beat] = deque()

    def drive(self) -> None:
        super().drive()
        if not self.is_passive:
            self.done.update(bool(self.running) and self.rng.random() < 0.2)

    def on_reset(self) -> None:
        super().on_reset()
        self.running.clear()
        if not self.is_passive:
            self.done.update(0)


class SchedulerEnv(Env):
    def build_phase(self) -> None:
        self.counter_count = self.parameter("SyncCounters")
        self.engines = [Engine(queue, self) for queue in Queue]
        self.link = StreamSource("remote", self)
        self.link.observe(self.take_update)
        self.ram: dict[int, int] = {}
        self.cover = Covergroup("issue", self, queue=list(Queue), after_join=BOOL, together=BOOL)
        self.cover.cross("queue", "after_join")
        EveryEdge(self.clock, self.take_load)
        self.clock.each_cycle(self.follow)
        self.clock.each_cycle(self.check_turns)

    def on_reset(self) -> None:
        self.age = 0
        self.overtakers: dict[str, dict[Queue, int]] = {"fetch": {}, "poll": {}}
        self.fetched: set[int] = set()
        self.counters = [0] * self.counter_count
        self.due: dict[Queue, Beat] = {}
        """The next UOP of each queue that has any."""
        self.delays = [0] * len(Queue)

    def take_load(self) -> None:
        if self.pins.load_valid_i:
            self.ram[self.pins.load_index_i] = self.pins.load_uop_i

    def start_queues(self) -> None:
        ranges = map(
            QUEUE_RANGE.unpack, unpack_lanes(self.pins.ranges_i, len(Queue), QUEUE_RANGE.width)
        )
        self.uops = [[self.ram[r["first"] + n] for n in range(r["count"])] for r in ranges]
        self.issues = [issues_of(words) for words in self.uops]
        self.due = {queue: first for queue in Queue if (first := next(self.issues[queue], None))}

    def take_update(self, word: int) -> None:
        update = SYNC_UPDATE.unpack(word)
        self.check(self.pins.ready_o, 1, "ready_o when an update is taken")
        self.counters[update["counter"]] = stamp(**update["stamp"])

    def follow(self) -> None:
        if not self.age:
            self.start_queues()
        self.check(self.pins.ready_o, self.age >= self.counter_count, "ready_o")
        if self.age < self.counter_count:
            self.check(self.pins.head_valid_o, 0, "head_valid_o before ready_o")
        self.age += 1
        for queue in queues_in(self.pins.fetched_o):
            self.check(self.pins.fetched_uop_o in self.uops[queue], True, "a fetch's queue")
            self.fetched.add(self.pins.fetched_uop_o)
        issuing = [queue for queue in Queue if self.engines[queue].monitor.fired]
        for queue in issuing:
            self.cover.sample(together=len(issuing) > 1)
            self.check_issue(queue)
        for queue in queues_in(self.pins.done_i):
            if (uop := self.engines[queue].running.popleft()).signal["enable"]:
                self.counters[uop.signal["counter"]] = stamp(uop.frame, uop.signal["step"])
        if self.age > self.counter_count and not self.age % CYCLES_PER_WAIT:
            self.check_progress()

    def unmet_waits(self, uop: Beat) -> list[dict[str, int]]:
        return [wait for wait, frame in uop.waits if not is_met(wait, frame, self.counters)]

    def check_progress(self) -> None:
        for queue, uop in self.due.items():
            engine = self.engines[queue]
            may_wait = engine.monitor.is_stalled or len(engine.running) == OPEN_UOPS
            self.delays[queue] = 0 if may_wait or self.unmet_waits(uop) else self.delays[queue] + 1
            is_late = self.delays[queue] > len(uop.waits)
            self.check(is_late, False, f"{queue.name} holds back a UOP whose waits are met")

    def check_turns(self) -> None:
        """No queue is served twice at either RAM while another waits there."""
        for ram, overtakers in self.overtakers.items():
            served = getattr(self.pins, f"{ram}_gnt")
            waiting = getattr(self.pins, f"{ram}_req") & ~served
            self.overtakers[ram] = {}
            for queue in queues_in(waiting):
                before = overtakers.get(queue, 0)
                self.check(before & served, 0, f"a second {ram} before {queue.name}")
                self.overtakers[ram][queue] = before | served

    def check_issue(self, queue: Queue) -> None:
        self.check(queue in self.due, True, f"{queue.name} has a UOP to issue")
        engine, due = self.engines[queue], self.due[queue]
        head = Beat(shown=engine.shown.read(), uop=engine.uop.read(), frame=engine.frame.read())
        expected = Beat(shown=1, uop=due.uop, frame=due.frame % (1 << FRAME_BITS))
        self.check(head, expected, f"the issue of {queue.name}")
        self.check(head.uop in self.fetched, True, "the UOP was shown as it was fetched")
        self.check(self.unmet_waits(due), [], f"unmet waits of a UOP that {queue.name} issued")
        engine.running.append(due)
        self.due[queue], self.delays[queue] = next(self.issues[queue]), 0
        self.cover.sample(queue=queue, after_join=len(due.waits) > len(WAITS))


class SchedulerTest(BenchTest[SchedulerEnv]):
    timeout_cycles = 20_000

    async def load(self, queues: list[Queue]) -> None:
        depth, counters = self.parameter("UopDepth"), self.env.counter_count
        uops = depth if depth < 100 else 16
        self.link_counter = self.rng.randrange(counters)
        self.program = random_program(self.rng, queues, uops, counters, self.link_counter)
        words: list[int] = []
        places: list[int] = []
        ranges = {}
        # The queues lie anywhere in the RAM, and the last of them ends it.
        gaps = sorted(self.rng.choices(range(depth - uops + 1), k=len(Queue) - 1))
        order = self.rng.sample(list(Queue), len(Queue))
        for queue, skipped in zip(order, [*gaps, depth - uops], strict=True):
            first, length = len(words) + skipped, len(self.program[queue])
            ranges[queue] = QUEUE_RANGE.pack(first=first % depth, count=length)
            places += range(first, first + length)
            words += [UOP.pack(**uop) for uop in self.program[queue]]
        self.pins.ranges_i = pack_lanes([ranges[queue] for queue in Queue], QUEUE_RANGE.width)
        await load_during_reset(self, "load_uop_i", words, places)

    async def run_frames(self, frames: int) -> None:
        env = self.env
        for frame in range(frames):
            while any(uop.frame < frame - 1 for uop in env.due.values()):
                await self.clock.cycles(4)
            await env.link.send(
                [SYNC_UPDATE.pack(counter=self.link_counter, stamp=stamp(frame, 1))]
            )
        await self.clock.until(lambda: all(uop.frame == frames for uop in env.due.values()))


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
            await self.clock.cycles(delay)
            await self.env.link.send([SYNC_UPDATE.pack(counter=last, stamp=stamp(0, 1))])
            await self.clock.cycles(10)
            issued = self.env.due[Queue.COMPUTE].frame
            self.check(issued, 1, f"UOPs issued after an update in cycle {delay}")


class DamagedRams(FramesWrap):
    """Each RAM answers the host, and reports a damaged word and no other."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams = ram_checks.rams_below("u_scheduler")
        await ram_checks.ask_every_ram(self, rams)
        await ram_checks.check_rams(self, super().stimulus, rams)
