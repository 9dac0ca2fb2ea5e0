"""Forty mutants of every module, from a draw that no bench can have been tuned to."""

from benchmarks.groups import BENCHES, fingerprint
from benchmarks.kept import kept
from benchmarks.rows import Row, named, summary_of

MUTANTS = 40


def _measure() -> list[Row]:
    # Any change to a bench or to the design draws afresh, and voids the earlier verdicts.
    seed = int(fingerprint(BENCHES)[:6], 16)
    summary, cost = summary_of("mutation", "mutation", "--mutants", MUTANTS, "--seed", seed)
    targets, modules = summary["targets"], summary["modules"]
    rows = [
        Row("Seed", seed, "", "from a digest of the design and the benches"),
        Row("Modules", len(modules), "", f"with up to {MUTANTS} mutants each"),
        Row("Score", summary["score"], "%", "of the killed and the survivors", targets["overall"]),
        Row(
            "Shortfalls", len(summary["shortfalls"]), "", "; ".join(summary["shortfalls"]), None, 0
        ),
        *(Row(status, count, "", "mutants") for status, count in summary["counts"].items()),
    ]
    if not any(mutant["cached"] for module in modules for mutant in module["mutants"]):
        rows.append(Row("The mutants' cost", cost.cpu_seconds / 60, "min", "CPU time"))
    for module in (module for module in modules if module["score"] is not None):
        tally = ", ".join(f"{count} {name}" for name, count in module["counts"].items() if count)
        score = Row("score", module["score"], "%", tally, targets["each_module"])
        rows += named(module["module"], [score])
    return rows


def rows() -> list[Row]:
    """`make mutation` keeps each verdict as it comes."""
    return kept("mutation", "draw", _measure)
