"""Options that several commands have."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from .._kube import kubeconfig
from .._kube.connection import Connection
from .._providers.workspace import Workspace
from .._settings import OPTIONS, Settings, flag, parsed


def absolute(text: str) -> Path:
    return Path(text).expanduser().absolute()


def add_settings(parser: argparse.ArgumentParser, *names: str, text: str = "") -> None:
    """Options that also answer to their names in pytest."""
    for name in names:
        option = OPTIONS[name]
        form: Any = {"action": "store_true"} if option.kind is bool else {"metavar": option.metavar}
        if option.repeats:
            form["action"] = "append"
        spellings = flag(name).replace("sched-", ""), flag(name)
        parser.add_argument(*spellings, default=None, help=text or option.help, **form)


def add_embedded(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, "version", "bin_dir", "scheduler_config", "scheduler_bin")
    add_settings(parser, "feature_gates", "flag")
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
    given = {name: getattr(options, name, None) for name in OPTIONS}
    return Settings(**{n: parsed(n, value) for n, value in given.items() if value is not None})


@contextmanager
def visiting(settings: Settings) -> Iterator[tuple[str, Connection]]:
    """Somebody's cluster without a scope, which would need consent and leave a record there."""
    with closing(Workspace()) as workspace:
        file = workspace.path / "kubeconfig"
        label = kubeconfig.extract(settings.kubeconfig, settings.context, file)
        with closing(Connection(file, settings)) as connection:
            yield label, connection
