"""The long fault campaign shares the wires out among its seeds."""

import pytest

from quadring.spec.machine import MAX_DIES
from quadring_dv.benches._shared.wire_faults import ring_lanes, share_of


@pytest.mark.parametrize("seeds", [range(1, 33), range(70, 77), range(5, 6)], ids=str)
def test_consecutive_seeds_draw_each_wire_once(seeds):
    lanes = [wires for die in range(MAX_DIES) for wires in ring_lanes(die, MAX_DIES).values()]
    assert any(lanes)
    for wires in lanes:
        drawn = [wire.number for seed in seeds for wire in share_of(wires, seed, len(seeds))]
        assert sorted(drawn) == [wire.number for wire in wires]
