"""Watches a declared state machine: it counts the arcs taken and fails on any other."""

from collections.abc import Sequence

from pyuvm import uvm_component, uvm_monitor

from quadring_dv.tb.bench import Fsm
from quadring_dv.tb.checks import CheckError
from quadring_dv.tb.clocking import ClockDomain
from quadring_dv.tb.signals import find_handle, signal_of


class FsmMonitor(uvm_monitor):
    def __init__(
        self, name: str, parent: uvm_component, fsm: Fsm, domains: Sequence[ClockDomain]
    ) -> None:
        super().__init__(name, parent)
        self.fsm = fsm
        self.hits = {
            f"{state} -> {target}": 0
            for state, targets in fsm.arcs.items()
            for target in targets
            if target != state
        }
        encoding = fsm.encoding or {state: code for code, state in enumerate(fsm.arcs)}
        self._names = {code: state for state, code in encoding.items()}
        self._register = signal_of(find_handle(fsm.signal))
        self._domains = domains

    async def run_phase(self) -> None:
        before = self._register.bits()
        while True:
            await self._register.handle.value_change
            after = self._register.bits()
            if after != before and not any(domain.in_reset for domain in self._domains):
                arc = f"{self._name_of(before)} -> {self._name_of(after)}"
                if arc not in self.hits:
                    raise CheckError(f"{self.fsm.signal} took the undeclared arc {arc}")
                self.hits[arc] += 1
            before = after

    def _name_of(self, bits: str) -> str:
        return self._names.get(int(bits, 2), f"'b{bits}") if bits.isdigit() else f"'b{bits}"
