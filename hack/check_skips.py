"""check_skips.py JUNIT_XML: fails if no test ran, or one skipped for a need that it did not state.

tests/e2e/needs.py says how a scenario states one.
"""

import sys
from xml.etree import ElementTree


def main(file):
    cases = list(ElementTree.parse(file).iter("testcase"))
    skips = [(case, skip.get("message", "")) for case in cases for skip in case.iter("skipped")]
    faults = [
        f"{case.get('name')} should have run, and skipped: {message}"
        for case, message in skips
        if case.find("properties/property[@name='unmet']") is None
    ]
    return "\n".join(faults) or (None if len(cases) > len(skips) else "No test ran.")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
