"""Chooses the form of the input, and whether to plan with external memory."""

from quadring.backend.planner import Planner
from quadring.backend.streaming import StreamingPlanner
from quadring.lower import lower
from quadring.lower.patches import with_patches
from quadring.quantize.graph import IntegerGraph
from quadring.schedule import Banding
from quadring.spec.external import ExternalPort
from quadring.spec.machine import WORD_BYTES, Machine
from quadring.timing.release import Sequences


def planner_for(
    graph: IntegerGraph,
    machine: Machine,
    goal: str,
    level: int,
    banding: Banding | None = None,
    sequences: Sequences | None = None,
    port: ExternalPort | None = None,
) -> Planner:
    """A model that fits in the SRAM never uses external memory.

    Hosts of the first release feed one pixel per beat, so only the newer plans pack four. Patches
    double the input's size, so they are for a pipeline that still has room for a camera's frame.
    """
    network = lower(graph, pack_input=goal == "latency")
    settings = machine, banding, sequences, goal, port
    planner = Planner(network, *settings)
    if machine.external_memory:
        constants = {part for operation in network.operations for part in operation.constants}
        may_fit = sum(map(len, constants)) < machine.dies * machine.sram_words * WORD_BYTES
        if not (may_fit and (planner.first_fit(level) or planner.plan(level))):
            return StreamingPlanner(lower(graph, pack_input=True), *settings)
    if goal == "throughput" and (in_patches := with_patches(network)):
        with_room = Planner(in_patches, *settings)
        if (plan := with_room.first_pipeline(level)) and plan.takes_camera:
            return with_room
    return planner
