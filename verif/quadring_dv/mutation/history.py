"""Remembers verdicts. They stand while nothing changes, and afterwards say what to try first."""

import functools
import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import quadring
import quadring_dv
from quadring.toolchain import cache_root
from quadring_dv.mutation.mutants import Mutant
from quadring_dv.mutation.targets import Target
from quadring_dv.results.jobs import BUILT_IN_BENCHES, Job
from quadring_dv.results.status import MutantStatus
from quadring_dv.sim.build import source_digest
from quadring_dv.sim.data_files import data_of
from quadring_dv.sim.survey import Survey

FORMAT_VERSION = 1
_IMPORT = re.compile(r"^\s*(?:from|import) .*", re.MULTILINE)
_NOT_STIMULUS = ("plan.toml", "waivers.toml")


@dataclass(frozen=True)
class Verdict:
    status: MutantStatus
    job: str = ""
    message: str = ""


class History:
    def __init__(self, target: Target, simulator: str, rtl: Iterable[Path], tools: object) -> None:
        name = f"{target.benches[0].name}.{target.module}.json"
        self._path = cache_root() / "mutation" / simulator / name
        designs = {job.design for job in target.jobs}
        files = {*rtl, *target.test_files, *(f for b in target.benches for f in _bench_files(b))}
        for design in designs:
            files |= {*design.inputs.foreign, *(file for _, file in data_of(Survey(design)))}
        inputs = (_library_digest(), source_digest(sorted(files)), target.jobs, tools)
        self._fingerprint = hashlib.sha256(repr(inputs).encode()).hexdigest()
        self._entries: dict[str, tuple[str, Verdict]] = {}
        try:
            document = json.loads(self._path.read_text())
            if document["version"] == FORMAT_VERSION:
                entries = document["verdicts"].items()
                self._entries = {
                    key: (stamp, Verdict(**v | {"status": MutantStatus(v["status"])}))
                    for key, (stamp, v) in entries
                }
        except (OSError, ValueError, LookupError, TypeError):
            pass  # without a history, every mutant is simply tried

    def verdict(self, mutant: Mutant, *, trusts_kills: bool) -> Verdict | None:
        """With `trusts_kills`, a kill stands whatever has changed since."""
        fingerprint, verdict = self._entries.get(mutant.key, ("", None))
        trusted = trusts_kills and verdict is not None and verdict.status == MutantStatus.KILLED
        return verdict if trusted or fingerprint == self._fingerprint else None

    def was_built(self, mutant: Mutant) -> bool:
        """If it has since stopped building, the build finds that out, only more slowly."""
        return (
            mutant.key in self._entries
            and self._entries[mutant.key][1].status != MutantStatus.UNBUILT
        )

    def likeliest_first(self, mutant: Mutant, costs: dict[Job, float]) -> list[Job]:
        """The job that killed this mutant before, and then those with most kills for their cost."""
        killers = {
            key: v.job for key, (_, v) in self._entries.items() if v.status == MutantStatus.KILLED
        }
        kills = Counter(killers.values())

        def rank(job: Job) -> tuple[bool, float]:
            return job.label != killers.get(mutant.key), costs[job] / (1 + kills[job.label])

        return sorted(costs, key=rank)

    def record(self, mutant: Mutant, verdict: Verdict) -> None:
        """Saves at once, so that an interrupted run carries on where it stopped."""
        self._entries[mutant.key] = (self._fingerprint, verdict)
        verdicts = {key: (stamp, asdict(v)) for key, (stamp, v) in self._entries.items()}
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps({"version": FORMAT_VERSION, "verdicts": verdicts}))
        draft.replace(self._path)


def _bench_files(folder: Path) -> Sequence[Path]:
    """The bench's folder, and the neighbours that it imports, directly or not."""
    around = BUILT_IN_BENCHES if folder.is_relative_to(BUILT_IN_BENCHES) else folder.parent
    helpers = [
        *around.glob("*.py"),
        *around.glob("_shared/*.py"),
        *around.parent.glob("_shared/*.py"),
    ]
    files_around = around.glob("*/*/**/*.py" if around == BUILT_IN_BENCHES else "*/*.py")
    neighbours = {path.stem: path for path in helpers}
    neighbours |= {path.parent.name: path.parent for path in files_around}
    wanted, files = [folder], []
    for entry in wanted:
        for file in sorted(entry.rglob("*")) if entry.is_dir() else [entry]:
            if not file.is_file() or file.suffix == ".pyc" or file.name in _NOT_STIMULUS:
                continue
            files.append(file)
            imports = (
                _IMPORT.findall(file.read_text(errors="replace")) if file.suffix == ".py" else []
            )
            for word in re.findall(r"\w+", " ".join(imports)):
                if word in neighbours and neighbours[word] not in wanted:
                    wanted.append(neighbours[word])
    return files


@functools.cache
def _library_digest() -> str:
    """The reference models are in the compiler, so it counts as much as the library."""
    packages: Iterable[str] = (*quadring.__path__, *quadring_dv.__path__)
    patterns = ("*.py", "*.sv")
    files = sorted(f for package in packages for p in patterns for f in Path(package).rglob(p))
    return source_digest([file for file in files if not file.is_relative_to(BUILT_IN_BENCHES)])
