"""The commands that build and run a design under each simulator.

cocotb's own runner is not used: it decides on rebuilds by time stamp, and gives no way to stop
a process.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from cocotb_tools import config as cocotb_config

from quadring.toolchain import find_tool, plain_path
from quadring.toolchain.paths import LARGE_MODEL_RULES
from quadring.toolchain.waves import wave_flags
from quadring_dv.results.jobs import WAVES_FILE, Design, Job, counts_by_instance
from quadring_dv.sim.elaboration import literal
from quadring_dv.sim.harness import HARNESS_FILE, harness_files
from quadring_dv.sim.sources import bench_files
from quadring_dv.sim.survey import Survey
from quadring_dv.tb import toggles
from quadring_dv.tb.naming import HARNESS

PRODUCT = "simulation"
_MODULE_BUILD = Path(__file__).with_name("module_build.mk")
_MAIN = Path(__file__).with_name("cocotb_main.cpp")
_HOOK_FILE = "restart_coverage.cpp"
_FILES_READ = "files_read.txt"
_LIST_ONLY = ("+parameter+", "+timescale+")  # Icarus takes these only from a list


@dataclass(frozen=True)
class Recipe:
    """Commands that make `PRODUCT` in an empty folder, and the files to put there first."""

    commands: list[list[str]]
    files: dict[str, str]


class Simulator(Protocol):
    environment: dict[str, str]

    def recipe(self, survey: Survey) -> Recipe: ...

    def files_read(self, work: Path) -> Iterator[str]:
        """By the tools' own account, after a build in `work`."""

    def run_command(self, product: Path, job: Job) -> list[str]: ...


class Verilator:
    def __init__(self) -> None:
        self.environment = {"COCOTB_TRUST_INERTIAL_WRITES": "1"}

    def recipe(self, survey: Survey) -> Recipe:
        design, libraries = survey.design, plain_path(cocotb_config.libs_dir)
        generated = _generated_files(survey)
        if HARNESS_FILE in generated:
            generated[HARNESS_FILE] += f"bind {survey.top} {HARNESS} {HARNESS} ();\n"
        elaborate = [
            str(find_tool("verilator").path),
            *("--Mdir", ".", "--prefix", "Vtop", "--top-module", survey.top, "--quiet-stats"),
            *("--timing", "--timescale", design.inputs.timescale, "--no-MMD"),
            # `make lint` is the place for warnings, but a failed parameter check stops the build.
            *("-Wno-fatal", "-Wno-lint", "-Wno-style", "-Werror-USERERROR", "-Werror-USERFATAL"),
            *(f"-G{name}={literal(value)}" for name, value in survey.overrides),
            "bench.vlt",
            *(str(plain_path(file)) for file in design.inputs.foreign),
            *_source_arguments(survey),
            *generated,
        ]
        verilate = [
            *elaborate,
            *("--cc", "--exe", "-o", PRODUCT, "--vpi", "--assert"),
            *(("--x-assign", "unique", "--x-initial", "unique") if design.has_bench_tests else ()),
            *("-LDFLAGS", f"-Wl,-rpath,{libraries} -L{libraries} -lcocotbvpi_verilator"),
            *self._coverage_flags(design),
            *(wave_flags() if design.waves else ()),
        ]
        # The makefile refuses a folder with a space, though all its paths are relative or plain.
        compile_ = ["make", "-s", "CURDIR=.", "OPT_GLOBAL=-O2"]
        main = plain_path(cocotb_config.share_dir) / "lib/verilator/verilator.cpp"
        files = {"bench.vlt": self._control_file(survey), _HOOK_FILE: toggles.RESTART_HOOK}
        files[_MAIN.name] = _MAIN.read_text().replace("COCOTB_MAIN", str(main))
        if design.has_plain_tests:
            verilate.append("--public-flat-rw")  # they may touch any signal
        if design.system:
            verilate += ["--output-split", "200000", _MAIN.name]
            verilate += ["--output-split-cfuncs", "1000"]  # g++ is slow on long functions
            compile_ += ["-f", LARGE_MODEL_RULES.name, "-f", "Vtop.mk", "default", "OPT_FAST=-O1"]
            files[LARGE_MODEL_RULES.name] = LARGE_MODEL_RULES.read_text()
        else:
            verilate += ["-fno-expand"]  # less C++
            compile_ += ["-f", _MODULE_BUILD.name]
            files[_MODULE_BUILD.name] = _MODULE_BUILD.read_text()
        list_signals = [[*elaborate, "--json-only"]] if design.has_toggle_coverage else []
        return Recipe([*list_signals, verilate, compile_], files | generated)

    def files_read(self, work: Path) -> Iterator[str]:
        listing = (work / "Vtop__verFiles.dat").read_text(errors="replace")
        yield from re.findall(r'^S .*"([^"]+)"$', listing, re.MULTILINE)
        for rules in work.glob("*.d"):
            if not rules.name.startswith(("verilated", "Vtop", "runtime", _MAIN.stem)):
                yield from rules.read_text(errors="replace").split()

    def run_command(self, product: Path, job: Job) -> list[str]:
        inputs = job.design.inputs
        plain_path(cocotb_config.libs_dir)  # the product finds cocotb's library by this name
        return [
            str(product),
            *(["--trace"] if job.design.waves else []),
            *(["--coverage-per-instance"] if job.design.coverage != "off" else []),
            # Plain tests were written for cocotb's makefiles, under which all state starts at zero.
            *([] if job.is_plain else ["+verilator+rand+reset+2"]),
            *(["+verilator+error+limit+1000000000"] if inputs.allowed_errors else []),
            *inputs.run_flags,
            f"+verilator+seed+{job.simulator_seed}",
        ]

    @staticmethod
    def _control_file(survey: Survey) -> str:
        # Opening every signal, as cocotb does, makes a simulation several times slower.
        design = survey.design
        opened = {(survey.top, "*"), (design.top, "*"), (HARNESS, "excused*"), *survey.opened}
        opened |= {_variable(path) for path in design.probes if path not in survey.instance_modules}
        lines = ["`verilator_config"]
        lines += [f'public_flat_rw -module "{name}" -var "{var}"' for name, var in sorted(opened)]
        watched = sorted(survey.watched | {*map(_variable, design.watches)})
        lines += [f'public_flat_rd -module "{name}" -var "{var}"' for name, var in watched]
        uncovered = [*map(_argument, sorted(bench_files(design, survey.selected))), "quadring_*.sv"]
        lines += [f'coverage_off -file "{file}"' for file in uncovered]
        return "\n".join(lines) + "\n"

    @staticmethod
    def _coverage_flags(design: Design) -> list[str]:
        if design.coverage == "off":
            return []
        basic = ["--coverage-line", "--coverage-user"]
        if counts_by_instance(find_tool("verilator").version):
            basic.append("--coverage-per-instance")
        if not design.has_toggle_coverage:
            return basic
        return [
            *(*basic, "--coverage-expr", "--coverage-toggle"),
            *("--coverage-max-width", str(toggles.MAX_BITS)),
            *("-LDFLAGS", "-rdynamic", _HOOK_FILE),
        ]


