"""What a test gets a copy of when a bench's `data` names a folder."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain import cache_root, reports_root

_NOT_DATA = (
    *("*.py", "*.pyc", "*.sv", "*.v", "Makefile", ".*"),
    *("__pycache__", "sim_build*", "obj_dir", "results.xml", "*.fst", "*.vcd"),
)


def copies_of(name: str, path: Path) -> Iterator[tuple[str, Path]]:
    """Files and empty folders, by their new names. Sources and build products are left out."""
    if Path(name).is_absolute():
        raise QuadringError(f"`data` would be copied to {name}. Give a relative name.")
    if not path.is_dir():
        yield os.path.normpath(name), path.resolve()
    ours = (cache_root(), reports_root())
    for top, subfolders, files in os.walk(path):
        folder = Path(top).resolve()
        new_name = Path(name, Path(top).relative_to(path))
        if folder in ours or "pyvenv.cfg" in files:
            subfolders.clear()
            continue
        if not (files or subfolders):
            yield os.path.normpath(new_name), folder
        subfolders[:] = sorted(filter(_is_data, subfolders))
        for file in sorted(filter(_is_data, files)):
            if (folder / file).is_file():
                yield os.path.normpath(new_name / file), folder / file


def _is_data(name: str) -> bool:
    return not any(fnmatchcase(name, pattern) for pattern in _NOT_DATA)
