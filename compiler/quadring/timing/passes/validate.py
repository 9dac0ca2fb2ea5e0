"""Pass 4: refuses a schedule that the dies could not keep, naming the events and their cycles."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from quadring.timing.events import EDGES, SETUP, DieEpochs, Epoch, Event
from quadring.timing.morphism import Op, TimingError
from quadring.timing.operations import MASTER
from quadring.timing.passes.place import fetches_and_uses, loads_and_plays


def _overlaps(events: Iterable[Event], rule: str) -> Iterator[str]:
    for first, second in pairwise(sorted(events, key=lambda event: event.cycle)):
        if first.cycle + first.busy > second.cycle:
            yield f"{first} lasts until cycle {first.cycle + first.busy}, past {second}. {rule}"


def _black_boxes(epochs: list[Epoch]) -> Iterator[str]:
    boxes = [event for epoch in epochs for event in epoch.events if event.op == Op.BLACK_BOX]
    for engine in {box.atoms[0].channel.index for box in boxes}:
        on_engine = (box for box in boxes if box.atoms[0].channel.index == engine)
        yield from _overlaps(on_engine, "A black box has its engine to itself.")


def _loads(epochs: list[Epoch]) -> Iterator[str]:
    loads, plays = loads_and_plays(epochs)
    for unpaired in (*loads[len(plays) :], *plays[len(loads) :]):
        yield f"{unpaired} has no partner. Each play needs one load before it."
    for load, play in zip(loads, plays, strict=False):
        if load.atoms[0].value != play.atoms[0].value:
            yield f"{load} and {play} differ in their number of UOPs."
        if (load.epoch, load.cycle + load.busy) > (play.epoch, play.cycle):
            yield f"{load} ends at cycle {load.cycle + load.busy}, after {play}. Write it earlier."
    yield from _overlaps(loads, "A die has one loader.")


def _fetches(epochs: list[Epoch]) -> Iterator[str]:
    fetches, uses = fetches_and_uses(epochs)
    for unpaired in (*fetches[len(uses) :], *uses[len(fetches) :]):
        yield f"{unpaired} has no partner. Each `loaded` needs one `load_external` before it."
    for fetch, use in zip(fetches, uses, strict=False):
        if (arrival := fetch.cycle + fetch.busy + fetch.atoms[0].slack) > use.cycle:
            yield f"{fetch} arrives at cycle {arrival}, after {use}. Write it earlier."
    yield from _overlaps(fetches, "A die has one port to external memory.")


def _edges(epoch: Epoch) -> Iterator[str]:
    edges = sorted((e for e in epoch.events if e.op in EDGES), key=lambda event: event.offset)
    for first, second in pairwise(edges):
        if second.start <= first.offset:
            yield f"{second} collides with {first}. It needs {second.cost} cycles after it."
    # Set-up is moved earlier to make room, but never past what it replaces.
    for event in (event for event in epoch.events if event.op in SETUP):
        for earlier in event.follows:
            if earlier.epoch == event.epoch and event.start < earlier.start:
                yield f"{event} collides with {earlier}. It needs {event.cost} cycles after it."


def _epoch(epoch: Epoch) -> Iterator[str]:
    for event in epoch.events:
        if epoch.end and event.op != Op.FETCH and event.offset + event.busy > epoch.length:
            ends = event.cycle + event.busy
            yield f"{event} lasts until cycle {ends}, past {epoch.end}, its timing epoch's end."


def _syncs(dies: DieEpochs) -> Iterator[str]:
    def ends(die: int, op: Op) -> list[Event]:
        return [e.end for e in dies.get(die, []) if e.end and e.end.op == op]

    masters = ends(MASTER, Op.SYNC_MASTER)
    for master in masters:
        if not master.call.args[0]:
            yield f"{master} has no slave at that cycle with its code."
    for die in dies:
        triggers = [(m.cycle, m.atoms[0].value) for m in masters if m.call.args[0] >> die & 1]
        for slave in ends(die, Op.SYNC_SLAVE):
            if (slave.cycle, slave.atoms[0].value) in triggers:
                triggers.remove((slave.cycle, slave.atoms[0].value))
            else:
                yield f"{slave} has no master at that cycle with its code."
        for cycle, _ in triggers:
            yield f"Die {MASTER} triggers die {die} more often at cycle {cycle} than it waits."


def _violations(dies: DieEpochs) -> Iterator[str]:
    yield from _syncs(dies)
    for epochs in dies.values():
        yield from _black_boxes(epochs)
        yield from _loads(epochs)
        yield from _fetches(epochs)
        for epoch in epochs:
            yield from _edges(epoch)
            yield from _epoch(epoch)


def validate(dies: DieEpochs) -> None:
    if violations := list(_violations(dies)):
        raise TimingError("\n".join(violations))
