"""Morphisms and the five passes. What they compile to is judged on the sequencer's model."""

import random
import re
from pathlib import Path

import pytest
from sequencers import edges_of, run_together

from quadring.spec.oasm import PINS, Csr, Fault
from quadring.spec.uop import Queue
from quadring.timing import (
    TimingError,
    assemble,
    await_issue,
    black_box,
    compile_to_oasm_calls,
    deadline,
    disassemble,
    engine,
    engine_disable,
    engine_enable,
    engine_gap,
    engine_init,
    identity,
    load,
    parallel,
    pin,
    play,
    pulse,
    sequence,
    sync,
    sync_master,
    sync_slave,
    ttl_init,
    ttl_off,
    ttl_on,
    words_of,
)
from quadring.timing.morphism import Op
from quadring.timing.sequencer import Sequencer

A, B, FAR, REMOTE, CORE = pin(0, 0), pin(0, 1), pin(0, 20), pin(1, 0), engine(0)


def init(*pins):
    return parallel(map(ttl_init, pins))


def programs(morphism):
    return {die: words_of(calls) for die, calls in compile_to_oasm_calls(morphism).items()}


def edges(morphism, starts=None):
    return {die: edges_of(each) for die, each in run_together(programs(morphism), starts).items()}


def from_first(timed):
    return [(cycle - timed[0][0], *rest) for cycle, *rest in timed]


def events(morphism, op):
    return [e for e in compile_to_oasm_calls(morphism, return_events=True)[0] if e.op == op]


# Morphisms.


def test_series_adds_durations_and_parallel_takes_the_longer():
    both = pulse(A, 5) | pulse(REMOTE, 9)
    whole = identity(2) >> both >> pulse(A, 4)
    assert (both.duration, whole.duration, whole.dies) == (9, 15, {0, 1})
    assert [cycle for cycle, atom in whole.atoms if atom.channel == A] == [2, 7, 11, 15]


def test_series_is_associative_with_identity_as_its_unit():
    a, b, c = ttl_on(A), identity(3) >> pulse(B, 2), ttl_off(A)
    assert (a >> b) >> c == a >> (b >> c) == sequence([identity(), a, b, identity(), c])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ttl_on(A) >> ttl_on(A), "cycle 0 needs die 0 pin 0 to be off, and it is on"),
        (lambda: ttl_on(A) @ identity(7) @ ttl_on(A), "cycle 7 needs die 0 pin 0 to be off"),
        (lambda: ttl_init(A) @ ttl_on(B), "the left side of @ does not touch it"),
        (lambda: engine_disable(CORE) >> play(0), "needs die 0 engine 0 to be on, and it is off"),
        (lambda: pulse(A, 1) | pulse(A, 2), r"Both sides of \| use die 0 pin 0"),
        (lambda: identity(-1), "whole number"),
        (lambda: identity(2.5), "whole number"),
        (lambda: pin(0, 32), "must be below 32"),
        (lambda: pin(4, 0), "must be below 4"),
        (lambda: engine(0, 8), "must be below 8"),
        (lambda: ttl_on(CORE), r"from pin\(\)"),
        (lambda: black_box("k", A, 5), r"from engine\(\)"),
        (lambda: engine_gap(CORE, 1 << 16), "must be below 65536"),
        (lambda: play(0, 1 << 15), "must be below 32768"),
        (lambda: sync([1], code=1 << 16), "must be below 65536"),
        (lambda: sync_slave(0), "cannot be a slave"),
    ],
)
def test_bad_composition_is_refused(build, message):
    with pytest.raises(TimingError, match=message):
        build()


# The passes.


def test_edges_of_one_cycle_merge_into_one_call():
    calls = compile_to_oasm_calls(
        init(A, B) >> ttl_on(A) >> identity(50) >> ttl_off(A) >> ttl_on(B)
    )
    expected = ["ttl_config(3, 0)", "ttl_set(1, 1)", "wait(49)", "ttl_set(3, 2)"]
    assert list(map(str, calls[0])) == expected


def test_an_event_costs_its_words_and_offsets_restart_in_each_epoch():
    first = init(A, FAR) >> identity(30) >> ttl_on(A) >> identity(70) >> sync([1])
    found = events(first >> identity(20) >> (ttl_off(A) | ttl_on(FAR)), Op.TTL_SET)
    assert [(e.cost, e.epoch, e.offset, e.start) for e in found] == [(1, 0, 30, 30), (6, 1, 20, 15)]


def test_loads_go_as_late_as_their_plays_and_each_other_allow():
    loads = load(0, cycles=100) >> load(0, cycles=50, slack=10)
    whole = engine_init(CORE) >> loads >> identity(1000) >> play(0) >> identity(20) >> play(0)
    assert [event.cycle for event in events(whole, Op.LOAD)] == [860, 960]
    effects = from_first(run_together(programs(whole))[0][1:])
    assert effects == [(0, Csr.LOAD, 1), (100, Csr.LOAD, 1), (140, Csr.PLAY, 1), (160, Csr.PLAY, 1)]


