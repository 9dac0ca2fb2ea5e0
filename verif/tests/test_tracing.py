"""A system bench traces a wrong result, or a hang, to its cause."""

import pytest
from runner_harness import ROOT, faulty_rtl


@pytest.mark.parametrize(
    ("right", "wrong", "phrases"),
    [
        (
            ".in_data_i(from_camera ? WordBits'(pixel) : in_data_i)",
            ".in_data_i(in_data_i ^ WordBits'(64))",
            ["First difference: the input layer, die 0, UOP ", "(INPUT, rows 0:", "channel 0] is"],
        ),
        (
            ".lookup_done_i(output_found)",
            ".lookup_done_i(1'b0)",
            ["watchdog", "The output queue of die 0 does not issue layer "],
        ),
    ],
)
def test_a_planted_fault_is_traced(regress, tmp_path, right, wrong, phrases):
    rtl = faulty_rtl(tmp_path, "transfer_subsystem", right, wrong)
    (tmp_path / "benches/lone_die").mkdir(parents=True)
    (tmp_path / "benches/lone_die/bench.py").write_text(f"""
from dataclasses import replace
from quadring_dv.benches.die.quadring_die import bench as die

BENCH = replace(die.BENCH, root={str(ROOT / "verif/quadring_dv/benches/die/quadring_die")!r})

class OneFrame(die.DieTest):
    timeout_cycles = 6000

    async def stimulus(self):
        await self.load(self.tiny_bundle()[0])
        self.queue_frames(1)
""")
    regress(tmp_path / "benches", env={"QUADRING_RTL": rtl}).assert_failed(*phrases)
