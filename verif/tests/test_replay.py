"""A replay is the same run, wherever a bench takes its random numbers from."""

from pathlib import Path

import pytest
from runner_harness import adder, adder_bench, write_files

from quadring_dv.commands.regression import MANY_JOBS

DRAWS = """
import os, random, secrets
import numpy as np

def draws():
    return [random.random(), random.Random().random(), np.random.rand(),
            np.random.default_rng().random(), os.urandom(8).hex(), secrets.randbits(64)]
"""
RECORDS = """
class Records(AddsOne):
    async def stimulus(self):
        await super().stimulus()
        open("draws.txt", "w").write(" ".join(map(str, [*AT_IMPORT, *draws()])))
"""
PLAIN = """
import cocotb
AT_IMPORT = draws()

@cocotb.test()
@cocotb.parametrize(word=[random.getrandbits(32)])
async def records(dut, word):
    open("draws.txt", "w").write(" ".join(map(str, [word, *AT_IMPORT, *draws()])))
"""


@pytest.mark.parametrize(
    ("declaration", "more", "test"),
    [
        ("", f"{DRAWS}AT_IMPORT = []{RECORDS}", "Records"),
        ("", f"{DRAWS}AT_IMPORT = draws(){RECORDS}", "Records"),
        ("tests=CocotbTests('plain')", "", "records"),
    ],
    ids=["in the test", "at import", "in a plain test"],
)
def test_each_seed_draws_its_own_numbers_and_draws_them_again(
    regress, tmp_path, declaration, more, test
):
    files = {"bench.py": adder_bench(declaration, more), "adder.sv": adder()}
    bench = write_files(
        tmp_path / "adder", files | ({"plain.py": DRAWS + PLAIN} if declaration else {})
    )

    def draws(**options):
        run = regress(bench, "verilator", test=test, **options)
        run.assert_passed()
        logs = (Path(entry["log"]) for entry in run.summary["tests"])
        return [log.with_name("draws.txt").read_text().split() for log in logs]

    first, second = draws(seed=4, seeds=2)
    assert all(one != other for one, other in zip(first, second, strict=True))
    assert draws(seed=5) == [second]


def test_a_large_run_under_icarus_is_forked_and_draws_what_a_replay_does(regress, tmp_path):
    more = f"{DRAWS}AT_IMPORT = [os.getpid()]{RECORDS}"
    bench = write_files(
        tmp_path / "adder", {"bench.py": adder_bench(more=more), "adder.sv": adder()}
    )

    def draws(**options):
        run = regress(bench, test="Records", **options)
        run.assert_passed()
        logs = (Path(entry["log"]) for entry in run.summary["tests"])
        return [log.with_name("draws.txt").read_text().split(maxsplit=1) for log in logs]

    importers, numbers = zip(*draws(seeds=MANY_JOBS), strict=True)
    assert (len(set(importers)), len(set(numbers))) == (1, MANY_JOBS)
    assert draws(seed=MANY_JOBS)[0][1] == numbers[-1]


def test_a_configuration_that_is_drawn_at_import_is_the_one_that_the_test_sees(regress, tmp_path):
    more = """import random
import rich.style  # which draws as it is imported, in the simulator but not in the runner
from .more import Extra
WIDTH = random.randrange(1, 10**6)
BENCH = Bench(configs=[Config(Width=WIDTH)])

class SeesIt(BenchTest):
    async def stimulus(self):
        self.check(self.parameter("Width"), WIDTH, "Width")
"""
    files = {"bench.py": adder_bench(more=more), "adder.sv": adder(header="#(Width = 0)")}
    files["more.py"] = adder_bench().replace("AddsOne", "Extra")
    run = regress(write_files(tmp_path / "adder", files), test="SeesIt", seeds=2)
    run.assert_passed()
    assert len({test["parameters"]["Width"] for test in run.summary["tests"]}) == 2
