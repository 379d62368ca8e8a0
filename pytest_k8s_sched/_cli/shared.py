"""Options that several commands have."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import fields
from pathlib import Path

from .._kube import kubeconfig
from .._kube.connection import Connection
from .._providers.workspace import Workspace
from .._settings import DEFAULT_VERSION, Settings


def absolute(text: str) -> Path:
    return Path(text).expanduser().absolute()


def add_setting(parser: argparse.ArgumentParser, name: str, metavar: str, text: str) -> None:
    """An option that also answers to its name in pytest."""
    kind = absolute if metavar in ("FILE", "DIR") else float if metavar == "SECONDS" else str
    parser.add_argument(f"--{name}", f"--sched-{name}", metavar=metavar, type=kind, help=text)


def add_version(parser: argparse.ArgumentParser) -> None:
    add_setting(parser, "version", "VERSION", f"Kubernetes version (default: {DEFAULT_VERSION})")


def add_embedded(parser: argparse.ArgumentParser) -> None:
    add_version(parser)
    add_setting(parser, "bin-dir", "DIR", "your own etcd and control-plane programs")
    add_setting(parser, "scheduler-config", "FILE", "a KubeSchedulerConfiguration")
    add_setting(parser, "scheduler-bin", "FILE", "your own scheduler")
    parser.add_argument(
        "--workers",
        "--nodes",
        type=int,
        default=3,
        metavar="N",
        help="number of workers (default: 3)",
    )
    parser.add_argument("--cpu", default="8", help="CPU of each worker (default: 8)")
    parser.add_argument("--memory", default="32Gi", help="memory of each worker (default: 32Gi)")


def settings_of(options: argparse.Namespace) -> Settings:
    given = {field.name: getattr(options, field.name, None) for field in fields(Settings)}
    return Settings(**{name: value for name, value in given.items() if value is not None})


@contextmanager
def connected(settings: Settings) -> Iterator[tuple[str, Connection]]:
    with closing(Workspace()) as workspace:
        file = workspace.path / "kubeconfig"
        label = kubeconfig.extract(settings.kubeconfig, settings.context, file)
        with closing(Connection(file, settings)) as connection:
            yield label, connection
