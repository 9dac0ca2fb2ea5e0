"""Every output matches the model of the sequencer in every cycle."""

from quadring.spec.oasm import SEQUENCER_STATUS, TCS_WORDS, TRIGGER_CYCLES, Fault
from quadring.spec.ram_access import RAM_RESPONSE
from quadring.timing import assemble
from quadring_dv import Bench, Config, Fsm
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.promises import throughout, within
from quadring_dv.benches._shared.ram_backdoor import flip, word_of

from .corners import ENGINES, corner_programs
from .lockstep import LockstepTest, Surroundings, trigger_wires
from .programs import FAULTS, csr_programs, random_program

ARCS = {
    "Start": ["Refill"],
    "Refill": ["Run"],
    "Run": ["Refill", "Pause", "Hold", "Stopped"],
    "Pause": ["Run"],
    "Hold": ["Run"],
    "Stopped": [],
}
BENCH = Bench(
    configs=[Config(OasmWords=160), Config(OasmWords=128, only="verilator")],
    fsms=[Fsm("state_q", ARCS)],
    probes=ram_checks.PROBES,
)

MARK, HALT = "AMK - PLAY 3.0 1", "CLO - EXC 1"
CLEARING = TCS_WORDS + 40
AWAIT_CODE_7 = ["SFS - SCP CDM", "CHI - SCP 0x80000000", "CLO - SCP 7"]


def program(*lines: str) -> list[int]:
    return assemble("\n".join(lines))


class RandomPrograms(LockstepTest):
    """Any instructions and wake-ups in any order, each program cut short by a reset."""

    async def stimulus(self) -> None:
        for _ in range(12):
            around = Surroundings(self.rng.choice([0.1, 0.3]), engines=self.rng.getrandbits(6))
            await self.execute(random_program(self.rng, self.env.words), 500, around)


class CycleCounts(LockstepTest):
    """Words between two marks take the cycles that RTMQ v2 gives them."""

    async def stimulus(self) -> None:
        def timer(cycles: int, work: int) -> list[str]:
            return [f"CLO - TIM {cycles}", *["NOP -"] * work, "NOP H"]

        steps = [
            (1, ["CLO - RSM 4"]),
            (7, ["NOP P"]),
            (10, ["AMK P PTR 3.0 2", HALT]),
            (7, ["AMK P PTR $00 2"]),
            (10, timer(10, 0)),
            (10, timer(10, 8)),
            (300, timer(300, 3)),
            # A call and its return.
            (30, ["AMK P PTR 3.0 2", "AMK P PTR 3.0 2", "AMK P PTR 2.0 LNK"]),
        ]
        lines, marks = [MARK], [0]
        for cycles, words in steps:
            lines += [*words, MARK]
            marks.append(marks[-1] + cycles + 1)
        trace = await self.execute(program(*lines, HALT), 500)
        self.check(trace.marks, marks, "cycles of the marks")
        self.check(trace.faults, 1 << Fault.HALT, "faults")


class EarlyWakeUps(LockstepTest):
    """A write to RSM discards the timer's wake-up, but no trigger and no level."""

    async def stimulus(self) -> None:
        late = ["CLO - RSM 4", "CLO - TIM 10", "NOP P", "NOP P"]
        trace = await self.execute(program(*late, "NOP H", MARK, *late, "CLO H RSM 4", MARK), 60)
        self.check(trace.marks, [18], "marks after a late hold")
        self.check(trace.faults, 1 << Fault.LATE_HOLD, "faults")

        trace = await self.execute(program(*late[:2], HALT), 30)
        self.check(trace.faults, 1 << Fault.HALT, "faults when the timer ends after a halt")

        twice = program(*AWAIT_CODE_7, "NOP P", *["CLO H RSM 2", MARK] * 2, HALT)
        trace = await self.execute(twice, 60, Surroundings(triggers={1: 7, 20: 8, 30: 7}))
        self.check(trace.marks, [12, 35], "marks after an early trigger and a wrong code")

        twice = program(*["CLO H RSM 8", MARK] * 3, HALT)
        trace = await self.execute(twice, 30, Surroundings(awaited=range(5, 9)))
        self.check(trace.marks, [6, 9], "marks while the UOPs have issued")

        # The status says that these wait: no timer runs for the one, and the other ignores it.
        for hold in ["CLO H RSM 4"], ["CLO - TIM 40", "CLO H RSM 8"]:
            trace = await self.execute(program(*hold, MARK), 20)
            self.check(trace.marks, [], "marks with no wake-up")


class TriggerLatency(LockstepTest):
    """The compiler's constant is the time from a write of TRIG to a slave's next instruction."""

    async def stimulus(self) -> None:
        words = program(*AWAIT_CODE_7, "CLO - TRIG 7", "CLO H RSM 2", MARK, HALT)
        trace = await self.execute(words, 30, Surroundings(loopback=True))
        self.check(trace.marks, [len(AWAIT_CODE_7) + TRIGGER_CYCLES], "the slave's mark")


