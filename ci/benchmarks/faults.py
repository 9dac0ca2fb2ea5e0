"""The long fault campaign on the four-die RTL. A broken promise fails its run."""

import json
from collections import Counter
from functools import partial
from pathlib import Path

from benchmarks.kept import kept
from benchmarks.rows import Row, added_up, summary_of
from quadring_dv.benches._shared.ring_upsets import SHOWERED

# For a pipeline, for a network that is split over the dies, and for one in external memory.
TESTS = ("FaultCampaign", "SplitFaultCampaign", "StreamedFaultCampaign")
SHOWER_EVERY_WIRE = TESTS[:2]
SEEDS = 16
# A seed has faults that come a few at a time and may abort frames, then a shower that may not.
FAULTS_PER_SEED, SHOWER = 200, 2950
MARK = "campaign: "


def _measure(test: str) -> list[Row]:
    summary, cost = summary_of(
        "verilator",
        *("regression", "--sim", "verilator", "--coverage", "off"),
        *("--dut", "quadring_ring", "--test", test, "--seeds", SEEDS),
        environment={
            "QUADRING_FAULTS": str(FAULTS_PER_SEED),
            "QUADRING_SHOWER": str(SHOWER),
            "QUADRING_SHARES": str(SEEDS),
        },
    )
    kinds: Counter[str] = Counter()
    endings: Counter[str] = Counter()
    flipped: set[tuple[int, int]] = set()
    wires = 0
    for run in (run for run in summary["tests"] if run["status"] == "passed"):
        lines = Path(run["log"]).read_text().splitlines()
        (tally,) = (json.loads(line.partition(MARK)[2]) for line in lines if MARK in line)
        kinds.update(tally["kinds"])
        endings.update(tally["endings"])
        flipped |= {(lane, n) for lane, numbers in enumerate(tally["flipped"]) for n in numbers}
        wires = tally["wires"]
    failed = [run["replay"] for run in summary["tests"] if run["status"] != "passed"]
    aborted = sum(count for cause, count in endings.items() if cause.isupper())
    alone = Row(f"Wires that flipped alone in {test}", len(flipped), "", f"of {wires:,}", wires)
    return [
        Row(
            "Faults injected",
            endings["faults"],
            "",
            f"{SEEDS} seeds of each test",
            at_least=100_000,
        ),
        Row("Runs with a wrong result, a hang or a leak", len(failed), "", "of those", at_most=0),
        *(Row(f"Failed: {replay}", 1, "", "with the campaign's variables") for replay in failed),
        *([alone] if test in SHOWER_EVERY_WIRE else []),
        Row("Exact frames", endings["exact"], "", "against the integer graph"),
        Row("Aborted frames", aborted, "", "each with a cause that a fault explains"),
        Row("Times that the ring went down", endings["ring down"], "", "the host then retries"),
        Row("The campaign's cost", cost.cpu_seconds / 60, "min", "CPU time"),
        *(Row(f"In showers: {kind}", endings[kind], "", "may abort nothing") for kind in SHOWERED),
        *(Row(f"One by one: {kind}", count, "", "") for kind, count in sorted(kinds.items())),
    ]


def rows() -> list[Row]:
    return added_up(kept("faults", test, partial(_measure, test)) for test in TESTS)
