"""What several commands do with their options."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from .._kube import kubeconfig
from .._kube.connection import Connection
from .._providers.embedded.node_specs import Workers
from .._providers.workspace import Workspace
from .._settings import OPTIONS, Settings, parsed


def absolute(text: str) -> Path:
    """The absolute path for an argument, with `~` expanded."""
    return Path(text).expanduser().absolute()


def settings_of(options: argparse.Namespace) -> Settings:
    """The plugin's settings, from those of its options that the command was given."""
    given = {name: getattr(options, name, None) for name in OPTIONS}
    return Settings(**{n: parsed(n, value) for n, value in given.items() if value is not None})


def workers_of(options: argparse.Namespace) -> Workers:
    """The number and size of the worker nodes that the command asks for."""
    sizes = {"count": options.workers, "cpu": options.cpu, "memory": options.memory}
    return Workers(**{name: value for name, value in sizes.items() if value is not None})


@contextmanager
def visiting(settings: Settings) -> Iterator[tuple[str, Connection]]:
    """The label of an existing cluster, and a connection to it.

    It opens no scope, which would need consent and leave a record there.
    """
    with closing(Workspace()) as workspace:
        file = workspace.path / "kubeconfig"
        label = kubeconfig.extract(settings.kubeconfig, settings.context, file)
        with closing(Connection(file, settings)) as connection:
            yield label, connection
