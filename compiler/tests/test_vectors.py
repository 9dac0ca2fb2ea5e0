from fractions import Fraction
from pathlib import Path

import pytest

from quadring.vectors import BUILDERS, load_cases, render

VECTORS = Path(__file__).parents[2] / "vectors"


def case(file, name):
    return next(case for case in load_cases(file) if case["name"] == name)


@pytest.mark.parametrize("name", BUILDERS)
def test_stored_vectors_are_fresh(name):
    stored = (VECTORS / f"{name}.json").read_text()
    assert stored == render(name), "run `python -m quadring.vectors`"


def test_every_stored_file_has_a_builder():
    assert {path.stem for path in VECTORS.glob("*.json")} == set(BUILDERS)


def test_crcs_have_their_published_check_values():
    check = case("crc", "check string")
    assert bytes.fromhex(check["bytes"]) == b"123456789"
    assert (check["crc8"], check["crc16"], check["crc32c"]) == ("f4", "29b1", "e3069283")


@pytest.mark.parametrize("name", ["ties before the table", "ties after the table"])
def test_ties_go_to_even(name):
    ties = case("requantize", name)
    assert {-6, -2, 2, 6} <= set(ties["accumulators"])
    assert ties["outputs"] == [round(Fraction(value, 4)) for value in ties["accumulators"]]


@pytest.mark.parametrize("name", ["saturation to 8 bits", "residual saturates"])
def test_saturation_reaches_both_ends(name):
    outputs = case("requantize", name)["outputs"]
    assert (min(outputs), max(outputs)) == (-128, 127)
