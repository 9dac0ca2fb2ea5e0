"""From integer layers to the operations of the compute engine: opcodes, tiles and parameters."""

from quadring.lower.network import lower
from quadring.lower.operation import Network, Operation, Stored, View

__all__ = ["Network", "Operation", "Stored", "View", "lower"]
