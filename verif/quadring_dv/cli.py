"""The `quadring-dv` command."""

import argparse
import os
import random
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from quadring.errors import QuadringError
from quadring_dv.commands.merge import run_merge
from quadring_dv.commands.regression import Resources, run_regression
from quadring_dv.mutation.campaign import Options
from quadring_dv.mutation.run import run_mutation
from quadring_dv.results.jobs import Parameters
from quadring_dv.runner.plan import Selection, load_selected, make_plan
from quadring_dv.runner.triage import plan_last_failures
from quadring_dv.sim.processes import INTERRUPTED
from quadring_dv.tb.bench import SIMULATORS


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        return arguments.run(arguments)
    except BrokenPipeError:
        # The reader has gone, as after `| head`; keep Python quiet when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (QuadringError, OSError) as error:
        print(f"quadring-dv: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return INTERRUPTED


def _regression(arguments: argparse.Namespace) -> int:
    selection = Selection(
        simulator=arguments.sim,
        roots=arguments.benches,
        duts=arguments.dut,
        tests=arguments.test,
        parameters=arguments.params,
        seeds=range(arguments.seed, arguments.seed + arguments.seeds),
        shard=arguments.shard,
        coverage=arguments.coverage,
        waves=arguments.waves,
    )
    return run_regression(selection, make_plan(selection), _resources(arguments))


def _rerun(arguments: argparse.Namespace) -> int:
    selection, plan = plan_last_failures(arguments.sim, waves=arguments.waves)
    if not plan.entries:
        print(f"No test failed in the last regression under {selection.simulator}.")
        return 0
    return run_regression(selection, plan, _resources(arguments))


def _merge(arguments: argparse.Namespace) -> int:
    return run_merge(arguments.reports, arguments.benches)


def _resources(arguments: argparse.Namespace) -> Resources:
    return Resources(arguments.jobs, arguments.scheduler, arguments.failure_waves)


def _list(arguments: argparse.Namespace) -> int:
    selection = Selection(roots=arguments.benches, duts=arguments.dut, tests=arguments.test)
    benches, broken = load_selected(selection)
    width = max((len(bench.name) for bench in benches), default=0)
    for bench in benches:
        for test in bench.tests:
            print(f"{bench.name:{width}}  {test}")
    if broken:
        raise QuadringError("\n".join(broken.values()))
    return 0


def _mutation(arguments: argparse.Namespace) -> int:
    options = Options(arguments.sim, arguments.seed, arguments.mutants, arguments.survivors)
    return run_mutation(arguments.benches, arguments.dut, options, arguments.jobs)


def _parser() -> argparse.ArgumentParser:
    locating, benches, tests, simulating, working, testing = (
        argparse.ArgumentParser(add_help=False) for _ in range(6)
    )
    locating.add_argument(
        "--benches",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="take the benches from here instead of the built-in ones",
    )
    for group, flag, what in ((benches, "--dut", "benches"), (tests, "--test", "tests")):
        meaning = f"{what}; commas and globs"
        group.add_argument(flag, type=_patterns, action="extend", default=[], help=meaning)
    add: Callable[..., object] = simulating.add_argument
    add("--sim", choices=SIMULATORS, default="verilator")
    add("--seed", type=_seed, default=1, help="the first seed, or `random` (default: 1)")
    cores = len(os.sched_getaffinity(0))
    working.add_argument("--jobs", type=_positive, default=cores, help="parallel jobs")
    add = testing.add_argument
    add("--waves", action="store_true", help="record an FST file for each test")
    meaning = "run the first N kinds of failure again with waves (default: 3)"
    add("--failure-waves", type=_whole, default=3, metavar="N", help=meaning)
    add("--scheduler", metavar="ADDRESS", help="run on this dask.distributed cluster")

    parser = argparse.ArgumentParser(prog="quadring-dv", description="Verifies RTL with pyuvm.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        run: Callable[[argparse.Namespace], int], meaning: str, *parents: argparse.ArgumentParser
    ) -> Callable[..., object]:
        subparser = commands.add_parser(run.__name__[1:], parents=parents, help=meaning)
        subparser.set_defaults(run=run)
        return subparser.add_argument

    selecting = (benches, tests, locating)
    meaning = "run benches and write the reports"
    add = command(_regression, meaning, *selecting, simulating, working, testing)
    add("--seeds", type=_positive, default=1, help="how many seeds to run each test with")
    add("--params", type=_parameters, metavar="NAME=VALUE,...", help="run only this configuration")
    add("--shard", type=_shard, default=(1, 1), metavar="I/N", help="run part I of N, from 1")
    add(
        "--coverage",
        choices=("off", "basic", "full"),
        default="basic",
        help="basic is line and branch; full adds toggle and expression",
    )
    add = command(_rerun, "run the last regression's failures again", working, testing)
    add("--sim", choices=SIMULATORS, help="the default is that of the newest report")
    add = command(_merge, "make one report of those of several shards or seeds", locating)
    add("reports", type=Path, nargs="+", metavar="FOLDER", help="a report, or a folder of them")
    meaning = "plant faults in the RTL and count those that the benches catch"
    add = command(_mutation, meaning, benches, locating, simulating, working)
    add("--mutants", type=_mutants, default=20, help="how many for each module (20), or `all`")
    add("--survivors", action="store_true", help="trust earlier kills, and try only the others")
    command(_list, "print every bench and test", *selecting)
    return parser


def _patterns(text: str) -> list[str]:
    if patterns := text.replace(",", " ").split():
        return patterns
    raise argparse.ArgumentTypeError("give at least one name")


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number")
    return int(text)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above zero")
    return int(text)


def _mutants(text: str) -> int | None:
    return None if text == "all" else _positive(text)


def _seed(text: str) -> int:
    if text == "random":
        return random.SystemRandom().randrange(1 << 31)
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is neither a whole number nor `random`")
    return int(text)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if match is None or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"'{text}' is not I/N with I from 1 to N, such as 2/4")
    return int(match[1]), int(match[2])


def _parameters(text: str) -> Parameters:
    parameters = {}
    for setting in [] if text == "default" else _patterns(text):
        match = re.fullmatch(r"([A-Za-z_]\w*)=(0x[0-9a-fA-F]+|-?\d+)", setting)
        if match is None:
            raise argparse.ArgumentTypeError(f"'{setting}' is not NAME=INTEGER, such as Depth=8")
        parameters[match[1]] = int(match[2], 16 if "x" in match[2] else 10)
    return tuple(sorted(parameters.items()))
