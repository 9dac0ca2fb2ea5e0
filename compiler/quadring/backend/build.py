"""The back end: from an integer graph to a bundle."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from quadring.backend.choice import planner_for
from quadring.backend.fit import TooLargeError, shortfall
from quadring.backend.planner import Planner
from quadring.backend.report import describe_level, describe_schedule
from quadring.bundle.check import check_bundle
from quadring.bundle.contents import Bundle, DieImage, StreamTensor, memory_bytes
from quadring.dump import no_dump
from quadring.errors import QuadringError
from quadring.partition import GOALS, LEVELS, Dump, dump_partition
from quadring.profile.causes import cycle_causes
from quadring.profile.timeline import Times, timeline
from quadring.quantize.graph import IntegerGraph, Tensor
from quadring.schedule import Banding, schedule
from quadring.schedule.passes import DieSchedule
from quadring.schedule.tasks import FrameTasks
from quadring.schedule.timeline import predicted_spans
from quadring.spec.external import ExternalPort
from quadring.spec.frames import CONTEXTS
from quadring.spec.machine import Machine
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import Queue
from quadring.timing.loads import place_loads
from quadring.timing.release import Sequences


def _die_image(streams: DieSchedule, program: list[int], machine: Machine) -> DieImage:
    uops: list[int] = []
    queues = {}
    for queue, words in streams.queues.items():
        queues[queue] = range(len(uops), len(uops) + len(words)) if words else range(0)
        uops += words
    uops += streams.camera_uops
    # Unused descriptors are loaded too, so that a stray packet finds them invalid.
    descriptors = streams.descriptors + [0] * (machine.descriptors - len(streams.descriptors))
    entries = {LoadTarget.UOP: uops, LoadTarget.DESCRIPTOR: descriptors, LoadTarget.OASM: program}
    memories = {target: memory_bytes(target, values) for target, values in entries.items()}
    return DieImage({LoadTarget.SRAM: streams.memory.image} | memories, queues)


def _on_stream(tensor: Tensor) -> StreamTensor:
    return StreamTensor(tensor.name, tensor.height, tensor.width, tensor.channels, tensor.bits)


def _predicted_times(frame: FrameTasks) -> Times:
    times: dict[tuple[int, Queue], list[tuple[int, int]]] = defaultdict(list)
    for spans in predicted_spans(frame, CONTEXTS):
        for task, span in spans.items():
            times[task.die, task.queue].append((span.issue, span.done))
    return times


def build_bundle(
    graph: IntegerGraph,
    machine: Machine,
    banding: Banding | None = None,
    *,
    level: int = 2,
    goal: str = GOALS[0],
    sequences: Sequences | None = None,
    port: ExternalPort | None = None,
    dump: Dump = no_dump,
    compare_levels: bool = False,
) -> Bundle:
    """A checked bundle of the accelerated part alone, without host files or ONNX nodes.

    With `compare_levels`, the report also says what each level makes of the graph, or lacks.
    """
    if level not in LEVELS:
        raise QuadringError(f"There is no level -O{level}. Choose -O0, -O1 or -O2.")
    planner = planner_for(graph, machine, goal, level, banding, sequences, port)
    network = planner.network
    plan = planner.plan(level)
    if plan is None:
        raise TooLargeError(planner, level)
    if dump is not no_dump:
        dump_partition(network, plan.partition, dump)
        schedule(network, plan.partition, machine, plan.banding, dump, place_loads)

    report = describe_schedule(network, plan.partition, plan.schedule)
    report["goal"] = goal
    report["cycle_causes"] = cycle_causes(network, report["predicted_interval"], machine.dies)
    if compare_levels:
        report["levels"] = [_level_row(planner, each) for each in LEVELS]
    dies = plan.schedule.dies
    camera_first = sum(map(len, dies[0].queues.values()))
    images = tuple(_die_image(*die, machine) for die in zip(dies, plan.programs, strict=True))
    bundle = Bundle(
        machine=machine,
        dies=images,
        input=replace(_on_stream(graph.input), packed=network.input.packed),
        outputs=tuple(map(_on_stream, graph.outputs)),
        result_bands=tuple(
            (network.outputs.index(task.stored), len(task.rows))
            for task in plan.schedule.frame.queue(machine.dies - 1, Queue.OUTPUT)
        ),
        host_files={},
        report=report,
        camera_queue=range(camera_first, camera_first + len(dies[0].camera_uops)) or None,
        timeline=timeline(
            images, report["layers"], _predicted_times(plan.schedule.frame), "compiler"
        ),
        external_image=plan.schedule.external.image,
        external_words=plan.schedule.external.words,
    )
    check_bundle(bundle)
    return bundle


def _level_row(planner: Planner, level: int) -> dict[str, Any]:
    if plan := planner.plan(level):
        return describe_level(plan.partition, plan.schedule)
    first = next(planner.partitions(level))
    return describe_level(first, None) | {"shortfall": shortfall(planner.nearest_miss(level))}
