"""Call boundaries: each kernel is a subnet, and so is each stretch between two."""

from itertools import groupby

from quadring.lower import Network
from quadring.partition.subnet import Subnet


def split_at_calls(network: Network) -> list[Subnet]:
    """Grouping by connection alone would put a call's producers and consumers together whenever a
    tensor bypasses the call, and that is a cycle. Cutting the operations' own order at every call
    cannot make one, and a bypass is then a tensor that skips a subnet.
    """
    runs = groupby(network.operations, key=lambda op: op.layer if op.is_kernel else None)
    return [Subnet(tuple(run), region) for region, (_, run) in enumerate(runs)]
