"""Tells which benches a set of changes can affect, and why. In doubt, a bench is affected."""

import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import quadring
from quadring.errors import QuadringError
from quadring.toolchain import checkout_root
from quadring.toolchain.selection import Selected
from quadring_dv.results.jobs import BUILT_IN_BENCHES, Design
from quadring_dv.results.wording import short_path
from quadring_dv.runner.changes import Changes, changes_since, repository_of
from quadring_dv.runner.imports import ImportReader
from quadring_dv.runner.suites import Selection, Suite
from quadring_dv.sim.data_files import data_of
from quadring_dv.sim.discovery import BENCH_FILE, LoadedBench, load_bench
from quadring_dv.sim.elaboration import instances_below
from quadring_dv.sim.file_lists import SOURCE_SUFFIXES
from quadring_dv.sim.python_source import names_read, parse
from quadring_dv.sim.survey import Survey
from quadring_dv.tb.naming import CHECKERS_FOLDER

_COMPILER = Path(quadring.__file__).resolve().parent
_PACKAGES = (_COMPILER, BUILT_IN_BENCHES.parent)
RUNNER_MODULES = (
    "quadring_dv.commands.regression",
    # Only cocotb imports these two.
    "quadring_dv.sim.entry",
    "quadring_dv.sim.forking_entry",
)
_SETTINGS = re.compile(r"signoff\.toml|pyproject\.toml|requirements.*\.txt|.*\.lock")
_PROSE = re.compile(r".*\.(md|rst|adoc)|(README|LICEN[CS]E|COPYING|NOTICE)(\.txt)?|\.git\w+")
_IMPORTS_BY_NAME = {"import_module", "__import__", "spec_from_file_location", "run_path", "exec"}
# A test runs in a folder of its own, so it needs one of these to reach a file of the repository.
_FINDS_FILES = re.compile(
    r"\b(__file__|pathlib|os\.path|subprocess|getenv)\b"
    r"|\b(open|loadtxt|fromfile|np\.load|numpy\.load)\("
)
_COMPUTED_NAME = re.compile(r'\$(readmem[hb]|fopen)\s*\(\s*(?!\s|"[^"/][^"]*"\s*[,)])')
_HARMLESS = re.compile(r"//.*|/\*[\s\S]*?\*/|`(timescale|default_nettype|resetall).*|\s+")


def affected_benches(
    folders: Sequence[Path], selection: Selection, revision: str
) -> dict[str, str]:
    """The reason to run each, by its name. A bench is compared within its own repository."""
    repositories = {folder: repository_of(folder.resolve()) for folder in folders}
    impacts = {root: _Impact(changes_since(revision, root)) for root in {*repositories.values()}}
    reasons = {f.name: impacts[root].reason(f, selection) for f, root in repositories.items()}
    return {name: reason for name, reason in reasons.items() if reason}


