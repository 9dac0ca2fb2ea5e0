"""Reads text files and folders as people have them, and replaces folders safely."""

import codecs
import ctypes
import os
import re
from pathlib import Path

from quadring.errors import QuadringError

MAX_TEXT_BYTES = 1 << 24
LFS_ADVICE = "is a Git LFS pointer, not the real file. Fetch it with `git lfs pull`."

_LFS_SIGNATURE = b"version https://git-lfs"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def read_text(path: Path) -> str:
    """UTF-8, or UTF-16 with its mark. Only comments need more than ASCII, so any byte passes."""
    with path.open("rb") as file:
        data = file.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise QuadringError(f"{path}: is over {MAX_TEXT_BYTES >> 20} MiB. Give a text file.")
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8", errors="replace")
    # Files that were joined have marks within, and DOS tools end a file with Ctrl-Z.
    return re.sub("\r\n?", "\n", text.replace("\ufeff", "").removesuffix("\x1a"))


def is_lfs_pointer(path: Path) -> bool:
    if not path.is_file():  # opening a pipe would wait for its writer
        return False
    with path.open("rb") as file:
        return file.read(len(_LFS_SIGNATURE)) == _LFS_SIGNATURE


def files_under(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files in name order, and apart from them the hidden ones, such as thumbnails."""
    shown: list[Path] = []
    hidden: list[Path] = []
    for path in sorted(each for each in folder.rglob("*") if not each.is_dir()):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        (hidden if is_hidden or not path.is_file() else shown).append(path)
    return shown, hidden


def check_writable(folder: Path) -> None:
    """Finds out before the long part that a folder cannot be made or written to."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise QuadringError(f"{nearest} is not a folder that you may write to. Choose another -o.")


def replace_folder(new: Path, folder: Path) -> None:
    """Moves `new` to `folder` in one step, and leaves what was there beside or at `new`."""
    if folder.exists() and _exchange(new, folder):
        return
    old = new.with_suffix(".old")
    try:
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)


def _exchange(first: Path, second: Path) -> bool:
    """False where the C library or the file system cannot. Python has no call for it."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    arguments = _AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE
    return rename is not None and rename(*arguments) == 0
