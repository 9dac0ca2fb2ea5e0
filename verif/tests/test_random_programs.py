"""The generator of random programs, and what it holds the model and the static check to."""

from dataclasses import replace
from functools import cache, reduce
from operator import getitem
from random import Random

import pytest

from quadring.bundle.check import UnsafeBundleError, check_bundle
from quadring.bundle.constants import constants_read
from quadring.bundle.contents import memory_bytes
from quadring.bundle.rings import Descriptor
from quadring.run.model import MachineModel
from quadring.spec.compute import LAYER_PARAMETERS
from quadring.spec.frames import CONTEXTS
from quadring.spec.kernels import decode_uop, encode_body
from quadring.spec.layout import Field
from quadring.spec.machine import LANES, WORD_BYTES, Machine
from quadring.spec.memory import DESCRIPTOR, DESCRIPTOR_ENTRY
from quadring.spec.norm import MAX_NORM_PIXELS, NORM
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import UOP, Opcode
from quadring.timing import assemble
from quadring_dv.programs import (
    ProgramCoverage,
    beyond_the_compiler,
    coverage,
    generator,
    hazards,
    placement,
    random_program,
    sync,
)
from quadring_dv.programs.draft import Size, Task
from quadring_dv.programs.layers import Axis, LayerShape, add_layer, normalizing


def small_machine(dies):
    return Machine(dies, 500, uops=512, descriptors=96, oasm_words=600, sync_counters=16)


def results(bundle, frames, seed=0):
    return list(MachineModel(bundle, seed).run(frames))


@pytest.mark.parametrize("seed", range(9))
def test_a_program_follows_from_its_seed_and_its_results_from_its_input(seed):
    machine = small_machine(1 << seed % 3)
    bundle, frames = random_program(Random(seed), machine, 4, 3)
    assert (bundle, frames) == random_program(Random(seed), machine, 4, 3)
    once = results(bundle, frames)
    assert once == results(bundle, frames, seed=1) and len(set(once)) == len(set(frames))


def of_every_kind(flow, _):
    """On die 0, so that its results are sent."""
    beyond_the_compiler(flow, 0)
    size, window = Size(4, 4, 1), (Axis(3, pad=1),) * 2
    for opcode in Opcode.DEPTHWISE_WINDOW, Opcode.MEAN, Opcode.MAX:
        add_layer(flow, 0, LayerShape(opcode, size, size, window, 0, table=True))
    add_layer(flow, 1, LayerShape(Opcode.SUM))


@cache
def sample():
    return random_program(Random(0), small_machine(2), 0, 12, of_every_kind)


def with_memory(bundle, die, target, data):
    images = list(bundle.dies)
    images[die] = replace(images[die], memories=images[die].memories | {target: data})
    return replace(bundle, dies=tuple(images))


def uops_of(bundle, opcode):
    """Die 0's with this opcode, by address."""
    image = bundle.dies[0]
    uops = list(map(decode_uop, image.entries(LoadTarget.UOP)))
    addresses = (at for queue in image.queues.values() for at in queue)
    return {at: uops[at] for at in addresses if uops[at]["opcode"] == opcode}


def changed_uops(opcode, changes):
    """Every UOP of die 0 with this opcode. A change may be a function of the UOP."""
    bundle = sample().bundle
    words = bundle.dies[0].entries(LoadTarget.UOP)
    for address, uop in uops_of(bundle, opcode).items():
        for path, value in changes.items():
            *outer, name = path.split(".")
            reduce(getitem, outer, uop)[name] = value(uop) if callable(value) else value
        words[address] = UOP.pack(**uop | {"body": encode_body(opcode, uop["body"])})
    return with_memory(bundle, 0, LoadTarget.UOP, memory_bytes(LoadTarget.UOP, words))


def changed_descriptor(opcode, field, offset, changes):
    bundle = sample().bundle
    index = next(iter(uops_of(bundle, opcode).values()))["body"][field] + offset
    die = int(field == "remote_descriptor")
    words = bundle.dies[die].entries(LoadTarget.DESCRIPTOR)
    entry = DESCRIPTOR_ENTRY.unpack(words[index])
    for name, value in changes.items():
        shape = entry["descriptor"]["shape"]
        (shape if name in shape else entry["descriptor"])[name] = value
    words[index] = DESCRIPTOR_ENTRY.pack(**entry)
    data = memory_bytes(LoadTarget.DESCRIPTOR, words)
    return with_memory(bundle, die, LoadTarget.DESCRIPTOR, data)


def changed_constant(opcode, field, word, value):
    bundle = sample().bundle
    image, uop = bundle.dies[0], next(iter(uops_of(bundle, opcode).values()))
    rings = list(map(Descriptor.decode, image.entries(LoadTarget.DESCRIPTOR)))
    start = constants_read(uop, rings)[field][word] * WORD_BYTES
    sram = bytearray(image.memories[LoadTarget.SRAM])
    sram[start : start + WORD_BYTES] = value.to_bytes(WORD_BYTES, "little")
    return with_memory(bundle, 0, LoadTarget.SRAM, bytes(sram))


