"""Groups operations into subnets, and places the subnets on dies."""

from quadring.dump import Dump
from quadring.partition.candidates import LEVELS, Partition, dump_partition, partitions
from quadring.partition.subnet import Subnet

__all__ = ["LEVELS", "Dump", "Partition", "Subnet", "dump_partition", "partitions"]
