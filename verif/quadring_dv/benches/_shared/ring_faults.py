"""Each way in which the campaign does harm, and the causes for which frames may then be aborted."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from quadring.spec.frames import FaultCause, RingState
from quadring.spec.machine import FRAME_BITS
from quadring.spec.memory import DESCRIPTOR_ENTRY
from quadring.spec.packet import FlitKind
from quadring.spec.registers import REGISTERS, STATUS, LoadTarget
from quadring.spec.uop import COMPUTE_BODY, UOP, Opcode, Queue
from quadring_dv.benches._shared.link_faults import UNTIL_HEALED, LinkFault, Target
from quadring_dv.benches._shared.ring_upsets import UpsetTest

Cause = FaultCause
SILENCE = {Cause.TIMEOUT, Cause.LINK_DOWN}
DAMAGE = SILENCE | {Cause.SEQUENCE, Cause.FRAMING, Cause.NO_SLOT}
DAMAGE |= {Cause.HEADER_CRC, Cause.TRAILER_CRC, Cause.PAYLOAD_CRC}

Uop = dict[str, Any]


def _with_body(uop: Uop, **fields: int) -> Uop:
    body = COMPUTE_BODY.unpack(uop["body"]) | fields
    return uop | {"body": COMPUTE_BODY.pack(**body)}


BAD_UOPS: dict[str, tuple[Callable[[Uop], Uop], FaultCause]] = {
    "a fetch among computes": (lambda uop: uop | {"opcode": Opcode.EXTERNAL}, Cause.BAD_UOP),
    "another queue's": (lambda uop: uop | {"opcode": Opcode.SEND}, Cause.BAD_UOP),
    "no rows": (lambda uop: uop | {"rows": 0}, Cause.BAD_UOP),
    "rows beyond the tensor": (lambda uop: uop | {"row": 40}, Cause.BAD_UOP),
    "no such descriptor": (lambda uop: _with_body(uop, destination=256), Cause.BAD_DESCRIPTOR),
    "weights beyond the SRAM": (lambda uop: _with_body(uop, weights=60_000), Cause.BAD_ADDRESS),
    "waits for ever": (
        lambda uop: uop | {"wait0": {"enable": 1, "counter": 15, "step": 1}},
        Cause.TIMEOUT,
    ),
}
BAD_DESCRIPTORS = {
    "not in use": {"valid": 0},
    "empty ring": {"ring_rows": 0},
    "among the constants": {"base": 0},
    "beyond the SRAM": {"base": 60_000},
}


class FaultTest(UpsetTest):
    def build_phase(self) -> None:
        super().build_phase()
        self.faults: dict[str, tuple[float, Callable[[], Awaitable[None]]]] = {
            # Each with its share of a campaign. The slow ones have less.
            **{
                fault.name.lower().replace("_", " "): (share, partial(self.strike, fault))
                for fault, share in zip(LinkFault, (26, 12, 7, 8, 6, 5, 10, 3, 6, 4), strict=True)
            },
            "acks lost for good": (0.5, self.acks_lost_for_good),
            "dead for good": (0.5, self.dead_for_good),
            "stalled host": (1, self.stalled_host),
            "host abort": (4, self.host_abort),
            "wrong length": (2, self.wrong_length),
            "one frame aborted": (2, self.abort_one_frame),
            "stopped die": (3, self.stopped_die),
            "bad UOP": (1.5, self.bad_uop),
            "bad descriptor": (1.5, self.bad_descriptor),
            "double upset in an activation": (3, self.lost_activation),
            "double upset in a constant": (1, self.lost_constant),
            "upset in a program": (1.5, self.lost_program),
            "upset in a working RAM": (3, self.lost_working_word),
            "reset": (1, self.reset_in_mid_frame),
        }

    async def inject(self, kind: str) -> None:
        self.env.feed(self.rng.randint(1, 5))
        await self.clock.cycles(self.rng.randint(1, 200))
        await self.faults[kind][1]()
        self.note(kind=kind)
        self.env.endings["faults"] += 1

    async def strike(self, fault: LinkFault, length: int | None = None, **where: int) -> None:
        agent = self.env.faults

        def places() -> list[Target]:
            return [t for t in agent.targets(fault) if where.items() <= t._asdict().items()]

        await self.wait_for("an idle link", places)
        # Few links carry payload, yet only damage to that can spoil a result unnoticed.
        weights = [5 if place.position == FlitKind.PAYLOAD else 1 for place in places()]
        (target,) = self.rng.choices(places(), weights)
        # A fault on the wires that passes excuses no abort.
        self.env.excused |= DAMAGE if fault == LinkFault.UPSET else set()
        self.env.excused |= SILENCE if length == UNTIL_HEALED else set()
        agent.arm(fault, target, length)
        await self.wait_for(f"a flit for {fault.name} at {target}", lambda: agent.has_struck)
        self.note(fault=fault, vc=target.vc, position=target.position)
        if length is None and (where or self.rng.random() < 0.8):
            # Otherwise the next fault might abort the frames, and hide what this one did to them.
            await self.frames_end()

    async def an_abort(self) -> None:
        before = self.env.aborted
        await self.wait_for("an aborted frame", lambda: self.env.aborted > before)

    async def acks_lost_for_good(self) -> None:
        await self.strike(LinkFault.LOST_ACKS, UNTIL_HEALED)
        await self.an_abort()
        self.env.faults.heal()
        await self.wait_for("the link's return", lambda: self.env.faults.is_over)

    async def dead_for_good(self) -> None:
        """The ring gives up, aborts what it is offered, and stays down on a link that works."""
        await self.carries_on()
        retrains = await self.ring("RETRAINS")
        await self.strike(LinkFault.DEAD, UNTIL_HEALED)
        self.retries = False
        await self.wait_for("the link-down interrupt", lambda: self.pins.irq_o)
        limit = await self.ring("RETRAIN_LIMIT")
        self.check(await self.ring("RETRAINS") - retrains <= limit + 1, True, "bounded retrains")
        self.env.faults.heal()
        for _ in range(3):
            await self.an_abort()
        self.check(await self.status(), {"state": RingState.DOWN, "link_down": 1}, "RING_STATUS")
        self.retries = True

    async def stalled_host(self) -> None:
        """For longer than any time-out. It excuses no abort."""
        with self.rng.choice([self.env.sink, self.env.tensors]).stalled():
            await self.clock.cycles(self.frame_timeout * 5 // 4)

    async def wrong_length(self) -> None:
        most = self.network.input.words - 1
        excess = self.rng.choice([-1, 1]) * self.rng.choice([1, self.rng.randint(1, most)])
        self.env.excused.add(Cause.INPUT_SHORT if excess < 0 else Cause.INPUT_LONG)
        self.env.send(excess)

    async def abort_one_frame(self) -> None:
        self.env.excused.add(Cause.HOST_ABORT)
        newest = await self.ring("FRAMES_ADMITTED") - 1
        await self.set_ring("FRAME_ABORT", newest % (1 << FRAME_BITS))

    async def stopped_die(self) -> None:
        """One die's engines are reset, for an instant or a while, as the others run on."""
        die = self.rng.randrange(self.env.machine.dies)
        self.env.excused.add(Cause.STOPPED)
        await self.set_die(die, "CONTROL", 0)
        await self.clock.cycles(self.rng.choice([1, 20, 300]))
        await self.set_die(die, "CONTROL", 1)

    async def suffer(self, causes: set[FaultCause]) -> None:
        """Waits until a frame is aborted for one of these."""
        endings = self.env.endings
        before = sum(endings[cause.name] for cause in causes)
        await self.wait_for(
            f"an abort for {causes}", lambda: sum(endings[c.name] for c in causes) > before
        )

    async def bad_uop(self, name: str | None = None) -> None:
        name = name or self.rng.choice(list(BAD_UOPS))
        (spoil, cause), die = BAD_UOPS[name], self.rng.randrange(self.env.machine.dies)
        image = self.network.dies[die]
        uops = [UOP.unpack(entry) for entry in image.entries(LoadTarget.UOP)]
        at = self.rng.choice([i for i in image.queues[Queue.COMPUTE] if uops[i]["opcode"]])

        async def replace_with(uop: Uop) -> None:
            await self.set_die(die, "CONTROL", 0)
            await self.load_entries(die, LoadTarget.UOP, at, [UOP.pack(**uop)])
            await self.set_die(die, "CONTROL", 1)

        self.env.excused |= {Cause.STOPPED, cause}
        await replace_with(spoil(uops[at]))
        await self.suffer({cause})
        await replace_with(uops[at])
        self.note(uop=name)

    async def bad_descriptor(
        self, name: str | None = None, which: tuple[int, int] | None = None
    ) -> None:
        """It comes in through the shadow bank while frames run, and a second swap undoes it."""
        name = name or self.rng.choice(list(BAD_DESCRIPTORS))
        die, at = which or self.rng.choice(self.descriptors())
        entries = self.network.dies[die].entries(LoadTarget.DESCRIPTOR)
        fields = DESCRIPTOR_ENTRY.unpack(entries[at])
        fields["descriptor"] |= BAD_DESCRIPTORS[name]
        entries[at] = DESCRIPTOR_ENTRY.pack(**fields)
        causes = {Cause.BAD_DESCRIPTOR, Cause.BAD_ADDRESS, Cause.PACKET_REFUSED}
        self.env.excused |= causes
        await self.load_entries(die, LoadTarget.DESCRIPTOR, 0, entries)
        await self.swap(die)
        await self.suffer(causes)
        await self.swap(die)
        self.note(descriptor=name)

    async def swap(self, die: int) -> None:
        await self.set_die(die, "DESCRIPTOR_SWAP", 1)
        deadline = self.clock.cycle + 8 * self.frame_timeout
        while await self.env.bus.read(REGISTERS["STATUS"].address(die)) & STATUS.pack(
            swap_pending=1
        ):
            self.check(self.clock.cycle < deadline, True, "the swap comes in time")
            await self.clock.cycles(100)

    async def reset_in_mid_frame(self) -> None:
        """The frames in flight go with it. Memories keep what they held, which must not show."""
        self.env.depth = 0
        await self.reset()
        await self.start_ring()
