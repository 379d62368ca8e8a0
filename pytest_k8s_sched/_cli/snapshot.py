"""Read what scheduling depends on from a cluster into a YAML file. Changes nothing."""

import argparse
import sys
from contextlib import nullcontext

from .._errors import InputError
from .._kube import kubeconfig
from . import arguments, shared
from .files import replacing


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    arguments.add_settings(parser, "kubeconfig", text="default: as for kubectl")
    arguments.add_settings(parser, "context", text="default: the current one")
    text = "default: standard output"
    parser.add_argument("-o", "--output", type=shared.absolute, metavar="FILE", help=text)


def run(options: argparse.Namespace) -> int:
    """Write the snapshot, and return the exit code."""
    from .._rehearse import snapshot

    settings, file = shared.settings_of(options), options.output
    if file and file.exists() and any(map(file.samefile, kubeconfig.files(settings.kubeconfig))):
        raise InputError(f"cannot write {file}: it is the kubeconfig, or a file that this names")
    with (
        shared.visiting(settings) as (label, connection),
        replacing(file) if file else nullcontext(sys.stdout) as out,
    ):
        counts = snapshot.write(connection, out, settings.say)
    settings.say(f"read {counts['nodes']} nodes and {counts['pods']} pods from {label}")
    return 0
