"""The page of a compile or a run: cycles by layer and by engine, and a map of each die's SRAM."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from quadring.profile import timeline
from quadring.profile.causes import largest_first
from quadring.spec.activity import MEANINGS
from quadring.spec.machine import LANES, WORD_BYTES, Machine

FILE = "profile.html"
_MEASURED = ("cycles", "sram_accesses", "gated_cycles")


class Region(NamedTuple):
    name: str
    kind: str
    start: int  # bytes
    size: int


def sram_map(compiled: Mapping[str, Any], die: int) -> list[Region]:
    """By address. Tensors that are never alive together may share bytes."""
    regions = [Region("Weights, parameters and tables", "constants", 0, _constants(compiled, die))]
    for tensor in compiled["tensors"]:
        regions += [
            Region(
                f"{tensor['name']}, {ring['rows']} rows",
                "received" if ring.get("received", tensor["die"] != die) else "own",
                ring["address"] * WORD_BYTES,
                ring["bytes"],
            )
            for ring in tensor["rings"]
            if ring["die"] == die
        ]
    return sorted(regions, key=lambda region: region.start)


def _constants(compiled: Mapping[str, Any], die: int) -> int:
    return int(compiled["dies"][die]["constant_bytes"])


def whole_layers(
    parts: Sequence[Mapping[str, Any]], measured: Sequence[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """Each layer's figures, added up over the dies that share it."""
    counters = {(part["die"], part["name"]): part for part in measured}
    layers = []
    for _, group in groupby(parts, key=lambda part: part["output"]):
        own = list(group)
        layer: dict[str, Any] = {**own[0], "dies": sorted(part["die"] for part in own)}
        layer |= {key: sum(part[key] for part in own) for key in ("macs", "predicted_cycles")}
        if all(found := [counters.get((part["die"], part["name"]), {}) for part in own]):
            layer |= {key: sum(part[key] for part in found) for key in _MEASURED}
            layer["utilization"] = layer["macs"] / (layer["cycles"] * LANES * LANES)
        layers.append(layer)
    return layers


def profile_page(
    machine: Machine, compiled: Mapping[str, Any], run: Mapping[str, Any] | None = None
) -> str:
    """`compiled` is a bundle's report. With a run's on the RTL, the page has its measurements."""
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters["number"] = "{:,.0f}".format
    pages.filters["percent"] = "{:.1%}".format
    return pages.get_template(FILE).render(
        compiled=compiled,
        run=run,
        layers=whole_layers(compiled["layers"], run["layers"] if run else []),
        causes=largest_first(compiled.get("cycle_causes", {})),  # an older bundle has none
        multipliers=machine.multipliers,
        sram_bytes=machine.sram_words * WORD_BYTES,
        scale=max(die["sram_bytes"] for die in compiled["dies"]),
        maps=[sram_map(compiled, die) for die in range(machine.dies)],
        meanings={activity.name.lower(): text for activity, text in MEANINGS.items()},
        timeline=timeline.FILE,
    )
