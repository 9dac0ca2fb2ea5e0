"""What was written against the release still works. `released/README.md` describes the files."""

import json
import re
import shutil
import subprocess
import tomllib

import pytest
from runner_harness import write_files

from manual.blocks import RELEASED_PAGES, ROOT, blocks_of, files_of
from manual.names import unknown_names
from quadring_dv.mutation.equivalents import load_equivalents
from quadring_dv.signoff.criteria import load_criteria
from quadring_dv.signoff.plans import load_plan
from quadring_dv.signoff.waivers import load_waivers
from release.surface import PARTS, broken_promises

RELEASED = ROOT / "released"


def listed(value):
    return value if isinstance(value, list) else [value]


def read_toml(path):
    return tomllib.loads(path.read_text())


@pytest.mark.parametrize("part", PARTS)
def test_todays_surface_holds_the_releases(part):
    released = json.loads((RELEASED / "surface.json").read_text())[part]
    known = read_toml(RELEASED / "differences.toml").get(part, [])
    assert released
    found = broken_promises(released, dict(PARTS[part]()))
    assert sorted(found) == sorted(change for entry in known for change in entry["changes"])


def test_a_broken_promise_is_caught():
    released = {"f()": ["a", "0:a", "needs a", "b", "needs b"], "g()": []}
    today = {"f()": ["a", "1:a", "needs a", "b", "c", "needs c"], "h()": []}
    found = list(broken_promises(released, today))
    assert found == ["f() has lost 0:a", "f() now needs c", "g() is gone"]


@pytest.fixture(params=["its own", "its manual's"])
def benches(request, tmp_path):
    """A folder with the plans, waivers and targets of the release."""
    if request.param == "its own":
        shutil.unpack_archive(RELEASED / "signoff.tar.xz", tmp_path, filter="data")
        folder = tmp_path / "verif/quadring_dv/benches"
    else:
        folder = write_files(tmp_path, files_of("released/examples/writing-benches.md")) / "more"
        with (folder / "stream_fifo/waivers.toml").open("a") as waivers:
            waivers.write((folder / "stream_fifo/mutant.toml").read_text())
        (tmp_path / "rtl").mkdir()
    return folder


def test_plans_load_whole(benches):
    files = sorted(benches.glob("*/plan.toml"))
    assert files
    for file in files:
        stored, plan = read_toml(file), load_plan(file.parent)
        assert list(plan.modules) == stored.get("modules", [])
        for entry, feature in zip(stored["feature"], plan.features, strict=True):
            assert feature.name.split() == entry["name"].split()
            assert list(feature.tests) == entry["tests"]
            assert list(feature.cover) == [c.replace(" x ", " × ") for c in entry.get("cover", [])]


def test_waivers_load_whole(benches):
    files = sorted(benches.glob("*/waivers.toml"))
    assert files
    for file in files:
        stored = read_toml(file)
        waivers = load_waivers([file.parent])
        for entry, waiver in zip(stored.get("waiver", []), waivers, strict=True):
            entry["metrics"] = tuple(entry["metrics"])
            assert {key: getattr(waiver, key) for key in entry} == entry
        edits = [
            (entry["source"], edit, entry["reason"])
            for entry in stored.get("mutant", [])
            for edit in listed(entry["becomes"])
        ]
        assert [(e.source, e.becomes, e.reason) for e in load_equivalents(file.parent)] == edits


def test_targets_load_whole(benches):
    stored, criteria = read_toml(benches / "signoff.toml"), load_criteria([benches])
    del stored["version"]
    stored["rtl"] = [benches / name for name in stored.get("rtl", [])]
    assert {key: getattr(criteria, key) for key in stored} == stored


def test_the_examples_of_benches_run(regress, tmp_path):
    """`make check-package` follows the other pages too."""
    regress.follow("released/examples/writing-benches.md", tmp_path)


@pytest.mark.parametrize("page", RELEASED_PAGES)
def test_every_example_parses_and_names_what_exists(page):
    for block in blocks_of(page):
        if block.language == "sh":
            subprocess.run(["bash", "-nc", block.text], check=True)
            commands = re.split(r"\s*(?:\n|&&)\s*", block.text)
            assert [name for each in commands for name in unknown_names(each)] == [], block.place
