"""Draws mutants of the die's modules by lot, as many from each part of the die."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator

from quadring.toolchain import rtl_root
from quadring_dv.mutation.mutants import Mutant, with_switches
from quadring_dv.mutation.sites import Sites
from quadring_dv.results.jobs import Design
from quadring_dv.sim.elaboration import instances_below
from quadring_dv.sim.survey import Survey

# The RTL's folder, and what an instance's path must have in it. The rest of `schedule` decides
# when a UOP runs, or watches for faults.
AREAS = {
    "compute": ("compute", ".die."),
    "memory": ("memory", ".die."),
    "scheduler": ("schedule", ".u_control.u_scheduler"),
    "link": ("d2d", ".u_transfer.u_link"),
}


def instance_paths(design: Design) -> dict[str, list[str]]:
    """By module."""
    survey, paths = Survey(design), defaultdict(list)
    for instance in instances_below(survey.elaboration.top):
        paths[instance.definition.name].append(instance.hierarchicalPath.partition(".")[2])
    return paths


def draw(design: Design, seed: int, count: int) -> dict[str, list[Mutant]]:
    """Each area's, in the order of the draw. Every mutant of an area has the same chance."""

    def lot(mutant: Mutant) -> bytes:
        return hashlib.sha256(f"{seed}/{mutant.key}".encode()).digest()

    paths, drawn = instance_paths(design), {}
    for area, (folder, within) in AREAS.items():
        modules = [file.stem for file in sorted((rtl_root() / folder).rglob("*.sv"))]
        sites = {m: Sites(m, [design]) for m in modules if any(within in p for p in paths[m])}
        built = (mutant for s in sites.values() for mutant in s.mutants if s.is_built(mutant))
        chosen = sorted(built, key=lot)[:count]
        sound = {
            mutant
            for module, site in sites.items()
            for mutant in _elaborating(site, [m for m in chosen if m.source.module == module])
        }
        drawn[area] = [mutant for mutant in chosen if mutant in sound]
    return drawn


def _elaborating(sites: Sites, mutants: list[Mutant]) -> Iterator[Mutant]:
    if not mutants or sites.elaborates(mutants[0], with_switches(mutants[0].source, mutants)):
        yield from mutants
    elif half := len(mutants) // 2:
        yield from _elaborating(sites, mutants[:half])
        yield from _elaborating(sites, mutants[half:])
