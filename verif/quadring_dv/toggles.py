"""Keeps Verilator's toggle coverage honest."""

import ctypes
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cocotb
from cocotb.handle import ArrayObject, HierarchyArrayObject, HierarchyObject

MAX_BITS = 1024
"""Wider signals, which are mostly memories, get no toggle coverage."""
START_UP_FILE = "coverage_start_up.dat"

RESTART_HOOK = """\
#include "verilated.h"
#include "verilated_cov.h"

extern "C" void quadring_restart_coverage(const char* file) {
  VerilatedCovContext* counters = Verilated::threadContextp()->coveragep();
  counters->write(file);
  counters->zero();
}
"""


def discard_start_up_toggles() -> None:
    """Moves the counts so far into a file of their own, whose toggles the report ignores.

    Otherwise a bit that starts at a random 1 and is then reset counts as toggled both ways.
    """
    ctypes.CDLL(None).quadring_restart_coverage(START_UP_FILE.encode())


def wide_signals(cache: Path) -> list[list[str]]:
    """The (module, signal) pairs that Verilator silently skips. The first test saves them."""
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
        elif _bits(child) > MAX_BITS and not child.is_const:
            yield module, child._name


def _bits(handle: Any) -> int:
    if isinstance(handle, ArrayObject):
        return len(handle) * _bits(handle[handle.left])
    return len(handle) if hasattr(handle, "__len__") else 0
