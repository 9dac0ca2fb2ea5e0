"""Fusion: neighbouring subnets become one, so that their tensors need only a few rows each."""

from collections.abc import Sequence, Set

from quadring.lower import Operation, Stored
from quadring.partition.subnet import Subnet

# A band and its halo, twice over.
WORKING_ROWS = 8


def _tensors(subnet: Subnet) -> set[Stored]:
    return {stored for each in subnet.operations for stored in (*each.inputs, each.output)}


def working_words(subnet: Subnet, held: Set[Stored] = frozenset()) -> int:
    """An estimate of the SRAM that a subnet needs at once, beyond the tensors already `held`."""
    tensors = (stored for stored in _tensors(subnet) if stored not in held)
    return subnet.constant_words + sum(t.words(min(t.height, WORKING_ROWS)) for t in tensors)


def fuse_subnets(
    subnets: Sequence[Subnet], dies: Sequence[int], most_words: int
) -> tuple[list[Subnet], list[int]]:
    """Fuses within one region and one die, while the result fits. Returns the new dies too."""
    runs: list[tuple[list[Operation], int, int]] = []  # each with its region and its die
    held: set[Stored] = set()
    words = 0
    for subnet, die in zip(subnets, dies, strict=True):
        words += working_words(subnet, held)
        if not runs or runs[-1][1:] != (subnet.region, die) or words > most_words:
            runs.append(([], subnet.region, die))
            held, words = set(), working_words(subnet)
        runs[-1][0].extend(subnet.operations)
        held |= _tensors(subnet)
    return [Subnet(tuple(run), region) for run, region, _ in runs], [die for _, _, die in runs]
