"""The C++ harness's external memory, under a bundle that only moves words through it."""

from dataclasses import replace
from random import Random

import pytest

from quadring.errors import QuadringError
from quadring.run.driver import patience_for, start_sequence
from quadring.run.harness import harness_program
from quadring.run.measurements import external_bytes_per_frame, measured_times
from quadring.run.rtl import RtlMachine
from quadring.spec.external import ExternalPort
from quadring.spec.machine import WORD_BYTES, Machine
from quadring.spec.uop import Queue
from quadring_dv.programs.relay import relay_bundle

MACHINE = Machine(bank_depth=1024, external_memory=True)
PIECE_WORDS, PIECES = 128, 16
IMAGE = Random(0).randbytes(PIECES * PIECE_WORDS * WORD_BYTES)
BUNDLE = relay_bundle(MACHINE, IMAGE, PIECE_WORDS)
FRAMES = [Random(seed).randbytes(BUNDLE.input.words * WORD_BYTES) for seed in (1, 2, 3)]


def run(rtl, bundle=BUNDLE, frames=FRAMES):
    rtl.start(bundle)
    return list(rtl.run(frames, patience_for(bundle)))


@pytest.mark.parametrize(("bandwidth", "latency"), [(8, 100), (16, 100), (2.5, 300), (16, 1)])
def test_small_fetches_keep_the_port_busy_and_every_byte_is_counted(bandwidth, latency):
    with RtlMachine(harness_program(MACHINE), port=ExternalPort(bandwidth, latency)) as rtl:
        assert [result.data for result in run(rtl)] == [frame + IMAGE for frame in FRAMES]
        moved = external_bytes_per_frame(BUNDLE, rtl, len(FRAMES), patience_for(BUNDLE))
        times = measured_times(BUNDLE, rtl.trace())
        assert rtl.external_memory().startswith(IMAGE)
    assert moved == len(IMAGE) + 2 * len(FRAMES[0])
    (first_issue, _), *_, (_, last_done) = times[MACHINE.dies - 1, Queue.FETCH][:PIECES]
    # The walker and the SRAM's port add a few cycles, once.
    assert 0 <= last_done - first_issue - latency - len(IMAGE) / bandwidth + 16 <= 24
    assert len(times[0, Queue.SPILL]) == len(FRAMES)
    assert all(done - issue > latency for issue, done in times[0, Queue.SPILL])


def test_words_beyond_the_area_and_spills_into_the_image_are_refused():
    too_small = replace(BUNDLE, external_words=BUNDLE.external_words - 1)
    all_constant = replace(BUNDLE, external_image=IMAGE + bytes(2 * WORD_BYTES))
    with RtlMachine(harness_program(MACHINE)) as rtl:
        for bundle in too_small, all_constant:
            (result,) = run(rtl, bundle, FRAMES[:1])
            assert (result.aborted, result.die) == ("EXTERNAL_ADDRESS", 0)
            assert rtl.external_memory().startswith(bundle.external_image)
        assert run(rtl)[-1].data == FRAMES[-1] + IMAGE


@pytest.mark.parametrize("base", [0x800, -4096, (1 << 32) - 4096])
def test_an_image_that_is_unaligned_or_beyond_the_bus_is_refused(base):
    with pytest.raises(QuadringError, match="cannot start at"):
        next(start_sequence(BUNDLE, external_base=base))


@pytest.mark.parametrize("speed", [(0, 100), (33, 100), (float("nan"), 100), (8, 0), (8, 1.5)])
def test_an_impossible_port_is_refused(speed):
    with pytest.raises(QuadringError, match="The external memory's"):
        ExternalPort(*speed)
