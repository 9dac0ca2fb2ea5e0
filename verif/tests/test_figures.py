"""The published figures are what the benchmarks measured."""

import json

import figures
from benchmarks.groups import GROUPS, version_of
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
    stored = figures.stored_results(tmp_path)
    assert {group: result["rows"] for group, result in stored.items()} == {
        "zoo": [[*ROW]],
        "clock": [[*ROW]],
    }
    assert not (tmp_path / figures.PAGE).exists()
