"""Users' own pin sequences, composed into a network's programs."""

import pytest
from back_end import assert_results, integer_graph, random_frames

from quadring.backend.build import build_bundle
from quadring.examples import example_network
from quadring.run.driver import frame_timeout
from quadring.run.model import MachineModel
from quadring.schedule import Banding
from quadring.spec.machine import Machine
from quadring.spec.oasm import Csr
from quadring.spec.registers import LoadTarget
from quadring.timing import TimingError, identity, load, pin, play, pulse, sync, ttl_init, ttl_on
from quadring.timing.release import Sequences
from quadring.timing.sequencer import Sequencer

TRIGGER, STROBE = pin(0, 0), pin(3, 20)


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return integer_graph(example_network(0, size=32), tmp_path_factory.mktemp("example"))


def one_pass(die):
    """A frame's effects, if nothing keeps the program waiting."""
    sequencer, effects = Sequencer(die.entries(LoadTarget.OASM)), []
    while not effects or sequencer.address:
        effects.append(sequencer.step(issued=10**6))
    return [effect for effect in effects if effect]


@pytest.mark.parametrize("words", [4096, 100, 30])
def test_each_pass_counts_a_whole_frame(graph, words):
    bundle = build_bundle(graph, Machine(oasm_words=words), Banding(16, 1, 1))
    for index, die in enumerate(bundle.dies):
        uops = sum(layer["bands"] for layer in bundle.report["layers"] if layer["die"] == index)
        for csr in (Csr.LOAD, Csr.PLAY, Csr.AWAIT, Csr.DUE):
            assert sum(effect.value for effect in one_pass(die) if effect.csr == csr) == uops


def test_sequences_surround_the_work_and_leave_other_dies_alone(graph):
    before = ttl_init(TRIGGER) >> pulse(TRIGGER, 250) >> identity(1000)
    after = ttl_init(STROBE) >> pulse(STROBE, 12)
    plain = build_bundle(graph, Machine())
    bundle = build_bundle(graph, Machine(), sequences=Sequences(before, after))
    assert bundle.dies[1:3] == plain.dies[1:3]

    first, last = one_pass(bundle.dies[0]), one_pass(bundle.dies[3])
    rise, fall = [effect for effect in first if effect.csr == Csr.TTL][-2:]
    assert (rise.value, fall.value, fall.cycle - rise.cycle) == (1, 0, 250)
    assert min(effect.cycle for effect in first if effect.csr == Csr.PLAY) >= fall.cycle + 1000
    rise, fall = [effect for effect in last if effect.csr == Csr.TTL][-2:]
    assert (rise.value, fall.value, fall.cycle - rise.cycle) == (1 << 20, 0, 12)
    assert max(effect.cycle for effect in last if effect.csr == Csr.AWAIT) < rise.cycle


def test_the_time_out_outlasts_sequences_that_wait_for_each_other(graph):
    before = ttl_init(TRIGGER) >> pulse(TRIGGER, 10**6) >> sync([3], timeout=10**7)
    after = ttl_init(STROBE) >> pulse(STROBE, 2 * 10**6)
    bundle = build_bundle(graph, Machine(), sequences=Sequences(before, after))
    assert 4 * 3 * 10**6 < frame_timeout(bundle) < 10**8  # for dies on a quarter of the clock


@pytest.mark.parametrize("where", ["before", "after"])
def test_a_sync_in_every_frame_leaves_results_exact(graph, where):
    both = (
        (ttl_init(TRIGGER) | ttl_init(STROBE))
        >> sync([3], timeout=10**6)
        >> (pulse(TRIGGER, 9) | pulse(STROBE, 9))
    )
    bundle = build_bundle(graph, Machine(), sequences=Sequences(**{where: both}))
    inputs, expected = random_frames(graph, bundle, 4)
    assert_results(bundle, MachineModel(bundle).run(inputs), expected)


@pytest.mark.parametrize(
    ("sequence", "message"),
    [
        (ttl_init(STROBE), "uses die 3, which has no layer"),
        (ttl_on(TRIGGER), "Initialise it first"),
        (load(0) >> play(0), "only the compiler releases"),
    ],
)
def test_bad_sequence_is_refused(graph, sequence, message):
    with pytest.raises(TimingError, match=message):
        build_bundle(graph, Machine(dies=2), sequences=Sequences(before=sequence))
