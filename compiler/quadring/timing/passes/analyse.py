"""Pass 2: costs each event by assembling it, and gives it an epoch and an offset in that epoch."""

from quadring.timing.events import BOUNDARIES, DieEpochs, DieEvents, Epoch, Event


def _epochs(events: list[Event], duration: int) -> list[Epoch]:
    epochs = [Epoch(origin=0)]
    for event in events:
        epoch = epochs[-1]
        event.cost = len(event.call.words)
        event.epoch, event.offset = len(epochs) - 1, event.cycle - epoch.origin
        if event.op in BOUNDARIES:
            epoch.end, epoch.length = event, event.offset
            epochs.append(Epoch(event.cycle, opener=event))
        else:
            epoch.events.append(event)
    epochs[-1].length = duration - epochs[-1].origin
    return epochs


def analyse(dies: DieEvents, duration: int) -> DieEpochs:
    return {die: _epochs(events, duration) for die, events in dies.items()}
