"""Gives each regression a folder of its own, and clears out old runs and builds."""

import fcntl
import hashlib
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from quadring.toolchain import cache_root, file_lock
from quadring_dv.sim.build import builds_root

KEPT_RUNS = 10
RUN_LIFETIME_SECONDS = 3600
BUILD_LIFETIME_SECONDS = 7 * 24 * 3600


@contextmanager
def run_folder() -> Iterator[Path]:
    """A new folder, which no other regression removes while this block runs."""
    runs = cache_root() / "runs"
    with file_lock(runs / ".lock"):
        for old in sorted(runs.glob("[0-9]*"))[:-KEPT_RUNS]:
            _remove_if_idle(old, old / "lock", RUN_LIFETIME_SECONDS)
        for old in [*builds_root().glob("*/*"), *cache_root().glob("mutation/sources/*")]:
            _remove_if_idle(old, old / "complete", BUILD_LIFETIME_SECONDS)
        folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=runs))
        folder.chmod(0o755)
    with file_lock(folder / "lock"):
        try:
            yield folder
        finally:
            (folder / "lock").touch()


def store_text(store: Path, files: Mapping[str, str]) -> Path:
    """A folder with these files, named by their contents so that builds from it are reused."""
    folder = store / hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:16]
    with file_lock(folder / "lock"):
        if not (folder / "complete").exists():
            for name, text in files.items():
                (folder / name).write_text(text, encoding="utf-8")
        (folder / "complete").touch()
    return folder


def _remove_if_idle(folder: Path, last_used: Path, lifetime: float) -> None:
    with suppress(OSError), (folder / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if time.time() - (last_used if last_used.exists() else folder).stat().st_mtime > lifetime:
            shutil.rmtree(folder)