def test_large_counts_are_raised_in_steps():
    whole = engine_init(CORE) >> load(0, 300) >> play(0, 300) >> deadline(0, 300)
    effects = run_together(programs(whole >> await_issue(0, 300)))[0]
    for csr in (Csr.LOAD, Csr.PLAY, Csr.DUE, Csr.AWAIT):
        assert [effect.value for effect in effects if effect.csr == csr] == [127, 127, 46]


def test_engines_switch_on_their_cycles():
    send = engine(0, Queue.SEND)
    off = engine_gap(send, 9) >> identity(10) >> engine_disable(send) >> identity(25)
    core = Sequencer(
        programs((engine_init(CORE) | engine_init(send)) >> off >> engine_enable(send))[0]
    )
    effects = [effect for _ in core.program if (effect := core.step())]
    assert [effect.value for effect in effects] == [0b1001, 0b0001, 0b1001]
    assert (effects[2].cycle - effects[1].cycle, core.gaps[Queue.SEND]) == (25, 9)


VIOLATIONS = {
    "TTL_SET at cycle 0 needs die 0 pin 0 to be off. Initialise it first.": ttl_on(A),
    "(die 0 work a on engine 0) at cycle 0 lasts until cycle 9, past BLACK_BOX (die 0 work b "
    "on engine 0) at cycle 8": black_box("a", CORE, 9) | identity(8) >> black_box("b", CORE, 2),
    "LOAD (die 0 loader 0) at cycle 0 has no partner": load(0),
    "PLAY (die 0 engine 0) at cycle 0 has no partner": play(0),
    "differ in their number of UOPs": load(0, 2) >> play(0),
    "ends at cycle 9, after PLAY (die 0 engine 0) at cycle 8": sequence(
        [load(0, cycles=9), identity(8), play(0)]
    ),
    "A die has one loader": sequence([*[load(0, cycles=9)] * 2, identity(17), play(0), play(0)]),
    "at cycle 0 lasts until cycle 9, past AWAIT_ISSUE (die 0 epoch 0) at cycle 5": sequence(
        [load(0, cycles=9), identity(5), await_issue(0), play(0)]
    ),
    "SYNC_MASTER (die 0 epoch 0) at cycle 0 has no slave": sync_master(1) | sync_slave(1, 2),
    "at cycle 3 has no master": sync_master() | identity(3) >> sync_slave(1),
    "triggers die 1 more often at cycle 0": sync([1]) >> sync_master(),
    "TTL_SET (die 0 pin 0) at cycle 0 collides with TTL_SET": init(A) >> pulse(A, 0),
    "at cycle 2 collides with TTL_SET (die 0 pin 0, die 0 pin 20) at cycle 0. It needs 4": (
        init(A, FAR) >> (pulse(A, 2) | pulse(FAR, 2))
    ),
    "TTL_INIT (die 0 pin 0) at cycle 9 collides with TTL_SET (die 0 pin 0) at cycle 9": (
        init(A) >> pulse(A, 9) >> ttl_init(A, on=True)
    ),
    "ENGINE_INIT (die 0 engine 0) at cycle 9 collides with ENGINE_SET": (
        identity(9) >> engine_disable(CORE) >> engine_init(CORE)
    ),
}


@pytest.mark.parametrize("message", VIOLATIONS)
def test_violations_name_their_events(message):
    with pytest.raises(TimingError, match=re.escape(message)):
        compile_to_oasm_calls(engine_init(CORE) >> VIOLATIONS[message])


def test_verbose_reports_each_pass_and_changes_nothing(capsys):
    whole = init(A) >> pulse(A, 40)
    quiet = compile_to_oasm_calls(whole)
    assert capsys.readouterr().err == ""
    assert compile_to_oasm_calls(whole, verbose=True) == quiet
    report = capsys.readouterr().err
    assert re.findall(r"^\d", report, re.MULTILINE) == list("12345")
    assert "at cycle 40: 1 cycles, epoch 0, offset 40" in report and "die 0: wait(39)" in report


# Mistakes that a compiler for this instruction set makes easily.


@pytest.mark.parametrize("pins", [[0, 4], [20], [19], [31], [0, 19], range(PINS)])
def test_any_mask_changes_in_one_cycle(pins):
    channels = [pin(0, index) for index in pins]
    found = edges(init(*channels) >> parallel(pulse(channel, 100) for channel in channels))[0]
    assert from_first(found) == [(0, n, 1) for n in pins] + [(100, n, 0) for n in pins]


@pytest.mark.parametrize("cycles", [*range(1, 15), 100, 2**20 + 1, 2**20 + 2, 2**32 + 1, 2**33 + 5])
def test_pulses_are_exact_and_short_waits_leave_the_timer_alone(cycles):
    whole = init(A) >> pulse(A, cycles)
    assert from_first(edges(whole)[0]) == [(0, 0, 1), (cycles, 0, 0)]
    uses_timer = any("TIM" in disassemble(word) for word in programs(whole)[0])
    assert uses_timer == (cycles - 1 > 10)


