"""Several dies' sequencer models on one clock, joined by the trigger wire."""

from quadring.spec.oasm import PINS, TRIGGER_CYCLES, Csr
from quadring.timing.sequencer import Sequencer

# From a slave's first cycle in a hold, through its flip-flop and the master's synchronizer.
ARMING_CYCLES = 3


def run_together(programs, starts=None):
    """Each die's effects. Awaited UOPs issue at once, and every die must reach its last word."""
    cores = {die: Sequencer(words) for die, words in programs.items()}
    effects = {die: [] for die in cores}
    armed_from = {}
    for die, start in (starts or {}).items():
        cores[die].cycle = start
    while running := [die for die, core in cores.items() if core.running]:
        die = min(running, key=lambda each: cores[each].cycle)
        core = cores[die]
        start = core.cycle
        if effect := core.step(issued=1 << 32):
            effects[die].append(effect)
        if core.is_armed:
            armed_from[die] = start + 1 + ARMING_CYCLES
        if effect and effect.csr == Csr.TRIG:
            arrival = effect.cycle + TRIGGER_CYCLES - 1
            for slave in cores.keys() - {die}:
                cores[slave].trigger(effect.value, arrival)
                cores[slave].wake(cycle=arrival)
        armed_from = {each: cycle for each, cycle in armed_from.items() if cores[each].is_armed}
        for cycle in sorted(armed_from.values()) if 0 in cores else ():
            armed = sum(1 << each for each, since in armed_from.items() if since <= cycle)
            cores[0].wake(armed=armed, cycle=cycle)
    for die, core in cores.items():
        assert (core.address, core.faults) == (len(programs[die]), 0), f"die {die}"
    return effects


def edges_of(effects):
    """Cycle, pin and level."""
    levels, edges = 0, []
    for cycle, _, now in (effect for effect in effects if effect.csr == Csr.TTL):
        edges += [(cycle, pin, now >> pin & 1) for pin in range(PINS) if (now ^ levels) >> pin & 1]
        levels = now
    return edges
