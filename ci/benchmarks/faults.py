"""The long fault campaign on the four-die RTL. Any broken promise fails its test, and so this."""

import json
from collections import Counter
from pathlib import Path

from benchmarks.rows import Row, timed
from quadring.toolchain import reports_root
from quadring_dv.benches._shared.ring_upsets import SHOWERED

SEEDS = 16  # for each of the two goals, and for a network that uses external memory
# A seed has faults that come a few at a time and may abort frames, then a shower that may not.
FAULTS_A_SEED, SHOWER = 200, 2950
MARK = "campaign: "


def rows() -> list[Row]:
    selection = ("--dut", "quadring_ring", "--test", "*FaultCampaign", "--seeds", SEEDS)
    cost = timed(
        "quadring-dv",
        *("regression", "--sim", "verilator", "--coverage", "off", *selection),
        environment={
            "QUADRING_FAULTS": str(FAULTS_A_SEED),
            "QUADRING_SHOWER": str(SHOWER),
            "QUADRING_SHARES": str(SEEDS),
        },
    )
    summary = json.loads((reports_root() / "verilator/summary.json").read_text())
    kinds: Counter[str] = Counter()
    endings: Counter[str] = Counter()
    flipped: set[tuple[int, int]] = set()
    wires = 0
    for test in summary["tests"]:
        lines = Path(test["log"]).read_text().splitlines()
        (tally,) = (json.loads(line.partition(MARK)[2]) for line in lines if MARK in line)
        kinds.update(tally["kinds"])
        endings.update(tally["endings"])
        flipped |= {(lane, n) for lane, numbers in enumerate(tally["flipped"]) for n in numbers}
        wires = tally["wires"]

    def listed(counts: Counter[str]) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())

    causes = Counter({name: count for name, count in endings.items() if name.isupper()})
    kinds.update({name: endings[name] for name in SHOWERED})
    failed = sum(test["status"] != "passed" for test in summary["tests"])
    return [
        Row("Faults injected", endings["faults"], "", listed(kinds), at_least=100_000),
        Row(
            "Runs with a wrong result, a hang or a leak",
            failed,
            "",
            f"of {len(summary['tests'])}",
            at_most=0,
        ),
        Row("Wires that flipped alone", len(flipped), "", f"of {wires:,}", at_least=wires),
        Row("Exact frames", endings["exact"], "", "against the integer graph"),
        Row("Aborted frames", causes.total(), "", listed(causes)),
        Row("Times that the ring went down", endings["ring down"], "", "the host then retries"),
        Row("The campaign's cost", cost.cpu_seconds / 60, "min", "CPU time"),
    ]
