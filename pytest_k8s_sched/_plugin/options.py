"""The options as pytest's flags, and as ini keys of the same names."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import pytest

from .._errors import InputError
from .._settings import OPTIONS, Settings, chosen, flag, parsed

SETTINGS = pytest.StashKey[Settings]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("k8s-sched", "Kubernetes scheduling tests")
    for name, option in OPTIONS.items():
        switch = option.kind is bool
        form: Any = {"action": "store_true"} if switch else {"metavar": option.metavar}
        ini: Any = {"type": "bool"} if switch else {}
        if option.repeats:
            form["action"], ini["type"] = "append", "linelist"
        group.addoption(flag(name), default=None, help=option.help, **form)
        parser.addini(f"sched_{name}", option.help, **ini)


def _value(config: pytest.Config, name: str) -> Any:
    if given := config.getoption(f"sched_{name}"):
        return parsed(name, given, config.invocation_params.dir)
    base = config.inipath.parent if config.inipath else config.invocation_params.dir
    return parsed(name, text, base) if (text := config.getini(f"sched_{name}")) else None


def pytest_configure(config: pytest.Config) -> None:
    def terminal() -> AbstractContextManager[object]:
        capture = config.pluginmanager.getplugin("capturemanager")
        return capture.global_and_fixture_disabled() if capture else nullcontext()

    try:
        values = {name: value for name in OPTIONS if (value := _value(config, name)) is not None}
        config.stash[SETTINGS] = chosen(values | {"terminal": terminal, "skip": pytest.skip})
    except InputError as error:
        raise pytest.UsageError(str(error)) from None


def pytest_report_header(config: pytest.Config) -> str:
    settings = config.stash[SETTINGS]
    if settings.cluster == "existing":
        where = ", ".join(str(part) for part in (settings.context, settings.kubeconfig) if part)
    else:
        where = str(settings.bin_dir or settings.kind_name or f"Kubernetes {settings.version}")
    default = not (config.getoption("sched_cluster") or config.getini("sched_cluster"))
    why = "the default, started on first use" if default else "from --sched-cluster"
    return f"k8s-sched: {settings.cluster} cluster ({where}), {why}"
