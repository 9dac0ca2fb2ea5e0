import json

import numpy as np
import pytest
from back_end import integer_graph

from quadring.bundle.build import build_bundle
from quadring.examples import example_network
from quadring.run.model.sequencer import Sequencer
from quadring.schedule import Banding
from quadring.spec.machine import Machine
from quadring.spec.oasm import Csr
from quadring.spec.registers import LoadTarget
from quadring.timing.events import Epoch, Event, frame_loop, wait
from quadring.timing.instructions import add, chi, clo, disassemble, nop, set_bits


def one_pass(program):
    """The effects of a program until it ends or loops, with every awaited UOP issued at once."""
    sequencer, effects = Sequencer(program), []
    while sequencer.address < len(program):
        effects.append(sequencer.step())
        sequencer.wake(issued=2**20)
        if sequencer.address == 0:
            break
    return sequencer, [effect for effect in effects if effect]


@pytest.mark.parametrize(
    ("word", "expected", "text"),
    [
        (chi(Csr.TIM, 0x1E2FEB89), 0x0F8001E2, "CHI - TIM 0x1e200000"),
        (clo(Csr.TIM, 9999), 0x0F90270F, "CLO - TIM 9999"),
        (nop("H"), 0x00E00000, "NOP H"),
        (set_bits(Csr.TTL, 1, 1), 0x18D01010, "AMK - TTL 1.0 1.0"),
        (add(Csr.PTR, -126, "P"), 0x00F13082, "AMK P PTR 3.0 -126"),
    ],
)
def test_encoding(word, expected, text):
    assert (word, disassemble(word)) == (expected, text)


@pytest.mark.parametrize("cycles", [*range(14), 1000, 2**20, 2**20 + 1, 2**31])
def test_wait_is_exact(cycles):
    assert one_pass([*wait(cycles), add(Csr.PLAY, 1)])[1] == [(cycles, Csr.PLAY, 1)]


def test_events_land_on_their_cycles():
    cycles = np.cumsum(np.random.default_rng(0).choice([1, 2, 10, 11, 12, 500], 40)).tolist()
    events = [Event(cycle, Csr.LOAD, 1 + cycle % 100) for cycle in cycles]
    assert one_pass(frame_loop([Epoch(tuple(reversed(events)))]))[1] == events


def test_large_counts_are_raised_in_steps():
    sequencer, _ = one_pass(frame_loop([Epoch((Event(0, Csr.PLAY, 300),), awaited=300)]))
    assert sequencer.counts == {Csr.LOAD: 0, Csr.PLAY: 300, Csr.AWAIT: 300, Csr.DUE: 0}


@pytest.mark.parametrize("words", [4096, 100, 24])
def test_each_pass_counts_a_whole_frame(words, tmp_path):
    graph = integer_graph(example_network(0, size=32), tmp_path)
    bundle = build_bundle(graph, Machine(oasm_words=words), Banding(16, 1, 1))
    for index, die in enumerate(bundle.dies):
        uops = sum(layer["bands"] for layer in bundle.report["layers"] if layer["die"] == index)
        sequencer, _ = one_pass(die.entries(LoadTarget.OASM))
        assert set(sequencer.counts.values()) == {uops}


def test_pin_programs_of_another_assembler(data):
    """Those that need no more than this sequencer has, once their pin set-up is blanked out."""
    for path in sorted((data / "rtmq/cases").glob("0*.json")):
        case = json.loads(path.read_text())
        words = [nop() if word.startswith("19") else int(word, 16) for word in case["words"]]
        levels, edges = 0, []
        for cycle, _, pins in one_pass(words)[1]:
            edges += [(cycle, n, pins >> n & 1) for n in range(32) if (pins ^ levels) >> n & 1]
            levels = pins
        expected = sorted((e["cycle"], e["channel"], e["level"]) for e in case["edges"])
        assert edges == expected, path.name