class UnheardTrigger(LockstepTest):
    """No slave counts as armed until the last trigger is heard, and each arrival is reported."""

    async def stimulus(self) -> None:
        pins = self.pins
        pins.unheard_i = 1
        await self.start_program(program("CLO H RSM 16", MARK, HALT), ENGINES)
        await throughout(self.clock, 20, lambda: not pins.add_valid_o, "the hold lasts")
        pins.unheard_i = 0
        await within(self.clock, 2, lambda: pins.add_valid_o, "the hold's end")
        pins.triggers_i = trigger_wires(toggle=1)
        await within(self.clock, 6, lambda: pins.heard_o, "heard_o")


class KeptPins(LockstepTest):
    """A reset that keeps the pins makes no edge, and nor does the program that starts after it."""

    async def stimulus(self) -> None:
        words = program("SFS - DIO INV", "CLO - DIO 0x0F", "CLO - TTL 0x31", HALT)
        levels = (await self.execute(words, 20)).pins[-1][1]
        self.check(levels, 0x3E, "the pins before the reset")
        self.pins.keep_pins_i = 1
        steady = self.start(
            throughout(self.clock, CLEARING, lambda: self.pins.ttl_o == levels, "ttl_o")
        )
        await self.reset()
        self.pins.start_i = 1
        await steady
        self.check(SEQUENCER_STATUS.unpack(self.pins.status_o)["started"], 1, "a second run")
        self.pins.keep_pins_i = 0
        await self.execute(program(HALT), 5)


class Faults(LockstepTest):
    """A bad instruction does nothing and stops the core. After other faults it goes on."""

    async def stimulus(self) -> None:
        for fault, words in FAULTS:
            trace = await self.execute([*program(MARK), *words, *program(MARK)], 40)
            expected = [[0], 1 << fault | 1 << Fault.HALT]
            self.check([trace.marks, trace.faults], expected, f"after {words[-1]:08X}")
        trace = await self.execute([0] * self.env.words, self.env.words + 5)
        self.check(trace.faults, 1 << Fault.FETCH_RANGE | 1 << Fault.HALT, "running off the end")

        words = program("CLO - INIT 3", "CLO - TIMEOUT 20", "CLO H RSM 2", MARK, "CLO H RSM 0")
        trace = await self.execute(words, 40, Surroundings(engines=1))
        expected = [[23], 1 << Fault.INIT_FAILURE | 1 << Fault.TRIGGER_TIMEOUT]
        self.check([trace.marks, trace.faults], expected, "after a failed init and a time-out")


class EveryCsr(LockstepTest):
    """Each form of write sets and clears the bits of each CSR, or is refused."""

    async def stimulus(self) -> None:
        for words in csr_programs(self.rng, self.env.words):
            trace = await self.execute(words, 10 * self.env.words)
            self.check(trace.faults >> Fault.HALT & 1, 1, "the program ran to its end")


class FarJumps(LockstepTest):
    """A jump beyond the program traps, and the handler finds all of its address in LNK."""

    async def stimulus(self) -> None:
        lines = ["CLO P PTR 4", "CLO - EHN 1", "AMK - TTL $01 LNK", "AMK P PTR 2.0 $02"]
        lines += ["CLO - EHN 1", "CLO - EXC 0xFFE"]
        targets = [0xFFFF_FFF0, 0x5555_5555, 0xAAAA_AAAA, self.env.words]
        for target in targets:
            lines += [f"GLO - $02 {len(lines) + 4}", f"GLO - $03 {target}", f"GHI - $03 {target}"]
            lines += ["AMK P PTR 2.0 $03"]
        trace = await self.execute(program(*lines, HALT), 250)
        self.check(len(trace.pins), len(targets), "traps")


class Corners(LockstepTest):
    """Reads of EXC, blocked traps, stale wake-ups and near-miss encodings follow the model."""

    async def stimulus(self) -> None:
        for words in corner_programs():
            trace = await self.execute(words, 1500, Surroundings(engines=ENGINES))
            self.check(trace.faults >> Fault.HALT & 1, 1, "the program ran to its end")


class DamagedProgram(LockstepTest):
    """A damaged word stops the core as it would issue. One that is only fetched is no fault."""

    simulators = ("verilator",)

    async def run_with_damage(self, lines: list[str], at: int) -> tuple[int, int]:
        """Returns how many marks were made, and how many cycles reported a loss."""
        starting = self.start(self.start_program(program(*lines), ENGINES))
        await self.clock.until(lambda: self.pins.start_i == 0 and self.pins.engines_i)
        await self.clock.cycles(TCS_WORDS // 2)
        flip(word := word_of("u_program.u_ram", at), self.rng.randrange(word.width))
        await starting
        marks = losses = 0
        for _ in range(80):
            await self.clock.cycles(1)
            marks += self.pins.add_valid_o
            losses += RAM_RESPONSE.unpack(self.pins.ram_o)["lost_bundle"]
        self.pins.engines_i = self.pins.start_i = 0
        await self.clock.cycles(1)
        return marks, losses

    async def stimulus(self) -> None:
        paused = MARK.replace("-", "P")
        lines = [MARK, MARK, paused, MARK, paused, paused, MARK, MARK, MARK, HALT, MARK, MARK]
        for at in range(len(lines)):
            expected = (at, 1) if at <= lines.index(HALT) else (lines.index(HALT), 0)
            self.check(await self.run_with_damage(lines, at), expected, f"with word {at} damaged")
        await ram_checks.ask_every_ram(self, ram_checks.rams_below("u_sequencer"))
