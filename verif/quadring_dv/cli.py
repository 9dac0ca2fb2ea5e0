"""The `quadring-dv` command."""

import argparse
import gc
import glob
import os
import random
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from quadring.errors import QuadringError
from quadring_dv.adopt.command import run_adopt
from quadring_dv.commands.changed import choose_affected
from quadring_dv.commands.listing import run_list
from quadring_dv.commands.merge import run_merge
from quadring_dv.commands.mutation import run_mutation
from quadring_dv.commands.rank import run_rank
from quadring_dv.commands.regression import run_regression
from quadring_dv.commands.rerun import plan_last_failures
from quadring_dv.commands.smoke import plan_smoke
from quadring_dv.commands.stored import read_baseline
from quadring_dv.mutation.campaign import Options
from quadring_dv.results.jobs import Parameters
from quadring_dv.runner.executors import Resources
from quadring_dv.runner.plan import make_plan
from quadring_dv.runner.suites import Selection
from quadring_dv.sim.parameters import parse_value
from quadring_dv.sim.processes import INTERRUPTED
from quadring_dv.tb.bench import SIMULATORS

_SETTING = re.compile(r'(?:"(?:\\.|[^"\\])*"|[^,\s])+')


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    gc.set_threshold(100_000)  # coverage is millions of small objects, none of them in a cycle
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
        is_verbose=arguments.verbose,
    )
    baseline = read_baseline(arguments.baseline, arguments.sim)
    if arguments.changed is not None:
        if not (affected := choose_affected(selection, arguments.changed)):
            return 0
        selection = replace(selection, duts=[glob.escape(name) for name in affected])
    resources = _resources(arguments)
    return run_regression(selection, make_plan(selection, resources), resources, baseline)


def _smoke(arguments: argparse.Namespace) -> int:
    selection = Selection(arguments.sim, seeds=[arguments.seed], waves=arguments.waves)
    resources = _resources(arguments)
    return run_regression(selection, plan_smoke(selection, resources), resources)


def _rerun(arguments: argparse.Namespace) -> int:
    selection, plan = plan_last_failures(
        arguments.sim, _resources(arguments), waves=arguments.waves
    )
    if not plan.entries:
        print(f"No test failed in the last regression under {selection.simulator}.")
        return 0
    return run_regression(selection, plan, _resources(arguments))


def _merge(arguments: argparse.Namespace) -> int:
    return run_merge(arguments.reports, arguments.benches, arguments.baseline)


def _rank(arguments: argparse.Namespace) -> int:
    return run_rank(arguments.report, as_json=arguments.json)


def _resources(arguments: argparse.Namespace) -> Resources:
    return Resources(arguments.jobs, arguments.scheduler, arguments.failure_waves)


def _list(arguments: argparse.Namespace) -> int:
    selection = Selection(arguments.sim, arguments.benches, arguments.dut, arguments.test)
    return run_list(selection, Resources(arguments.jobs, arguments.scheduler))


def _mutation(arguments: argparse.Namespace) -> int:
    options = Options(arguments.sim, arguments.seed, arguments.mutants, arguments.survivors)
    resources = Resources(arguments.jobs, arguments.scheduler)
    return run_mutation(arguments.benches, arguments.dut, options, resources)