class _Impact:
    def __init__(self, changes: Changes) -> None:
        self._changes, self._changed = changes, sorted(changes.changed)
        self._reader = ImportReader(changes.watched | changes.changed)
        self._runner = self._reader.files_of(RUNNER_MODULES)

    def reason(self, folder: Path, selection: Selection) -> str:
        try:
            return next(self._reasons(folder, selection), "")
        except QuadringError:
            return "it does not load or elaborate, so what it uses is unknown"

    def _reasons(self, folder: Path, selection: Selection) -> Iterator[str]:
        """The quickest to find come first."""
        for file in self._changed:
            if file.is_relative_to(folder.resolve()) and not _is_prose(file):
                yield f"{short_path(file)} is part of it"
        for file in self._changed:
            if file in self._runner or file.parent == CHECKERS_FOLDER or _is_setting(file, folder):
                yield f"every bench depends on {short_path(file)}"
        loaded = load_bench(folder, selection.seeds[0])
        python = self._python_of(loaded)
        yield from self._if_changed("imports", python)

        designs = Suite(loaded, selection, selection.seeds).designs
        survey = functools.cache(Survey)
        inputs, selected = designs[0].inputs, survey(designs[0]).selected
        # Only a parameter that is a string can name another data file.
        naming = [each for each in designs if any(type(v) is str for _, v in each.parameters)]
        data = {f.resolve() for each in (designs[0], *naming) for _, f in data_of(survey(each))}
        adopted = {(loaded.root / name).resolve() for name in loaded.bench.adopted_from}
        yield from self._if_changed("includes", {*selected.headers})
        yield from self._if_changed("reads", {*data, *inputs.lists, *inputs.foreign, *adopted})
        if sources := {file for file in selected.files if self._changes.touches(file)}:
            idle = _idle_files(selected, [survey(design) for design in designs])
            yield from self._if_changed("builds", sources - idle)

        hdl = {*selected.files, *selected.headers}
        for file in sorted({*python, *hdl, *data, *inputs.lists, *inputs.foreign}):
            if file.is_file() and not (self._changes.watches(file) or _is_installed(file)):
                yield f"it uses {short_path(file)}, whose changes git does not follow"
        yield from self._doubts(designs[0], python, hdl)

    def _python_of(self, loaded: LoadedBench) -> set[Path]:
        tests = loaded.bench.tests
        folders = [loaded.root / folder for folder in tests.path] if tests else []
        files = [(loaded.folder / BENCH_FILE).resolve(), (loaded.folder / "__init__.py").resolve()]
        return self._reader.files_of(tests.modules if tests else (), folders, files)

    def _if_changed(self, verb: str, files: set[Path]) -> Iterator[str]:
        for file in sorted(filter(self._changes.touches, files)):
            if file.exists() or file in self._changes.changed:
                yield f"it {verb} {short_path(file)}"

    def _doubts(self, design: Design, python: set[Path], hdl: set[Path]) -> Iterator[str]:
        """Changes to files that the bench is not seen to use, but might."""
        own = {file for file in python if file.is_file() and not _is_library(file)}
        names = {name for file in own for name in names_read(parse(file))}
        text = "\n".join(file.read_text(errors="replace") for file in sorted(own | hdl))
        inputs, library = design.inputs, (python - own) | self._runner
        packages = {file.parent for file in library if file.is_file()}
        opens_files = inputs.foreign or _FINDS_FILES.search(text) or _COMPUTED_NAME.search(text)
        for file in (file for file in self._changed if file not in hdl):
            name, is_gone = short_path(file), not file.exists()
            if file.suffix == ".py":
                if names & _IMPORTS_BY_NAME or "subprocess" in names:
                    yield f"it runs Python by a computed name, which may be {name}"
            elif file.suffix in SOURCE_SUFFIXES:
                if is_gone and (inputs.sources or self._was_needed(file, text)):
                    yield f"it may have used {name}, which is gone"
            elif file.parent in packages:
                yield f"{name} belongs to a package that it imports"
            elif not _is_prose(file) and (
                opens_files or file.name in text or (is_gone and inputs.data)
            ):
                yield f"it may read {name}"

    def _was_needed(self, file: Path, text: str) -> bool:
        declaration = r"\b(?:module|package|interface|program)\s+(?:automatic\s+)?(\w+)"
        declared = re.findall(declaration, self._changes.earlier_text(file))
        return file.name in text or not {*declared}.isdisjoint(re.findall(r"\w+", text))


def _is_library(file: Path) -> bool:
    return _is_installed(file) and not file.is_relative_to(BUILT_IN_BENCHES)


def _is_installed(file: Path) -> bool:
    """Quadring's own files, which are no change of a user's."""
    rtl = (checkout_root() or _COMPILER) / "rtl"
    return any(file.is_relative_to(place) for place in (*_PACKAGES, rtl))


def _is_prose(file: Path) -> bool:
    return bool(_PROSE.fullmatch(file.name)) or ".github" in file.parts


def _is_setting(file: Path, bench: Path) -> bool:
    return bool(_SETTINGS.fullmatch(file.name)) and bench.resolve().is_relative_to(file.parent)


def _idle_files(selected: Selected, surveys: Sequence[Survey]) -> set[Path]:
    """Those that compile cleanly, and hold only modules that no configuration instantiates."""
    elaborations = [survey.elaboration for survey in surveys]
    if any(each.top is None or each.count_errors() for each in elaborations):
        return set()
    built = {i.definition.name for each in elaborations for i in instances_below(each.top)}
    idle = set()
    for file in selected.files:
        text = file.read_text(errors="replace")
        outside = text.split("\n")
        for each in selected.declarations:
            if each.file == file and each.kind == "module" and each.name not in built:
                for line in range(each.first_line - 1, min(each.last_line, len(outside))):
                    outside[line] = ""
        declared = {each.name for each in selected.declarations if each.file == file}
        reaches_out = re.search(r"`(define|undef|include)|\b(bind|defparam)\b", text)
        if declared - built and not (
            declared & built or reaches_out or _HARMLESS.sub("", "\n".join(outside))
        ):
            idle.add(file)
    return idle
