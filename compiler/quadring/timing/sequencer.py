"""The OASM sequencer, an instruction at a time, with the RTL's cycle counts."""

import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from quadring.spec.machine import MAX_DIES
from quadring.spec.oasm import (
    FAULT_BITS,
    GAP_BITS,
    GLOBAL_REGISTERS,
    JUMP_CYCLES,
    PAUSE_CYCLES,
    TCS_WORDS,
    TRIGGER_CODE_BITS,
    Csr,
    Fault,
    Member,
    Wake,
)
from quadring.spec.uop import Queue
from quadring.timing.instructions import ONES, Kind, Operand, decode, nibble_value, signed

COMPUTE_COUNTS = (Csr.LOAD, Csr.PLAY, Csr.AWAIT, Csr.DUE)
COUNTS = (*COMPUTE_COUNTS, Csr.FETCH)
# Writes to these go to the scheduler, which numbers them in this order.
TO_SCHEDULER = (*COUNTS, Csr.PENDING)
ALL_ENGINES = (1 << len(Queue)) - 1
_CODE = (1 << TRIGGER_CODE_BITS) - 1
_FATAL = (Fault.REGISTER_RANGE, Fault.FETCH_RANGE, Fault.OPERAND_RANGE)
_SUBFILES: dict[int, Sequence[int]] = {
    Csr.DIO: (Member.DIR, Member.INV),
    Csr.SCP: (Member.CDM, Member.COD),
    Csr.GAP: tuple(Queue),
}
# The bits that a CSR keeps, where that is not all of them.
_KEPT: dict[int, int] = {
    Csr.RSM: (2 << max(Wake)) - 2,
    Csr.EXC: (1 << FAULT_BITS) - 2,
    Csr.INIT: 0,
    Csr.ENABLE: ALL_ENGINES,
    Csr.GAP: (1 << GAP_BITS) - 1,
    Csr.TRIG: _CODE,
    Csr.SLAVES: (1 << MAX_DIES) - 1,
}
_UNREADABLE = (*TO_SCHEDULER, Csr.INIT)


def _truth(test: Callable[[int, int], bool]) -> Callable[[int, int], int]:
    return lambda a, b: -test(a, b)


OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "AND": operator.and_,
    "IAN": lambda a, b: ~a & b,
    "BOR": operator.or_,
    "XOR": operator.xor,
    "SGN": lambda a, b: -b if a >> 31 else b,
    "ADD": operator.add,
    "SUB": operator.sub,
    "CAD": _truth(lambda a, b: a + b > ONES),
    "CSB": _truth(operator.lt),
    "NEQ": _truth(operator.ne),
    "EQU": _truth(operator.eq),
    "LST": _truth(lambda a, b: signed(a, 32) < signed(b, 32)),
    "LSE": _truth(lambda a, b: signed(a, 32) <= signed(b, 32)),
    "SHL": lambda a, b: a << b % 32,
    "SHR": lambda a, b: a >> b % 32,
    "ROL": lambda a, b: a << b % 32 | a >> 32 - b % 32,
    "SAR": lambda a, b: signed(a, 32) >> b % 32,
}


class Effect(NamedTuple):
    """`value` is the pins' levels, what a count gained, the enabled engines or a trigger code."""

    cycle: int
    csr: Csr
    value: int


class _FaultError(Exception):
    """The instruction does nothing."""


