"""Fusion: neighbouring subnets become one, so that their tensors need only a few rows each."""

from collections.abc import Sequence, Set

from quadring.lower import Operation, Stored
from quadring.partition.split import Split
from quadring.partition.subnet import Subnet

# A band and its halo, twice over.
WORKING_ROWS = 8


def _tensors(subnet: Subnet) -> set[Stored]:
    return {stored for each in subnet.operations for stored in (*each.inputs, each.output)}


def working_words(subnet: Subnet, held: Set[Stored] = frozenset()) -> int:
    """An estimate of the SRAM that a subnet needs at once, beyond the tensors already `held`."""
    tensors = (stored for stored in _tensors(subnet) if stored not in held)
    return subnet.constant_words + sum(t.words(min(t.height, WORKING_ROWS)) for t in tensors)


def fuse_subnets(subnets: Sequence[Subnet], most_words: float) -> list[Subnet]:
    """Fuses within one region and one die, while the result fits."""
    runs: list[tuple[list[Operation], int, Split]] = []  # each with its region
    held: set[Stored] = set()
    words = 0
    for subnet in subnets:
        words += working_words(subnet, held)
        place = (subnet.region, subnet.split)
        if not runs or runs[-1][1:] != place or words > most_words or subnet.split.dies[1:]:
            runs.append(([], *place))
            held, words = set(), working_words(subnet)
        runs[-1][0].extend(subnet.operations)
        held |= _tensors(subnet)
    return [Subnet(tuple(run), region, split) for run, region, split in runs]