def clamps(**changes):
    usual = {"pre_low": -32768, "pre_high": 32767, "low": -128, "high": 127}
    return LAYER_PARAMETERS.pack(**usual | changes)


WAIT = {"enable": 1, "counter": 0, "step": 1, "frames_back": 1}
BROKEN_UOPS = {
    "JOIN has no signal": (Opcode.JOIN, {"signal": {"enable": 1, "counter": 0, "step": 1}}),
    "steps count from 1": (Opcode.MAX, {"wait0": WAIT | {"step": 0}}),
    "frames_back is at most 4": (Opcode.MAX, {"wait0": WAIT | {"frames_back": 5}}),
    "counter that exists": (Opcode.MAX, {"wait0": WAIT | {"counter": 16}}),
    "ends within its tensors": (Opcode.MAX, {"row": 4}),
    "as many segments": (Opcode.PRODUCT, {"body.segments": 1}),
    "in use": (Opcode.MAX, {"body.source": 255}),
    "in place": (Opcode.MAX, {"body.source": lambda uop: uop["body"]["destination"]}),
    "at least 1": (Opcode.MAX, {"body.window.dilation_w": 0}),
    "PRODUCT has one tap": (Opcode.PRODUCT, {"body.window.kernel_h": 2}),
    "MEAN has at most": (Opcode.MEAN, {"body.window.kernel_h": 86}),
    "stride of 1 or 2": (Opcode.DEPTHWISE_WINDOW, {"body.window.stride_w": 3}),
    "share is 0": (Opcode.DEPTHWISE, {"body.norm": NORM.unpack(0) | {"share": 1}}),
    "a pixel for each token": (Opcode.ATTENTION, {"body.tokens": 7}),
    "a head of O a channel": (Opcode.ATTENTION, {"body.product": 1, "body.value_groups": 2}),
    "Q, K and O have the groups": (Opcode.ATTENTION, {"body.product": 1, "body.heads": 2}),
    "groups of all heads": (Opcode.ATTENTION, {"body.key_groups": 2}),
    "15 bits": (Opcode.COLLECT, {"body.origin": 32767, "body.step": 1}),
    "number of its own": (Opcode.COLLECT, {"body.first_anchor": 65535}),
    "agree on store": (Opcode.MERGE, {"body.keep": 3}),
    "rows from 0": (Opcode.MERGE, {"row": 1, "rows": 4}),
    "other dies": (Opcode.SEND, {"body.dies": 0b11}),
    "folded row": (Opcode.INPUT, {"body.fold": 1}),
    "patches folds": (Opcode.INPUT, {"body.fold": 0, "body.packed": 0, "body.patches": 1}),
    "packed INPUT folds": (Opcode.INPUT, {"body.fold": 0, "body.packed": 1}),
}
BROKEN_DESCRIPTORS = {
    "frame_step is below": (Opcode.MAX, "source", 0, {"frame_step": 4000}),
    "have 8 bits": (Opcode.MAX, "source", 0, {"wide": 1}),
    "number of groups": (Opcode.DEPTHWISE, "source", 0, {"groups": 1}),
    "phases in all": (Opcode.DEPTHWISE, "destination", 0, {"upsample": 4}),
    "pixels of each phase": (Opcode.DEPTHWISE, "destination", 0, {"upsample": 1}),
    "upsampled side": (Opcode.MAX, "source", 0, {"upsample": 10}),
    "covers the taps": (Opcode.PRODUCT, "source", 1, {"row_words": 1, "upsample": 0}),
    "one width": (Opcode.ATTENTION, "source", 3, {"row_words": 1}),
    "weight 255": (Opcode.ATTENTION, "source", 3, {"zero_point": 100}),
    "groups of the classes": (Opcode.COLLECT, "source", 0, {"groups": 2}),
    "one 16-bit group": (Opcode.MERGE, "destination", 0, {"wide": 0}),
    "sender owns": (Opcode.SEND, "remote_descriptor", 0, {"owner": 1}),
    "one shape": (Opcode.SEND, "remote_descriptor", 0, {"groups": 7}),
}
BROKEN_CONSTANTS = {
    "meet end to end": (Opcode.MAX, "table_address", 32, 1),
    "lower clamp": (Opcode.MAX, "parameters", LANES, clamps(low=10, high=-10)),
    "fit the element": (Opcode.MAX, "parameters", LANES, clamps(high=300)),
}


