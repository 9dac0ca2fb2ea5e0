"""Keeps Verilator's toggle coverage honest."""

import ctypes
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

MAX_BITS = 1024
"""Wider signals, which are mostly memories, get no toggle coverage."""
START_UP_FILE = "coverage_start_up.dat"
TREE_FILE = "Vtop.tree.json"
SIGNALS_FILE = "signals.json"

RESTART_HOOK = """\
#include "verilated.h"
#include "verilated_cov.h"

extern "C" void quadring_restart_coverage(const char* file) {
  VerilatedCovContext* counters = Verilated::threadContextp()->coveragep();
  counters->forcePerInstance(true);
  counters->write(file);
  counters->zero();
}
"""


def discard_start_up_toggles() -> None:
    """Moves the counts so far into a file of their own, whose toggles the report ignores.

    Otherwise a bit that starts at a random 1 and is then reset counts as toggled both ways.
    """
    ctypes.CDLL(None).quadring_restart_coverage(START_UP_FILE.encode())


def declared_signals(tree: Mapping[str, Any]) -> list[tuple[str, int, str]]:
    """The (module, line, name) of each signal in Verilator's JSON syntax tree.

    Verilator skips wide signals without a word, so the report names those that got no points.
    """

    def variables(items: Iterable[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
        for item in items:
            if item["type"] == "GENBLOCK":
                yield from variables(item.get("itemsp", []))
            elif item["type"] == "VAR" and item["varType"] in ("PORT", "WIRE", "VAR"):
                yield item

    return sorted(
        {
            (module["origName"], int(re.split("[,:]", signal["loc"])[1]), signal["origName"])
            for module in tree["modulesp"]
            for signal in variables(module.get("stmtsp", []))
        }
    )
