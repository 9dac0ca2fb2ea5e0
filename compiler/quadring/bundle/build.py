"""The back end: from an integer graph to a bundle."""

from typing import Any

from quadring.bundle.check import check_bundle
from quadring.bundle.contents import Bundle, DieImage, StreamTensor, memory_bytes
from quadring.bundle.fit import TooLargeError, fit
from quadring.bundle.report import describe_level, describe_schedule
from quadring.errors import QuadringError
from quadring.lower import lower
from quadring.partition import LEVELS, Dump, Partition, partitions
from quadring.partition.subnet import no_dump
from quadring.quantize.graph import IntegerGraph, Tensor
from quadring.schedule import Banding, Schedule
from quadring.schedule.driver import DieSchedule
from quadring.spec.machine import Machine
from quadring.spec.registers import LoadTarget
from quadring.timing.release import Sequences, frame_programs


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


def build_bundle(
    graph: IntegerGraph,
    machine: Machine,
    banding: Banding | None = None,
    *,
    level: int = 2,
    sequences: Sequences | None = None,
    dump: Dump = no_dump,
) -> Bundle:
    """A checked bundle of the accelerated part alone, without host files or ONNX nodes."""
    if level not in LEVELS:
        raise QuadringError(f"There is no level -O{level}. Choose -O0, -O1 or -O2.")
    network = lower(graph)

    def finish(partition: Partition, plan: Schedule) -> Bundle:
        programs = frame_programs(plan.frame, machine, sequences or Sequences())
        camera_first = sum(map(len, plan.dies[0].queues.values()))
        return Bundle(
            machine=machine,
            dies=tuple(_die_image(*die, machine) for die in zip(plan.dies, programs, strict=True)),
            input=_on_stream(graph.input),
            outputs=tuple(map(_on_stream, graph.outputs)),
            host_files={},
            report=describe_schedule(network, partition, plan),
            camera_queue=range(camera_first, camera_first + len(plan.dies[0].camera_uops)) or None,
        )

    bundle = fit(network, machine, level, banding or Banding(), finish, dump)
    check_bundle(bundle)
    return bundle


def compare_levels(
    graph: IntegerGraph, machine: Machine, banding: Banding | None = None
) -> list[dict[str, Any]]:
    """What each optimisation level makes of the graph, or what it lacks."""
    network, rows = lower(graph), []
    for level in LEVELS:
        try:
            rows.append(fit(network, machine, level, banding or Banding(), describe_level))
        except TooLargeError as error:
            first = next(partitions(network, machine, level))
            rows.append(describe_level(first, None) | {"shortfall": error.shortfall})
    return rows
