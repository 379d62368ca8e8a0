"""pytest's hooks and fixtures. These modules load in every run, so they import little."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder

import pytest

_MODULES = (
    *("options", "markers", "fixtures"),
    *("reporting", "debugging", "report_file", "repeat", "programs"),
)


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    # For each name in `pytest_plugins`, pytest would read every installed package's entry points.
    for name in _MODULES:
        module = import_module(f"{__name__}.{name}")
        pluginmanager.register(module, module.__name__)


class _PlainImports:
    """Keeps pytest from rewriting the assertions of our modules, which have none.

    Where it cannot cache the result, as in most containers, that costs every run half a second.
    """

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        """Find one of our modules as Python would, before pytest's own hook can."""
        ours = name.startswith("pytest_k8s_sched.") and "._suite" not in name
        return PathFinder.find_spec(name, path) if ours else None


sys.meta_path.insert(0, _PlainImports())
