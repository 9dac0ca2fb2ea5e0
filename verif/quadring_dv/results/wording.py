"""How jobs and results are put into words, on the console and in every report."""

import os
import re
import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from quadring.toolchain import checkout_root
from quadring_dv.results.jobs import ANY_TEST, Job, Result, format_parameters
from quadring_dv.results.status import Status


def replay_command(job: Job) -> str:
    """Runs this job alone, with the same build and so the same initial state."""
    design = job.design
    options = {"sim": design.simulator, "dut": _pattern_for(design.bench)}
    if job.test != ANY_TEST:
        options |= {"test": _pattern_for(job.test), "params": format_parameters(design.parameters)}
    options["seed"] = str(job.seed)
    if design.coverage != "basic":
        options["coverage"] = design.coverage
    if not design.is_built_in:
        options["benches"] = str(design.folder)
    if design.is_built_in and checkout_root() == Path.cwd():
        words = ["make", "regression", *(f"{k.upper()}={v}" for k, v in options.items())]
    else:
        program = str(Path(sys.executable).with_name("quadring-dv"))
        words = [program, "regression", *(f"--{k}={v}" for k, v in options.items())]
    rtl = os.environ.get("QUADRING_RTL")
    return (f"QUADRING_RTL={shlex.quote(rtl)} " if rtl else "") + shlex.join(words)


def short_path(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def short_revision(revision: str | None) -> str:
    if revision is None:
        return "unknown"
    return revision[:10] + (" with local changes" if revision.endswith("-dirty") else "")


def signed(difference: float) -> str:
    return f"{difference:+g}" if difference else "0"


def tally(results: Sequence[Result]) -> str:
    counts = Counter(result.status for result in results)
    return ", ".join(f"{counts[status]} {status}" for status in Status)


def failure_buckets(results: Sequence[Result]) -> dict[tuple[str, str], list[Result]]:
    """The failures, by bench and signature."""
    buckets: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        if result.signature is not None:
            buckets.setdefault((result.job.design.bench, result.signature), []).append(result)
    return buckets


def failure_details(result: Result) -> list[str]:
    when = "" if result.time_ns is None else f"at {result.time_ns:.10g} ns: "
    details = (when + result.message).splitlines()
    if result.log:
        details.append(f"log:    {short_path(result.log)}")
    return [*details, f"replay: {replay_command(result.job)}"]


def warn(message: str) -> None:
    print(f"quadring-dv: warning: {message}", file=sys.stderr)


def _pattern_for(name: str) -> str:
    """`--dut` and `--test` split at commas and spaces, and take globs."""
    return re.sub(r"[,\s]", "?", re.sub(r"[*?\[]", r"[\g<0>]", name))
