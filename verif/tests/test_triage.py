"""Failures are bucketed, run again with waves, and run again on demand."""

from runner_harness import PROGRAM, replace_once


def test_failures_are_bucketed_and_the_first_kinds_get_waves(regress):
    run = regress(test="Counts,Mismatches,LogsAnError", seeds=2, failure_waves=1)
    recap = run.output.partition("Failures by signature")[2]
    assert "2 × counter: counts item *.count differs" in recap
    assert "2 × counter: error logged: something is wrong" in recap
    assert "2 × counter: counts item *" in (run.reports / "summary.md").read_text()
    assert recap.count("--seed=") == 2
    assert run.output.endswith("2 passed, 4 failed, 0 skipped\n")
    (traced,) = (test for test in run.summary["tests"] if "waves" in test["attached"])
    assert traced["test"] == "Mismatches"
    assert (run.reports / traced["attached"]["waves"]).stat().st_size > 300
    assert f'href="{traced["attached"]["waves"]}"' in (run.reports / "index.html").read_text()


def test_rerun_takes_just_the_last_failures_until_there_are_none(regress, counter):
    rerun = [PROGRAM, "rerun", "--jobs=1", "--failure-waves=0"]
    regress.run(rerun).assert_refused("Run a regression first")
    regress(counter, test="Counts,Mismatches", seed=7, params="Step=1").assert_failed()
    replace_once(counter / "bench.py", '{"count": 77}', '{"count": 3}')
    run = regress.run(rerun)
    run.assert_passed()
    again = run.only_test
    assert (again["test"], again["seed"], again["parameters"]) == ("Mismatches", 7, {"Step": 1})
    run = regress.run(rerun)
    assert (run.status, run.output) == (0, "No test failed in the last regression under icarus.\n")
