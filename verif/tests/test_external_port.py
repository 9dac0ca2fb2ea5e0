"""The C++ harness's external memory, and what a run says of it."""

import json
from dataclasses import replace
from random import Random

import numpy as np
import pytest

import quadring
from quadring.bundle import read_bundle, write_bundle
from quadring.cli.main import main
from quadring.errors import QuadringError
from quadring.run.diagnosis.external import ExpectedMemory
from quadring.run.driver import patience_for, start_sequence
from quadring.run.harness import harness_program
from quadring.run.measurements import external_bytes_per_frame, measured_times
from quadring.run.model import UopRun
from quadring.run.rtl import RtlMachine
from quadring.spec.external import ExternalPort
from quadring.spec.machine import WORD_BYTES, Machine
from quadring.spec.uop import Queue
from quadring_dv.benches._shared.tiny_network import TINY_STREAMED_DEPTH, tiny_streamed_network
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


def test_a_run_takes_the_memorys_speed_and_reports_its_traffic(tmp_path, capsys):
    network, cramped = tiny_streamed_network(0), {"bank_depth": TINY_STREAMED_DEPTH}
    model, samples = network.write(tmp_path)
    options = {"calibrate": samples, "method": "minmax"}
    quadring.compile(model, tmp_path / "plain", **options)
    quadring.compile(model, tmp_path / "b", machine=cramped, external_memory=True, **options)
    bundle = read_bundle(tmp_path / "b")
    write_bundle(replace(bundle, machine=MACHINE), tmp_path / "b")  # whose harness is built
    np.save(tmp_path / "x.npy", network.samples[:2])

    def run_json(folder, *more):
        words = [tmp_path / folder, tmp_path / "x.npy", "-o", tmp_path / "out", *more]
        failed = main(["run", *map(str, words)])
        return None if failed else json.loads((tmp_path / "out/run.json").read_text())

    planned = run_json("b", "--on=rtl", "--check")
    slow = run_json("b", "--on=rtl", "--check", "--memory-bandwidth=0.5", "--memory-latency=900")
    assert slow["external_port"] == {"bytes_per_cycle": 0.5, "latency": 900}
    assert slow["frames"][-1]["end_cycle"] > 2 * planned["frames"][-1]["end_cycle"]
    compiled = sum(bundle.report["external_memory"]["bytes_per_frame"].values())
    assert planned["external_bytes_per_frame"] == slow["external_bytes_per_frame"] == compiled
    assert {"fetch", "spill"} <= {engine["engine"] for engine in slow["engines"]}
    events = json.loads((tmp_path / "out/timeline.json").read_text())["traceEvents"]
    assert {"fetch", "spill"} <= {event["name"] for event in events}

    assert not run_json("b", "--memory-latency=9")
    assert "Add --on rtl" in capsys.readouterr().err
    assert not run_json("plain", "--on=rtl", "--memory-latency=9")
    assert "this bundle uses none" in capsys.readouterr().err


def test_a_wrong_fetch_is_described_with_the_spill_that_it_should_have_read():
    memory, spill = ExpectedMemory(BUNDLE), UopRun(die=0, address=1, frame=2)
    body = {"base": 0, "plane_words": 4, "offset": 3, "words": 3, "planes": 2, "stride": 5}
    body["address"] = len(IMAGE) // WORD_BYTES
    sram, is_fresh = np.arange(8 * WORD_BYTES, dtype=np.int8).reshape(8, -1), np.ones(8, bool)
    memory.spill(spill, body, sram)
    assert memory.first_wrong(body, sram, is_fresh) is None
    sram[4, 2] = -1  # the second word of the second plane's run
    wrong = "byte 2 of external word 2,054 arrived as -1, and should be 66"
    assert memory.first_wrong(body, sram, is_fresh) == (wrong, spill)
    is_fresh[3] = False
    missing = f"byte 0 of external word 0 arrived as nothing, and should be {IMAGE[0] - 256}"
    assert memory.first_wrong(body | {"address": 0}, sram, is_fresh) == (missing, None)
