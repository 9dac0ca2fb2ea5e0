"""Coverage for other programs: LCOV and Cobertura. Neither applies waivers."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from quadring_dv.results.coverage import Coverage, Point
from quadring_dv.results.wording import short_path

_COBERTURA_VERSION = 1


@dataclass(frozen=True)
class _File:
    module: str
    path: str
    lines: dict[int, int]
    branches: dict[int, list[int]]
    """The count of each arm, by line."""

    @property
    def arms(self) -> list[int]:
        return [hits for arms in self.branches.values() for hits in arms]


def write_lcov(coverage: Coverage, path: Path) -> None:
    records = []
    for file in _files(coverage):
        records += ["TN:", f"SF:{file.path}"]
        for line, arms in file.branches.items():
            records += [f"BRDA:{line},0,{arm},{hits}" for arm, hits in enumerate(arms)]
        records += [f"BRF:{len(file.arms)}", f"BRH:{_covered(file.arms)}"]
        # To lcov a line has run if, and only if, one of its branches was taken.
        lines = file.lines | {line: sum(arms) for line, arms in file.branches.items()}
        records += [f"DA:{line},{hits}" for line, hits in lines.items()]
        records += [f"LF:{len(lines)}", f"LH:{_covered([*lines.values()])}"]
        records.append("end_of_record")
    path.write_text("".join(f"{record}\n" for record in records))


def write_cobertura(coverage: Coverage, path: Path) -> None:
    files = list(_files(coverage))
    lines = [hits for file in files for hits in file.lines.values()]
    arms = [hits for file in files for hits in file.arms]
    totals = {
        "lines-covered": _covered(lines),
        "lines-valid": len(lines),
        "branches-covered": _covered(arms),
        "branches-valid": len(arms),
        "timestamp": int(time.time() * 1000),
        "version": _COBERTURA_VERSION,
    }
    root = Element("coverage", _rates(files) | {key: str(value) for key, value in totals.items()})
    SubElement(SubElement(root, "sources"), "source").text = str(Path.cwd())
    packages = SubElement(root, "packages")
    for folder in sorted({Path(file.path).parent for file in files}):
        members = [file for file in files if Path(file.path).parent == folder]
        package = SubElement(packages, "package", _rates(members), name=str(folder))
        classes = SubElement(package, "classes")
        classes.extend(_cobertura_class(file) for file in members)
    indent(root)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _cobertura_class(file: _File) -> Element:
    element = Element("class", _rates([file]), name=file.module, filename=file.path)
    SubElement(element, "methods")
    lines = SubElement(element, "lines")
    for number, hits in file.lines.items():
        line = SubElement(lines, "line", number=str(number), hits=str(hits), branch="false")
        if arms := file.branches.get(number):
            taken = _covered(arms)
            line.set("branch", "true")
            line.set("condition-coverage", f"{100 * taken // len(arms)}% ({taken}/{len(arms)})")
    return element


def _files(coverage: Coverage) -> Iterator[_File]:
    by_file: dict[Path, list[Point]] = {}
    for point in coverage.hits:
        if point.metric in ("line", "branch"):
            by_file.setdefault(coverage.files[point.module], []).append(point)
    for file, points in sorted(by_file.items()):
        lines: dict[int, int] = {}
        branches: dict[int, list[int]] = {}
        for point in sorted(points):
            if point.metric == "line":
                lines[point.line] = coverage.hits[point]
            else:
                branches.setdefault(point.line, []).append(coverage.hits[point])
        # Both formats hang a branch on a line, and a `?:` in an `assign` has no line point.
        lines = {line: sum(arms) for line, arms in branches.items()} | lines
        yield _File(file.stem, short_path(file), dict(sorted(lines.items())), branches)


def _covered(counts: Sequence[int]) -> int:
    return sum(hits > 0 for hits in counts)


def _rates(files: Sequence[_File]) -> dict[str, str]:
    def rate(counts: Sequence[int]) -> str:
        return f"{_covered(counts) / len(counts):.4f}" if counts else "1"

    return {
        "line-rate": rate([hits for file in files for hits in file.lines.values()]),
        "branch-rate": rate([hits for file in files for hits in file.arms]),
        "complexity": "0",
    }