def _adopt(arguments: argparse.Namespace) -> int:
    return run_adopt(
        arguments.folder,
        arguments.output,
        name=arguments.name,
        variables=arguments.set,
        target=arguments.target,
        top=arguments.top,
        libraries=arguments.cores_root,
        force=arguments.force,
    )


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
        meaning = f"the {what} to take, as names or globs with commas between them"
        group.add_argument(flag, type=_patterns, action="extend", default=[], help=meaning)
    add: Callable[..., object] = simulating.add_argument
    add("--sim", choices=SIMULATORS, default="verilator", help="default: verilator")
    add("--seed", type=_seed, default=1, help="the first seed, or `random` (default: 1)")
    cores = len(os.sched_getaffinity(0))
    meaning = "how many builds and simulations run at once (default: one per core)"
    working.add_argument("--jobs", type=_positive, default=cores, help=meaning)
    working.add_argument("--scheduler", metavar="ADDRESS", help="run on this dask cluster")
    add = testing.add_argument
    add("--waves", action="store_true", help="record an FST waveform for each test")
    meaning = "run the first N kinds of failure again with waves (default: 3)"
    add("--failure-waves", type=_whole, default=3, metavar="N", help=meaning)

    meaning = "Runs benches, and reports on them. A bench is the testbench of one RTL module."
    parser = argparse.ArgumentParser(prog="quadring-dv", description=meaning)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        run: Callable[[argparse.Namespace], int], meaning: str, *parents: argparse.ArgumentParser
    ) -> Callable[..., object]:
        subparser = commands.add_parser(
            run.__name__[1:], parents=parents, help=meaning, description=meaning
        )
        subparser.set_defaults(run=run)
        return subparser.add_argument

    comparing = argparse.ArgumentParser(add_help=False)
    meaning = "an earlier report's folder, to show the change from"
    comparing.add_argument("--baseline", type=Path, metavar="REPORT", help=meaning)
    selecting = (benches, tests, locating)
    meaning = "run benches and write the reports"
    add = command(_regression, meaning, *selecting, simulating, working, testing, comparing)
    add("--seeds", type=_positive, default=1, help="how many seeds to run each test with")
    add("--verbose", action="store_true", help="write every transfer into each test's log")
    add("--params", type=_parameters, metavar="NAME=VALUE,...", help="run only this configuration")
    add("--shard", type=_shard, default=(1, 1), metavar="I/N", help="run part I of N, from 1")
    add(
        "--coverage",
        choices=("off", "basic", "full"),
        default="basic",
        help="basic, the default, is line and branch; full adds toggle and expression",
    )
    add(
        "--changed",
        metavar="REV",
        help="run only the benches that the changes since the git revision REV can affect",
    )
    meaning = "run a few of Quadring's own benches, and one network"
    command(_smoke, meaning, simulating, working, testing)
    add = command(_rerun, "run the last regression's failures again", working, testing)
    add("--sim", choices=SIMULATORS, help="the default is that of the newest report")
    meaning = "merge the reports of several shards or seeds into one"
    add = command(_merge, meaning, locating, comparing)
    add("reports", type=Path, nargs="+", metavar="FOLDER", help="a report, or a folder of them")
    add = command(_rank, "list the fewest runs that give all of a report's coverage")
    add("report", type=Path, nargs="?", metavar="REPORT", help="its folder (default: the newest)")
    add("--json", action="store_true", help="print JSON instead of a table")
    meaning = "plant faults in the RTL and count those that the benches catch"
    add = command(_mutation, meaning, benches, locating, simulating, working)
    meaning = "how many faults to plant in each module, or `all` (default: 20)"
    add("--mutants", type=_mutants, default=20, help=meaning)
    add("--survivors", action="store_true", help="try only the faults that no earlier run caught")
    add = command(_list, "print every bench and test", *selecting, working)
    add(
        "--sim",
        choices=SIMULATORS,
        default="verilator",
        help="the simulator in which plain cocotb tests are listed",
    )
    add = command(_adopt, "write a bench for existing cocotb tests")
    meaning = "a cocotb Makefile, a FuseSoC core, or a folder with one; nothing in it is changed"
    add("folder", type=Path, metavar="FOLDER", help=meaning)
    meaning = "the folder of benches to add the new one to"
    add("-o", "--output", type=Path, required=True, metavar="BENCHES", help=meaning)
    add("--name", help="the bench's name (default: that of the module under test)")
    meaning = "a variable to give to make"
    add("--set", action="append", default=[], metavar="NAME=VALUE", help=meaning)
    add("--target", help="the FuseSoC core's target (default: the one that simulates)")
    add("--top", help="the module to test, if a FuseSoC core's target names none")
    meaning = "where to find the cores that a FuseSoC core depends on"
    add("--cores-root", type=Path, action="append", default=[], metavar="FOLDER", help=meaning)
    add("--force", action="store_true", help="replace a bench.py that is already there")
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
    for setting in [] if text == "default" else _SETTING.findall(text) or [text]:
        name, equals, value = setting.partition("=")
        if not (equals and value and re.fullmatch(r"[A-Za-z_][\w.]*", name)):
            raise argparse.ArgumentTypeError(
                f"'{setting}' is not NAME=VALUE, such as Depth=8, Gain=1.5 or Mode=FAST"
            )
        parameters[name] = parse_value(value)
    return tuple(sorted(parameters.items()))
