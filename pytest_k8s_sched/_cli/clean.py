"""Undo what killed runs have left on a cluster."""

import argparse
from functools import partial

from .._errors import InputError
from .._objects import plural
from . import arguments, shared


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    arguments.add_settings(parser, "kubeconfig", "context")


def run(options: argparse.Namespace) -> int:
    """Undo each dead run's journal, and return the exit code."""
    from .._ledger import records, recovery
    from .._session.session import WATCHED

    settings = shared.settings_of(options)
    if not (settings.kubeconfig or settings.context):
        raise InputError("Name the cluster with --kubeconfig or --context.")
    with shared.visiting(settings) as (label, connection):
        api, cleaned = connection.api, 0
        listed = partial(api.items, records.PATH, records.SELECTOR)
        for record in (found := listed()):
            if records.is_alive(record, api.transport.now()):
                print(f"Left alone, because it is alive: {records.describe(record)}")
        if recovery.abandoned(found, api.transport.now()):
            connection.cache.start(WATCHED)
            own = records.OwnRecord(connection)
            try:
                while dead := recovery.abandoned(listed(), api.transport.now()):
                    if recovery.recover(connection, own, dead[0]):
                        print(f"Cleaned up after {records.describe(dead[0])}")
                        cleaned += 1
            finally:
                own.close(finished=True)
        print(f"{label}: cleaned up after {plural(cleaned, 'dead run')}.")
    return 0
