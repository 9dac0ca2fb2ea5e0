"""Groups operations into subnets, and places the subnets on dies."""

from quadring.partition.candidates import LEVELS, Partition, dump_partition, partitions
from quadring.partition.subnet import Dump, Subnet

__all__ = ["LEVELS", "Dump", "Partition", "Subnet", "dump_partition", "partitions"]
