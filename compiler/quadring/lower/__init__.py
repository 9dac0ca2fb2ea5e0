"""From integer layers to the operations of the compute engine: opcodes, tiles and parameters."""

from quadring.lower.network import lower
from quadring.lower.operation import GroupView, Network, Operation, Stored

View = GroupView  # its name in the first release

__all__ = ["GroupView", "Network", "Operation", "Stored", "View", "lower"]
