"""The guide to benches outside the repository, followed to the letter."""

import json


def test_the_guide_verifies_a_module_from_nothing(regress, tmp_path):
    regress.follow("docs/your-own-rtl.md", tmp_path)

    regression, mutation = (
        json.loads((tmp_path / "build/reports" / name / "summary.json").read_text())
        for name in ("verilator", "mutation")
    )
    assert [feature["status"] for feature in regression["features"]] == ["passed", "passed"]
    assert regression["coverage"] == {"line": 100, "branch": 100, "functional": 100}
    assert mutation["counts"]["killed"] == mutation["modules"][0]["possible"]
