"""Writes docs/figures.md and the README's table from what `make bench` measured.

docs/figures.json keeps the results, so a group need not be measured again while its sources stand.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2

from benchmarks.groups import CHECKOUT, GROUPS, version_of
from benchmarks.rows import FOLDER, Row

FORMAT_VERSION = 1
STORED, PAGE, README = "docs/figures.json", "docs/figures.md", "README.md"
WAITING = "docs/figures.next.json"  # newer results, until every group has one
TEMPLATES = Path(__file__).with_name("benchmarks") / "templates"
_HEADLINE = re.compile(r"(?<=<!-- headline figures -->\n\n)(\|.*\n)+")

Results = dict[str, dict[str, Any]]
"""For each group: the `version` of its sources, the `processor`, and its `rows`."""


class Rows(dict[str, Row]):
    """A group's rows by name."""

    def below(self, prefix: str) -> dict[str, Row]:
        start = f"{prefix}: "
        return Rows({k.removeprefix(start): row for k, row in self.items() if k.startswith(start)})

    def prefixes(self) -> list[str]:
        return [*dict.fromkeys(name.partition(": ")[0] for name in self if ": " in name)]


def _number(figure: Row | float, places: int = 0) -> str:
    return f"{figure.value if isinstance(figure, Row) else figure:,.{places}f}"


def _share(row: Row, places: int = 1) -> str:
    """A share that falls short of the whole is never rounded up to it."""
    return _number(min(row.value, 100 - 10**-places) if row.value < 100 else row, places) + "%"


def render(template: str, results: Results) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"n": _number, "share": _share}
    groups = {
        group: Rows({row[0]: Row(*row) for row in result["rows"]})
        for group, result in results.items()
    }
    missed = [(name, row) for name, rows in groups.items() for row in rows.values() if row.is_short]
    return environment.get_template(template).render(
        **groups,
        missed=missed,
        commit=results["checks"]["version"][:7],
        processors=sorted({result["processor"] for result in results.values()}),
    )


def pages(results: Results, root: Path) -> dict[str, str]:
    """The text that each file should have."""
    readme, headline = (root / README).read_text("utf-8"), render("headline.md", results)
    return {PAGE: render("figures.md", results), README: _HEADLINE.sub(lambda _: headline, readme)}


def stored_results(root: Path, name: str = STORED) -> Results:
    file = root / name
    return json.loads(file.read_text())["groups"] if file.exists() else {}


def measured_results(report: Path) -> Results:
    bench = json.loads(report.read_text()) if report.exists() else {}
    return {
        group: {**note, "rows": [[*Row(**row)] for row in bench["groups"][group]]}
        for group, note in bench.get("measured", {}).items()
    }


def current(*sources: Results) -> Results:
    """For each group, the last of these results that is for the sources as they now are."""
    versions = {group: version_of(group) for group in GROUPS}
    return {
        group: results[group]
        for group, version in versions.items()
        for results in sources
        if group in results and results[group]["version"] == version
    }


def _as_json(results: Results) -> str:
    """A line for each row, so that a change is easy to review."""

    def lines(texts: Iterable[str]) -> str:
        return "\n" + ",\n".join(texts) + "\n"

    groups = (
        f'"{group}": {{"version": "{result["version"]}", '
        f'"processor": {json.dumps(result["processor"])}, '
        f'"rows": [{lines(map(json.dumps, result["rows"]))}]}}'
        for group, result in results.items()
    )
    return f'{{"format_version": {FORMAT_VERSION}, "groups": {{{lines(groups)}}}}}\n'


def publish(report: Path, root: Path) -> list[str]:
    """Returns the groups left to measure. Until there are none, the pages keep the old results."""
    published = stored_results(root)
    results = current(published, stored_results(root, WAITING), measured_results(report))
    missing = [group for group in GROUPS if group not in results]
    if not missing:
        published = results
    texts = (pages(published, root) | {STORED: _as_json(published)}) if published else {}
    for name, text in texts.items():
        (root / name).write_text(text, "utf-8")
    if newer := {group: each for group, each in results.items() if each != published.get(group)}:
        (root / WAITING).write_text(_as_json(newer), "utf-8")
    else:
        (root / WAITING).unlink(missing_ok=True)
    return missing


if __name__ == "__main__":
    if left := publish(FOLDER / "bench.json", CHECKOUT):
        print(f"The figures stay as they are until `make bench ONLY={','.join(left)}` has run.")
