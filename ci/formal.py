"""Proves each `verif/formal/*_proof.sv` without a bound, and reaches all its cover statements."""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from quadring.toolchain import cache_root, plain_path, rtl_sources, tool_environment

PROOFS = Path(__file__).resolve().parents[1] / "verif/formal"
SECONDS = 900
COVER_DEPTH = 80
# PDR is slow to learn how wrapping counters relate, so these proofs state that as lemmas.
INDUCTION_DEPTHS = {"credits_proof": 2, "retry_proof": 2, "release_proof": 18, "waits_proof": 2}
# Told that there are only bit vectors, Z3 uses its SAT solver, which is many times faster.
SMT_ENGINE = "smtbmc --unroll --nomem z3 -- --logic QF_BV"
TICKS_RULE = "clocks_as_ticks.v"
# The RTL's clocked assertions go, since SymbiYosys would hold their clocks low.
AS_TICKS = (
    f"delete t:$check r:TRG_ENABLE=1 %i; memory_map; opt_dff; dffunmap; techmap -map {TICKS_RULE}"
)
NATIVE_TOOLS = {
    "yosys": "yosys",
    "smtbmc": "yosys-smtbmc",
    "abc": "yosys-abc",
    "witness": "yosys-witness",
}


def sby_file(top: str) -> str:
    several_clocks = "_clk_i" in (PROOFS / f"{top}.sv").read_text()
    sources = "".join(f"{plain_path(path)}\n" for path in rtl_sources(top, [PROOFS]))
    names = " ".join(Path(line).name for line in sources.splitlines())
    return f"""
[tasks]
prove
cover

[options]
prove: aigsmt z3
prove: mode prove
prove: depth {INDUCTION_DEPTHS.get(top, 1)}
cover: mode cover
cover: depth {COVER_DEPTH}
timeout {SECONDS}

[engines]
prove: {SMT_ENGINE if top in INDUCTION_DEPTHS else "abc pdr"}
cover: {SMT_ENGINE}

[script]
prove: read_slang --top {top} {names}
cover: read_slang --top {top} -D COVERING {names}
prep -top {top}
{AS_TICKS if several_clocks else ""}

[files]
{sources}{plain_path(PROOFS) / TICKS_RULE}
"""


def run(top: str, task: str) -> bool:
    folder = plain_path(cache_root() / "formal")  # SymbiYosys gives it to a shell unquoted
    folder.mkdir(parents=True, exist_ok=True)
    script = folder / f"{top}.{task}.sby"
    script.write_text(sby_file(top))
    tools = [word for option, tool in NATIVE_TOOLS.items() for word in (f"--{option}", tool)]
    programs = Path(sys.executable).parent
    environment = tool_environment()
    environment["PATH"] = f"{programs}{os.pathsep}{environment['PATH']}"
    work, start = folder / f"{top}.{task}", time.perf_counter()
    done = subprocess.run(
        [programs / "yowasp-sby", *tools, "-f", "-d", work, script, task],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    lines = (done.stdout + done.stderr).splitlines()
    reached = sum("Reached cover statement" in line for line in lines)
    passed = done.returncode == 0 and (task == "prove" or reached > 0)
    verdict = "FAILED" if not passed else "proved" if task == "prove" else f"{reached} covered"
    report = [f"{top:20}{task:7}{verdict:12}{time.perf_counter() - start:5.1f} s"]
    if not passed:
        report += [*(f"  {line}" for line in lines[-12:]), f"  The traces are in {work}"]
    print(*report, sep="\n", flush=True)
    return passed


def main() -> None:
    tops = sorted(path.stem for path in PROOFS.glob("*_proof.sv"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proofs", nargs="*", metavar="PROOF", help=f"of {', '.join(tops)}")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if unknown := sorted({*options.proofs} - {*tops}):
        parser.error(f"there is no {', '.join(unknown)}; choose from {', '.join(tops)}")
    tasks = [(top, task) for top in options.proofs or tops for task in ("prove", "cover")]
    tasks.sort(key=lambda task: -INDUCTION_DEPTHS.get(task[0], 1))  # the slowest first
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = list(pool.map(lambda task: run(*task), tasks))
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
