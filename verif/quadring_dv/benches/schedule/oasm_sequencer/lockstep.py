"""Runs a program on the RTL and on the model, and compares every output in every cycle."""

from dataclasses import dataclass, field

from quadring.spec.machine import MAX_DIES
from quadring.spec.oasm import (
    GAP_BITS,
    JUMP_CYCLES,
    SEQUENCER_STATUS,
    TCS_WORDS,
    TRIGGER,
    TRIGGER_CODE_BITS,
    TRIGGER_CYCLES,
    Csr,
    Fault,
)
from quadring.spec.wires import COPIES
from quadring.timing.instructions import FLAGS, FORMATS, Kind, decode
from quadring.timing.sequencer import ALL_ENGINES, TO_SCHEDULER, Sequencer
from quadring_dv import BenchTest, Covergroup, Env, pack_lanes
from quadring_dv.benches._shared.ram_loading import load_during_reset

from .programs import CODES

_CSRS = frozenset(Csr)


def trigger_wires(toggle: int, code: int = 0) -> int:
    codes = pack_lanes([code] * COPIES, TRIGGER_CODE_BITS)
    return pack_lanes([toggle] * COPIES, 1) << COPIES * TRIGGER_CODE_BITS | codes


class SequencerEnv(Env):
    def build_phase(self) -> None:
        self.words = self.parameter("OasmWords")
        self.cover = Covergroup(
            "issued",
            self,
            mnemonic=list(FORMATS),
            flag=list(FLAGS),
            written=list(Csr),
            fault=list(Fault),
        )

    def on_reset(self) -> None:
        self.pins.start_i = self.pins.triggers_i = self.pins.armed_i = self.pins.awaited_i = 0


@dataclass
class Surroundings:
    """The other dies and the engines. `rate` is the chance of each cause in a cycle."""

    rate: float = 0
    engines: int = ALL_ENGINES
    awaited: range = range(0)
    triggers: dict[int, int] = field(default_factory=dict)  # the wire's new code, by cycle
    loopback: bool = False  # the core hears its own triggers


@dataclass
class Trace:
    """What the RTL did."""

    marks: list[int] = field(default_factory=list)  # cycles in which it raised a count
    pins: list[tuple[int, int]] = field(default_factory=list)  # each change, by cycle
    faults: int = 0


class LockstepTest(BenchTest[SequencerEnv]):
    async def execute(
        self, program: list[int], cycles: int, around: Surroundings | None = None
    ) -> Trace:
        """Resets the core, whatever it is doing, and loads and runs the program."""
        around = around or Surroundings()
        await self.start_program(program, around.engines)
        pins, trace = self.pins, Trace()
        self.model = model = Sequencer(program, around.engines)
        self.expected = {"ttl_o": 0, "trigger_o": 0, "enable_o": 0, "gaps_o": 0, "armed_o": 0}
        armed: list[int] = []
        self.wire, faults, levels = 0, None, 0
        for cycle in range(cycles):
            awaited = self._drive(cycle, around, armed)
            await self.clock.cycles(1)
            actual = {name: getattr(pins, name) for name in self.expected}
            self.check(actual, self.expected, f"cycle {cycle}, before word {model.address}")
            status = SEQUENCER_STATUS.unpack(pins.status_o)
            trace.faults = status["faults"]
            # The model knows the faults only as of its latest instruction.
            if faults is not None:
                self.check(trace.faults, faults, f"the faults in cycle {cycle}")

            issues = model.running and model.cycle == cycle
            raised = self._step() if issues else None
            if not issues:
                issued = model.counts[Csr.AWAIT] - (not awaited)
                model.wake(issued, armed[cycle], cycle)
            faults = model.faults if issues or model.halted else None
            holding = not issues and (model.held or model.cycle > cycle + 1)
            self.expected["armed_o"] = holding and model.is_armed
            reported = any(when == cycle - 1 for when, _ in model.reports[-3:])
            self.check(
                [status["started"], status["waiting"], pins.fault_o],
                [cycle > 0, holding and model.held, reported],
                f"started, waiting and fault_o in cycle {cycle}",
            )
            adding = (pins.add_index_o, pins.add_amount_o) if pins.add_valid_o else None
            self.check(adding, raised, f"the count raised in cycle {cycle}")
            if adding:
                trace.marks.append(cycle)
            if actual["ttl_o"] != levels:
                levels = actual["ttl_o"]
                trace.pins.append((cycle, levels))
            if model.halted and cycle > model.cycle + JUMP_CYCLES:
                break
        for fault in Fault:
            if trace.faults >> fault & 1:
                self.env.cover.sample(fault=fault)
        return trace

    async def start_program(self, program: list[int], engines: int) -> None:
        await load_during_reset(self, "load_word_i", program)
        pins = self.pins
        pins.engines_i = engines
        await self.clock.cycles(TCS_WORDS + 2)
        self.check([pins.status_o, pins.ttl_o, pins.enable_o], [0, 0, 0], "outputs before start")
        pins.start_i = 1
        await self.clock.cycles(JUMP_CYCLES)

    def _drive(self, cycle: int, around: Surroundings, armed: list[int]) -> bool:
        pins, rng = self.pins, self.rng
        pins.awaited_i = awaited = cycle in around.awaited or rng.random() < around.rate
        armed.append(rng.choice([rng.getrandbits(MAX_DIES), -1]) * (rng.random() < around.rate))
        pins.armed_i = armed[-1]

        wire, code = self.wire, around.triggers.get(cycle)
        if cycle % 3 == 0 and rng.random() < around.rate:
            code = rng.choice([*CODES, self.model.awaited_code])
        if around.loopback:
            self.wire = self.expected["trigger_o"]
        elif code is not None:
            self.wire = TRIGGER.pack(code=code, toggle=1 - TRIGGER.unpack(wire)["toggle"])
        if self.wire != wire:
            # The wire changes a cycle after the write, and a hold ends a cycle after its cause.
            self.model.trigger(TRIGGER.unpack(self.wire)["code"], cycle + TRIGGER_CYCLES - 2)
        pins.triggers_i = trigger_wires(**TRIGGER.unpack(self.wire))
        return awaited

    def _step(self) -> tuple[int, int] | None:
        """Issues an instruction on the model, and returns the count that it raises."""
        model, expected = self.model, self.expected
        if model.address < len(model.program) and (word := decode(model.program[model.address])):
            self.env.cover.sample(mnemonic=word.mnemonic, flag=word.flag)
            for kind, csr in word.operands[:1]:
                if kind == Kind.CSR and csr in _CSRS:
                    self.env.cover.sample(written=csr)
        effect = model.step(issued=model.counts[Csr.AWAIT] - 2**40)
        expected["enable_o"] = model.enabled_engines
        expected["gaps_o"] = pack_lanes(model.gaps, GAP_BITS)
        if effect and effect.csr == Csr.TTL:
            expected["ttl_o"] = effect.value
        if effect and effect.csr == Csr.TRIG:
            toggle = 1 - TRIGGER.unpack(expected["trigger_o"])["toggle"]
            expected["trigger_o"] = TRIGGER.pack(code=effect.value, toggle=toggle)
        if effect and effect.csr in TO_SCHEDULER:
            return TO_SCHEDULER.index(effect.csr), effect.value & 0xFFFF
        return None
