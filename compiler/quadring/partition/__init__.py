"""Groups operations into subnets, and places the subnets on dies."""

from quadring.partition.anchors import Subnet, partition_by_anchors
from quadring.partition.placement import place

__all__ = ["Subnet", "partition_by_anchors", "place"]
