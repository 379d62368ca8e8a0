"""The two sentences that sum up a result. The text ends with them, and the pages begin with them."""

from ..._objects import plural
from ..result import Result
from .findings import entries


def verdict(result: Result, *, strict: bool) -> str:
    """Such as "1 finding, 2 warnings". It says "No findings" only if the check passes."""
    found, code = entries(result.reported, strict=strict), result.exit_code(strict=strict)
    findings = [each.finding for each in found if not each.finding.warning]
    text = plural(len(findings), "finding") if findings or code else "No findings"
    failing = sum(each.fails(strict=strict) for each in findings)
    if findings and result.comparison:
        text += f" ({failing or 'none'} new or worse)"
    if warnings := len(found) - len(findings):
        text += f", {plural(warnings, 'warning')}"
    if code == 1 and not failing:
        if gaps := result.failing_gaps(strict=strict):
            text += f", {plural(len(gaps), 'object')} not checked"
        return f"Failed by --strict: {text}"
    return f"Ran out of time, with {text}" if code == 3 else text


def extent(result: Result) -> str:
    """Such as "Checked 11 of 12 workloads in 8 trials, on 3 nodes"."""
    checked, given = result.coverage()
    text = f"Checked {checked} of {plural(given, 'workload')}"
    if result.trials:
        text += f" in {plural(len(result.trials), 'trial')},"
    text += f" on {plural(result.nodes, 'node')}"
    return f"{text}, in each of {plural(result.runs, 'run')}" if result.runs else text
