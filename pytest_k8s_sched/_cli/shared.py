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
    return Path(text).expanduser().absolute()


def settings_of(options: argparse.Namespace) -> Settings:
    given = {name: getattr(options, name, None) for name in OPTIONS}
    return Settings(**{n: parsed(n, value) for n, value in given.items() if value is not None})


def workers_of(options: argparse.Namespace) -> Workers:
    sizes = {"count": options.workers, "cpu": options.cpu, "memory": options.memory}
    return Workers(**{name: value for name, value in sizes.items() if value is not None})


@contextmanager
def visiting(settings: Settings) -> Iterator[tuple[str, Connection]]:
    """Somebody's cluster without a scope, which would need consent and leave a record there."""
    with closing(Workspace()) as workspace:
        file = workspace.path / "kubeconfig"
        label = kubeconfig.extract(settings.kubeconfig, settings.context, file)
        with closing(Connection(file, settings)) as connection:
            yield label, connection
