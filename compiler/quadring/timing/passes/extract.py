"""Pass 1: sorts the atoms by die and cycle, merges masks, and chooses each event's call."""

from quadring.spec.machine import MAX_DIES
from quadring.timing.calls import OasmCall
from quadring.timing.events import BOUNDARIES, EDGES, SETUP, DieEvents, Event
from quadring.timing.morphism import Channel, Morphism, Op, require_closed

_MASKED = {
    Op.TTL_INIT: "ttl_config",
    Op.TTL_SET: "ttl_set",
    Op.ENGINE_INIT: "engine_init",
    Op.ENGINE_SET: "engine_switch",
}


def _call(event: Event, morphism: Morphism) -> OasmCall:
    atom = event.atoms[0]
    if atom.op in _MASKED:
        mask = sum(1 << each.channel.index for each in event.atoms)
        levels = sum(each.value << each.channel.index for each in event.atoms)
        return OasmCall(_MASKED[atom.op], (mask, levels))
    match atom.op:
        case Op.ENGINE_GAP:
            return OasmCall("engine_gap", (atom.channel.index, atom.value))
        case Op.BLACK_BOX:
            return OasmCall("black_box", (atom.busy,))
        case Op.SYNC_MASTER | Op.SYNC_SLAVE:
            slaves = {
                other.channel.die
                for cycle, other in morphism.atoms
                if (cycle, other.op, other.value) == (event.cycle, Op.SYNC_SLAVE, atom.value)
            }
            # Every die hears every trigger, so its code also says which dies it is for.
            dies = sum(1 << die for die in slaves)
            code = atom.value << MAX_DIES | dies
            if atom.op == Op.SYNC_SLAVE:
                return OasmCall("wait_master", (code, atom.slack))
            return OasmCall("trigger_slaves", (dies, code, atom.slack))
    return OasmCall(atom.op.name.lower(), (atom.value,))


def extract(morphism: Morphism) -> DieEvents:
    """Within a cycle, events keep the order in which they were written."""
    require_closed(morphism)
    dies: DieEvents = {die: [] for die in sorted(morphism.dies)}
    latest: dict[tuple[int, Op], Event] = {}
    setters: dict[tuple[Channel, bool], Event] = {}
    for cycle, atom in sorted(morphism.atoms, key=lambda timed: timed[0]):
        die = atom.channel.die
        if atom.op in BOUNDARIES:
            latest = {key: event for key, event in latest.items() if key[0] != die}
        mate = latest.get((die, atom.op)) if atom.op in _MASKED else None
        # Two edges of one pin stay apart, for the validation to refuse.
        if mate and mate.cycle == cycle and all(a.channel != atom.channel for a in mate.atoms):
            mate.atoms.append(atom)
        else:
            latest[die, atom.op] = Event(cycle, [atom])
            dies[die].append(latest[die, atom.op])
        if atom.op in EDGES + SETUP:
            event, setting = latest[die, atom.op], (atom.channel, atom.op == Op.ENGINE_GAP)
            if (previous := setters.get(setting)) and previous not in event.follows:
                event.follows.append(previous)
            setters[setting] = event
    for events in dies.values():
        for event in events:
            event.call = _call(event, morphism)
    return dies
