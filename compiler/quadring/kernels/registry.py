"""The kernels that the compiler tries."""

from __future__ import annotations

import runpy
from itertools import product
from pkgutil import resolve_name
from typing import TYPE_CHECKING, TypeVar

from quadring.errors import QuadringError
from quadring.kernels.protocol import Kernel, Match

if TYPE_CHECKING:
    from quadring.onnx_import.source import Node, SourceGraph

# By name, because they import the stages that import this module.
_BUILT_IN = (
    "quadring.kernels.attention.pattern:AttentionKernel",
    "quadring.kernels.tail.pattern:TailKernel",
    "quadring.kernels.norm.pattern:NormKernel",
    "quadring.kernels.norm.pattern:PowerNormKernel",
    "quadring.kernels.norm.pattern:LengthNormKernel",
)

_registered: dict[str, Kernel] = {}
_KernelType = TypeVar("_KernelType", bound=type[Kernel])


def register(kernel: _KernelType) -> _KernelType:
    """A class decorator that makes every later compile in this process try the kernel.

    It goes before the built-in kernels and operators, and replaces an earlier one of its title.

    Example:
        ```python
        @register
        class L2Pool(Kernel):
            title, start = "L2 pooling", "LpPool"

            def match(self, source, node): ...
        ```
    """
    is_kernel = isinstance(kernel, type) and issubclass(kernel, Kernel)
    if not (is_kernel and hasattr(kernel, "title") and hasattr(kernel, "start")):
        raise QuadringError(
            f"{kernel!r} cannot be registered. Give a subclass of quadring.kernels.Kernel that "
            "has a title and a start."
        )
    _registered[kernel.title] = kernel()
    return kernel


def register_file(path: str) -> None:
    """Runs a user's Python file, which registers kernels."""
    before = dict(_registered)
    runpy.run_path(path)
    if _registered == before:
        raise QuadringError(
            f"{path}: registers no kernel. Put @quadring.kernels.register above its class."
        )


def all_kernels() -> list[Kernel]:
    return [*_registered.values(), *(resolve_name(name)() for name in _BUILT_IN)]


def find_kernels(source: SourceGraph) -> dict[Node, Match]:
    """For each node that a kernel may replace, its match. Matches do not overlap."""
    matches: dict[Node, Match] = {}
    for kernel, node in product(all_kernels(), source.nodes):
        if node.op == kernel.start and node not in matches:
            match = kernel.match(source, node)
            if match and match.is_private(source) and matches.keys().isdisjoint(match.nodes):
                matches.update(dict.fromkeys(match.nodes, match))
    return matches
