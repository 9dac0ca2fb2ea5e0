"""Groups operations into subnets, and divides the subnets between dies."""

from quadring.dump import Dump
from quadring.partition.candidates import (
    GOALS,
    LEVELS,
    Partition,
    check_goal,
    dump_partition,
    partitions,
    shared_partitions,
    split_partitions,
)
from quadring.partition.subnet import Subnet

__all__ = [
    "GOALS",
    "LEVELS",
    "Dump",
    "Partition",
    "Subnet",
    "check_goal",
    "dump_partition",
    "partitions",
    "shared_partitions",
    "split_partitions",
]
