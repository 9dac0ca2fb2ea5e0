"""What the timing compiler's passes work on."""

from dataclasses import dataclass, field

from quadring.timing.calls import OasmCall
from quadring.timing.morphism import Atom, Op

BOUNDARIES = (Op.AWAIT_ISSUE, Op.SYNC_MASTER, Op.SYNC_SLAVE)
# These land on their cycle exactly.
EDGES = (Op.TTL_SET, Op.ENGINE_SET)
# These are done by their cycle. Everything else starts at its cycle, or as soon after as it can.
SETUP = (Op.TTL_INIT, Op.ENGINE_INIT, Op.ENGINE_GAP)


@dataclass(eq=False)
class Event:
    """One call on one die. Atoms of one kind in one cycle share an event."""

    cycle: int  # on the morphism's own time line
    atoms: list[Atom]
    call: OasmCall = field(default_factory=lambda: OasmCall("wait", (0,)))
    cost: int = 0  # cycles to issue its words
    epoch: int = 0
    offset: int = 0  # from the start of its epoch
    start: int = 0  # the offset of its first word, which is negative for an epoch's preamble
    follows: list["Event"] = field(default_factory=list)  # those whose settings it replaces

    @property
    def op(self) -> Op:
        return self.atoms[0].op

    @property
    def busy(self) -> int:
        return self.atoms[0].busy

    def __str__(self) -> str:
        channels = ", ".join(str(atom.channel) for atom in self.atoms)
        return f"{self.op.name} ({channels}) at cycle {self.cycle}"


@dataclass(eq=False)
class Epoch:
    """A die's events between two boundaries. The last epoch has no `end`."""

    origin: int
    opener: Event | None = None
    events: list[Event] = field(default_factory=list)
    end: Event | None = None
    length: int = 0  # to its end, on the morphism's time line


DieEvents = dict[int, list[Event]]
DieEpochs = dict[int, list[Epoch]]
