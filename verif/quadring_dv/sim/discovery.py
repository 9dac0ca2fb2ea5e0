"""Finds benches and their tests. A bench is a folder with a `bench.py` in it."""

import hashlib
import importlib
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from cocotb.regression import Test, TestGenerator

from quadring.errors import QuadringError
from quadring_dv.results.jobs import BUILT_IN_BENCHES
from quadring_dv.sim.seeding import LIBRARIES, seeded_import
from quadring_dv.tb.base import BenchTest
from quadring_dv.tb.bench import Bench

BENCH_FILE = "bench.py"
OWN_PACKAGES = ("quadring", "quadring_dv")


@dataclass(frozen=True)
class LoadedBench:
    folder: Path
    bench: Bench
    tests: dict[str, type[BenchTest]]
    module: ModuleType
    modules: list[ModuleType]
    """All that were imported from its folder."""
    is_random: bool
    """Whether importing it drew random numbers, so that each seed must import it afresh."""

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def top(self) -> str:
        return self.bench.top or self.name

    @property
    def root(self) -> Path:
        return (self.folder / self.bench.root).resolve()

    @property
    def has_plain_tests(self) -> bool:
        """Only a simulator can list them, because their modules may look at the design."""
        return bool(self.bench.tests) or any(map(is_plain_test, vars(self.module).values()))


def find_benches(roots: Sequence[Path]) -> dict[str, Path]:
    """Bench folders by name. A root is a bench itself, or has benches at any depth below it."""
    found: dict[str, Path] = {}
    for root in roots or [BUILT_IN_BENCHES]:
        folders = [f for f in candidate_folders(root.resolve()) if (f / BENCH_FILE).is_file()]
        if not folders:
            raise QuadringError(f"{root} holds no bench. A bench is a folder with a {BENCH_FILE}.")
        for folder in folders:
            if found.setdefault(folder.name, folder) != folder:
                raise QuadringError(
                    f"{folder} and {found[folder.name]} have the same name. Rename one of them."
                )
    return dict(sorted(found.items()))


def candidate_folders(root: Path) -> Iterator[Path]:
    """The folders that are benches or lead to them. What lies inside a bench is its own."""
    for name, subfolders, files in os.walk(root):
        folder = Path(name)
        yield folder
        if BENCH_FILE in files or "pyvenv.cfg" in files:
            subfolders.clear()
        subfolders[:] = sorted(each for each in subfolders if not each.startswith((".", "__")))
        # A linked bench counts, but a walk through links could go round for ever.
        links = (folder / each for each in subfolders if (folder / each).is_symlink())
        yield from (link for link in links if (link / BENCH_FILE).is_file())


def load_bench(folder: Path, seed: int = 1) -> LoadedBench:
    file, before = folder / BENCH_FILE, set(sys.modules)
    try:
        with seeded_import(f"{folder.name}/{seed}") as randomness:
            module = importlib.import_module(f"{_package_for(folder)}.bench")
    except (Exception, SystemExit) as error:
        raise QuadringError(import_failure(str(file), error)) from error
    package = module.__name__.removesuffix("bench")
    modules = [each for name, each in sys.modules.items() if name.startswith(package)]
    if is_random := randomness.was_drawn_from:
        _forget(sys.modules.keys() - before)
    bench = getattr(module, "BENCH", Bench())
    if not isinstance(bench, Bench) or not bench.configs:
        raise QuadringError(f"{file}: BENCH must be a Bench with at least one Config.")
    tests = {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_") and is_bench_test(value)
    }
    return LoadedBench(folder, bench, tests, module, modules, is_random)


def import_failure(what: str, error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == what]
    where = f"{what}:{frames[-1].lineno}" if frames else what
    return f"{where} does not import: {''.join(traceback.format_exception_only(error)).strip()}"


def is_plain_test(value: object) -> bool:
    return isinstance(value, Test | TestGenerator)


def is_bench_test(value: object) -> bool:
    return (
        isinstance(value, type)
        and issubclass(value, BenchTest)
        and (value.stimulus, value.run_phase) != (BenchTest.stimulus, BenchTest.run_phase)
    )


def users_file(module: ModuleType) -> Path | None:
    """The module's source, unless it is Python's, a library's or Quadring's own."""
    file = vars(module).get("__file__")
    is_ours = (
        module.__name__.partition(".")[0] in OWN_PACKAGES and ".benches." not in module.__name__
    )
    return Path(file) if file and not (is_ours or file.startswith(LIBRARIES)) else None


def _forget(names: set[str]) -> None:
    for name in names:
        if users_file(sys.modules[name]):
            parent, _, child = name.rpartition(".")
            vars(sys.modules.get(parent, ModuleType(""))).pop(child, None)
            del sys.modules[name]


def _package_for(folder: Path) -> str:
    """Makes an outside folder a package, so that its benches can use relative imports."""
    if folder.is_relative_to(BUILT_IN_BENCHES):
        return ".".join(["quadring_dv.benches", *folder.relative_to(BUILT_IN_BENCHES).parts])
    # Two levels, so that benches in groups can reach helpers beside the groups.
    name = ""
    for level in (folder.parent.parent, folder.parent, folder):
        digest = hashlib.sha256(bytes(level)).hexdigest()[:8]
        name = f"{name}.{level.name.replace('.', '_') or digest}" if name else f"benches_{digest}"
        if name not in sys.modules and (level != folder or "." in folder.name):
            sys.modules.setdefault(name, ModuleType(name)).__path__ = [str(level)]
    return name
