"""The report's pages, opened from the disk in a real browser, and its change from a baseline."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from runner_harness import PROGRAM, Runner, adder, adder_bench, write_files

MARKUP = "<img src=x onerror=document.title='spoilt'>"
TESTS = f"""
import json, os, pathlib

class Picky(BenchTest):
    def build_phase(self):
        super().build_phase()
        self.cover = Covergroup("g", self, kind={{"{MARKUP}": [0], "never": [1]}})

    async def stimulus(self):
        await self.clock.cycles(1)
        self.cover.sample(kind=0)
        seed = json.loads(pathlib.Path("job.json").read_text())["seed"]
        self.check(str(seed) in os.environ["BAD_SEEDS"], False, "{MARKUP}")
"""
DRIVER = """<script>addEventListener("load", () => {
  const one = (selector) => document.querySelector(selector);
  const shown = (selector) => [...document.querySelectorAll(selector)]
    .filter((each) => each.checkVisibility()).map((each) => each.innerText.trim());
  const type = (text) => { one("#search").value = text; one("#search").dispatchEvent(new Event("input")); };
  document.body.dataset.answer = JSON.stringify((() => { STEPS })());
});</script>"""  # noqa: E501


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Of the second of two runs, in which one test fails with seed 2 and the other is new."""
    folder = tmp_path_factory.mktemp("pages")
    files = {"adder/adder.sv": adder(), "adder/bench.py": adder_bench(more=TESTS)}
    benches, regress = write_files(folder / "benches", files), Runner(folder / "build")
    regress(benches, baseline=folder / "nowhere").assert_refused("holds no report")
    regress(benches, test="Picky", env={"BAD_SEEDS": "1"}).assert_failed()
    first = regress(benches, test="Picky", env={"BAD_SEEDS": ""})
    first.assert_passed()
    run = regress(benches, seeds=3, baseline=first.reports, env={"BAD_SEEDS": "2"})
    run.assert_failed()
    return run.reports


@pytest.fixture
def browse(report, tmp_path):
    """Runs some JavaScript in a copy of a page, once it has loaded, and gives what that returns."""
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    copy = shutil.copytree(report, tmp_path / "report")

    def run(page, steps):
        (copy / page).write_text((report / page).read_text() + DRIVER.replace("STEPS", steps))
        quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
        command = [chromium, "--headless", "--no-first-run", *(f"--disable-{x}" for x in quiet)]
        command += ["--no-sandbox"] if os.geteuid() == 0 else []
        command += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", (copy / page).as_uri()]
        dom = subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=120
        ).stdout
        assert "<img" not in re.sub(r'data-answer="[^"]*"', "", dom)
        return json.loads(html.unescape(re.search(r'data-answer="([^"]*)"', dom)[1]))

    return run


def test_the_index_sorts_searches_and_shows_rates_and_a_trend(browse):
    steps = """
      const tests = () => shown("#rates td:nth-child(2)"), seen = {worstFirst: tests()};
      seen.rates = shown("#rates td:nth-child(n+4)");
      seen.trend = shown("#kept-runs td:nth-child(5)");
      seen.chart = [...one(".chart polyline").points].map((point) => Math.round(point.y));
      seen.markup = shown("details.failure > summary");
      one("#kept-runs th:nth-child(5) button").click();
      seen.ascending = shown("#kept-runs td:nth-child(5)");
      one("#kept-runs th:nth-child(5) button").click();
      seen.descending = shown("#kept-runs td:nth-child(5)");
      type("ADDER addsone");
      seen.found = [tests(), shown("#modules td"), shown("details.failure")];
      type("");
      seen.restored = tests();
      return seen;"""
    seen = browse("index.html", steps)
    assert seen["worstFirst"] == seen["restored"] == ["Picky", "AddsOne"]
    assert seen["rates"] == ["66.66% 2/3", "2", "100% 3/3", ""]
    assert (seen["trend"], seen["chart"]) == (["83.33%", "100%", "0%"], [30, 0, 5])
    assert seen["ascending"] == seen["descending"][::-1] == ["0%", "83.33%", "100%"]
    assert seen["found"] == [["AddsOne"], [], []]
    assert MARKUP in seen["markup"][0]


def test_a_click_on_a_bin_names_the_runs_that_hit_it(browse):
    steps = 'one(".bins button").click(); return [shown("dialog li"), shown(".bins .covered")];'
    runs, bins = browse("modules/adder.html", steps)
    assert (runs, bins) == (["adder Picky seed 1", "adder Picky seed 3"], [f"{MARKUP} 2"])


def test_the_summary_has_the_change_from_the_baseline(report):
    markdown = (report / "summary.md").read_text()
    assert "### Newly failing: 1\n\n    adder Picky\n" in markdown
    assert "### New: 1\n\n    adder AddsOne\n" in markdown
    assert "| functional | 50% | 50% | 0 |" in markdown
    assert "    2/3 adder Picky" in markdown
    assert all(line.startswith("    ") for line in markdown.splitlines() if "<img" in line)


def test_a_merge_is_compared_too(report, regress):
    worst = min(report.parents[1].glob("runs/*/report"))
    run = regress.run([PROGRAM, "merge", worst, f"--baseline={report.parent}"])
    markdown = (run.reports / "summary.md").read_text()
    assert "| functional | 50% | 0% | -50 |" in markdown
    assert "    adder functional: 50% to 0%" in markdown
    assert "### No longer run: 1" in markdown
    assert "<b>-50</b>" in (run.reports / "index.html").read_text()
