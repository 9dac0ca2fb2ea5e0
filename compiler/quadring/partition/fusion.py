"""Fusion: neighbouring subnets become one, so that their tensors need only a few rows each."""

from collections.abc import Sequence

from quadring.partition.subnet import Subnet

# A band and its halo, twice over.
WORKING_ROWS = 8


def working_words(subnet: Subnet) -> int:
    """An estimate of the SRAM that a subnet needs at once: constants, and rows of each tensor."""
    tensors = [*subnet.inputs, *(operation.output for operation in subnet.operations)]
    return subnet.constant_words + sum(t.words(min(t.height, WORKING_ROWS)) for t in tensors)


def fuse(
    subnets: Sequence[Subnet], dies: Sequence[int], most_words: int
) -> tuple[list[Subnet], list[int]]:
    """Fuses within one region and one die, while the result fits. Returns the new dies too."""
    fused: list[Subnet] = []
    kept: list[int] = []
    for subnet, die in zip(subnets, dies, strict=True):
        if fused and (fused[-1].region, kept[-1]) == (subnet.region, die):
            joined = Subnet(fused[-1].operations + subnet.operations, subnet.region)
            if working_words(joined) <= most_words:
                fused[-1] = joined
                continue
        fused.append(subnet)
        kept.append(die)
    return fused, kept
