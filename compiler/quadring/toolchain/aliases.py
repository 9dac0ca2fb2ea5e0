"""Plain names for paths that make, the shell or a linker script would cut at a space."""

import hashlib
import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from quadring.errors import QuadringError

_PLAIN = re.compile(r"[\w./+-]*", re.ASCII)


def plain_path(path: Path) -> Path:
    """`path` itself if it is plain, or else the same place by way of a symbolic link.

    The link has the same name on every call and on every machine, so tools may store it.
    """
    awkward = [part for part in (path, *path.parents) if not _PLAIN.fullmatch(part.name)]
    if not awkward:
        return path
    target = awkward[0]
    suffix = target.suffix if _PLAIN.fullmatch(target.suffix) else ""
    link = _links_folder() / (hashlib.sha256(bytes(target)).hexdigest()[:12] + suffix)
    with suppress(FileExistsError):
        link.symlink_to(target)
    return link / path.relative_to(target)


def _links_folder() -> Path:
    # TMPDIR may change from run to run, and may have a space itself.
    folder = Path(f"/tmp/quadring-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise QuadringError(f"{folder} must be a folder that only you can write to. Remove it.")
    return folder
