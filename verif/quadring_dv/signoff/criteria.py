"""The targets in a `signoff.toml`, which lies beside the benches that it is about."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from quadring.errors import QuadringError
from quadring.toolchain import rtl_root
from quadring.toolchain.selection import Library
from quadring_dv.results.coverage import METRICS, Coverage
from quadring_dv.results.jobs import BUILT_IN_BENCHES
from quadring_dv.signoff.toml_files import names, read_toml, refuse_unknown_keys

CRITERIA_FILE = "signoff.toml"
FORMAT_VERSION = 1
MUTATION_TARGETS = {"overall": 95.0, "each_module": 85.0}
_KEYS = ("require_plans", "rtl", "coverage", "coverage_raw", "each_module", "module", "mutation")

Targets = Mapping[str, float]


@dataclass(frozen=True)
class Criteria:
    require_plans: bool = False
    rtl: Sequence[Path] = ()
    """Folders in which every module needs a bench."""
    coverage: Targets = field(default_factory=dict)
    coverage_raw: Targets = field(default_factory=dict)
    each_module: Targets = field(default_factory=dict)
    module: Mapping[str, Targets] = field(default_factory=dict)
    """Exceptions to `each_module`."""
    mutation: Targets = field(default_factory=MUTATION_TARGETS.copy)

    def rtl_modules(self) -> set[str]:
        return {each.name for each in Library(self.rtl).declarations() if each.kind == "module"}

    def coverage_shortfalls(self, coverage: Coverage) -> Iterator[str]:
        totals = coverage.scores(coverage.hits)
        for metric in dict.fromkeys([*self.coverage, *self.coverage_raw, *self.each_module]):
            if metric not in totals:
                yield f"{metric} coverage has a target but no points"
        for metric, score in totals.items():
            yield from _below(f"{metric} coverage", score.percent, self.coverage.get(metric))
            raw = self.coverage_raw.get(metric)
            yield from _below(f"raw {metric} coverage", score.raw_percent, raw)
        modules = coverage.by_module()
        for module in sorted({*modules, *self.module}):
            scores, own = coverage.scores(modules.get(module, ())), self.module.get(module, {})
            for metric in sorted(own.keys() - scores.keys()):
                yield f"{module}: {metric} coverage has a target but no points"
            for metric, score in scores.items():
                target = own.get(metric, self.each_module.get(metric))
                yield from _below(f"{module}: {metric} coverage", score.percent, target)


def load_criteria(roots: Sequence[Path]) -> Criteria:
    """Those of the first folder that has any."""
    for root in [root.resolve() for root in roots] or [BUILT_IN_BENCHES]:
        if (root / CRITERIA_FILE).exists():
            return _read(root / CRITERIA_FILE)
    return Criteria()


def _read(path: Path) -> Criteria:
    document = read_toml(path, FORMAT_VERSION, _KEYS)
    require_plans, modules = document.get("require_plans", False), document.get("module", {})
    if not isinstance(require_plans, bool):
        raise QuadringError(f"{path}: `require_plans` is true or false.")
    if not isinstance(modules, dict):
        raise QuadringError(f"{path}: put each module's targets under [module.NAME].")
    rtl = [path.parent / name for name in names(document, "rtl", str(path))]
    for folder in rtl:
        if not folder.is_dir():
            raise QuadringError(f"{path}: `rtl` names {folder}, which is not a folder.")

    def targets(table: Any, heading: str, keys: Sequence[str] = METRICS) -> Targets:
        where = f"{path}: [{heading}]"
        if not isinstance(table, dict):
            raise QuadringError(f"{where} must be a table.")
        refuse_unknown_keys(table, keys, where)
        for key, value in table.items():
            if type(value) not in (int, float) or not 0 <= value <= 100:
                raise QuadringError(f"{where} needs a percentage for `{key}`.")
        return table

    mutation = targets(document.get("mutation", {}), "mutation", [*MUTATION_TARGETS])
    return Criteria(
        require_plans=require_plans,
        rtl=[rtl_root()] if path.parent == BUILT_IN_BENCHES else rtl,
        coverage=targets(document.get("coverage", {}), "coverage"),
        coverage_raw=targets(document.get("coverage_raw", {}), "coverage_raw"),
        each_module=targets(document.get("each_module", {}), "each_module"),
        module={name: targets(table, f"module.{name}") for name, table in modules.items()},
        mutation={**MUTATION_TARGETS, **mutation},
    )


def _below(what: str, percent: float, target: float | None) -> Iterator[str]:
    if target is not None and percent < target:
        yield f"{what} is {percent:g}%, under its target of {target:g}%"
