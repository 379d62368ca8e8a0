"""Fetch the programs ahead of time, or repair them, and print the control plane's folder."""

import argparse
from dataclasses import replace

from .._binaries import autoscaler, control_plane, descheduler
from . import arguments, shared


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    arguments.add_settings(parser, "version", "descheduler_version", "descheduler_image")
    arguments.add_settings(parser, "autoscaler_image")
    text = "the descheduler too, unless it is on PATH"
    parser.add_argument("--descheduler", dest="with_descheduler", action="store_true", help=text)
    text = "cluster-autoscaler too, unless it is on PATH"
    parser.add_argument("--autoscaler", dest="with_autoscaler", action="store_true", help=text)


def run(options: argparse.Namespace) -> int:
    """Fetch the programs, and return the exit code."""
    settings = replace(shared.settings_of(options), repair=True)
    print(control_plane.locate(settings))
    if options.with_descheduler or settings.descheduler_version or settings.descheduler_image:
        settings.say(f"the descheduler is {descheduler.locate(settings)}")
    if options.with_autoscaler or settings.autoscaler_image:
        settings.say(f"cluster-autoscaler is {autoscaler.locate(settings)}")
    return 0
