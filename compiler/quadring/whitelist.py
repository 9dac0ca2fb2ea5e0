"""The first release's table of the built-in kernels. The compiler now asks `quadring.kernels`."""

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
    start: str
    pattern: Part
    layer: Part
    reference: Part
    lowering: Part


def _described(start: str, folder: str, layer: str) -> Kernel:
    path = f"kernels.{folder}.integer:{layer}"
    parts = (f"kernels.{folder}.pattern:find_{folder}", path, f"{path}.run", f"{path}.lower")
    return Kernel(start, *map(Part, parts))


KERNELS = (_described("Softmax", "attention", "Attention"), _described("TopK", "tail", "TopK"))


def kernel_of(layer: object) -> Kernel:
    return next(kernel for kernel in KERNELS if kernel.layer.load() is type(layer))
