"""The OASM sequencer, an instruction at a time, with the RTL's cycle counts."""

from collections.abc import Sequence
from typing import NamedTuple

from quadring.spec.oasm import INSTRUCTION, JUMP_CYCLES, PAUSE_CYCLES, Csr, OasmForm, Wake
from quadring.timing.instructions import nibble_value

ONES = 0xFFFFFFFF
COUNTS = (Csr.LOAD, Csr.PLAY, Csr.AWAIT, Csr.DUE)


class SequencerFaultError(Exception):
    """An instruction that the sequencer lacks, or a fetch beyond the program."""


class Effect(NamedTuple):
    """What an instruction did: `value` is the pins' levels for `TTL`, or what a count gained."""

    cycle: int
    csr: Csr
    value: int


def _operands(word: int) -> tuple[int, int]:
    """Every form as a mask and a value."""
    fields = INSTRUCTION.unpack(word)
    form = fields["form"]
    if form == OasmForm.CHI and not word & 0xFF000:
        return 0xFFF00000, (word & 0xFFF) << 20
    if OasmForm.CLO <= form <= OasmForm.CLO_PAUSE:
        return 0xFFFFF, word & 0xFFFFF
    if word and (form < OasmForm.AMK or fields["subfile"]):
        raise SequencerFaultError(f"{word:08X} is not CHI, CLO, AMK or NOP")

    def register(index: int) -> int:
        if index > 1:
            raise SequencerFaultError(f"{word:08X} reads a register other than $00 and $01")
        return index * ONES

    mask = (register if fields["mask_is_register"] else nibble_value)(fields["mask"])
    match fields["value_kind_high"], fields["value_kind_low"]:
        case 0, 0:
            return mask, nibble_value(fields["value"])
        case 0, 1:
            return mask, ((fields["value"] ^ 0x80) - 0x80) & ONES
        case 1, 1:
            return mask, register(fields["value"])
    raise SequencerFaultError(f"{word:08X} reads a CSR")


class Sequencer:
    """`cycle` is that of the next instruction. A timer's hold ends by itself."""

    def __init__(self, program: Sequence[int]) -> None:
        self.program = program
        self.address = self.cycle = 0
        self.held = False
        self.counts = dict.fromkeys(COUNTS, 0)
        self._flags = dict.fromkeys((Csr.RSM, Csr.EXC, Csr.TTL), 0)
        self._timer = 0
        # The cycles in which the timer's wake-ups, remembered or yet to come, would resume a hold.
        self._alarms: list[int] = []
        self._hold_start: int | None = None

    def _enabled(self, source: Wake) -> bool:
        return bool(self._flags[Csr.RSM] >> source & 1)

    def wake(self, issued: int, cycle: int = 0) -> None:
        """Ends a hold if the UOPs that it awaits have issued; it learns so in `cycle`."""
        awaited = self._enabled(Wake.ISSUED) and issued >= self.counts[Csr.AWAIT]
        if awaited and self._hold_start is not None:
            self._resume(max(self._hold_start, cycle) + 1)

    def _resume(self, cycle: int) -> None:
        """Of two wake-ups, the earlier ends the hold."""
        self.held, self.cycle = False, cycle if self.held else min(self.cycle, cycle)

    def _discard_alarms(self, until: int) -> None:
        self._alarms = [alarm for alarm in self._alarms if alarm > until]

    def step(self) -> Effect | None:
        if self.address >= len(self.program):
            raise SequencerFaultError(f"fetch from {self.address}, beyond the program")
        if self._hold_start is not None:
            self._discard_alarms(until=self.cycle)
        word = self.program[self.address]
        mask, value = _operands(word)
        form, target = word >> 20 & 15, word >> 24
        pauses = form in (OasmForm.CLO_PAUSE, OasmForm.AMK_PAUSE)
        adds = form >= OasmForm.AMK and mask & 3 == 3
        writes = bool(mask & 2)
        effect, duration, following = None, PAUSE_CYCLES if pauses else 1, self.address + 1

        if target == Csr.PTR and form != OasmForm.CHI and (pauses or not writes):
            if writes:
                duration, following = JUMP_CYCLES, (self.address * adds + value) & ONES
        elif target == Csr.TIM:
            if form < OasmForm.AMK:
                self._timer = self._timer & ~mask | value
            elif writes:
                self._timer = (self._timer * adds + value) & ONES
            if writes:
                remembered = [alarm for alarm in self._alarms[:1] if alarm <= self.cycle + 1]
                self._alarms = remembered + [self.cycle + self._timer] * (self._timer >= 2)
        elif target in self._flags:
            csr = Csr(target)
            self._flags[csr] = self._flags[csr] & ~mask | value & mask
            if csr == Csr.TTL:
                effect = Effect(self.cycle, csr, self._flags[csr])
            if csr == Csr.RSM and mask:
                self._discard_alarms(until=self.cycle + 1)
        elif target in COUNTS and adds:
            effect = Effect(self.cycle, Csr(target), (value ^ 1 << 31) - (1 << 31))
            self.counts[effect.csr] += effect.value
        else:
            raise SequencerFaultError(f"{word:08X} is not a write that CSR {target:#x} takes")

        self.address, self.cycle = following, self.cycle + duration
        self.held = form in (OasmForm.CLO_HOLD, OasmForm.AMK_HOLD)
        self._hold_start = self.cycle if self.held else None
        if self.held and self._enabled(Wake.TIMER) and self._alarms:
            self._resume(max(self.cycle + 1, self._alarms[0]))
        return effect
