"""Test results as JUnit XML, in the form that Jenkins's schema accepts."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from quadring_dv.results.jobs import Result, format_parameters
from quadring_dv.results.report import Report
from quadring_dv.results.status import Status
from quadring_dv.results.wording import failure_details

SIGN_OFF = "sign-off"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")


def write_junit(report: Report, path: Path) -> None:
    """A CI server reads nothing else, so whatever fails the run is a failure here."""
    root = Element("testsuites", name=report.simulator)
    for bench, results in report.by_bench().items():
        SubElement(root, "testsuite", name=bench).extend(map(_test_case, results))
    if reasons := list(_other_reasons_to_fail(report)):
        suite = SubElement(root, "testsuite", name=SIGN_OFF)
        for reason in (_NOT_XML.sub("?", reason) for reason in reasons):
            case = SubElement(suite, "testcase", classname=SIGN_OFF, name=reason, time="0")
            SubElement(case, "failure", message=reason)
    for group in (root, *root):
        cases = list(group.iter("testcase"))
        group.set("tests", str(len(cases)))
        group.set("failures", str(len(group.findall(".//failure"))))
        group.set("errors", "0")
        group.set("time", f"{sum(float(case.attrib['time']) for case in cases):.3f}")
        if group is not root:
            group.set("skipped", str(len(group.findall(".//skipped"))))
    indent(root)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _test_case(result: Result) -> Element:
    job = result.job
    name = f"{job.test}[{format_parameters(job.design.parameters)},seed={job.seed}]"
    case = Element("testcase", classname=job.design.bench, name=name, time=f"{result.seconds:.3f}")
    headline = _NOT_XML.sub("?", result.message.partition("\n")[0])
    if result.status == Status.SKIPPED:
        SubElement(case, "skipped", message=headline)
    elif result.status == Status.FAILED:
        failure = SubElement(case, "failure", message=headline)
        failure.text = _NOT_XML.sub("?", "\n".join(failure_details(result)))
    return case


def _other_reasons_to_fail(report: Report) -> Iterator[str]:
    yield from report.verdict.shortfalls
    for applied in report.stale_waivers:
        yield f"a waiver of {applied.waiver.module} is stale: {applied.stale}"
    if report.interrupted:
        yield "the run was interrupted"
    elif report.count(Status.SKIPPED) == len(report.results):
        yield "every selected test was skipped"
