"""The parts of the library that need no simulator."""

from enum import IntEnum

import numpy as np
import pytest
import pyuvm
from hypothesis import given, settings
from hypothesis import strategies as st

from quadring_dv import BOOL, CheckError, Covergroup, Fsm, Scoreboard, pack_lanes, unpack_lanes
from quadring_dv.tb.checks import check


@pytest.fixture
def parent():
    pyuvm.uvm_root.clear_singletons()
    return pyuvm.uvm_component("parent", None)


@pytest.mark.parametrize(
    ("actual", "expected", "message"),
    [
        (1, 2, "x differs\n  expected: 2\n  actual:   1"),
        ({"a": {"b": 16}}, {"a": {"b": 17}}, "x.a.b differs\n  expected: 0x11 (17)"),
        ({"a": 1}, {"typo": 1}, "x.typo differs"),
        ({"a": 1}, {}, "x differs"),
        (b"abc", b"abd", "x[2] differs"),
        ([1, 2], [1, 2, 3], "x length differs"),
        (np.eye(2), np.ones((2, 2)), "x[0][1] differs"),
        (np.zeros(3), 0, "x differs"),
    ],
)
def test_check_names_the_first_difference(actual, expected, message):
    with pytest.raises(CheckError) as failure:
        check(actual, expected, "x")
    assert str(failure.value).startswith(message)


def test_a_keyed_scoreboard_keeps_order_within_each_key_only(parent):
    scoreboard = Scoreboard("beats", parent, key=lambda beat: beat["vc"])
    scoreboard.expect_all({"vc": n % 2, "data": n} for n in range(5))
    for n in (1, 3, 0):
        scoreboard.actual({"vc": n % 2, "data": n, "not_expected": 9})
    assert (scoreboard.matched, scoreboard.pending) == (3, 2)
    with pytest.raises(CheckError, match=r"beats item 3\.data"):
        scoreboard.actual({"vc": 0, "data": 4})


def test_bins_and_crosses_count_by_name(parent):
    sizes = {"one": 1, "few": range(2, 5), "none": range(3, 3), "odd": lambda size: size % 2}
    group = Covergroup("g", parent, size=sizes, last=BOOL, mode=IntEnum("Mode", "A B"))
    group.cross("size", "last", ignore=lambda size, last: size == "few")
    for size, last in [(1, 1), (1, True), (3, 0), (8, 0)]:
        group.sample(size=size, last=last)
    group.sample(size=1, mode=2)
    assert group.hits() == {
        "g.size": {"one": 3, "few": 1, "odd": 4},
        "g.last": {"no": 2, "yes": 2},
        "g.mode": {"A": 0, "B": 1},
        "g.size × last": {"one, no": 0, "one, yes": 2, "odd, no": 1, "odd, yes": 2},
    }


def test_an_illegal_combination_fails_and_is_no_bin(parent):
    group = Covergroup("g", parent, full=BOOL, empty=BOOL)
    group.cross("full", "empty", illegal=lambda full, empty: full == empty == "yes")
    assert "yes, yes" not in group.hits()["g.full × empty"]
    with pytest.raises(CheckError, match="full=1, empty=1"):
        group.sample(full=1, empty=1)


def test_mistyped_declarations_are_refused(parent):
    with pytest.raises(ValueError, match="no point ful"):
        Covergroup("g", parent, full=BOOL).sample(ful=1)
    with pytest.raises(ValueError, match="Bussy"):
        Fsm("state_q", {"Idle": ["Bussy"], "Busy": ["Idle"]})
    with pytest.raises(ValueError, match="does not fit"):
        pack_lanes([256], 8)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(-128, 127), max_size=20))
def test_lanes_pack_as_little_endian_bytes(lanes):
    vector = pack_lanes(lanes, 8)
    assert vector == int.from_bytes(np.array(lanes, np.int8).tobytes(), "little")
    assert unpack_lanes(vector, len(lanes), 8, signed=True) == lanes
