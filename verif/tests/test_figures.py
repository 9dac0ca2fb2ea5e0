"""The published figures are what the benchmarks measured."""

import json
import shutil

import pytest

import figures
from benchmarks.groups import CHECKOUT, GROUPS, version_of
from benchmarks.rows import Row

ROW = Row("interval", 5, "cycles", "six frames", at_most=9)


def publish(folder, versions):
    """Publishes a run that measured these groups, each with sources of that version."""
    report = {
        "measured": {name: {"version": v, "processor": "Z80"} for name, v in versions.items()},
        "groups": {name: [ROW._asdict()] for name in versions},
    }
    (folder / "docs").mkdir(exist_ok=True)
    (folder / "bench.json").write_text(json.dumps(report))
    return figures.publish(folder / "bench.json", folder)


def test_runs_add_up_but_for_results_of_other_sources(tmp_path):
    publish(tmp_path, {"zoo": version_of("zoo")})
    left = publish(tmp_path, {"clock": version_of("clock"), "faults": "of older RTL"})
    assert left == [group for group in GROUPS if group not in ("zoo", "clock")]
    stored = figures.stored_results(tmp_path, figures.WAITING)
    assert {group: result["rows"] for group, result in stored.items()} == {
        "zoo": [[*ROW]],
        "clock": [[*ROW]],
    }
    assert not (tmp_path / figures.PAGE).exists()


@pytest.mark.parametrize("name", [figures.PAGE, figures.README])
def test_the_published_figures_are_the_stored_results(name):
    pages = figures.pages(figures.stored_results(CHECKOUT), CHECKOUT)
    assert (CHECKOUT / name).read_text("utf-8") == pages[name], "run `make figures`"


@pytest.fixture
def published(tmp_path):
    (tmp_path / "docs").mkdir()
    for name in figures.STORED, figures.PAGE, figures.README:
        shutil.copy(CHECKOUT / name, tmp_path / name)
    return tmp_path


def test_some_new_results_leave_the_published_ones_and_undo_an_edit(published):
    readme, row = published / figures.README, "| RAM per die, with no DRAM | "
    text = readme.read_text("utf-8")
    assert row in text
    readme.write_text(text.replace(row, row + "1"), "utf-8")
    stored = published / figures.STORED
    before = stored.read_text().replace('"clock": {"version": "', '"clock": {"version": "old')
    stored.write_text(before)
    assert "clock" in publish(published, {"zoo": version_of("zoo")})
    assert stored.read_text() == before
    for name in figures.PAGE, figures.README:
        assert (published / name).read_bytes() == (CHECKOUT / name).read_bytes()
    assert list(figures.stored_results(published, figures.WAITING)) == ["zoo"]


def test_the_last_new_result_publishes_them_all(published):
    newer = {
        group: result | {"version": version_of(group), "processor": "Z80"}
        for group, result in figures.stored_results(published).items()
    }
    waiting = published / figures.WAITING
    waiting.write_text(json.dumps({"format_version": 1, "groups": newer}))
    assert publish(published, {}) == []
    assert figures.stored_results(published) == newer
    assert "this processor: Z80." in (published / figures.PAGE).read_text("utf-8")
    assert not waiting.exists()
