"""How long a die's program takes over one frame, if nothing but its own timers holds it up."""

from collections.abc import Sequence

from quadring.spec.oasm import Csr
from quadring.timing.sequencer import Sequencer


def timed_cycles(program: Sequence[int]) -> int:
    """A compiled program runs each of its words once per frame, and so that many are run here."""
    sequencer = Sequencer(program, patient=True)
    for _ in program:
        if sequencer.held and sequencer.is_armed:
            sequencer.trigger(sequencer.awaited_code)
        sequencer.wake(issued=sequencer.counts[Csr.AWAIT], armed=-1)
        if not sequencer.running:
            break
        sequencer.step()
    return sequencer.cycle
