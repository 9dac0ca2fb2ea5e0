"""Reads text files and folders as people have them, and replaces folders safely."""

import codecs
import ctypes
import json
import os
import re
import tempfile
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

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


def starts_with(path: Path, signatures: tuple[bytes, ...]) -> bool:
    if not path.is_file():  # opening a pipe would wait for its writer
        return False
    with path.open("rb") as file:
        return file.read(max(map(len, signatures))).startswith(signatures)


def is_lfs_pointer(path: Path) -> bool:
    return starts_with(path, (_LFS_SIGNATURE,))


def files_under(folder: Path) -> tuple[list[Path], dict[Path, str]]:
    """The files at any depth in name order, and what is left out, each with its reason.

    Links are followed. A folder counts once, under its own name if it has one here.
    """
    files: list[Path] = []
    left_out: dict[Path, str] = {}
    entered: dict[Path, Path] = {}
    waiting = deque([folder])
    while waiting:
        current = waiting.popleft()
        is_in_hidden = _is_hidden(current, folder)
        first = current if is_in_hidden else entered.setdefault(current.resolve(), current)
        if first != current:
            left_out[current] = f"is the same folder as {first}"
            continue
        try:
            entries = sorted(current.iterdir())
        except OSError as error:
            if current == folder:
                raise
            left_out[current] = f"cannot be read ({error.strerror})"
            continue
        for path in entries:
            if path.is_dir() and not path.is_symlink():
                waiting.appendleft(path)
            elif _is_hidden(path, folder):
                left_out[path] = "is hidden"
            elif path.is_file():
                files.append(path)
            elif not path.is_dir():
                left_out[path] = "is a broken link, or no file"
            elif path.resolve() in (*folder.resolve().parents, *current.resolve().parents):
                left_out[path] = "is a link to a folder that it lies in"
            else:
                waiting.append(path)
    return sorted(files), dict(sorted(left_out.items()))


def _is_hidden(path: Path, folder: Path) -> bool:
    return any(part.startswith(".") for part in path.relative_to(folder).parts)


def nearest_existing(path: Path) -> Path:
    return next(each for each in (path, *path.absolute().parents) if each.exists())


def check_replaceable(path: Path, is_own: Callable[[Path], bool]) -> None:
    """Refuses to write over a file unless `is_own` knows it for an earlier result."""
    if path.is_dir():
        raise QuadringError(f"{path} is a folder, where a result goes. Choose another -o.")
    if os.path.lexists(path) and not (path.is_file() and is_own(path)):
        raise QuadringError(
            f"{path} is not an earlier result, and would be overwritten. "
            "Move it, or choose another -o."
        )


def json_object(path: Path) -> dict[str, Any]:
    """Empty if the file is missing, or holds anything else."""
    try:
        found = json.loads(path.read_bytes()) if path.is_file() else None
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def check_writable(folder: Path) -> None:
    """Finds out before the long part that a folder cannot be made or written to."""
    nearest = nearest_existing(folder)
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise QuadringError(f"{nearest} is not a folder that you may write to. Choose another -o.")


def write_whole(path: Path, content: bytes) -> None:
    """Leaves what was there until the new file is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".new.", dir=path.parent) as scratch:
        Path(scratch, path.name).write_bytes(content)
        Path(scratch, path.name).replace(path)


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
