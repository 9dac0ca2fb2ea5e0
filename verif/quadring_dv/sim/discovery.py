"""Finds benches and their tests. A bench is a folder with a `bench.py` in it."""

import hashlib
import importlib
import sys
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from cocotb.regression import Test, TestGenerator
from pyuvm import uvm_test

from quadring.errors import QuadringError
from quadring_dv.tb.base import BenchTest
from quadring_dv.tb.bench import Bench
from quadring_dv.tb.naming import CHECKERS_FOLDER

BENCH_FILE = "bench.py"
BUILT_IN_BENCHES = Path(__file__).resolve().parents[1] / "benches"


@dataclass(frozen=True)
class LoadedBench:
    folder: Path
    bench: Bench
    tests: dict[str, type[BenchTest]]

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def top(self) -> str:
        return self.bench.top or self.name

    @property
    def search(self) -> tuple[Path, ...]:
        own = ((self.folder / path).resolve() for path in (".", *self.bench.search))
        return (*own, CHECKERS_FOLDER)


def find_benches(roots: Sequence[Path]) -> dict[str, Path]:
    """Bench folders by name. A root is a bench itself, or has benches directly below it."""
    found: dict[str, Path] = {}
    for root in roots or [BUILT_IN_BENCHES]:
        files = [*root.resolve().glob(BENCH_FILE)] or [*root.resolve().glob(f"*/{BENCH_FILE}")]
        files += root.resolve().glob(f"*/*/{BENCH_FILE}")
        if not files:
            raise QuadringError(f"{root} holds no bench. A bench is a folder with a {BENCH_FILE}.")
        for folder in (file.parent for file in files):
            if found.setdefault(folder.name, folder) != folder:
                raise QuadringError(
                    f"{folder} and {found[folder.name]} have the same name. Rename one of them."
                )
    return dict(sorted(found.items()))


def load_bench(folder: Path) -> LoadedBench:
    file = folder / BENCH_FILE
    try:
        module = importlib.import_module(f"{_package_for(folder.parent)}.{folder.name}.bench")
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file)]
        where = f"{file}:{frames[-1].lineno}" if frames else file
        reason = "".join(traceback.format_exception_only(error)).strip()
        raise QuadringError(f"{where} does not import: {reason}") from error
    bench = getattr(module, "BENCH", Bench())
    if not isinstance(bench, Bench) or not bench.configs:
        raise QuadringError(f"{file}: BENCH must be a Bench with at least one Config.")
    tests = {}
    for name, value in vars(module).items():
        if isinstance(value, Test | TestGenerator) or _is_foreign_test(value, module):
            raise QuadringError(f"{file}: {name} would never run. Derive it from BenchTest.")
        if not name.startswith("_") and _is_test(value):
            tests[name] = value
    if not tests:
        raise QuadringError(f"{file} has no test. A test is a BenchTest with a stimulus method.")
    return LoadedBench(folder, bench, tests)


def _is_test(value: object) -> bool:
    return (
        isinstance(value, type)
        and issubclass(value, BenchTest)
        and (value.stimulus, value.run_phase) != (BenchTest.stimulus, BenchTest.run_phase)
    )


def _is_foreign_test(value: object, module: ModuleType) -> bool:
    return (
        isinstance(value, type)
        and value.__module__ == module.__name__
        and issubclass(value, uvm_test)
        and not issubclass(value, BenchTest)
    )


def _package_for(root: Path) -> str:
    """Makes an outside folder a package, so that its benches can use relative imports."""
    if root.is_relative_to(BUILT_IN_BENCHES):
        return ".".join(["quadring_dv.benches", *root.relative_to(BUILT_IN_BENCHES).parts])
    name = f"benches_{hashlib.sha256(bytes(root)).hexdigest()[:8]}"
    sys.modules.setdefault(name, ModuleType(name)).__path__ = [str(root)]
    return name
