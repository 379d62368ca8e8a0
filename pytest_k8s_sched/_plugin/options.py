"""Options, and the ini keys of the same names."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import pytest

from .._settings import DEFAULT_VERSION, Settings

SETTINGS = pytest.StashKey[Settings]()
_PROVIDERS = ("embedded", "kind", "existing")

_OPTIONS: dict[str, tuple[Callable[[str], Any], str, str]] = {
    "cluster": (str, "|".join(_PROVIDERS), "where the cluster comes from (default: embedded)"),
    "version": (
        str,
        "VERSION",
        f"Kubernetes version, embedded or kind (default: {DEFAULT_VERSION})",
    ),
    "bin_dir": (Path, "DIR", "your own etcd and control-plane programs, for the embedded cluster"),
    "kubeconfig": (Path, "FILE", "kubeconfig of the existing cluster"),
    "context": (str, "NAME", "context of the existing cluster"),
    "disposable": (bool, "", "allow tests to change the existing cluster"),
    "kind_name": (str, "NAME", "kind cluster to reuse, or to create if it does not exist"),
    "image": (str, "IMAGE", f"image of idle pods (default: {Settings.image})"),
    "probe_image": (
        str,
        "IMAGE",
        f"image of pods with a command (default: {Settings.probe_image})",
    ),
    "scheduler_config": (Path, "FILE", "KubeSchedulerConfiguration to test, embedded or kind"),
    "scheduler_bin": (Path, "FILE", "scheduler program to test, on the embedded cluster"),
    "descheduler": (Path, "FILE", "descheduler program (default: from PATH, else from its image)"),
    "descheduler_image": (
        str,
        "IMAGE",
        f"image to take it from (default: {Settings.descheduler_image})",
    ),
    "require_descheduler": (bool, "", "fail rather than skip where there is no descheduler"),
    "timeout": (
        float,
        "SECONDS",
        "limit of each wait (default: 30 embedded, else 120; more for many pods)",
    ),
    "keep": (bool, "", "keep the kind cluster that this run creates"),
    "repeat": (int, "N", "run each test N times, and end with failure rates and placements"),
    "report": (Path, "DIR", "write index.html and report.json there"),
}


def _flag(name: str) -> str:
    return f"--sched-{name.replace('_', '-')}"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("k8s-sched", "Kubernetes scheduling tests")
    for name, (kind, metavar, text) in _OPTIONS.items():
        form: Any = {"action": "store_true"} if kind is bool else {"metavar": metavar}
        group.addoption(_flag(name), default=None, help=text, **form)
        if kind is bool:
            parser.addini(f"sched_{name}", text, type="bool")
        else:
            parser.addini(f"sched_{name}", text)


def _value(config: pytest.Config, name: str) -> Any:
    kind, metavar, _ = _OPTIONS[name]
    given = config.getoption(f"sched_{name}")
    if not (text := given or config.getini(f"sched_{name}")):
        return None
    if kind is Path:
        base = (
            config.invocation_params.dir if given or not config.inipath else config.inipath.parent
        )
        return base / Path(text).expanduser()
    try:
        value = kind(text)
    except ValueError:
        value = 0
    if kind in (int, float) and not 0 < value < 1e9:
        raise pytest.UsageError(f"{_flag(name)} {metavar} must be a number above 0, not {text!r}")
    return value


def _check(settings: Settings, chosen: set[str]) -> str | None:
    if settings.cluster not in _PROVIDERS:
        return f"--sched-cluster must be one of {', '.join(_PROVIDERS)}, not {settings.cluster!r}"
    if settings.cluster == "existing" and not (settings.kubeconfig or settings.context):
        return (
            "--sched-cluster existing never falls back on the current context: "
            "name the cluster with --sched-kubeconfig or --sched-context"
        )
    ignored = {"kubeconfig", "context", "kind_name"} if "cluster" not in chosen else set()
    if settings.cluster != "embedded":
        ignored = {"scheduler_bin"} | (
            {"scheduler_config"} if settings.cluster == "existing" else set()
        )
    for name in sorted(ignored & chosen):
        return f"{_flag(name)} has no effect on the {settings.cluster} cluster: set --sched-cluster"
    return None


def pytest_configure(config: pytest.Config) -> None:
    def terminal() -> AbstractContextManager[object]:
        capture = config.pluginmanager.getplugin("capturemanager")
        return capture.global_and_fixture_disabled() if capture else nullcontext()

    values = {name: value for name in _OPTIONS if (value := _value(config, name)) is not None}
    config.stash[SETTINGS] = settings = Settings(**values, terminal=terminal)
    if problem := _check(settings, set(values)):
        raise pytest.UsageError(problem)


def pytest_report_header(config: pytest.Config) -> str:
    settings = config.stash[SETTINGS]
    if settings.cluster == "existing":
        where = ", ".join(str(part) for part in (settings.context, settings.kubeconfig) if part)
    else:
        where = str(settings.bin_dir or settings.kind_name or f"Kubernetes {settings.version}")
    default = not (config.getoption("sched_cluster") or config.getini("sched_cluster"))
    why = "the default, started on first use" if default else "from --sched-cluster"
    return f"k8s-sched: {settings.cluster} cluster ({where}), {why}"
