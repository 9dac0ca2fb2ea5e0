"""No slot has two owners, and each is freed and credited once, when nothing needs it."""

from quadring.spec.frames import SLOT_OWNER
from quadring.spec.packet import CREDIT_BITS, SLOT_BITS, VC_SLOTS, VCS
from quadring_dv import BOOL, BenchTest, Covergroup, Env, pack_lanes
from quadring_dv.benches._shared.link_traffic import credit_code


def slots_of(vc: int) -> range:
    return range(vc * VC_SLOTS, (vc + 1) * VC_SLOTS)


class AllocatorEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup(
            "slots",
            self,
            vc=range(VCS),
            vacant=range(VC_SLOTS + 1),
            deliver=BOOL,
            forward=BOOL,
            unneeded={"one": 1, "several": range(2, VC_SLOTS + 1)},
            trespasser=["delivered", "forwarded"],
        )
        self.cover.cross("vc", "vacant")
        self.cover.cross("deliver", "forward")

    def connect_phase(self) -> None:
        self.clock.each_cycle(self.step)

    def on_reset(self) -> None:
        self.needs: dict[int, set[str]] = {}
        """What must still happen to each held slot."""
        self.owners: dict[int, int] = {}
        self.freed = [0] * VCS
        self.trespassed = False
        if not self.is_passive:
            for name in "claim", "settle", "delivered", "forwarded":
                setattr(self.pins, f"{name}_i", 0)

    def step(self) -> None:
        pins, needs = self.pins, self.needs
        credits = pack_lanes(map(credit_code, self.freed), CREDIT_BITS)
        self.check(pins.freed_gray_o, credits, "freed_gray_o")
        self.check(pins.held_o, sum(1 << slot for slot in needs), "held_o")
        self.check(pins.trespass_o, self.trespassed, "trespass_o")
        vacant = [slot for slot in slots_of(pins.claim_vc_i) if slot not in needs]
        self.check(pins.claim_ok_o, bool(vacant), "claim_ok_o")
        for vc in range(VCS):
            if unneeded := [slot for slot in slots_of(vc) if needs.get(slot) == set()]:
                self.cover.sample(unneeded=len(unneeded))
                del needs[unneeded[0]]
                self.freed[vc] += 1
        if pins.claim_i:
            self.cover.sample(vc=pins.claim_vc_i, vacant=len(vacant))
        if pins.claim_i and vacant:
            self.check(pins.claim_slot_o, vacant[0], "claim_slot_o")
            needs[vacant[0]] = {"settle"}
        if pins.settle_i:
            uses = {"delivered": pins.settle_deliver_i, "forwarded": pins.settle_forward_i}
            needs[pins.settle_slot_i] = {use for use, wanted in uses.items() if wanted}
            self.owners[pins.settle_slot_i] = pins.settle_owner_i
            self.cover.sample(deliver=uses["delivered"], forward=uses["forwarded"])
        self.trespassed = False
        for use in "delivered", "forwarded":
            if getattr(pins, f"{use}_i"):
                slot = getattr(pins, f"{use}_slot_i")
                if getattr(pins, f"{use}_owner_i") == self.owners[slot]:
                    needs[slot].remove(use)
                else:
                    self.cover.sample(trespasser=use)
                    self.trespassed = True


class RandomLifetimes(BenchTest[AllocatorEnv]):
    """Slots are claimed, settled and finished in any order, by their owners and by others."""

    async def stimulus(self) -> None:
        rng, pins = self.rng, self.pins
        for claim_rate, finish_rate in (0.2, 0.8), (0.6, 0.6), (0.9, 0.2):
            for _ in range(400):
                pins.claim_i, pins.claim_vc_i = rng.random() < claim_rate, rng.randrange(VCS)
                pins.settle_deliver_i = rng.getrandbits(1)
                pins.settle_forward_i = rng.getrandbits(1)
                for event in "settle", "delivered", "forwarded":
                    due = [slot for slot, needs in self.env.needs.items() if event in needs]
                    fire = bool(due) and rng.random() < finish_rate
                    slot = rng.choice(due) if fire else rng.getrandbits(SLOT_BITS)
                    setattr(pins, f"{event}_i", fire)
                    setattr(pins, f"{event}_slot_i", slot)
                    owner = rng.getrandbits(SLOT_OWNER.width)
                    if fire and event != "settle":
                        stranger = (rng.random() < 0.15) << rng.randrange(SLOT_OWNER.width)
                        owner = self.env.owners[slot] ^ stranger
                    setattr(pins, f"{event}_owner_i", owner)
                await self.clock.cycles(1)
            await self.reset()
