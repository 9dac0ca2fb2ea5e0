"""An input of four pixels per beat, from the compiler to the machine model and the RTL."""

import json
from dataclasses import replace

import numpy as np
import pytest
from back_end import assert_results, integer_graph, random_frames

from quadring.backend.build import build_bundle
from quadring.bundle.check import UnsafeBundleError, check_bundle
from quadring.bundle.contents import StreamTensor
from quadring.bundle.storage import read_bundle, write_bundle
from quadring.examples import Builder
from quadring.run.harness import harness_program
from quadring.run.model import MachineModel
from quadring.run.rtl import RtlMachine
from quadring.schedule import Banding
from quadring.spec.machine import Machine

FINE = Banding(waves=16, least_pixels=1, least_cycles=1)
SMALL = Machine(bank_depth=2048)


def stem(size, stride, folder):
    net = Builder(np.random.default_rng(0), (1, 3, *size))
    return integer_graph(net.finish(net.conv(net.input, 8, 3, strides=[stride] * 2)), folder)


def test_a_beat_holds_four_pixels_of_a_row():
    pixels = np.arange(1, 13).reshape(1, 4, 3)
    beat = StreamTensor("image", 1, 4, 3, 8, packed=True).to_stream(pixels)
    assert list(beat) == [1, 2, 3, 0, 4, 5, 6, 0, 7, 8, 9, 0, 10, 11, 12, 0]


@pytest.mark.parametrize(
    ("width", "stride", "beats", "version"), [(12, 2, 24, 2), (10, 2, 80, 1), (12, 1, 96, 1)]
)
def test_the_input_packs_where_it_can(width, stride, beats, version, tmp_path):
    graph, folder = stem((8, width), stride, tmp_path), tmp_path / "bundle"
    write_bundle(build_bundle(graph, SMALL, FINE, goal="latency"), folder)
    manifest, bundle = json.loads((folder / "manifest.json").read_text()), read_bundle(folder)
    assert (manifest["format_version"], "packed" in manifest["input"]) == (version, version == 2)
    assert (bundle.input.words, bundle.with_camera().input.words) == (beats, 8 * width)
    inputs, expected = random_frames(graph, bundle, 3)
    assert_results(bundle, MachineModel(bundle).run(inputs), expected)


@pytest.mark.parametrize("packed", [False, True])
def test_the_check_holds_the_manifest_to_the_uops(packed, tmp_path):
    goal = "latency" if packed else "throughput"
    bundle = build_bundle(stem((8, 12), 2, tmp_path), SMALL, FINE, goal=goal)
    with pytest.raises(UnsafeBundleError, match=f"INPUTs take {24 if packed else 96} beats"):
        check_bundle(replace(bundle, input=replace(bundle.input, packed=not packed)))


def test_the_rtl_is_exact_and_takes_the_predicted_time(tmp_path):
    net = Builder(np.random.default_rng(0), (1, 3, 64, 256))
    graph = integer_graph(net.finish(net.conv(net.input, 8, 2, strides=[8, 8])), tmp_path)
    bundle = build_bundle(graph, Machine(), goal="latency")
    inputs, expected = random_frames(graph, bundle, 4)
    with RtlMachine(harness_program(bundle.machine)) as rtl:
        rtl.start(bundle)
        results = list(rtl.run(inputs, 10**6))
    assert_results(bundle, (result.data for result in results), expected)
    interval = results[-1].end_cycle - results[-2].end_cycle
    assert interval == pytest.approx(bundle.report["predicted_interval"], rel=0.05)
    assert interval < 2 * bundle.input.words
