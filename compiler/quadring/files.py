"""Text files and folders as people have them."""

import codecs
import os
from pathlib import Path

from quadring.errors import QuadringError

MAX_TEXT_BYTES = 1 << 24


def read_text(path: Path) -> str:
    """UTF-8, or UTF-16 with its mark. Only comments need more than ASCII, so any byte passes."""
    with path.open("rb") as file:
        data = file.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise QuadringError(f"{path}: is over {MAX_TEXT_BYTES >> 20} MiB. Give a text file.")
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8", errors="replace")
    # Files that were joined have marks within, and DOS tools end a file with Ctrl-Z.
    return text.replace("\ufeff", "").removesuffix("\x1a")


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