@pytest.mark.parametrize(
    ("rule", "change", "arguments"),
    [
        pytest.param(rule, change, arguments, id=rule)
        for change, table in {
            changed_uops: BROKEN_UOPS,
            changed_descriptor: BROKEN_DESCRIPTORS,
            changed_constant: BROKEN_CONSTANTS,
        }.items()
        for rule, arguments in table.items()
    ],
)
def test_the_check_names_a_broken_rule(rule, change, arguments):
    with pytest.raises(UnsafeBundleError, match=f"of die . breaks the rule that .*{rule}"):
        check_bundle(change(*arguments))


def one_layer_each(flow, _):
    for die in range(flow.dies):
        add_layer(flow, die, LayerShape(Opcode.SUM, Size(1, 1, 1), Size(1, 1, 1)))


def test_the_check_refuses_a_band_that_the_normaliser_cannot_hold():
    def too_wide(flow, _):
        add_layer(flow, 0, normalizing(Size(1, MAX_NORM_PIXELS + 1, 1)))

    with pytest.raises(UnsafeBundleError, match="normalised has at most 512 pixels"):
        random_program(Random(0), Machine(1), 0, 1, too_wide)


def test_the_check_refuses_a_uop_that_overwrites_its_operand(monkeypatch):
    def all_in_one_place(_, rings, free):
        for ring in rings:
            ring.base = free.start

    monkeypatch.setattr(generator, "place_rings", all_in_one_place)
    monkeypatch.setattr(hazards, "lifetimes", lambda _: {})  # so that they take no turns
    with pytest.raises(UnsafeBundleError, match="still needs"):
        random_program(Random(0), small_machine(1), 0, 1, one_layer_each)


def test_the_check_refuses_a_queue_that_waits_for_nothing(monkeypatch):
    def with_a_free_grant(*arguments):
        grant = Task.of(0, Opcode.GRANT, fields={"dies": 0b10}, waits=[{}, {}])
        return [*sync.synchronise(*arguments), grant]

    monkeypatch.setattr(generator, "synchronise", with_a_free_grant)
    monkeypatch.setattr(sync, "_add_needless", lambda *_: None)
    with pytest.raises(UnsafeBundleError, match="die 0's grant queue may run ahead"):
        random_program(Random(0), small_machine(2), 0, 1, one_layer_each)


def test_the_model_admits_as_many_frames_as_the_ring_has_contexts(monkeypatch):
    def deep_rings(_, order):
        for ring, _ in (write for task in order for write in task.writes):
            ring.slots = CONTEXTS * ring.size.height

    monkeypatch.setattr(generator, "size_rings", deep_rings)
    monkeypatch.setattr(sync, "_add_needless", lambda *_: None)
    monkeypatch.setattr(placement, "chance", lambda *_: False)  # so rings seldom share words
    bundle, frames = random_program(Random(1), Machine(2), 0, 40, one_layer_each)
    delivered, leads = 0, []
    model = MachineModel(bundle, on_write=lambda write: leads.append(write.by.frame - delivered))
    for _ in model.run(frames):
        delivered += 1
    assert delivered == len(frames) and max(leads) == CONTEXTS - 1


def test_the_model_loses_no_trigger_to_a_slave_that_is_slow_to_wake():
    bundle, frames = random_program(Random(0), small_machine(2), 0, 12, one_layer_each)
    expected = results(bundle, frames)
    meetings = (
        ["CLO - SLAVES 2", "CLO H RSM 16", "CLO - TRIG 5"],
        ["SFS - SCP CDM", "CHI - SCP 0x80000000", "CLO - SCP 5", "CLO H RSM 2"],
    )
    for die, meeting in enumerate(meetings):
        engines = sum(1 << queue for queue, uops in bundle.dies[die].queues.items() if uops)
        release = [f"AMK - {count} 3.0 1" for count in ("LOAD", "PLAY", "AWAIT", "DUE")]
        lines = [f"CLO - INIT {engines}", *meeting, *release, "CLO H RSM 8", "CLO P PTR 0"]
        data = memory_bytes(LoadTarget.OASM, assemble("\n".join(lines)))
        bundle = with_memory(bundle, die, LoadTarget.OASM, data)
    for seed in range(8):
        assert results(bundle, frames, seed) == expected


def test_a_field_counts_only_where_the_hardware_uses_it():
    def holes_with(changes):
        measured = ProgramCoverage()
        measured.sample(changed_uops(Opcode.MAX, changes))
        return measured.holes("field values")

    assert "compute_body.tiles is large" in holes_with({"body.tiles": 65535})
    assert "compute_body.window.kernel_h is large" in holes_with({})
    assert "compute_body.window.kernel_h is large" not in holes_with({"body.window.kernel_h": 128})


def test_a_new_field_is_a_hole(monkeypatch):
    longer = replace(DESCRIPTOR, fields=(*DESCRIPTOR.fields, Field("priority", 8, "")))
    monkeypatch.setattr(coverage, "DESCRIPTOR", longer)
    measured = ProgramCoverage()
    measured.sample(sample().bundle)
    assert "descriptor.priority is large" in measured.holes("field values")
