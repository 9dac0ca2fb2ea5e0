"""Plays the UOP RAM, the counters and the engine, and checks the queue's outputs every cycle."""

from collections import deque
from typing import Any

from quadring.run.model.machine import OPEN_UOPS, is_met, stamp
from quadring.spec.machine import FRAME_BITS, UOP_ADDRESS_BITS
from quadring.spec.uop import QUEUE_RANGE, STAMP, SYNC_UPDATE, UOP, Opcode
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    Fsm,
    StreamSink,
    reset_under_traffic,
)

ARCS = {
    "Fetch": ["Receive"],
    "Receive": ["Poll", "Safe"],
    "Poll": ["Compare"],
    "Compare": ["Sleep", "Poll", "Safe"],
    "Sleep": ["Poll"],
    "Safe": ["Fetch"],
}
BENCH = Bench(fsms=[Fsm("state_q", ARCS)])

QUIET = dict.fromkeys(("fetch_req_o", "poll_req_o", "head_valid_o", "issue_valid_o"), 0)
HALF_TURN = 1 << STAMP.width - 1
LEADS = {
    "furthest behind": -HALF_TURN,
    "just behind": -1,
    "level": 0,
    "furthest ahead": HALF_TURN - 1,
}
CHANGES = ("before the grant", "with the grant", "with the answer", "later")


class QueueEnv(Env):
    """Completes the UOPs that have issued, and checks their signals."""

    def build_phase(self) -> None:
        self.signals = StreamSink("signal", self)
        self.done_rate = 0.3
        self.cover = Covergroup(
            "uop",
            self,
            join=BOOL,
            wait0=BOOL,
            wait1=BOOL,
            lead=LEADS,
            change=CHANGES,
            open=range(OPEN_UOPS + 1),
        )
        self.cover.cross("join", "wait0", "wait1")
        self.clock.each_cycle(self.complete)

    def on_reset(self) -> None:
        self.open: deque[int | None] = deque()
        """The update of each UOP that has issued and not retired, if it signals."""
        self.finished = 0
        pins = self.pins
        pins.done_i = pins.fetch_gnt_i = pins.poll_gnt_i = pins.counters_changed_i = 0

    def complete(self) -> None:
        pins = self.pins
        update = self.open[0] if self.finished else None
        self.check(pins.signal_update_o if pins.signal_valid_o else None, update, "the signal")
        if self.finished and (update is None or self.signals.monitor.fired):
            self.open.popleft()
            self.finished -= 1
        self.finished += pins.done_i
        pins.done_i = self.finished < len(self.open) and self.rng.random() < self.done_rate


class QueueTest(BenchTest[QueueEnv]):
    async def expect(self, cycles: int, outputs: dict[str, int], **inputs: int) -> None:
        """Drives `inputs` for so many cycles, in which only the requests in `outputs` are up."""
        pins, expected = self.pins, QUIET | outputs
        for name, value in inputs.items():
            setattr(pins, name, value)
        for _ in range(cycles):
            await self.clock.cycles(1)
            self.check({name: getattr(pins, name) for name in expected}, expected, "outputs")
        for name in inputs:
            setattr(pins, name, 0)

    async def run_frames(self, frames: int, count: int) -> None:
        first = self.rng.randint(0, (1 << UOP_ADDRESS_BITS) - count)
        self.pins.range_i = QUEUE_RANGE.pack(first=first, count=count)
        await self.clock.cycles(1)  # whether a range is empty shows a cycle late
        for frame in range(frames):
            for address in range(first, first + count):
                await self.run_uop(address, frame % (1 << FRAME_BITS))
        self.pins.range_i = QUEUE_RANGE.pack(first=first, count=0)
        await self.clock.cycles(1)
        await self.expect(10, {}, fetch_gnt_i=1)
        await self.clock.until(lambda: not self.env.open)

    async def run_uop(self, address: int, frame: int) -> None:
        rng = self.rng
        opcode = Opcode.JOIN if rng.random() < 0.25 else rng.choice(list(Opcode)[1:])
        uop = UOP.unpack(rng.getrandbits(UOP.width))
        uop["opcode"] = opcode
        word, join = UOP.pack(**uop), opcode == Opcode.JOIN
        self.env.cover.sample(join=join, wait0=uop["wait0"]["enable"], wait1=uop["wait1"]["enable"])
        fetching = {"fetch_req_o": 1, "fetch_addr_o": address}
        await self.expect(rng.randrange(3), fetching)
        await self.expect(1, fetching, fetch_gnt_i=1)
        await self.expect(1, {}, fetch_uop_i=word)

        head = {} if join else {"head_valid_o": 1, "head_uop_o": word, "head_frame_o": frame}
        for wait in (uop["wait0"], uop["wait1"]):
            while wait["enable"] and not await self.answer_poll(wait, frame, head):
                pass
        if join:
            await self.expect(1, {}, issue_ready_i=rng.getrandbits(1))
        else:
            await self.issue(uop["signal"], frame, head)

    async def answer_poll(self, wait: dict[str, int], frame: int, head: dict[str, int]) -> bool:
        """Returns whether the answer met the wait. If not, some counter has changed since."""
        rng = self.rng
        lead = rng.choice([*LEADS.values(), rng.randrange(HALF_TURN)])
        value = (stamp(frame - wait["frames_back"], wait["step"]) + lead) % (2 * HALF_TURN)
        change = rng.choice(CHANGES)
        before, with_grant, with_answer, _ = (change == moment for moment in CHANGES)
        polling = head | {"poll_req_o": 1, "poll_counter_o": wait["counter"]}
        await self.expect(rng.randrange(2) + before, polling, counters_changed_i=before)
        await self.expect(1, polling, poll_gnt_i=1, counters_changed_i=with_grant)
        await self.expect(1, head, poll_stamp_i=value, counters_changed_i=with_answer)
        self.env.cover.sample(lead=lead)
        if is_met(wait, frame, [value] * (wait["counter"] + 1)):
            return True
        self.env.cover.sample(change=change)
        if not (with_grant or with_answer):
            await self.expect(rng.randrange(5), head)
            await self.expect(1, head, counters_changed_i=1)
        await self.expect(1, head)
        return False

    async def issue(self, signal: dict[str, Any], frame: int, head: dict[str, int]) -> None:
        env, issued = self.env, False
        while not issued:
            room, ready = len(env.open) < OPEN_UOPS, self.rng.random() < 0.6
            env.cover.sample(open=len(env.open))
            await self.expect(1, head | {"issue_valid_o": room}, issue_ready_i=ready)
            issued = room and ready
        update = SYNC_UPDATE.pack(counter=signal["counter"], stamp=stamp(frame, signal["step"]))
        env.open.append(update if signal["enable"] else None)


class SlowEngine(QueueTest):
    """At most four UOPs are open, whether the engine or the counters hold them up."""

    async def stimulus(self) -> None:
        self.env.done_rate = 0.03
        await self.run_frames(1, 35)
        await self.reset()
        self.env.done_rate, self.env.signals.rate = 1, 0.02
        await self.run_frames(20, 1)


class FramesAndResets(QueueTest):
    """The frame number wraps. A reset returns to the first UOP of frame 0."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, lambda: self.run_frames(34, self.rng.randint(2, 4)))
