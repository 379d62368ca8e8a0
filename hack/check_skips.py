"""check_skips.py JUNIT_XML REASON...: fails if a test skipped for any other reason, or none ran."""

import sys
from xml.etree import ElementTree


def main(file, *reasons):
    cases = list(ElementTree.parse(file).iter("testcase"))
    skips = [(case, skip.get("message", "")) for case in cases for skip in case.iter("skipped")]
    faults = [
        f"{case.get('name')} should have run, and skipped: {message}"
        for case, message in skips
        if not any(reason in message for reason in reasons)
    ]
    return "\n".join(faults) or (None if len(cases) > len(skips) else "No test ran.")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
