"""What a split makes the dies hold of a tensor, and send one another."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from quadring.lower import Stored
from quadring.lower.boxes import Box
from quadring.partition.split import Shard

Holdings = dict[int, Box]  # by die


def made(shards: Sequence[Shard]) -> Holdings:
    return {shard.die: shard.box for shard in shards}


def needed(stored: Stored, readers: Iterable[Shard]) -> Holdings:
    boxes: dict[int, list[Box]] = defaultdict(list)
    for shard in readers:
        reads = shard.operation.boxes_read(shard.rows)
        boxes[shard.die] += [box for source, box in reads if source is stored]
    return {die: Box.around(each) for die, each in boxes.items() if each}


def messages(makers: Holdings, needs: Holdings) -> dict[tuple[int, Box], list[int]]:
    """For each die and what it sends, the dies that receive that."""
    found = defaultdict(list)
    for source, own in makers.items():
        for die, need in needs.items():
            if die != source and (part := own.within(need)).area:
                found[source, part].append(die)
    return found


def held(makers: Holdings, needs: Holdings) -> Holdings:
    """The buffer of each die that has one."""
    return {
        die: Box.around(boxes[die] for boxes in (makers, needs) if die in boxes)
        for die in makers | needs
    }
