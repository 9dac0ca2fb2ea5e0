"""The hand-written kernels, each registered once for every stage that handles it.

A kernel's parts lie in several stages, and a stage may import only earlier ones. So the parts are
named here, and a stage loads just its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class Part:
    """A function or class, as `module:name` within `quadring`."""

    path: str

    def load(self) -> Callable[..., Any]:
        return resolve_name(f"quadring.{self.path}")


@dataclass(frozen=True)
class Kernel:
    start: str  # the ONNX operator from which the search for the pattern starts
    pattern: Part  # (source graph, node) -> the match, or None
    layer: Part  # its class in the integer graph
    reference: Part  # (layer, values) -> the output's stored values
    lowering: Part  # (layer, stored tensors) -> operations, whose `cycles` are its cost


KERNELS = (
    Kernel(
        start="Softmax",
        pattern=Part("kernels.attention.pattern:find_attention"),
        layer=Part("quantize.graph:Attention"),
        reference=Part("quantize.kernel_reference:run_attention"),
        lowering=Part("kernels.attention.uops:lower_attention"),
    ),
    Kernel(
        start="TopK",
        pattern=Part("kernels.tail.pattern:find_tail"),
        layer=Part("quantize.graph:TopK"),
        reference=Part("quantize.kernel_reference:select"),
        lowering=Part("kernels.tail.uops:lower_tail"),
    ),
)


def kernel_of(layer: object) -> Kernel:
    return next(kernel for kernel in KERNELS if kernel.layer.load() is type(layer))
