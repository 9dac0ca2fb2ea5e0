import json
import random
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from quadring.errors import QuadringError
from quadring.spec.arithmetic import Requantizer, interpolate, mean_factor, round_shift
from quadring.spec.generate import generated_files
from quadring.spec.generate.sections import SECTIONS
from quadring.spec.kernels import ATTENTION_BODY, TAIL_BODY
from quadring.spec.layout import Field, layout
from quadring.spec.machine import Machine
from quadring.spec.packet import HEADER
from quadring.spec.ram import check_bits, ram_bits, ram_bytes
from quadring.spec.registers import REGISTERS
from quadring.spec.uop import COMPUTE_BODY, TRANSFER_BODY, UOP
from quadring.toolchain import find_tool, rtl_sources, tool_environment

ROOT = Path(__file__).parents[2]
LAYOUTS = [layout for section in SECTIONS for layout in section.layouts]


@pytest.mark.parametrize("name", generated_files())
def test_generated_file_is_fresh(name):
    assert (ROOT / name).read_text() == generated_files()[name], "run: python -m quadring.spec"


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.name)
def test_layout_keeps_every_bit(layout):
    for word in (0, 2**layout.width - 1, random.Random(1).getrandbits(layout.width)):
        assert layout.pack(**layout.unpack(word)) == word


def test_layout_refuses_what_does_not_fit():
    with pytest.raises(ValueError, match=r"sync_wait\.step is 4096"):
        UOP.pack(wait0={"step": 4096})
    with pytest.raises(ValueError, match="no field colour"):
        UOP.pack(colour=1)


def test_a_top_bit_may_lie_apart():
    grown = layout("grown", "", Field("a", 3, "", top_bit=4), Field("b", 2, ""), Field("c", 1, ""))
    assert grown.pack(a=0b101, b=0b10, c=1) == 0b1_1_10_01
    assert grown.unpack(0b0_1_00_10) == {"a": 0b110, "b": 0, "c": 0}
    with pytest.raises(ValueError, match="does not follow a field"):
        layout("gap", "", Field("a", 3, "", top_bit=4)).pack()


@pytest.mark.parametrize(
    ("encoding", "positions"),
    [
        (COMPUTE_BODY, {"source": 0, "destination": 12, "residual": 21, "tag": 148}),
        (TRANSFER_BODY, {"descriptor": 0, "remote_descriptor": 14, "remote_signal": 22}),
        (ATTENTION_BODY, {"source": 0, "destination": 8, "tag": 105}),
        (TAIL_BODY, {"source": 0, "destination": 8, "table_address": 100}),
        (HEADER, {"descriptor": 29, "signal": 87, "crc": 120}),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_fields_of_format_1_stay_where_they_were(encoding, positions):
    for name, position in positions.items():
        assert encoding.pack(**{name: 255}) == 255 << position


def test_c_header_compiles_to_the_register_map(tmp_path):
    checks = [f'_Static_assert(QUADRING_{r.name} == {r.offset}, "");' for r in REGISTERS.values()]
    header = ROOT / "compiler/quadring/run/harness/quadring.h"
    (tmp_path / "use.c").write_text("\n".join([f'#include "{header}"', *checks]))
    result = subprocess.run(["cc", "-fsyntax-only", "-Werror", tmp_path / "use.c"], check=False)
    assert result.returncode == 0


@pytest.mark.parametrize("sizes", [{"dies": 3}, {"bank_depth": 1 << 14}, {"descriptors": 513}])
def test_impossible_machine_is_refused(sizes):
    with pytest.raises(QuadringError):
        Machine(**sizes)


def test_round_shift_is_round_half_even():
    rng = random.Random(2)
    cases = [(value, shift) for value in range(-20, 21) for shift in range(4)]
    cases += [(rng.randint(-(2**55), 2**55), rng.randint(0, 63)) for _ in range(500)]
    cases += [(value, shift) for value in (-(2**56), -1, 0, 2**56) for shift in (57, 62, 63)]
    values, shifts = np.array(cases).T
    assert round_shift(values, shifts).tolist() == [round(Fraction(v, 2**s)) for v, s in cases]


@pytest.mark.parametrize("residual_size", [(70, 33), (1, 1)])
def test_a_large_map_is_requantised_as_its_rows_are(residual_size):
    rng = np.random.default_rng(4)
    bias, multiplier, post, of_residual = rng.integers(1, 1000, (4, 16))
    shifts = np.full(16, 12)
    requantizer = Requantizer(bias, multiplier, shifts, post, of_residual, shifts, bias % 9)
    sums = rng.integers(-2000, 2000, (70, 33, 16))
    residual = rng.integers(-128, 128, (*residual_size, 16))
    rows = list(map(requantizer, sums, np.broadcast_to(residual, sums.shape)))
    np.testing.assert_array_equal(requantizer(sums, residual), rows)


def test_interpolate_follows_the_straight_line():
    knots = np.random.default_rng(3).integers(-(2**15), 2**15, 257)
    positions = np.arange(-(2**15), 2**15)
    line = np.interp(positions, np.arange(257) * 256 - 2**15, knots)
    assert np.abs(interpolate(knots, positions) - line).max() <= 0.5


def test_mean_factor_is_the_nearest_reciprocal():
    taps = np.arange(1, 256)
    assert np.abs(mean_factor(taps) - 2**22 / taps).max() <= 0.5
    assert mean_factor(np.array(0)) == 0


def test_ram_list_matches_the_elaborated_die(tmp_path):
    command = [find_tool("verilator").path, "--json-only", "--top-module", "quadring_die"]
    subprocess.run(
        [*command, "--Mdir", tmp_path, *rtl_sources("quadring_die")],
        env=tool_environment(),
        check=True,
    )
    tree = json.loads((tmp_path / "Vquadring_die.tree.json").read_text())
    modules = {module["addr"]: module for module in tree["modulesp"]}

    def nodes(node):
        yield node
        for children in node.values():
            for child in children if isinstance(children, list) else ():
                yield from nodes(child)

    def bits(module):
        if module["origName"] != "sync_ram":
            return sum(bits(modules[n["modp"]]) for n in nodes(module) if n["type"] == "CELL")
        sizes = [n for n in nodes(module) if n["type"] == "VAR" and n["name"] in ("Width", "Depth")]
        width, depth = (int(size["valuep"][0]["name"].split("h")[1], 16) for size in sizes)
        return width * depth

    (die,) = (module for module in modules.values() if module["name"] == "quadring_die")
    assert bits(die) == sum(ram_bits(Machine()).values()) + check_bits(Machine())
    assert ram_bytes(Machine()) <= 3 * 2**20
