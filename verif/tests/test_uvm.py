"""The UVM form: the manual's examples, passive agents, overrides, sequences and the transcript."""

import re
import shutil
from pathlib import Path

import pytest
from runner_harness import WORKING, both_simulators, faulty_rtl, replace_once, write_files

from manual.blocks import files_of


@pytest.fixture(scope="module")
def benches(tmp_path_factory):
    folder = write_files(tmp_path_factory.mktemp("uvm"), files_of("docs/uvm.md")) / "uvm-benches"
    assert len(list(folder.iterdir())) == 3
    return shutil.copytree(Path(__file__).with_name("uvm"), folder, dirs_exist_ok=True)


def edited(benches, folder, bench, old, new):
    shutil.copytree(benches / bench, folder / bench)
    replace_once(folder / bench / "bench.py", old, new)
    return folder


@both_simulators
def test_the_examples_pass(regress, benches, sim):
    regress(benches, sim).assert_passed()


@pytest.mark.parametrize("override", ["StreamDriver, ZerosWhenIdle", "RandomBeats, WalkingOne"])
def test_each_override_of_the_example_takes_effect(regress, benches, tmp_path, override):
    line = f"uvm_factory().set_type_override_by_type({override})"
    regress(edited(benches, tmp_path, "fifo_variants", line, "pass")).assert_failed("bits differs")


def test_a_fault_fails_in_the_environment_of_its_instance(regress, benches, tmp_path):
    rtl = faulty_rtl(tmp_path, "stream_fifo", "<= in_data_i", "<= in_data_i | Width'(Depth == 2)")
    run = regress(benches, dut="two_fifos", env={"QUADRING_RTL": rtl})
    run.assert_failed(
        "FifoEnv of stream_fifo at u_first: words item", "last transfers:\n", "  env.u_first.in\n"
    )


@pytest.mark.parametrize(
    ("bench", "old", "new", "phrase"),
    [
        ("stream_fifo", '"rate"', '"pace"', "agent_options cannot set pace on"),
        ("fifo_variants", "ZerosWhenIdle(StreamDriver)", "ZerosWhenIdle(RandomBeats)", "subclass"),
        ("two_fifos", 'probes=["u_first", ', "probes=[", "u_first is not an instance that"),
        ("two_fifos", "count=200", "length=200", "RandomBeats has no setting length"),
        ("two_fifos", "await Rand", "self.env.stages[0].pins.in_valid_i = 1; Rand", "only watched"),
    ],
)
def test_mistakes_are_named(regress, benches, tmp_path, bench, old, new, phrase):
    regress(edited(benches, tmp_path, bench, old, new)).assert_failed(phrase)


def test_a_verbose_log_has_every_transfer(regress, benches):
    def logged(**options):
        log = Path(regress(benches, dut="stream_fifo", **options).only_test["log"]).read_text()
        return [int(word, 0) for word in re.findall(r" ns  env\.out: (\w+)", log)]

    assert logged(verbose=True) == list(range(50)) and logged() == []


def test_a_hang_names_who_holds_an_objection(regress, benches, tmp_path):
    holder = """    def connect_phase(self) -> None:
        self.raise_objection("it waits for a miracle")
        SlowReader.timeout_cycles = 1000
"""
    edited(benches, tmp_path, "stream_fifo", "    def connect_phase(self) -> None:\n", holder)
    regress(tmp_path).assert_failed("watchdog", "uvm_test_top.env", "it waits for a miracle")


_WATCHED = """
from pyuvm import ConfigDB, uvm_active_passive_enum
from quadring_dv import *

class Watched({test}):
    def build_phase(self):
        super().build_phase()
        self.watcher = {env}("watcher", self)
        self.watcher.clock = self.env.clock
        ConfigDB().set(self, "watcher.*", "is_active", uvm_active_passive_enum.UVM_PASSIVE)

    async def stimulus(self):
        {before}
        await super().stimulus()
        await self.clock.cycles(2)
        {after}
"""


@pytest.mark.parametrize(
    ("bench", "parts"),
    [
        (
            "axi_registers",
            {
                "test": "StrobesAndErrors",
                "env": "RegistersEnv",
                "before": "seen = []; self.watcher.bus.observe(seen.append)",
                "after": "self.check([(a.write, a.address, a.response) for a in seen] "
                "+ [seen[1].data], "
                "[(1, 4, 0), (0, 4, 0), (1, 32, 2), (0, 32, 2), 0x223300], 'seen')",
            },
        ),
        (
            "memory_copier",
            {
                "test": "CopiesEveryWord",
                "env": "CopierEnv",
                "before": "pass",
                "after": "self.check(self.watcher.memory.words, "
                "{128 + n: self.env.memory[n] for n in range(100)}, 'the mirror')",
            },
        ),
    ],
)
def test_a_passive_copy_of_an_environment_sees_the_same(regress, tmp_path, bench, parts):
    folder = shutil.copytree(WORKING / bench, tmp_path / bench)
    with (folder / "bench.py").open("a") as file:
        file.write(_WATCHED.format(**parts))
    regress(tmp_path, test="Watched").assert_passed()
