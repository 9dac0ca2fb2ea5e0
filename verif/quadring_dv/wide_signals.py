"""Lists the signals that are too wide for toggle coverage. Verilator skips them without a word."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cocotb
from cocotb.handle import ArrayObject, HierarchyArrayObject, HierarchyObject

from quadring_dv.runner.simulators import TOGGLE_MAX_BITS


def wide_signals(cache: Path) -> list[list[str]]:
    """(module, signal) pairs. The walk is slow, so the first test of a build saves it."""
    if not cache.exists():
        found = sorted(set(_walk(cocotb.top, cocotb.top._name)))
        partial = cache.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps(found))
        partial.replace(cache)
    return json.loads(cache.read_text())


def _walk(scope: Any, module: str) -> Iterator[tuple[str, str]]:
    for child in scope:
        if isinstance(child, HierarchyObject | HierarchyArrayObject):
            is_instance = child._type == "GPI_MODULE" and child._def_name.isidentifier()
            yield from _walk(child, child._def_name if is_instance else module)
        elif _bits(child) > TOGGLE_MAX_BITS and not child.is_const:
            yield module, child._name


def _bits(handle: Any) -> int:
    if isinstance(handle, ArrayObject):
        return len(handle) * _bits(handle[handle.left])
    return len(handle) if hasattr(handle, "__len__") else 0
