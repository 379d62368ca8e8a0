"""Every option, declared once: for pytest, its ini file, our commands and `connect()`."""

import sys
from collections.abc import Callable, Hashable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from . import _tuning
from ._errors import InputError, Unsupported


class _Default(str):
    """Tells a value that nobody chose from the same value, chosen."""


DEFAULT_VERSION = "1.34.3"
PROVIDERS = ("embedded", "kind", "existing")


class Option(NamedTuple):
    """How one option is read and described."""

    kind: Callable[[Any], Any]  # reads the value from text
    metavar: str
    help: str
    only: tuple[str, ...]  # the providers on which it has an effect

    @property
    def repeats(self) -> bool:
        """Whether it may be given several times."""
        return self.kind is _tuning.flags


def _option(
    default: Any, kind: Callable[[Any], Any], metavar: str, text: str, only: str = ""
) -> Any:
    text += f" (default: {default})" if isinstance(default, str) else ""
    option = Option(kind, metavar, text, tuple(only.split()) or PROVIDERS)
    return field(default=default, metadata={"option": option})


def _labels(given: str | Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    if not isinstance(given, str):
        return tuple(given.items())
    pairs = [part.strip().partition("=") for part in given.split(",")]
    if not all(key and sign for key, sign, _ in pairs):
        raise InputError(
            f"--sched-helper-labels takes KEY=VALUE, with commas between, not {given!r}"
        )
    return tuple((key, value) for key, _, value in pairs)


def _unsupported(reason: str) -> NoReturn:
    raise Unsupported(reason)


@dataclass(frozen=True)
class Settings:
    """The options of one run, and how that run speaks to its user."""

    cluster: str = _option("embedded", str, "|".join(PROVIDERS), "where the cluster comes from")
    version: str = _option(
        _Default(DEFAULT_VERSION), str, "VERSION", "the version of Kubernetes to start"
    )
    bin_dir: Path | None = _option(None, Path, "DIR", "your own etcd and control-plane programs")
    kubeconfig: Path | None = _option(None, Path, "FILE", "the existing cluster's kubeconfig")
    context: str | None = _option(None, str, "NAME", "the existing cluster's context")
    disposable: bool = _option(False, bool, "", "allow changes to the existing cluster")
    kind_name: str | None = _option(None, str, "NAME", "kind cluster to reuse, or else to create")
    kind_image: str | None = _option(
        None, str, "IMAGE", "node image of a new kind cluster (default: kind's for the version)"
    )
    kind_workers: int = _option(3, int, "N", "workers of a new kind cluster (default: 3)")
    image: str = _option("registry.k8s.io/pause:3.10", str, "IMAGE", "image of idle pods")
    probe_image: str = _option(
        "docker.io/library/busybox:1.37", str, "IMAGE", "image of pods with a command"
    )
    scheduler_config: Path | None = _option(
        None, Path, "FILE", "your own KubeSchedulerConfiguration", only="embedded kind"
    )
    scheduler_bin: Path | None = _option(None, Path, "FILE", "your own scheduler", only="embedded")
    feature_gates: _tuning.Gates = _option(
        (), _tuning.gates, "A=true,...", "feature gates of all components", only="embedded kind"
    )
    flag: tuple[_tuning.Flag, ...] = _option(
        (),
        _tuning.flags,
        "COMPONENT:NAME=VALUE",
        "a flag for the apiserver, scheduler or controller-manager; may be repeated",
        only="embedded kind",
    )
    ties: _tuning.Ties | None = _option(
        None,
        _tuning.ties,
        "worst|SEED",
        "how the scheduler chooses among equal nodes: replicas together, or by a seed",
        only="embedded",
    )
    descheduler: Path | None = _option(
        None, Path, "FILE", "descheduler program (default: from PATH, else from its image)"
    )
    descheduler_version: str | None = _option(
        None, str, "VERSION", "descheduler version (default: the one on PATH, else 0.34)"
    )
    descheduler_image: str | None = _option(
        None, str, "IMAGE", "image to take the descheduler from (default: the official one)"
    )
    require_descheduler: bool = _option(
        False, bool, "", "fail rather than skip where there is no descheduler"
    )
    autoscaler: Path | None = _option(
        None, Path, "FILE", "cluster-autoscaler program (default: from PATH, else from its image)"
    )
    autoscaler_image: str | None = _option(
        None, str, "IMAGE", "image to take cluster-autoscaler from (default: the official one)"
    )
    require_autoscaler: bool = _option(
        False, bool, "", "fail rather than skip where there is no cluster-autoscaler"
    )
    timeout: float | None = _option(
        None,
        float,
        "SECONDS",
        "limit of each wait (default: 30, or 120 on real nodes; more for many pods)",
    )
    helper_labels: tuple[tuple[str, str], ...] = _option(
        (), _labels, "K=V,...", "labels for our helper pods and namespaces, if admission wants any"
    )
    warm: bool = _option(
        False, bool, "", "keep the control plane running for the next run", only="embedded"
    )
    keep: bool = _option(False, bool, "", "keep the kind cluster that this run creates")
    repeat: int = _option(
        1, int, "N", "run each test N times, and end with failure rates and placements"
    )
    report: Path | None = _option(None, Path, "DIR", "write index.html and report.json there")

    # Whether a damaged download is fetched again.
    repair: bool = False
    # Inside this context, stderr reaches the user even while pytest captures it.
    terminal: Callable[[], AbstractContextManager[object]] = nullcontext
    # Ends the work because this cluster cannot do something, or cannot do it safely.
    skip: Callable[[str], NoReturn] = _unsupported

    @property
    def version_is_given(self) -> bool:
        """Whether the user chose the version, even if that is the default one."""
        return not isinstance(self.version, _Default)

    @property
    def blueprint(self) -> Hashable:
        """The options that a running control plane cannot change. If equal, one serves both."""
        programs = self.cluster, self.version, self.bin_dir, self.scheduler_bin
        return programs, self.scheduler_config, self.feature_gates, self.flag

    def say(self, message: str) -> None:
        """Tell the user something at once, on standard error."""
        with self.terminal():
            print(f"k8s-sched: {message}", file=sys.stderr, flush=True)


OPTIONS: dict[str, Option] = {f.name: f.metadata["option"] for f in fields(Settings) if f.metadata}


def flag(name: str) -> str:
    """The option as it is written on pytest's command line."""
    return f"--sched-{name.replace('_', '-')}"


def parsed(name: str, given: Any, base: Path | None = None) -> Any:
    """An option's value. A relative path starts at `base`, or here."""
    kind, metavar, _, _ = OPTIONS[name]
    if kind is Path:
        return (base or Path.cwd()) / Path(given).expanduser()
    if kind in (str, bool) and not isinstance(given, kind):
        raise TypeError(f"{name} takes a {kind.__name__}, not {given!r}")
    if kind not in (int, float):
        return kind(given)
    try:
        value = kind(given)
    except ValueError:
        value = 0
    if not 0 < value < 1e9:
        raise InputError(f"{flag(name)} {metavar} must be a number above 0, not {given!r}")
    return value


def chosen(values: Mapping[str, Any]) -> Settings:
    """Settings from parsed values, unless they contradict each other."""
    settings = Settings(**values)
    if settings.cluster not in PROVIDERS:
        raise InputError(
            f"--sched-cluster must be one of {', '.join(PROVIDERS)}, not {settings.cluster!r}"
        )
    if settings.cluster == "existing" and not (settings.kubeconfig or settings.context):
        raise InputError(
            "--sched-cluster existing never falls back on the current context: "
            "name the cluster with --sched-kubeconfig or --sched-context"
        )
    for name in sorted(values.keys() & OPTIONS.keys()):
        # An ini file may name a cluster that the command line then sets aside.
        names_a_cluster = name in ("kubeconfig", "context", "kind_name", "kind_image")
        stray = names_a_cluster and "cluster" not in values
        if stray or settings.cluster not in OPTIONS[name].only:
            raise InputError(
                f"{flag(name)} has no effect on the {settings.cluster} cluster: set --sched-cluster"
            )
    return settings
