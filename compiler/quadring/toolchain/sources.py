"""Works out which SystemVerilog files a module needs, so that nobody keeps a file list.

It relies on one module or package per file, named after the file, and packages named `*_pkg`.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain.paths import rtl_root

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"', re.DOTALL)
# A name followed by `::`, by `#(`, or by an instance name and its ports.
_REFERENCE = re.compile(r"\b([A-Za-z_]\w*)(?=\s*::|\s*#\s*\(|\s+\w+\s*(?:\[[^\]]*\]\s*)*\()")


def rtl_sources(top: str, search: Sequence[Path] = ()) -> list[Path]:
    """The files that `top` needs: packages in import order, then modules.

    Folders in `search` are looked through before the project's own RTL.
    """
    files = _index([*search, rtl_root()])
    if top not in files:
        folders = ", ".join(str(folder) for folder in (*search, rtl_root()))
        raise QuadringError(f"No file {top}.sv under {folders}. Name a file after its module.")
    ordered: list[Path] = []
    visited: set[str] = set()

    def visit(name: str) -> None:
        if name not in visited:
            visited.add(name)
            for used in _references(files[name], files):
                visit(used)
            ordered.append(files[name])

    visit(top)
    return sorted(ordered, key=lambda path: not _is_package(path.stem))


def rtl_modules() -> dict[str, Path]:
    """Every module of the design, by name."""
    return {name: path for name, path in _index([rtl_root()]).items() if not _is_package(name)}


def rtl_tops() -> list[str]:
    """The modules that no other module instantiates."""
    modules = rtl_modules()
    used = {name for path in modules.values() for name in _references(path, modules)}
    return sorted(modules.keys() - used)


def _is_package(name: str) -> bool:
    return name.endswith("_pkg")


def _index(folders: Iterable[Path]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for folder in folders:
        for path in sorted([*folder.rglob("*.sv"), *folder.rglob("*.v")]):
            files.setdefault(path.stem, path.resolve())
    return files


def _references(path: Path, known: Mapping[str, Path]) -> list[str]:
    code = _COMMENT_OR_STRING.sub(" ", path.read_text(errors="replace"))
    return sorted((set(_REFERENCE.findall(code)) & known.keys()) - {path.stem})
