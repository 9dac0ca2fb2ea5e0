"""A benchmark that is stopped goes on where it was, and never gives a stale result."""

import pytest

from benchmarks import groups, kept, model_files
from benchmarks.rows import Row, added_up
from quadring.errors import QuadringError

MODELS = ("first", "second")


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for file in "rtl/a.sv", "compiler/quadring/a.py", *(f"models/{name}.onnx" for name in MODELS):
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(file)
    monkeypatch.setattr(groups, "CHECKOUT", tmp_path)
    monkeypatch.setattr(kept, "KEPT", tmp_path / "kept")
    monkeypatch.setenv("QUADRING_DATA", str(tmp_path))
    return tmp_path


def measured(names=(), stop_at=None):
    """The models that had to be measured."""
    calls = []

    def measure(name, path):
        if name == stop_at:
            raise KeyboardInterrupt
        calls.append(name)
        return [Row("size", path.stat().st_size, "bytes", "", at_most=99)]

    rows = model_files.each_model("zoo", MODELS, names, measure)
    assert [(row.measure, row.at_most) for row in rows] == [
        (f"{name}: size", 99) for name in names or MODELS
    ]
    return calls


def test_a_stopped_run_goes_on_with_the_model_that_it_was_at(checkout):
    with pytest.raises(KeyboardInterrupt):
        measured(stop_at="second")
    assert measured() == ["second"]
    assert measured() == measured(["first"]) == []


@pytest.mark.parametrize(
    ("edited", "again"),
    [
        ("models/second.onnx", ["second"]),
        ("rtl/a.sv", [*MODELS]),
        ("compiler/quadring/harness.cpp", [*MODELS]),
        ("compiler/quadring/a.pyc", []),
        ("README.md", []),
    ],
)
def test_a_result_stands_until_what_it_measures_changes(checkout, edited, again):
    measured()
    (checkout / edited).write_text("edited")
    assert measured() == again


def test_a_missing_model_is_named_before_any_is_measured(checkout):
    (checkout / "models/second.onnx").unlink()
    with pytest.raises(QuadringError, match=r"has second\.onnx\. Run make zoo"):
        measured(stop_at="first")


def test_the_rows_of_seeds_add_up_by_name():
    runs, failed = Row("Runs", 5, "", ""), Row("Failed", 1, "", "", at_most=0)
    totals = added_up([[runs], [runs, failed]])
    assert totals == [runs._replace(value=10), failed]
    assert [row.is_short for row in totals] == [False, True]
