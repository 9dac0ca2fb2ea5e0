"""Reads a cocotb Makefile by letting make evaluate it, with cocotb's own rules left out."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain import plain_path
from quadring_dv.adopt.flow import Flow
from quadring_dv.results.wording import warn
from quadring_dv.sim.data_folders import copies_of

NAMES = ("GNUmakefile", "makefile", "Makefile")
_RULES = Path(__file__).with_name("report.mk")
_SECONDS = 60
_INHERITED = re.compile(r"MAKE|MFLAGS|SIM$|WAVES$|MODULE$|TOPLEVEL|TESTCASE$|COCOTB_|COVERAGE$")
_NOT_FOR_TESTS = re.compile(
    r"MAKE(FLAGS|LEVEL|OVERRIDES|_TERM\w+)|MFLAGS|_|(OLD)?PWD|SHLVL|PATH|PYTHONPATH|SIM|SIM_BUILD"
    r"|WAVES|TOPLEVEL(_LANG)?|TESTCASE|COVERAGE|(COCOTB_)?RANDOM_SEED"
    r"|COCOTB_(TEST|TOPLEVEL|RESULTS|HDL|USER_COVERAGE)\w*"
)
_RULE = re.compile(r"^(?<!# Not a target:\n)([^#\s:=][^:=\n]*): +([^=|\n]+)", re.MULTILINE)
_MOST_DATA_FILES = 500


def read_makefile(file: Path, simulator: str, variables: Sequence[str]) -> Flow:
    """`variables` are `NAME=value` arguments for make."""
    values, exported = _evaluate(file, simulator, variables)
    root = file.parent

    def words(*names: str) -> list[str]:
        # Make knows no quoting, so a space in the folder's own path must not split a word.
        text = " ".join(values[name] for name in names)
        for folder in (root, *root.parents):
            if " " in folder.name:
                text = text.replace(str(folder), str(plain_path(folder)))
        try:
            return shlex.split(text)
        except ValueError as error:
            raise QuadringError(f"{file}: {' or '.join(names)}: {error}.") from error

    def first(*names: str) -> str:
        return next(filter(None, (values[name].strip() for name in names)), "")

    if first("TOPLEVEL_LANG").lower() == "vhdl" or first("VHDL_SOURCES"):
        raise QuadringError(f"{file} builds VHDL, which neither Verilator nor Icarus simulates.")
    modules = first("MODULE", "COCOTB_TEST_MODULES").replace(",", " ").split()
    top, *more_roots = first("TOPLEVEL", "COCOTB_TOPLEVEL").split() or [""]
    if not (modules and top):
        raise QuadringError(
            f"{file} does not set both COCOTB_TOPLEVEL and COCOTB_TEST_MODULES, so it is not a "
            "cocotb Makefile. Name the folder of one suite."
        )
    makefiles = ((root / name).resolve() for name in words("MAKEFILE_LIST"))
    origin = [path for path in dict.fromkeys(makefiles) if path.is_file() and path != _RULES]
    flow = Flow(root, origin, top, modules, path=[root])
    cases = first("TESTCASE", "COCOTB_TESTCASE").replace(",", " ").split()
    flow.only = "|".join(f"{case}$" for case in cases) or " ".join(words("COCOTB_TEST_FILTER"))
    flow.sources, flow.includes = words("VERILOG_SOURCES"), words("VERILOG_INCLUDE_DIRS")
    flow.includes.append(".")  # the simulators look where make runs them
    flow.origin += _templates_of(flow, values["rules"])
    if len(list(islice(copies_of(".", root), _MOST_DATA_FILES + 1))) <= _MOST_DATA_FILES:
        flow.data["."] = root
    else:
        warn(f"{root} is too large to copy for each test: name what they read in `data`")
    flow.timescale = f"{first('COCOTB_HDL_TIMEUNIT')}/{first('COCOTB_HDL_TIMEPRECISION')}"
    # A Makefile that finds cocotb's rules without `cocotb-config` gets this list of cocotb's.
    arguments = shlex.join(words("COMPILE_ARGS", "EXTRA_ARGS"))
    flow.add_build_flags(shlex.split(re.sub(r"-f \S*/cmds\.f", "", arguments)))
    flow.flags += [word for name in more_roots if simulator == "icarus" for word in ("-s", name)]
    # cocotb gives EXTRA_ARGS to the run too, where only its plusargs mean anything.
    extra = [w for w in words("EXTRA_ARGS") if re.match(r"\+(?!define|incdir|libext)", w)]
    flow.flags = [flag for flag in flow.flags if flag not in extra]
    flow.add_run_flags(
        [*words("SIM_ARGS"), *extra, *dict.fromkeys(words("PLUSARGS", "COCOTB_PLUSARGS"))]
    )
    folders = (root / name for name in exported.get("PYTHONPATH", "").split(":") if name)
    flow.path += [folder.resolve() for folder in folders if folder.is_dir()]
    flow.environment = {
        name: value.replace(str(plain_path(root)), str(root))
        for name, value in sorted(exported.items())
        if os.environ.get(name) != value and not _NOT_FOR_TESTS.fullmatch(name)
    }
    for name, value in flow.parameters.items():
        if flow.environment.get(f"PARAM_{name}") == str(value):
            del flow.environment[f"PARAM_{name}"]  # the runner sets it for each configuration
    return flow


def _templates_of(flow: Flow, rules: str) -> Iterator[Path]:
    """The files from which make generates sources. We do not, so those must be up to date."""
    sources = {(flow.root / name).resolve() for name in flow.sources}
    for target, names in _RULE.findall(rules):
        if (source := (flow.root / target).resolve()) in sources and source.is_file():
            for template in filter(Path.is_file, (flow.root / name for name in names.split())):
                if template.stat().st_mtime > source.stat().st_mtime:
                    raise QuadringError(f"{source} is older than {template}. Make it again first.")
                yield template.resolve()


def _evaluate(
    file: Path, simulator: str, variables: Sequence[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """The variables that `report.mk` names, and the environment of a recipe."""
    with tempfile.TemporaryDirectory() as name:
        scratch = plain_path(Path(name))
        _write_stand_ins(scratch)
        environment = {n: value for n, value in os.environ.items() if not _INHERITED.match(n)}
        programs = [str(scratch), str(Path(sys.executable).parent), os.environ.get("PATH", "")]
        environment |= {"PATH": os.pathsep.join(programs), "PWD": str(plain_path(file.parent))}
        environment |= {"PYTHONDONTWRITEBYTECODE": "1", "LANGUAGE": "en"}
        command = ["make", "-f", file.name, "-f", str(plain_path(_RULES)), "quadring-report"]
        command += ["--print-data-base", "--no-builtin-rules"]
        command += [f"QUADRING_REPORT={scratch}/report", f"SIM={simulator}", *variables]
        try:
            done = subprocess.run(
                command,
                cwd=file.parent,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise QuadringError(f"make took over {_SECONDS} s to read {file}.") from error
        if done.returncode:
            words = done.stderr.decode(errors="replace").strip()
            raise QuadringError(f"make could not read {file} with SIM={simulator}: {words}")
        values = {each.name: os.fsdecode(each.read_bytes()) for each in scratch.glob("report/*")}
    values["rules"] = os.fsdecode(done.stdout)
    pairs = (entry.partition("=") for entry in values.pop("environment").split("\0") if entry)
    ours = ("QUADRING_REPORT", "PYTHONDONTWRITEBYTECODE", "LANGUAGE")
    return values, {name: value for name, _, value in pairs if name not in ours}


def _write_stand_ins(folder: Path) -> None:
    """A `cocotb-config` whose makefiles hold cocotb's defaults and none of its rules."""
    (folder / "report").mkdir()
    defaults = "COCOTB_HDL_TIMEUNIT ?= 1ns\nCOCOTB_HDL_TIMEPRECISION ?= 1ps\n"
    for name in ("Makefile.sim", "Makefile.inc"):
        (folder / name).write_text(defaults)
    real = shlex.join([sys.executable, "-m", "cocotb_tools.config"])
    script = f'#!/bin/sh\n[ "$1" = --makefiles ] && echo {folder} || exec {real} "$@"\n'
    (folder / "cocotb-config").write_text(script)
    (folder / "cocotb-config").chmod(0o755)
