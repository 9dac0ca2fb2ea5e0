"""Writes, read-backs and refusals match the model. `oasm_sequencer`'s bench runs whole programs."""

from quadring.spec.oasm import SHORTEST_TIMER, Csr, Fault, Wake
from quadring.timing import assemble
from quadring.timing.instructions import ONES
from quadring.timing.sequencer import ALL_ENGINES, COUNTS, Sequencer
from quadring_dv import BOOL, Bench, BenchTest, Covergroup, Env

BENCH = Bench()
ABSENT = 0x12
# PTR and EXC depend on the core around the CSRs.
TARGETS = [*(int(csr) for csr in Csr if csr not in (Csr.PTR, Csr.EXC)), ABSENT]
FORMS = ["CHI", "CLO", "AMK", "SFS"]


class CsrEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup("write", self, csr=TARGETS, form=FORMS, refused=BOOL)
        self.cover.cross("csr", "form")
        self.cover.cross("form", "refused")


class CsrTest(BenchTest[CsrEnv]):
    async def issue(self, form: str, csr: int, mask: int, value: int) -> None:
        pins = self.pins
        pins.chi_i, pins.clo_i, pins.amk_i, pins.sfs_i = (form == each for each in FORMS)
        pins.execute_i = 1
        pins.csr_i = pins.read_csr_i = csr
        pins.mask_i, pins.value_i = mask, value
        await self.clock.cycles(1)


class WritesAndReadBacks(CsrTest):
    """Every form of write to every CSR, each read back for the next instruction."""

    def modelled(self, line: str, mask: int = 0, value: int = 0) -> tuple[bool, int | None]:
        """Whether the model refuses the line, with these in $02 and $03, and the line's effect."""
        loads = [f"{op} - $0{r} {n}" for r, n in ((2, mask), (3, value)) for op in ("GLO", "GHI")]
        model = self.model
        model.program, model.address = assemble("\n".join([*loads, line])), 0
        model.reports.clear()
        *_, effect = (model.step() for _ in model.program)
        refused = any(fault == Fault.OPERAND_RANGE for _, fault in model.reports)
        return refused, effect.value & ONES if effect else None

    async def stimulus(self) -> None:
        pins, rng, self.model = self.pins, self.rng, Sequencer([])
        pins.engines_i = ALL_ENGINES
        writes = [(form, csr) for form in FORMS for csr in TARGETS] * 10
        for form, csr in rng.sample(writes, len(writes)):
            value = rng.randrange(7) if form == "SFS" else rng.getrandbits(32)
            any_mask = rng.choice([0, 1, 2, 3, ONES, rng.getrandbits(32)])
            mask = {"CHI": 0xFFF00000, "CLO": 0xFFFFF}.get(form, any_mask)
            operands = {"AMK": "$02 $03", "SFS": "$03"}.get(form, value)
            refused, effect = self.modelled(f"{form} - &{csr:02X} {operands}", mask, value)
            await self.issue(form, csr, mask, value)
            self.check(pins.refuses_o, refused, f"refusing {form} of {csr:#x}")
            self.check(pins.add_valid_o, csr in COUNTS and not refused, "add_valid_o")
            self.env.cover.sample(csr=csr, form=form, refused=refused)

            _, stored = self.modelled(f"AMK - PLAY 3.0 &{csr:02X}")
            self.check(pins.read_data_o if pins.read_exists_o else None, stored, f"CSR {csr:#x}")
            await self.issue("NOP", csr, 0, 0)
            self.check(pins.read_data_o if pins.read_exists_o else None, stored, "it once stored")
            self.check(pins.enable_o, self.model.enabled_engines, "enable_o")
            if effect is not None and csr in (Csr.TTL, Csr.DIO):
                self.check(pins.ttl_o, effect, "ttl_o")


class Timer(CsrTest):
    """A hold is woken one cycle before the instruction that the timer is for."""

    async def stimulus(self) -> None:
        await self.issue("CLO", Csr.RSM, 0xFFFFF, 1 << Wake.TIMER)
        for cycles in (SHORTEST_TIMER, 57):
            await self.issue("CLO", Csr.TIM, 0xFFFFF, cycles)
            self.pins.execute_i, self.pins.held_i = 0, 1
            for cycle in range(1, cycles):
                await self.clock.cycles(1)
                self.check(self.pins.wakes_o, cycle == cycles - 1, f"wakes_o in cycle {cycle}")
            self.pins.held_i = 0
