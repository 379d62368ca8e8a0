"""A result as JUnit XML: a case for each workload's placement, each trial and each trouble."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..._objects import grouped, printable
from ..findings import PLACEMENT
from ..result import Result
from .findings import problems, unchecked

_COUNTS = {
    "tests": "testcase",
    "failures": "*/failure",
    "skipped": "*/skipped",
    "errors": "*/error",
}


def _add(parent: Element, tag: str, text: str = "", **fields: object) -> Element:
    given = {key: printable(str(value)) for key, value in fields.items() if value is not None}
    child = SubElement(parent, tag, given)
    child.text = printable(text) or None
    return child


def junit(result: Result, *, strict: bool) -> str:
    """The whole document. A case fails if it makes the exit code 1."""
    root = Element("testsuites")
    suite = _add(root, "testsuite", name="k8s-sched check")
    found = problems([*result.findings, *result.warnings], strict=strict)
    for (kind, workload, trial), group in grouped(found, lambda each: each.finding.key).items():
        worst = min(group, key=lambda each: not each.finding.fails(strict=strict))
        name, title, first = f"{workload} {kind}".lstrip(), worst.title, worst.finding
        text = "\n\n".join(each.paragraph(verbose=True) for each in group)
        case = _add(suite, "testcase", classname=trial, name=name, file=first.file, line=first.line)
        if first.fails(strict=strict):
            _add(case, "failure", text, message=title, type=kind)
        elif first.warning:
            _add(case, "system-out", f"Warning: {text}")
        else:
            _add(case, "skipped", text, message=f"also in the baseline: {title}")
    troubled = {each.workload for each in result.reported if each.trial == PLACEMENT}
    for row in result.workloads:
        if row["workload"] not in troubled:
            _add(suite, "testcase", classname="placement", name=row["workload"])
    for each in result.steps:
        if each.clean:
            case = _add(suite, "testcase", classname="trials", name=each.step.name)
            if not each.effects:
                _add(case, "skipped", message="it touched no workload")
    for what, line in unchecked(result).items():
        _add(_add(suite, "testcase", classname="unchecked", name=what), "skipped", message=line)
    if gaps := ", ".join(result.failing_gaps(strict=strict)):
        case = _add(suite, "testcase", classname="unchecked", name="--strict")
        _add(case, "failure", message=f"not checked: {gaps}", type="unchecked")
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in _COUNTS.items()}
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'
