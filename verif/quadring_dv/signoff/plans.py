"""Test plans: what a bench sets out to show, and with which tests and cover points."""

from dataclasses import dataclass
from pathlib import Path

from quadring.errors import QuadringError
from quadring_dv.results.verdict import Feature
from quadring_dv.signoff.toml_files import names, read_toml, refuse_unknown_keys, tables, text

PLAN_FILE = "plan.toml"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class BenchPlan:
    features: tuple[Feature, ...]
    modules: tuple[str, ...]
    """Submodules that have no bench of their own, and that this one checks."""


def load_plan(folder: Path) -> BenchPlan | None:
    path = folder / PLAN_FILE
    if not path.exists():
        return None
    document = read_toml(path, FORMAT_VERSION, ("modules", "feature"))
    features: dict[str, Feature] = {}
    for number, entry in enumerate(tables(document, "feature", path), 1):
        where = f"{path}: feature {number}"
        refuse_unknown_keys(entry, ("name", "tests", "cover"), where)
        name = " ".join(text(entry, "name", where).split())
        if name in features:
            raise QuadringError(f"{where} has the same name as an earlier one.")
        cover = tuple(point.replace(" x ", " × ") for point in names(entry, "cover", where))
        features[name] = Feature(name, names(entry, "tests", where), cover)
    if not features:
        raise QuadringError(f"{path} has no [[feature]].")
    return BenchPlan(tuple(features.values()), names(document, "modules", str(path)))
