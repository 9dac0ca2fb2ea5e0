"""The back end: from an integer graph to a bundle."""

from dataclasses import replace

from quadring.bundle.contents import Bundle, DieImage, StreamTensor, memory_bytes
from quadring.bundle.report import describe_schedule
from quadring.errors import QuadringError
from quadring.lower import Network, lower
from quadring.partition import Subnet, partition_by_anchors, place
from quadring.quantize.graph import IntegerGraph, Tensor
from quadring.schedule import Banding, DoesNotFitError, Schedule, schedule
from quadring.spec.machine import BANKS, WORD_BYTES, Machine
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import Queue
from quadring.timing.release import release_program

# Tried in turn until one fits: the share of a die's SRAM that its weights may take.
WEIGHT_SHARES = (0.6, 0.4, 0.8, 0.95)


def _bandings(first: Banding) -> list[Banding]:
    """The preferred one, then coarser ones that save UOPs, then finer ones that save SRAM."""
    coarser = [replace(first, waves=max(first.waves // factor, 1)) for factor in (2, 4, 16)]
    finer = [Banding(first.waves * factor, 1, first.least_cycles // 4) for factor in (2, 8)]
    return list(dict.fromkeys([first, *coarser, *finer]))


def _too_large(failures: list[DoesNotFitError], machine: Machine) -> QuadringError:
    nearest = min(failures, key=lambda failure: failure.needed / failure.available)
    shortfall = f"{nearest.needed} {nearest.resource}, and has {nearest.available}"
    if nearest.resource == "bank_depth":
        needed, available = (n * BANKS * WORD_BYTES for n in (nearest.needed, nearest.available))
        shortfall = f"{needed:,} bytes of SRAM, {needed - available:,} more than it has"
    remedies = ["a smaller --input-shape", "cutting the graph with --outputs"]
    if machine.dies < Machine().dies:
        remedies.insert(0, f"--dies {Machine().dies}")
    try:
        replace(machine, **{nearest.resource: nearest.needed})
        remedies.insert(0, f"--machine {nearest.resource}={nearest.needed}")
    except QuadringError:
        pass  # No machine is that large.
    advice = ", or ".join(remedies)
    return QuadringError(
        f"The model does not fit: die {nearest.die} needs {shortfall}. Try {advice}."
    )


def _fit(
    network: Network, subnets: list[Subnet], machine: Machine, banding: Banding
) -> tuple[list[int], Schedule, tuple[DieImage, ...]]:
    failures = []
    limits = [int(share * machine.sram_words) for share in WEIGHT_SHARES]
    for placement in dict.fromkeys(tuple(place(subnets, machine.dies, n)) for n in limits):
        die_of = {
            operation: die
            for subnet, die in zip(subnets, placement, strict=True)
            for operation in subnet.operations
        }
        for candidate in _bandings(banding):
            try:
                plan = schedule(network, die_of, machine, candidate)
                images = tuple(_die_image(plan, die, machine) for die in range(machine.dies))
                return list(placement), plan, images
            except DoesNotFitError as failure:
                failures.append(failure)
    raise _too_large(failures, machine)


def _die_image(plan: Schedule, die: int, machine: Machine) -> DieImage:
    streams = plan.dies[die]
    uops: list[int] = []
    queues = {}
    for queue, words in streams.queues.items():
        queues[queue] = range(len(uops), len(uops) + len(words)) if words else range(0)
        uops += words
    uops += streams.camera_uops
    # Unused descriptors are loaded too, so that a stray packet finds them invalid.
    descriptors = streams.descriptors + [0] * (machine.descriptors - len(streams.descriptors))
    program = release_program(die, plan.frame.queue(die, Queue.COMPUTE), machine.oasm_words)
    entries = {LoadTarget.UOP: uops, LoadTarget.DESCRIPTOR: descriptors, LoadTarget.OASM: program}
    memories = {target: memory_bytes(target, values) for target, values in entries.items()}
    return DieImage({LoadTarget.SRAM: streams.memory.image} | memories, queues)


def _on_stream(tensor: Tensor) -> StreamTensor:
    return StreamTensor(tensor.name, tensor.height, tensor.width, tensor.channels, tensor.bits)


def build_bundle(graph: IntegerGraph, machine: Machine, banding: Banding | None = None) -> Bundle:
    """A bundle of the accelerated part alone: it has no host files and no list of ONNX nodes."""
    network = lower(graph)
    subnets = partition_by_anchors(network)
    placement, plan, images = _fit(network, subnets, machine, banding or Banding())
    camera_first = sum(map(len, plan.dies[0].queues.values()))
    return Bundle(
        machine=machine,
        dies=images,
        input=_on_stream(graph.input),
        outputs=tuple(map(_on_stream, graph.outputs)),
        host_files={},
        report=describe_schedule(network, subnets, placement, plan),
        camera_queue=range(camera_first, camera_first + len(plan.dies[0].camera_uops)) or None,
    )
