"""Read what scheduling depends on from a cluster into a YAML file. Changes nothing."""

import argparse
import sys
from contextlib import ExitStack

from .._errors import InputError
from . import shared


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_settings(parser, "kubeconfig", text="default: as for kubectl")
    shared.add_settings(parser, "context", text="default: the current one")
    parser.add_argument(
        "-o", "--output", type=shared.absolute, metavar="FILE", help="default: standard output"
    )


def run(options: argparse.Namespace) -> int:
    from .._rehearse import snapshot

    settings, file = shared.settings_of(options), options.output
    with shared.visiting(settings) as (label, connection), ExitStack() as stack:
        if not file:
            counts = snapshot.write(connection, sys.stdout, settings.say)
        else:
            partial = file.with_name(f".{file.name}.partial")  # a failure spares the last snapshot
            try:
                with partial.open("w", encoding="utf-8") as out:
                    stack.callback(partial.unlink, missing_ok=True)
                    counts = snapshot.write(connection, out, settings.say)
                partial.replace(file)
            except OSError as error:
                raise InputError(f"{file}: {error.strerror}") from None
    settings.say(f"read {counts['nodes']} nodes and {counts['pods']} pods from {label}")
    return 0
