"""Draws a whole program: its operations, their order, its memory, its waits and its OASM."""

from contextlib import suppress
from random import Random
from typing import Any, NamedTuple

from quadring.bundle import Bundle, StreamTensor
from quadring.bundle.check import check_bundle
from quadring.errors import QuadringError
from quadring.spec.input import input_beats
from quadring.spec.machine import LANES, WORD_BYTES, Machine
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import COMPUTE_OPCODES, CORE_QUEUES, Opcode, Queue
from quadring_dv.programs.dataflow import Dataflow
from quadring_dv.programs.draft import DoesNotFit, Job, Ring, Task
from quadring_dv.programs.draws import chance, random_bytes
from quadring_dv.programs.encoding import die_image
from quadring_dv.programs.extremes import Extreme
from quadring_dv.programs.kernels import (
    AttentionShape,
    TailShape,
    add_attention,
    add_product,
    add_tail,
)
from quadring_dv.programs.layers import LayerShape, add_layer
from quadring_dv.programs.order import interleave, size_rings
from quadring_dv.programs.placement import DescriptorTables, lifetimes, place_constants, place_rings
from quadring_dv.programs.release import release_programs
from quadring_dv.programs.sync import synchronise

_TRIES = 100
# Cycles that a frame is taken to need, from which the host sets the dies' time-out.
_USUAL_CYCLES, _EXTREME_CYCLES = 10_000, 200_000


class RandomProgram(NamedTuple):
    bundle: Bundle
    frames: list[bytes]  # for the input stream


def random_program(
    rng: Random, machine: Machine, operations: int, frames: int, extreme: Extreme | None = None
) -> RandomProgram:
    """It has passed the bundle's static check. Everything that it computes is in its results."""
    for _ in range(_TRIES):
        with suppress(DoesNotFit):
            jobs = _jobs(rng, machine.dies, operations, extreme)
            bundle = _bundle(rng, machine, jobs, _EXTREME_CYCLES if extreme else _USUAL_CYCLES)
            check_bundle(bundle)
            return RandomProgram(bundle, [_frame(rng, bundle) for _ in range(frames)])
    raise QuadringError(f"No program of {operations} operations fits {machine}. Ask for fewer.")


def _frame(rng: Random, bundle: Bundle) -> bytes:
    """Some have only a few values, which makes ties."""
    count = bundle.input.words * WORD_BYTES
    if chance(rng, 0.2):
        return bytes(rng.choices([0x80, 0xFF, 0x00, 0x7F][: rng.randint(1, 4)], k=count))
    return random_bytes(rng, count)


def _jobs(rng: Random, dies: int, operations: int, extreme: Extreme | None) -> list[Job]:
    flow = Dataflow(rng, dies)
    if extreme:
        extreme(flow, rng.randrange(dies))
    for _ in range(operations):
        die = rng.randrange(dies)
        opcode = rng.choice([*COMPUTE_OPCODES, Opcode.CONV, Opcode.ATTENTION, Opcode.MERGE])
        if opcode == Opcode.ATTENTION:
            rng.choice([add_attention, add_attention, add_product])(
                flow, die, AttentionShape.small(rng)
            )
        elif opcode != Opcode.MERGE:
            add_layer(flow, die, LayerShape(opcode))
        elif all(job[0].engine != (die, Queue.TAIL) for job in flow.jobs):
            add_tail(flow, die, TailShape.small(rng))
    return flow.jobs


def _bundle(rng: Random, machine: Machine, jobs: list[Job], cycles: int) -> Bundle:
    dies, order = range(machine.dies), interleave(rng, jobs)
    size_rings(rng, order)
    spans = lifetimes(order)
    addresses = [place_constants(rng, [task for task in order if task.die == d]) for d in dies]
    for die in dies:
        loaded = sum(len(constant.data) for constant in addresses[die]) // WORD_BYTES
        own = {ring: span for ring, span in spans.items() if ring.die == die}
        place_rings(rng, own, range(loaded, machine.sram_words))
    tables = DescriptorTables(rng, order, machine)
    order = synchronise(rng, order, machine.dies, machine.sync_counters)

    outputs = [task for task in order if task.opcode == Opcode.OUTPUT]
    outputs[-1].fields = {"last": 1}
    engines = [task.engine for task in order if task.opcode != Opcode.JOIN]
    programs = release_programs(
        rng,
        [[queue for queue in CORE_QUEUES if (die, queue) in engines] for die in dies],
        [engines.count((die, Queue.COMPUTE)) for die in dies],
    )
    images = tuple(die_image(rng, d, order, tables, addresses[d], programs[d]) for d in dies)
    most_uops = max(len(image.entries(LoadTarget.UOP)) for image in images)
    if most_uops > machine.uops or max(map(len, programs)) > machine.oasm_words:
        raise DoesNotFit

    results = list(dict.fromkeys(task.reads[0].ring for task in outputs))
    return Bundle(
        machine,
        images,
        input=StreamTensor("input", sum(map(_words_taken, order)), 1, LANES, 8),
        outputs=tuple(map(_on_stream, results)),
        result_bands=tuple((results.index(t.reads[0].ring), len(t.rows)) for t in outputs),
        host_files={},
        report=_report(order, cycles),
    )


def _words_taken(task: Task) -> int:
    """From the input stream, which carries the bands of several tensors in turn."""
    if task.opcode != Opcode.INPUT:
        return 0
    ring = task.writes[0].ring
    return len(task.rows) * ring.row_words * input_beats(task.fields, ring.size.groups)


def _on_stream(ring: Ring) -> StreamTensor:
    height, width, groups, wide = ring.size
    return StreamTensor(ring.name, height, width, groups * LANES, 8 << wide)


def _report(order: list[Task], cycles: int) -> dict[str, Any]:
    """As much of a manifest as the host and the tracing of a difference read."""
    layers = dict.fromkeys(
        view.ring for task in order for view in task.views.get("destination", ())
    )
    return {
        "predicted_latency": cycles,
        "predicted_interval": cycles,
        "layers": [{"name": ring.name, "output": ring.name} for ring in layers],
        "tensors": [
            {
                "name": ring.name,
                "die": ring.die,
                "rings": [
                    {"die": ring.die, "address": ring.base, "bytes": len(ring.words) * WORD_BYTES}
                ],
            }
            for ring in layers
        ],
    }
