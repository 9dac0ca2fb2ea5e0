"""Works out which files a module of the accelerator needs, so that nobody keeps a file list."""

from collections.abc import Sequence
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain.outline import Unit
from quadring.toolchain.paths import rtl_root
from quadring.toolchain.selection import Library, select_files


def rtl_sources(top: str, search: Sequence[Path] = ()) -> list[Path]:
    """The files that `top` needs: packages in import order, then modules.

    Folders in `search` are looked through in order, before the project's own RTL.
    """
    folders = [*search, rtl_root()]
    selected = select_files(top, [Library([folder]) for folder in folders])
    if not selected.files:
        raise QuadringError(f"No file under {', '.join(map(str, folders))} declares {top}.")
    return list(selected.files)


def rtl_modules() -> dict[str, Path]:
    """Every module of the design, by name."""
    declarations = Library([rtl_root()]).declarations()
    return {each.name: each.file for each in declarations if each.kind == "module"}


def rtl_tops() -> list[str]:
    """The modules that no other module instantiates."""
    modules = rtl_modules()
    uses = Unit(list(dict.fromkeys(modules.values()))).outline().uses
    return sorted(modules.keys() - set().union(*uses.values()))
