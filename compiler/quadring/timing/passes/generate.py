"""Pass 5: fills in the master's waits, aligns the dies' epochs, and waits between the events."""

from collections.abc import Iterator

from quadring.spec.oasm import TRIGGER_CYCLES
from quadring.timing.calls import OasmCall
from quadring.timing.events import DieEpochs, Epoch, Event
from quadring.timing.morphism import Op
from quadring.timing.operations import MASTER


def _wait(cycles: int) -> list[OasmCall]:
    return [OasmCall("wait", (cycles,))] if cycles > 0 else []


def _preamble(epoch: Epoch) -> int:
    """Cycles that the epoch needs before its cycle 0."""
    return max([0, *(-event.start for event in epoch.events)])


def _finish(epoch: Epoch) -> int:
    """The offset at which the boundary's words start. Only an await does not keep its cycle."""
    length = 0 if epoch.end and epoch.end.op == Op.AWAIT_ISSUE else epoch.length
    return max([length, *(event.start + event.cost for event in epoch.events if event.cost)])


def _syncs(dies: DieEpochs) -> Iterator[dict[int, int]]:
    """For each sync, the epoch that it ends on each of its dies."""
    waiting = {
        die: [i for i, epoch in enumerate(epochs) if epoch.end and epoch.end.op == Op.SYNC_SLAVE]
        for die, epochs in dies.items()
    }
    for index, epoch in enumerate(dies.get(MASTER, [])):
        if epoch.end and epoch.end.op == Op.SYNC_MASTER:
            slaves = [die for die in dies if epoch.end.call.args[0] >> die & 1]
            yield {MASTER: index} | {die: waiting[die].pop(0) for die in slaves}


def generate(dies: DieEpochs) -> dict[int, list[OasmCall]]:
    preambles = {epoch: _preamble(epoch) for epochs in dies.values() for epoch in epochs}
    master_waits: dict[Event | None, int] = {}
    for sync in _syncs(dies):
        ending = {die: dies[die][index] for die, index in sync.items()}
        armed = {
            die: epoch.origin
            + preambles[epoch]
            + _finish(epoch)
            + (epoch.end.cost if epoch.end else 0)
            for die, epoch in ending.items()
        }
        # The master's time-out should not run while its slaves are merely keeping their schedule.
        master_waits[ending[MASTER].end] = max(armed.values()) - armed[MASTER]
        starting = [dies[die][index + 1] for die, index in sync.items()]
        preambles |= dict.fromkeys(starting, max(preambles[epoch] for epoch in starting))

    def calls(epoch: Epoch) -> Iterator[OasmCall]:
        now = -preambles[epoch]
        if epoch.opener in master_waits:
            now -= TRIGGER_CYCLES - 1
        for event in epoch.events:
            if event.cost:
                yield from _wait(event.start - now)
                now = event.start + event.cost
            yield event.call
        yield from _wait(_finish(epoch) + master_waits.get(epoch.end, 0) - now)
        if epoch.end:
            yield epoch.end.call

    return {
        die: [call for epoch in epochs for call in calls(epoch)] for die, epochs in dies.items()
    }
