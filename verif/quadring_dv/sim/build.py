"""The build cache. A build's folder is named by a hash of everything that went into it."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cocotb

from quadring.errors import QuadringError
from quadring.toolchain import cache_root, file_lock, find_tool, tool_environment
from quadring_dv.results.coverage import file_digest
from quadring_dv.results.jobs import DESIGN_FILE, Design
from quadring_dv.results.report import PROGRAMS
from quadring_dv.sim.data_files import Data, data_of
from quadring_dv.sim.harness import unchecked_amba_ports
from quadring_dv.sim.processes import Processes
from quadring_dv.sim.simulators import BACKENDS, PRODUCT, Recipe, Simulator
from quadring_dv.sim.sources import borrowed_modules
from quadring_dv.sim.survey import Survey
from quadring_dv.tb.toggles import SIGNALS_FILE, TREE_FILE, declared_signals

BUILD_SECONDS = 3600
_LOG = "build.log"
_STAMP = "complete"
_ERROR = re.compile(r"^%Error|\berror\b|^ERROR|\bsorry: (?!constant selects)|Assertion.*failed")
# Icarus goes on without the file, and may well exit with 0.
_UNREAD = re.compile(r"Include file .* not found|No such file or directory")


@dataclass(frozen=True)
class Build:
    product: Path | None
    log: Path | None = None
    error: str = ""
    top: str = ""
    data: Data = ()
    tool_version: str = ""
    warnings: tuple[str, ...] = ()


def builds_root() -> Path:
    return cache_root() / "sim"


def build(design: Design, processes: Processes, make_jobs: int = 1) -> Build:
    backend, version = BACKENDS[design.simulator], find_tool(PROGRAMS[design.simulator]).version
    try:
        survey = Survey(design)
        data = data_of(survey)
    except QuadringError as error:
        return Build(None, error=str(error), tool_version=version)
    recipe, description = backend.recipe(survey), survey.describe()
    files = [*survey.selected.files, *survey.selected.headers, *design.inputs.foreign]
    files += [file for pair in design.stand_ins for file in pair]
    digest = source_digest(files)
    inputs = (recipe, description, version, cocotb.__version__, digest)
    key = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    folder = builds_root() / design.simulator / f"{design.bench}.{key}"
    log, stamp = folder / _LOG, folder / _STAMP
    with file_lock(folder / "lock", while_waiting=processes.check_not_stopping):
        if not (_is_current(stamp) and (folder / PRODUCT).exists()):
            stamp.unlink(missing_ok=True)
            error_text, read = _compile(backend, recipe, folder, processes, make_jobs)
            if not error_text and source_digest(files) != digest:
                error_text = "a source file changed during the build: run it again"
            if error_text:
                return Build(None, log, error_text, tool_version=version)
            (folder / DESIGN_FILE).write_text(description)
            stamp.write_text(json.dumps({str(file): file_digest(file) for file in read}))
        stamp.touch()
    return Build(folder / PRODUCT, log, "", survey.top, data, version, (*_warnings(survey),))


def _warnings(survey: Survey) -> Iterator[str]:
    bench = survey.design.bench
    if borrowed := borrowed_modules(survey.design, survey.selected):
        yield f"the bench {bench} takes {borrowed[-1]} from Quadring's own RTL"
    if unchecked := unchecked_amba_ports(survey.ports[""]):
        yield (
            f"the bench {bench} has no protocol checker on {', '.join(unchecked)}, because the "
            "names do not tell the clock and the reset. Only its agents check those ports"
        )


def source_digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(" ".join(map(file_digest, files)).encode()).hexdigest()[:16]


def _is_current(stamp: Path) -> bool:
    """The stamp has what the tools say they read, which flags or C++ can make more than we saw."""
    try:
        digests = json.loads(stamp.read_text())
    except (OSError, ValueError):
        return False
    return all(file_digest(Path(file)) == digest for file, digest in digests.items())


def _compile(
    backend: Simulator, recipe: Recipe, folder: Path, processes: Processes, make_jobs: int
) -> tuple[str, list[Path]]:
    """The first errors, and the files that were read. Only the product is kept."""
    work, log = folder / "work", folder / _LOG
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    log.write_text("")
    for name, text in recipe.files.items():
        (work / name).write_text(text)
    environment = tool_environment() | {"MAKEFLAGS": f"-j{make_jobs}"}
    for command in recipe.commands:
        status = processes.run(command, work, environment, log, BUILD_SECONDS)
        lines = log.read_text(errors="replace").splitlines()
        unread = [line for line in lines if _UNREAD.search(line)]
        if status != 0 or unread:
            errors = [line for line in lines if _ERROR.search(line) or line in unread]
            return "the build failed: " + "\n  ".join(errors[:3] or lines[-3:]), []
    if (work / TREE_FILE).exists():
        signals = declared_signals(json.loads((work / TREE_FILE).read_text()))
        (folder / SIGNALS_FILE).write_text(json.dumps(signals))
    read = sorted({Path(name) for name in backend.files_read(work) if name.startswith("/")})
    (work / PRODUCT).replace(folder / PRODUCT)
    shutil.rmtree(work)
    return "", read
