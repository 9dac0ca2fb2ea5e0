"""The ring's pyuvm bench, against the same test built with cocotb's stock Verilator flags."""

import contextlib
import json

from benchmarks.kept import kept
from benchmarks.rows import Row, new_log
from quadring.errors import QuadringError
from quadring.toolchain import reports_root
from quadring_dv import cli
from quadring_dv.sim.simulators import BACKENDS, Recipe, Verilator
from quadring_dv.sim.survey import Survey

TEST = "StalledHost"
HOST_PERIOD_NS = 10


class StockVerilator(Verilator):
    """Every signal is public, and make optimises as it does by default."""

    def recipe(self, survey: Survey) -> Recipe:
        ours = super().recipe(survey)
        verilate, compile_ = ours.commands
        compile_ = [word for word in compile_ if not word.startswith("OPT_")]
        return Recipe([[*verilate, "--public-flat-rw"], compile_], ours.files)


def _cycles_a_second(backend: Verilator) -> float:
    usual, BACKENDS["verilator"] = BACKENDS["verilator"], backend
    options = ["--sim", "verilator", "--coverage", "off", "--dut", "quadring_ring", "--test", TEST]
    try:
        with new_log("quadring-dv").open("w") as log, contextlib.redirect_stdout(log):
            if cli.main(["regression", *options]):
                raise QuadringError(f"{TEST} failed; see {log.name}")
    finally:
        BACKENDS["verilator"] = usual
    (test,) = json.loads((reports_root() / "verilator/summary.json").read_text())["tests"]
    return float(test["time_ns"] / HOST_PERIOD_NS / test["seconds"])


def _measure() -> list[Row]:
    ours, stock = _cycles_a_second(Verilator()), _cycles_a_second(StockVerilator())
    method = f"host cycles of `{TEST}`, start-up included; five unrelated clocks"
    return [
        Row("The ring's bench", ours, "cycles/s", method),
        Row("With cocotb's stock flags", stock, "cycles/s", "the same"),
        Row("The ring's bench against stock flags", ours / stock, "×", "their ratio", at_least=4),
    ]


def rows() -> list[Row]:
    return kept("ring_speed", TEST, _measure)
