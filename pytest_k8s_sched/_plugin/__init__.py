"""pytest's hooks and fixtures. These modules load in every run, so they import little."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

_MODULES = ("options", "markers", "fixtures", "reporting", "report_file", "repeat")
pytest_plugins = [f"{__name__}.{name}" for name in _MODULES]


class _PlainImports:
    """Keeps pytest from rewriting the assertions of our modules, which have none.

    Where it cannot cache the result, as in most containers, that costs every run half a second.
    """

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        ours = name.startswith("pytest_k8s_sched.") and "._suite" not in name
        return PathFinder.find_spec(name, path) if ours else None


sys.meta_path.insert(0, _PlainImports())
