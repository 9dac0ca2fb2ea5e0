"""The Quadring compiler: ONNX in, the streams that the dies execute out.

The names in `__all__`, and `quadring.kernels`, are the stable interface. The rest may change.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from quadring.errors import QuadringError

__all__ = [
    "Comparison",
    "CompiledModel",
    "Frame",
    "Input",
    "QuadringError",
    "Run",
    "Sequences",
    "compile",
    "load",
]

__version__: str

# onnxruntime would report to its makers, from a thread that also keeps simulators from forking.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from quadring.api import Comparison, CompiledModel, Frame, Input, Run, Sequences, compile, load
else:
    # Every simulation imports this package, and needs none of the compiler's libraries.
    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name in __all__:
            return getattr(import_module("quadring.api"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, "__version__"})
