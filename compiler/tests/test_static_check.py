"""The check passes what the compiler makes, and refuses each kind of fault planted in that."""

import random
from dataclasses import replace

import pytest
from back_end import integer_graph, with_entries, with_uops

from quadring.backend.build import build_bundle
from quadring.bundle.check import UnsafeBundleError, check_bundle
from quadring.examples import yolo_like_network
from quadring.schedule import Banding, fitting, hazards, memory, rings
from quadring.schedule.tasks import Dependency
from quadring.spec.kernels import body_layout, decode_uop
from quadring.spec.machine import Machine
from quadring.spec.memory import DESCRIPTOR_ENTRY
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import TRANSFER_BODY, UOP, Opcode
from quadring.timing import assemble, disassemble

FINE = Banding(waves=8, least_pixels=1, least_cycles=1)
SMALL = Machine(bank_depth=1024)


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return integer_graph(yolo_like_network(0), tmp_path_factory.mktemp("detector"))


@pytest.fixture(scope="module")
def bundle(graph):
    return build_bundle(graph, SMALL, FINE)


@pytest.mark.parametrize(
    "opcode",
    [Opcode.CONV, Opcode.ATTENTION, Opcode.COLLECT, Opcode.INPUT, Opcode.SEND, Opcode.OUTPUT],
)
def test_missing_waits(bundle, opcode):
    def unguarded(uop):
        return uop | {"wait0": {}, "wait1": {}} if uop["opcode"] == opcode else uop

    for die in range(4):
        bundle = with_uops(bundle, die, unguarded)
    with pytest.raises(UnsafeBundleError, match=r"read|overwrite"):
        check_bundle(bundle)


def test_one_wait_a_step_early_is_found_though_most_runs_would_pass(bundle):
    words = bundle.dies[0].entries(LoadTarget.UOP)
    sends = [w for w in words if (u := UOP.unpack(w))["opcode"] == Opcode.SEND and u["row"]]
    for victim in map(UOP.unpack, random.Random(0).sample(sends, 3)):
        early = victim | {"wait1": victim["wait1"] | {"step": victim["wait1"]["step"] - 1}}
        with pytest.raises(UnsafeBundleError, match="read"):
            check_bundle(with_uops(bundle, 0, lambda u, v=victim, e=early: e if u == v else u))


def test_lost_grants_deadlock(bundle):
    def silent(uop):
        body = TRANSFER_BODY.pack(dies=TRANSFER_BODY.unpack(uop["body"])["dies"])
        return uop | {"body": body} if uop["opcode"] == Opcode.GRANT else uop

    with pytest.raises(UnsafeBundleError, match="deadlocks at UOP"):
        check_bundle(with_uops(bundle, 1, silent))


def test_ring_on_top_of_the_weights(bundle):
    def moved(word):
        entry = DESCRIPTOR_ENTRY.unpack(word)
        return DESCRIPTOR_ENTRY.pack(**entry | {"descriptor": entry["descriptor"] | {"base": 0}})

    with pytest.raises(UnsafeBundleError, match="outside die 2's free SRAM"):
        check_bundle(with_entries(bundle, 2, LoadTarget.DESCRIPTOR, moved))


@pytest.mark.parametrize("every_band", [False, True])
@pytest.mark.parametrize("change", [1, 100_000])
@pytest.mark.parametrize(
    ("opcode", "field"),
    [
        *((Opcode.CONV, field) for field in ("weights", "parameters", "table_address")),
        (Opcode.DEPTHWISE_WINDOW, "weights"),
        (Opcode.MAX, "parameters"),
        (Opcode.ATTENTION, "exponent_parameters"),
        (Opcode.MERGE, "table_address"),
    ],
)
def test_stray_address_of_a_constant(bundle, opcode, field, change, every_band):
    die, victim = next(
        (die, uop)
        for die, image in enumerate(bundle.dies)
        for uop in map(decode_uop, image.entries(LoadTarget.UOP))
        if uop["opcode"] == opcode
    )

    def moved(word):
        uop = decode_uop(word)
        if uop == victim or (every_band and uop["body"] == victim["body"]):
            uop["body"][field] += change
        return UOP.pack(**uop | {"body": body_layout(uop["opcode"]).pack(**uop["body"])})

    with pytest.raises(UnsafeBundleError, match="constant"):
        check_bundle(with_entries(bundle, die, LoadTarget.UOP, moved))


@pytest.mark.parametrize(("csr", "message"), [("PLAY", "does not release"), ("INIT", "disabled")])
def test_program_that_forgets_something(bundle, csr, message):
    def without(word):
        return assemble("NOP -")[0] if csr in disassemble(word) else word

    with pytest.raises(UnsafeBundleError, match=message):
        check_bundle(with_entries(bundle, 1, LoadTarget.OASM, without))


def test_patches_out_of_order(bundle):
    def upside_down(uop):
        return (
            uop | {"row": 16 - uop["row"] - uop["rows"]} if uop["opcode"] == Opcode.INPUT else uop
        )

    with pytest.raises(UnsafeBundleError, match="bands of patches follow one another"):
        check_bundle(with_uops(bundle, 0, upside_down))


def test_camera_queue_is_checked_too(bundle):
    (address,) = bundle.camera_queue
    camera = UOP.unpack(bundle.dies[0].entries(LoadTarget.UOP)[address])
    broken = with_uops(bundle, 0, lambda u: u | {"wait0": {}, "wait1": {}} if u == camera else u)
    check_bundle(replace(broken, camera_queue=None))
    with pytest.raises(UnsafeBundleError):
        check_bundle(broken)


@pytest.mark.parametrize(
    ("module", "name", "faulty"),
    [
        (fitting, "places_of", lambda ring: memory.Lifetime(*[ring.writes[0].task.position] * 2)),
        (fitting, "least_rows", lambda frame, ring: max(rings.least_rows(frame, ring) - 1, 1)),
        (hazards, "_last_readers", lambda reads, span: [Dependency(reads[0].task)] * len(span)),
    ],
)
def test_faulty_pass_never_yields_a_bundle(graph, monkeypatch, module, name, faulty):
    monkeypatch.setattr(module, name, faulty)
    with pytest.raises(UnsafeBundleError):
        build_bundle(graph, SMALL, FINE)
