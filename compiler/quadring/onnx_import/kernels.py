"""The first release's home of two names of `quadring.kernels`."""

from quadring.kernels.protocol import Match
from quadring.kernels.registry import find_kernels

__all__ = ["Match", "find_kernels"]
