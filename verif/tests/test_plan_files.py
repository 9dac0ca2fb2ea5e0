"""Test plans as editors and shells save them."""

import pytest

from quadring_dv.signoff.plans import PLAN_FILE, Feature, load_plan

PLAN = '''version = 1

# café
[[feature]]
name = """Words leave
  in order"""
tests = [
  "RandomStalls",
]
cover = ["level x ready"]
'''


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \t\r\n\r\n"])
def test_marks_line_ends_tabs_and_blank_lines(tmp_path, encoding, newline):
    saved = f"\n{PLAN}".replace(" ", "\t").replace("\n", newline)
    (tmp_path / PLAN_FILE).write_bytes(saved.encode(encoding))
    expected = Feature("Words leave in order", ("RandomStalls",), ("level × ready",))
    assert load_plan(tmp_path).features == (expected,)
