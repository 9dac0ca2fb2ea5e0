"""Prints every bench and test."""

from quadring.errors import QuadringError
from quadring_dv.runner.executors import Resources
from quadring_dv.runner.plan import list_plain_tests, load_suites, matching
from quadring_dv.runner.suites import Selection


def run_list(selection: Selection, resources: Resources) -> int:
    suites, broken = load_suites(selection)
    list_plain_tests(suites, resources)
    errors = [*broken.values(), *(error for suite in suites for error in suite.errors())]
    rows = [(suite.loaded.name, test) for suite in suites for test in suite.test_names()]
    wanted = set(matching("test", {test for _, test in rows}, selection.tests, strict=not errors))
    rows = [(bench, test) for bench, test in rows if test in wanted]
    width = max((len(bench) for bench, _ in rows), default=0)
    for bench, test in rows:
        print(f"{bench:{width}}  {test}")
    if errors:
        raise QuadringError("\n".join(errors))
    return 0