def test_other_work_gives_way_to_an_edge():
    work = load(0, 300) >> identity(20) >> play(0, 300)
    found = edges(init(A) >> engine_init(CORE) >> (work | identity(20) >> pulse(A, 2)))[0]
    assert from_first(found) == [(0, 0, 1), (2, 0, 0)]


def test_a_pin_initialised_on_is_an_output():
    core = Sequencer(assemble("CLO - DIO 1") + programs(ttl_init(A, on=True))[0])
    assert edges_of(filter(None, [core.step() for _ in core.program]))[-1][1:] == (0, 1)


def test_a_trailing_wait_is_kept():
    words = words_of(compile_to_oasm_calls(init(A) >> ttl_on(A) >> identity(500))[0])
    marked = [*words[:-1], *assemble("AMK - PLAY 3.0 1"), words[-1]]
    *_, rise, mark = run_together({0: marked})[0]
    assert mark.cycle - rise.cycle == 500


def test_the_master_waits_for_its_slaves_and_not_for_the_end_of_the_program():
    def trigger_cycle(tail):
        whole = init(REMOTE) >> pulse(REMOTE, 300) >> sync([1], timeout=20) >> identity(tail)
        return next(e.cycle for e in run_together(programs(whole))[0] if e.csr == Csr.TRIG)

    assert 300 < trigger_cycle(0) == trigger_cycle(100_000) < 330


# Syncs.


def test_a_die_ignores_a_sync_that_it_has_no_part_in():
    other = pin(2, 0)
    first = sync([1]) >> (pulse(A, 50) | pulse(REMOTE, 50))
    found = edges(init(A, REMOTE, other) >> first >> sync([2]) >> (pulse(A, 9) | pulse(other, 9)))
    assert found[0] == found[1] + found[2]


@pytest.mark.parametrize("patient", [False, True])
def test_a_slave_with_no_master_times_out(patient):
    core = Sequencer(programs(sync([1], timeout=40))[1], patient=patient)
    while core.running:
        core.step()
    assert (core.is_armed, core.faults) == (patient, 0 if patient else 1 << Fault.TRIGGER_TIMEOUT)


def random_pulses(rng, dies):
    """The same groups of pulses on each die, and their edges as cycle, pin and level."""
    parts, expected, now = [], [], 0
    for _ in range(rng.randint(1, 4)):
        lead, widths = rng.choice([0, 1, 7, 11, 12, 300]), rng.choices([1, 6, 13, 20, 5000], k=2)
        chosen = {n: rng.choice(widths) for n in rng.sample(range(PINS), rng.choice([1, 2, 9, 32]))}
        pulses = (pulse(pin(die, n), width) for die in dies for n, width in chosen.items())
        parts += [identity(lead), parallel(pulses)]
        for n, width in chosen.items():
            expected += [(now + lead, n, 1), (now + lead + width, n, 0)]
        now += lead + max(chosen.values())
    return sequence(parts), sorted(expected)


def test_random_pulses_are_exact_in_each_epoch_and_coincide_after_a_sync():
    compiled = 0
    for seed in range(200):
        rng = random.Random(seed)
        dies = [0, *rng.sample([1, 2, 3], rng.randint(1, 2))]
        (before, first), (after, second) = random_pulses(rng, dies), random_pulses(rng, dies)
        setup = init(*(pin(die, n) for die in dies for n in range(PINS)))
        # It gives one die a longer preamble than the others.
        extra = engine_init(engine(rng.choice(dies)))
        try:
            whole = setup >> before >> sync(dies) >> extra >> after
            found = edges(whole, starts={die: rng.randrange(500) for die in dies})
        except TimingError as error:
            assert "collides with" in str(error)
            continue
        compiled += 1
        for die in dies:
            assert from_first(found[die][: len(first)]) == from_first(first), seed
            assert from_first(found[die][len(first) :]) == from_first(second), seed
            assert found[die][len(first) :] == found[0][len(first) :], seed
    assert 40 < compiled < 200


def test_the_manual_s_examples():
    manual = (Path(__file__).parents[2] / "docs/oasm.md").read_text()
    names = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    found = {die: edges_of(effects) for die, effects in run_together(names["programs"]).items()}
    assert from_first(sorted(found[0] + found[1])) == [
        (0, 0, 1),
        (0, 20, 1),
        (40, 20, 0),
        (250, 0, 0),
    ]

    words = assemble(re.search(r"```text\n(.*?)```", manual, re.DOTALL)[1])
    cycles = [cycle for cycle, *_ in from_first(edges_of(run_together({0: words})[0]))]
    assert cycles == [0, 100, 114, 214, 228, 328]
