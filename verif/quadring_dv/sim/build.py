"""The build cache. A build's folder is named by a hash of everything that went into it."""

import hashlib
import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cocotb

from quadring.errors import QuadringError
from quadring.toolchain import cache_root, file_lock, find_tool, rtl_sources, tool_environment
from quadring_dv.results.jobs import Design
from quadring_dv.sim.processes import Processes
from quadring_dv.sim.simulators import BACKENDS, PRODUCT, Recipe
from quadring_dv.tb.toggles import SIGNALS_FILE, TREE_FILE, declared_signals

BUILD_SECONDS = 3600
_LOG = "build.log"
_STAMP = "complete"
_INCLUDE = re.compile(r'`include\s+"([^"]+)"')
_ERROR = re.compile(r"^%Error|\berror\b|^ERROR|\bsorry: (?!constant selects)|Assertion.*failed")


@dataclass(frozen=True)
class Build:
    product: Path | None
    log: Path | None = None
    error: str = ""


def builds_root() -> Path:
    return cache_root() / "sim"


def build(
    design: Design, processes: Processes, make_jobs: int = 1, root: Path | None = None
) -> Build:
    backend = BACKENDS[design.simulator]
    try:
        sources = rtl_sources(design.top, design.search)
    except QuadringError as error:
        return Build(None, error=str(error))
    recipe = backend.recipe(design, sources)
    version = find_tool(backend.program).version
    key = _fingerprint(sources, recipe, version)
    folder = (root or builds_root()) / design.simulator / f"{design.bench}.{key}"
    log, stamp = folder / _LOG, folder / _STAMP
    with file_lock(folder / "lock", while_waiting=processes.check_not_stopping):
        if not (stamp.exists() and (folder / PRODUCT).exists()):
            stamp.unlink(missing_ok=True)
            if error_text := _compile(recipe, folder, processes, make_jobs):
                return Build(None, log, error_text)
            if _fingerprint(sources, recipe, version) != key:
                return Build(None, log, "a source file changed during the build: run it again")
        stamp.touch()
    return Build(folder / PRODUCT, log)


def _compile(recipe: Recipe, folder: Path, processes: Processes, make_jobs: int) -> str:
    """Returns the first errors, or nothing. Only the product is kept; ccache has the objects."""
    work, log = folder / "work", folder / _LOG
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    log.write_text("")
    for name, text in recipe.files.items():
        (work / name).write_text(text)
    environment = tool_environment() | {"MAKEFLAGS": f"-j{make_jobs}"}
    for command in recipe.commands:
        if processes.run(command, work, environment, log, BUILD_SECONDS) != 0:
            lines = log.read_text(errors="replace").splitlines()
            errors = [line for line in lines if _ERROR.search(line)][:3] or lines[-3:]
            return "the build failed: " + "\n  ".join(errors)
    if (work / TREE_FILE).exists():
        signals = declared_signals(json.loads((work / TREE_FILE).read_text()))
        (folder / SIGNALS_FILE).write_text(json.dumps(signals))
    (work / PRODUCT).replace(folder / PRODUCT)
    shutil.rmtree(work)
    return ""


def _fingerprint(sources: Sequence[Path], recipe: Recipe, tool_version: str) -> str:
    inputs = (recipe, tool_version, cocotb.__version__, source_digest(sources))
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]


def source_digest(sources: Sequence[Path]) -> str:
    """A hash of what the files, and those that they include, contain."""
    digest = hashlib.sha256()
    folders = sorted({source.parent for source in sources})
    files = list(sources)
    for file in files:
        text = file.read_bytes()
        digest.update(hashlib.sha256(text).digest())
        for name in _INCLUDE.findall(text.decode(errors="replace")):
            candidates = ((folder / name).resolve() for folder in (file.parent, *folders))
            files += [
                path for path in dict.fromkeys(candidates) if path.is_file() and path not in files
            ]
    return digest.hexdigest()[:16]
