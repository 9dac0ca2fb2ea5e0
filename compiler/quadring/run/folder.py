"""A run's results on disk. Nothing is replaced or removed that an earlier run did not write."""

import hashlib
import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from quadring.bundle.storage import MANIFEST, part_folder
from quadring.errors import QuadringError
from quadring.files import check_replaceable, check_writable, json_object, nearest_existing
from quadring.profile import page, timeline

REPORT = "run.json"
PROFILE = (page.FILE, timeline.FILE)

_RESULT_MARK = b"quadring result"  # the archive's comment
# Release 0.1.0 recorded no checksums, so its profiles are known by their text.
_PROFILE_MARKS = {page.FILE: b"<h1>Measured on the RTL</h1>", timeline.FILE: b'"source":"rtl"'}


def result_file(name: str) -> str:
    return f"{name}.npz"


def profile_checksums(profile: Mapping[str, str]) -> dict[str, str]:
    """For `run.json`, so that the next run knows these files for its own."""
    return {file: hashlib.sha256(_encoded(text)).hexdigest() for file, text in profile.items()}


class _EarlierRun:
    """Tells the files that runs have left in a folder from everything else there."""

    def __init__(self, folder: Path) -> None:
        report = json_object(folder / REPORT)
        self.exists = "multipliers" in report and isinstance(report.get("frames"), list)
        self._report = report if self.exists else {"frames": []}
        entries = (each for each in self._report["frames"] if isinstance(each, dict))
        self._results = {str(entry.get("output")) for entry in entries}

    def wrote_profile(self, path: Path) -> bool:
        if not path.is_file():
            return False
        if isinstance(checksums := self._report.get("profile"), dict):
            with path.open("rb") as file:
                return checksums.get(path.name) == hashlib.file_digest(file, "sha256").hexdigest()
        return bool(self._report.get("engines")) and _PROFILE_MARKS[path.name] in path.read_bytes()

    def wrote_result(self, path: Path, outputs: Sequence[str]) -> bool:
        """Release 0.1.0 left no mark, so in a folder of results the arrays' names count too."""
        if not path.is_file():
            return False
        if path.name in self._results:
            return True
        try:
            with zipfile.ZipFile(path) as archive:
                same_arrays = archive.namelist() == [f"{name}.npy" for name in outputs]
                return archive.comment == _RESULT_MARK or (self.exists and same_arrays)
        except zipfile.BadZipFile:
            return False


def check_results_folder(
    folder: Path, names: Iterable[str], outputs: Sequence[str] = (), profile: bool = False
) -> None:
    """Refuses a place where results cannot be written, or only at the cost of another file."""
    streams = (folder / "d0.uop", folder / part_folder(0) / "d0.uop")
    if (folder / MANIFEST).exists() and any(each.exists() for each in streams):
        raise QuadringError(f"{folder} is a bundle, which results would damage. Choose another -o.")
    if folder.exists() and not folder.is_dir():
        raise QuadringError(f"{folder} is a file, and results go into a folder. Choose another -o.")
    check_writable(folder)
    earlier = _EarlierRun(folder)
    check_replaceable(folder / REPORT, lambda _: earlier.exists)
    for name in names:
        check_replaceable(folder / result_file(name), lambda f: earlier.wrote_result(f, outputs))
    for file in PROFILE if profile else ():
        check_replaceable(folder / file, earlier.wrote_profile)


class ResultsFolder:
    """Gathers results in a scratch folder as they come. Only `commit` changes the real one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._scratch = Path(tempfile.mkdtemp(prefix=".run.", dir=nearest_existing(folder)))
        self._completed: list[str] = []
        self._aborted: list[str] = []
        self._outputs: Sequence[str] = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._scratch)

    def add(self, name: str, outputs: Mapping[str, np.ndarray]) -> None:
        """An aborted frame has no outputs."""
        if outputs:
            _save_arrays(self._scratch / result_file(name), outputs)
            self._outputs = list(outputs)
        (self._completed if outputs else self._aborted).append(name)

    def commit(self, report: Mapping[str, Any], profile: Mapping[str, str]) -> None:
        """An earlier run's profile and files for aborted frames go, lest they pass for new ones."""
        folder, earlier = self._folder, _EarlierRun(self._folder)
        check_results_folder(folder, self._completed, self._outputs, bool(profile))
        for file, text in {**profile, REPORT: json.dumps(report, indent=1) + "\n"}.items():
            (self._scratch / file).write_bytes(_encoded(text))
        folder.mkdir(parents=True, exist_ok=True)
        for path in (folder / result_file(name) for name in self._aborted):
            if earlier.wrote_result(path, self._outputs):
                path.unlink()
        for path in (folder / file for file in PROFILE):
            if earlier.wrote_profile(path):
                path.unlink()
        for file in [*map(result_file, self._completed), *profile, REPORT]:
            (self._scratch / file).replace(folder / file)


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _save_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """As `np.savez`, which cannot take an output that is named like one of its arguments."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = _RESULT_MARK
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)