class Sequencer:
    """Call `step` while it is `running`. `cycle` is that of the next instruction.

    `wake` and `trigger` bring the causes that end a hold. One with a timer or a time-out is not
    `held`: it runs out at the next `step`, unless `wake` ends it sooner. `engines` has a bit for
    each engine that the host has given UOPs. A `patient` core never times out, for callers that do
    not keep time.
    """

    def __init__(
        self, program: Sequence[int], engines: int = ALL_ENGINES, patient: bool = False
    ) -> None:
        self.program = program
        self.address = self.cycle = self.faults = 0
        self.held = self.halted = False
        self.counts = dict.fromkeys(COUNTS, 0)
        self.reports: list[tuple[int, Fault]] = []  # the cycle of each fault but late holds
        self._engines, self._patient = engines, patient
        self._hold_start: int | None = None
        self._times_out = False
        self._arrivals: list[tuple[int, int]] = []
        self._registers = [0, ONES, *[0] * (TCS_WORDS - 2)]
        self._csrs: dict[int | tuple[int, int], int] = {}
        self._selected = {Csr.DIO: 0, Csr.SCP: int(Member.CDM), Csr.GAP: 0}
        self._unread_faults = self._read_window = 0
        self._timer_expiry: int | None = None
        self._trigger_code: int | None = None
        self._effect: Effect | None = None
        self._new_faults: list[Fault] = []
        self._woken = self._trap_due = self._traps_blocked = False

    @property
    def running(self) -> bool:
        return not self.held and not self.halted

    @property
    def enabled_engines(self) -> int:
        return self._get(Csr.ENABLE)

    @property
    def gaps(self) -> list[int]:
        return [self._get((Csr.GAP, queue)) for queue in Queue]

    @property
    def is_armed(self) -> bool:
        return self._hold_start is not None and self._listens(Wake.TRIGGER)

    @property
    def awaited_code(self) -> int:
        return self._get((Csr.SCP, Member.CDM)) & _CODE

    def wake(self, issued: int = 0, armed: int = 0, cycle: int = 0) -> None:
        """Ends a hold whose cause is there in `cycle`: UOPs issued, slaves armed or a trigger."""
        if self._hold_start is None or (not self.held and cycle >= self.cycle):
            return
        cycle = max(self._hold_start, cycle)
        self._receive_triggers(cycle)
        if (
            self._is_triggered()
            or (self._listens(Wake.ISSUED) and issued >= self.counts[Csr.AWAIT])
            or (self._listens(Wake.ARMED) and not self._get(Csr.SLAVES) & ~armed)
        ):
            self._resume(cycle + 1)

    def trigger(self, code: int, cycle: int = 0) -> None:
        """From `cycle` on, it is remembered until a hold takes it or another replaces it."""
        self._arrivals.append((cycle, code & _CODE))

    def step(self, issued: int = -1, armed: int = 0) -> Effect | None:
        """`issued` and `armed` are what a hold that starts here finds at once."""
        if self._hold_start is not None:
            if self._times_out:
                self._raise(Fault.TRIGGER_TIMEOUT, self.cycle - 1)
            self._resume(self.cycle)
        self._receive_triggers(self.cycle)
        if self._timer_wakes(before=self.cycle):
            self._raise(Fault.LATE_HOLD, self.cycle)
        if self._trap_due:
            self._trap_due, self._traps_blocked = False, True
            if self._timer_wakes(before=self.cycle + 1):
                self._raise(Fault.LATE_HOLD, self.cycle)
            self._jump(self._get(Csr.EHN), link=self.address)
            return None
        address, start, window = self.address, self.cycle, self._get(Csr.STK)
        expires_now = self._timer_expiry == start
        # A fault traps if that was enabled before the instruction in whose cycle it arose.
        trapped = self._trapped()
        self._new_faults = [Fault.LATE_HOLD] if self._timer_wakes(before=start + 1) else []
        self._effect = None
        try:
            flag = self._execute()
        except _FaultError as error:
            flag = "-"
            self._new_faults.append(error.args[0])
        if (self.address, self.cycle) == (address, start):
            self.address, self.cycle = address + 1, start + (PAUSE_CYCLES if flag == "P" else 1)

        on_time = flag == "H" and expires_now and self._listens(Wake.TIMER)
        for fault in self._new_faults:
            if not (on_time and fault == Fault.LATE_HOLD):
                self._raise(fault, start, trapped)
        if on_time:
            self._woken = False
        elif flag == "H" and not self.halted:
            self._hold(issued, armed)
        # Registers are read a cycle early, so a new window applies only from the second cycle on.
        self._read_window = (
            window if self.cycle == start + 1 and self.running else self._get(Csr.STK)
        )
        return self._effect

    def _timer_wakes(self, before: int) -> bool:
        """Lets the timer expire outside a hold, and says whether anything listened."""
        if self._timer_expiry is None or self._timer_expiry >= before:
            return False
        self._timer_expiry = None
        self._woken |= self._listens(Wake.TIMER)
        return self._listens(Wake.TIMER)

    def _hold(self, issued: int, armed: int) -> None:
        self.held, self._times_out = True, False
        self._hold_start = first = self.cycle
        self.wake(issued, armed)
        if not self.held:
            return
        ends = [first] if self._woken else []
        if self._listens(Wake.TIMER) and self._timer_expiry is not None:
            ends.append(self._timer_expiry)
        limit = 0 if self._patient else self._get(Csr.TIMEOUT)
        if limit and (self._listens(Wake.TRIGGER) or self._listens(Wake.ARMED)):
            self._times_out = first + limit - 1 < min(ends, default=first + limit)
            ends.append(first + limit - 1)
        if ends:
            self.held, self.cycle = False, min(ends) + 1

    def _receive_triggers(self, cycle: int) -> None:
        while self._arrivals and self._arrivals[0][0] <= cycle:
            self._trigger_code = self._arrivals.pop(0)[1]

    def _resume(self, cycle: int) -> None:
        self._hold_start = None
        if self._is_triggered():
            self._trigger_code = None
        if self._timer_expiry is not None and self._timer_expiry < cycle:
            self._timer_expiry = None
        self.held, self._woken, self.cycle = False, False, cycle

    def _is_triggered(self) -> bool:
        match = self._get((Csr.SCP, Member.CDM))
        return (
            self._listens(Wake.TRIGGER) and match >> 31 == 1 and self._trigger_code == match & _CODE
        )

    def _listens(self, source: Wake) -> bool:
        return bool(self._get(Csr.RSM) >> source & 1)

    def _get(self, csr: int | tuple[int, int]) -> int:
        return self._csrs.get(csr, 0)

    def _trapped(self) -> int:
        return 0 if self._traps_blocked else self._get(Csr.EXC)

    def _raise(self, fault: Fault, cycle: int, trapped: int | None = None) -> None:
        if fault != Fault.LATE_HOLD:
            self.reports.append((cycle, fault))
        self.faults |= 1 << fault
        self._unread_faults |= 1 << fault
        if (self._trapped() if trapped is None else trapped) >> fault & 1:
            self._trap_due = True
        elif fault in _FATAL:
            self._halt()

    def _halt(self) -> None:
        self.halted = True
        self.faults |= 1 << Fault.HALT

    def _jump(self, target: int, link: int) -> None:
        self._csrs[Csr.LNK] = link & ONES
        self.address, self.cycle = target & ONES, self.cycle + JUMP_CYCLES
        self._read_window = self._get(Csr.STK)

    def _entry(self, register: int, window: int) -> int:
        entry = register if register < GLOBAL_REGISTERS else (register + window) & ONES
        if entry >= TCS_WORDS:
            raise _FaultError(Fault.REGISTER_RANGE)
        return entry

    def _key(self, csr: int) -> int | tuple[int, int]:
        if csr not in tuple(Csr):
            raise _FaultError(Fault.OPERAND_RANGE)
        return (csr, self._selected[Csr(csr)]) if csr in _SUBFILES else csr

    def _value(self, operand: Operand) -> int:
        kind, bits = operand
        match kind:
            case Kind.REGISTER:
                return self._registers[self._entry(bits, self._read_window)]
            case Kind.CSR:
                if bits in _UNREADABLE:
                    raise _FaultError(Fault.OPERAND_RANGE)
                special = {Csr.PTR: self.address, Csr.EXC: self._unread_faults}
                return special[Csr(bits)] if bits in special else self._get(self._key(bits))
            case Kind.NIBBLE:
                return nibble_value(bits)
            case Kind.HIGH:
                return bits << 20
            case Kind.BYTE | Kind.SIGNED_LOW:
                return signed(bits, 8 if kind == Kind.BYTE else 20) & ONES
        return bits

    def _execute(self) -> str:
        if self.address >= len(self.program):
            raise _FaultError(Fault.FETCH_RANGE)
        if (instruction := decode(self.program[self.address])) is None:
            raise _FaultError(Fault.OPERAND_RANGE)
        mnemonic, flag, operands = instruction
        if mnemonic == "NOP":
            return flag
        target, *sources = operands
        # A bad register outranks any other bad operand.
        for operand in operands if mnemonic in ("OPL", "GHI") else sources:
            if operand.kind == Kind.REGISTER:
                self._entry(operand.bits, self._read_window)
        if target.kind == Kind.REGISTER and mnemonic != "OPL":
            entry = self._entry(target.bits, self._get(Csr.STK))
            result = self._calculate(mnemonic, target, [self._value(each) for each in sources])
            if entry > 1:
                self._registers[entry] = result & ONES
        elif mnemonic == "SFS":
            if (member := self._value(sources[0])) not in _SUBFILES.get(target.bits, ()):
                raise _FaultError(Fault.OPERAND_RANGE)
            self._selected[Csr(target.bits)] = member
        elif mnemonic != "OPL":
            self._write(mnemonic, flag, target.bits, [self._value(each) for each in sources])
        if Operand(Kind.CSR, Csr.EXC) in sources:
            self._unread_faults = 0
        return flag

    def _calculate(self, mnemonic: str, target: Operand, values: list[int]) -> int:
        if mnemonic == "GHI":
            return values[0] | self._value(target) & 0xFFFFF
        # With no multiplier or divider, their results read as 0.
        return OPERATIONS[mnemonic](*values) if mnemonic in OPERATIONS else sum(values)

    def _write(self, mnemonic: str, flag: str, csr: int, values: list[int]) -> None:
        key, is_amk = self._key(csr), mnemonic == "AMK"
        mask, value = values if is_amk else (0xFFFFF if mnemonic == "CLO" else 0xFFF00000, *values)
        old = self.address if csr == Csr.PTR else self._get(key)
        new, strobe = old & ~mask | value & mask, mnemonic != "CHI" and mask != 0
        adds = is_amk and mask & 3 == 3 and csr != Csr.TIM
        if is_amk and csr in (Csr.PTR, Csr.STK, Csr.TIM, *COUNTS):
            strobe = bool(mask & 2)
            new = (old * adds + value) & ONES if strobe else old

        illegal = {
            Csr.PTR: mnemonic == "CHI" or (strobe and flag != "P"),
            Csr.LNK: True,
            Csr.PENDING: mnemonic != "CLO",
        }
        if illegal.get(Csr(csr), csr in COUNTS and not adds):
            raise _FaultError(Fault.OPERAND_RANGE)
        if csr == Csr.PTR:
            if strobe:
                self._jump(new, link=self.address + 1)
        elif csr in COUNTS:
            self._effect = Effect(self.cycle, Csr(csr), signed(value, 32))
            self.counts[Csr(csr)] += self._effect.value
        elif csr == Csr.PENDING:
            self._effect = Effect(self.cycle, Csr.PENDING, value)
        else:
            self._csrs[key] = new & _KEPT.get(csr, ONES)
            self._act(Csr(csr), key, new, strobe)

    def _act(self, csr: Csr, key: int | tuple[int, int], value: int, strobe: bool) -> None:
        """What a write does, besides storing its value."""
        if csr in (Csr.TTL, Csr.DIO):
            levels = self._get(Csr.TTL) ^ self._get((Csr.DIO, Member.INV))
            self._effect = Effect(self.cycle, Csr.TTL, levels & ~self._get((Csr.DIO, Member.DIR)))
        if not strobe:
            return
        if csr == Csr.RSM:
            self._woken = bool(value & 1)
        elif csr == Csr.EXC and value & 1:
            self._halt()
        elif csr == Csr.EHN:
            self._traps_blocked = False
        elif csr == Csr.TIM:
            self._timer_expiry = self.cycle + value - 1 if value >= 2 else None
        elif key == (Csr.SCP, Member.COD):
            self._trigger_code = value & _CODE
        elif csr == Csr.TRIG:
            self._effect = Effect(self.cycle, csr, value & _CODE)
        elif csr == Csr.INIT:
            self._csrs[Csr.ENABLE] = self.enabled_engines | value & self._engines
            if value & ~self._engines:
                self._new_faults.append(Fault.INIT_FAILURE)
        if csr in (Csr.INIT, Csr.ENABLE):
            self._effect = Effect(self.cycle, Csr.ENABLE, self.enabled_engines)