class Icarus:
    def __init__(self) -> None:
        self.environment: dict[str, str] = {}

    def recipe(self, survey: Survey) -> Recipe:
        design, files = survey.design, _generated_files(survey)
        roots = [survey.top, *([HARNESS] if HARNESS_FILE in files else [])]
        if design.waves:
            files["waves.sv"] = (
                f'module quadring_waves;\n  initial begin\n    $dumpfile("{WAVES_FILE}");\n'
                f"    $dumpvars(0, {survey.top});\n  end\nendmodule\n"
            )
            roots.append("quadring_waves")
        command = [
            str(find_tool("iverilog").path),
            *("-g2012", "-o", PRODUCT, "-f", "options.f", f"-Mall={_FILES_READ}"),
            *(word for root in roots for word in ("-s", root)),
            *(f"-P{survey.top}.{name}={literal(value)}" for name, value in survey.overrides),
            *_source_arguments(survey),
            *files,
        ]
        options = [flag for flag in design.inputs.flags if flag.startswith(_LIST_ONLY)]
        options.insert(0, f"+timescale+{design.inputs.timescale}")
        return Recipe([command], files | {"options.f": "\n".join([*options, ""])})

    def files_read(self, work: Path) -> Iterator[str]:
        yield from (work / _FILES_READ).read_text(errors="replace").splitlines()

    def run_command(self, product: Path, job: Job) -> list[str]:
        flags = job.design.inputs.run_flags
        return [
            str(find_tool("vvp").path),
            # Unbuffered, or Python's output could land in the middle of an error message.
            *("-n", "-i", "-m", cocotb_config.lib_entry("vpi", "icarus")),
            *(flag for flag in flags if not flag.startswith("+")),
            str(product),
            "-fst" if job.design.waves else "-none",
            *(flag for flag in flags if flag.startswith("+")),
        ]


BACKENDS: dict[str, Simulator] = {"verilator": Verilator(), "icarus": Icarus()}


def _variable(probe: str) -> tuple[str, str]:
    """A module and a signal. A path opens the signals of its name in every module."""
    module, _, path = probe.rpartition("::")
    return module or "*", path.rpartition(".")[2].partition("[")[0]


def _generated_files(survey: Survey) -> dict[str, str]:
    """Plain tests get no checkers: nothing says which rules their designs are meant to keep."""
    harness = harness_files(survey.top, survey.ports[""]) if survey.design.has_bench_tests else {}
    return survey.generated | harness


def _source_arguments(survey: Survey) -> list[str]:
    design, selected = survey.design, survey.selected
    files, includes = list(selected.files), list(selected.includes)
    for original, mutated in design.stand_ins:
        files = [mutated if file == original else file for file in files]
        includes.insert(0, mutated.parent)  # in case the original is included
    return [
        *(flag for flag in design.inputs.flags if not flag.startswith(_LIST_ONLY)),
        *(f"-D{define}" for define in design.inputs.defines),
        *(f"-I{_argument(folder)}" for folder in dict.fromkeys(includes)),
        *map(_argument, files),
    ]


def _argument(path: Path) -> str:
    """Both simulators take a space, but they give `$`, `%` and quotes meanings of their own."""
    return str(plain_path(path) if re.search(r"""[$%"'\\`]|[^ -~]""", str(path)) else path)
