"""A result as JUnit XML: a case for each workload's placement, each trial and each trouble."""

from xml.etree import ElementTree

from ..._objects import Obj, grouped, printable
from ..cures.wording import distinct, paragraph, title
from .baseline import failing, key_of


def junit(result: Obj, *, strict: bool) -> str:
    suite = ElementTree.Element("testsuite", name="k8s-sched check")

    def add(
        parent: ElementTree.Element, tag: str, text: str = "", **fields: object
    ) -> ElementTree.Element:
        given = {key: printable(str(value)) for key, value in fields.items() if value is not None}
        child = ElementTree.SubElement(parent, tag, given)
        child.text = printable(text) or None
        return child

    failed = set(map(id, failing(result, strict=strict)))
    findings = set(map(id, result["findings"]))
    told = result["findings"] + result["warnings"]
    for (kind, workload, trial), group in grouped(told, key_of).items():
        first = min(group, key=lambda each: id(each) not in failed)
        name, text = f"{workload} {kind}".lstrip(), "\n\n".join(map(paragraph, distinct(group)))
        case = add(
            suite, "testcase", classname=trial, name=name, file=first["file"], line=first["line"]
        )
        if id(first) in failed:
            add(case, "failure", text, message=title(first), type=kind)
        elif id(first) in findings:
            add(case, "skipped", text, message=f"also in the baseline: {title(first)}")
        else:
            add(case, "system-out", f"Warning: {text}")
    troubled = {(each["workload"], each["trial"]) for each in told}
    for row in result["workloads"]:
        if (row["workload"], "placement") not in troubled:
            add(suite, "testcase", classname="placement", name=row["workload"])
    disrupted = {each["after"] for each in told}
    for trial in result["trials"]:
        if trial["trial"] not in disrupted:
            add(suite, "testcase", classname="trials", name=trial["trial"])
    for text in result["unchecked"]:
        case = add(suite, "testcase", classname="unchecked", name=text.partition(": ")[0])
        add(case, "skipped", message=text)
    counts = {
        "tests": "testcase",
        "failures": "*/failure",
        "skipped": "*/skipped",
        "errors": "*/error",
    }
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in counts.items()}
    (root := ElementTree.Element("testsuites")).append(suite)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
