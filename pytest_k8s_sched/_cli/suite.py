"""Run the shipped scenarios. Takes pytest's arguments."""

import os
from pathlib import Path


def _folder() -> Path:
    package = Path(__file__).parents[1]
    shipped = package / "_suite"
    return shipped if shipped.is_dir() else package.parent / "tests" / "e2e"  # an editable install


def run(arguments: list[str]) -> int:
    """Run pytest on the suite, and return its exit code."""
    import pytest

    folder = _folder()
    # "scheduling/test_filters.py" selects within the suite, wherever that is installed.
    parts = ("scheduling", "descheduler", "autoscaler")
    inside = [each for each in arguments if each.startswith(parts) and "/" in each]
    rest = [argument for argument in arguments if argument not in inside]
    # The suite's own settings, not those of the project that we happen to be in.
    own = ["-c", str(folder / "suite.ini"), "--rootdir", str(folder), "-p", "no:cacheprovider"]
    targets = [os.path.join(folder, each) for each in inside] or [str(folder)]
    return int(pytest.main([*own, *targets, *rest]))
