"""A UOP is bad exactly if one of the rules for its opcode is broken."""

from random import Random
from typing import Any

from quadring.spec.kernels import ATTENTION_BODY, TAIL_BODY
from quadring.spec.layout import Layout
from quadring.spec.machine import MAX_SEGMENTS
from quadring.spec.norm import NORM_SEGMENTS
from quadring.spec.uop import (
    ARRAY_OPCODES,
    COMPUTE_BODY,
    COMPUTE_OPCODES,
    EXTERNAL_BODY,
    QUEUE_OPCODES,
    TRANSFER_BODY,
    UOP,
    Opcode,
    Queue,
)
from quadring_dv import BOOL, Bench, BenchTest, Config, Covergroup, Env

BENCH = Bench(configs=[Config(SyncCounters=20), Config(SyncCounters=128)])

KINDS = {
    **dict.fromkeys(COMPUTE_OPCODES, (Queue.COMPUTE, COMPUTE_BODY)),
    Opcode.INPUT: (Queue.INPUT, TRANSFER_BODY),
    Opcode.OUTPUT: (Queue.OUTPUT, TRANSFER_BODY),
    Opcode.SEND: (Queue.SEND, TRANSFER_BODY),
    Opcode.GRANT: (Queue.GRANT, TRANSFER_BODY),
    Opcode.ATTENTION: (Queue.COMPUTE, ATTENTION_BODY),
    Opcode.COLLECT: (Queue.TAIL, TAIL_BODY),
    Opcode.MERGE: (Queue.TAIL, TAIL_BODY),
    Opcode.EXTERNAL: (Queue.FETCH, EXTERNAL_BODY),
    Opcode.JOIN: (Queue.COMPUTE, COMPUTE_BODY),
}
Fields = dict[str, Any]
Path = tuple[str, ...]


def counts_of(opcode: Opcode) -> list[Path]:
    """The fields that may not be zero."""
    names = {
        Opcode.ATTENTION: ["tokens", "heads", "key_groups", "value_groups"],
        Opcode.COLLECT: ["keep", "classes"],
        Opcode.MERGE: ["keep", "classes"],
        Opcode.EXTERNAL: ["plane_words", "words", "planes"],
    }.get(opcode, [])
    paths: list[Path] = [("body", name) for name in names]
    if opcode in COMPUTE_OPCODES:
        paths += [("body", "segments"), *[("body", "tiles")] * (opcode in ARRAY_OPCODES)]
        paths += [
            ("body", "window", f"{name}_{side}")
            for name in ("kernel", "stride", "dilation")
            for side in "hw"
        ]
    return paths + [("rows",)] * (opcode not in (Opcode.JOIN, Opcode.GRANT, Opcode.EXTERNAL))


def syncs_of(opcode: Opcode) -> list[Path]:
    remote = [("body", "remote_signal")] * (opcode in (Opcode.SEND, Opcode.GRANT))
    return [("wait0",), ("wait1",), ("signal",), *remote]


def leaves(fields: Fields, path: Path = ()) -> list[Path]:
    return [
        leaf
        for name, value in fields.items()
        for leaf in (leaves(value, (*path, name)) if isinstance(value, dict) else [(*path, name)])
    ]


def put(fields: Fields, path: Path, value: Any) -> None:
    for name in path[:-1]:
        fields = fields[name]
    fields[path[-1]] = value


def most_segments(opcode: Opcode) -> int:
    return {Opcode.CONV: MAX_SEGMENTS, Opcode.PRODUCT: 2}.get(opcode, 1)


def good_uop(rng: Random, opcode: Opcode, body: Layout, counters: int) -> Fields:
    uop = UOP.unpack(rng.getrandbits(UOP.width))
    uop |= {"opcode": opcode, "body": body.unpack(rng.getrandbits(body.width))}
    for path in counts_of(opcode):
        put(uop, path, 1 << rng.randrange(4))
    for path in syncs_of(opcode):
        enable = rng.getrandbits(1)
        put(uop, (*path, "enable"), enable)
        put(uop, (*path, "counter"), counters - 1 if enable else counters)
    if opcode in COMPUTE_OPCODES:
        uop["body"]["segments"] = rng.choice([1, most_segments(opcode)])
    if opcode == Opcode.EXTERNAL:
        uop["body"]["offset"] = uop["body"]["plane_words"] - 1
    return uop


class CheckerEnv(Env):
    def build_phase(self) -> None:
        self.counters = self.parameter("SyncCounters")
        self.cover = Covergroup("uop", self, opcode=Opcode, bad=BOOL)
        self.cover.cross("opcode", "bad")


class EveryRule(BenchTest[CheckerEnv]):
    """For each opcode: every queue, every field at zero, and every bound from both sides."""

    async def judge(self, opcode: Opcode, queue: int, changes: dict[Path, int], bad: bool) -> None:
        body = KINDS[opcode][1]
        uop = good_uop(self.rng, opcode, body, self.env.counters)
        for path, value in changes.items():
            put(uop, path, value)
        self.pins.uop_i = UOP.pack(**uop | {"body": body.pack(**uop["body"])})
        self.pins.queue_i = 1 << queue
        await self.clock.cycles(1)
        self.check(self.pins.bad_o, 0, "bad_o with nothing fetched")
        self.pins.queue_i = 0
        await self.clock.cycles(1)
        self.check(self.pins.bad_o, bad, f"bad_o for {opcode.name} in queue {queue}, {changes}")
        self.env.cover.sample(opcode=opcode, bad=bad)

    async def stimulus(self) -> None:
        for opcode, (home, body) in KINDS.items():
            for queue in Queue:
                is_foreign = opcode not in (Opcode.JOIN, *QUEUE_OPCODES[queue])
                await self.judge(opcode, queue, {}, is_foreign)
            for path in leaves(good_uop(self.rng, opcode, body, self.env.counters))[1:]:
                await self.judge(opcode, home, {path: 0}, path in counts_of(opcode))
            for path in syncs_of(opcode):
                absent = {(*path, "enable"): 1, (*path, "counter"): self.env.counters}
                await self.judge(opcode, home, absent, True)
            if opcode in COMPUTE_OPCODES:
                too_many: dict[Path, int] = {("body", "segments"): most_segments(opcode) + 1}
                await self.judge(opcode, home, too_many, True)
                norm: dict[Path, int] = {("body", "segments"): NORM_SEGMENTS}
                await self.judge(opcode, home, norm | {("body", "tiles"): 0}, True)
                norm |= {path: 0 for path in counts_of(opcode) if "window" in path}
                await self.judge(opcode, home, norm, opcode != Opcode.DEPTHWISE)
        for offset in 700, 701:
            ring: dict[Path, int] = {("body", "plane_words"): 700, ("body", "offset"): offset}
            await self.judge(Opcode.EXTERNAL, Queue.SPILL, ring, True)
        self.pins.queue_i, self.pins.uop_i = 1, Opcode.EXTERNAL
        await self.clock.cycles(2)
        resetting = self.start(self.reset(4))
        await self.clock.cycles(3)
        self.check(self.pins.bad_o, 0, "bad_o in reset")
        self.pins.queue_i = 0
        await resetting
