"""Fetch the programs ahead of time, and print the control plane's folder."""

import argparse

from .._binaries import conda
from . import shared


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_settings(parser, "version", "descheduler_image")
    parser.add_argument(
        "--descheduler",
        dest="with_descheduler",
        action="store_true",
        help="the descheduler too, unless it is on PATH",
    )


def run(options: argparse.Namespace) -> int:
    from .._binaries.descheduler import locate

    settings = shared.settings_of(options)
    print(conda.control_plane(settings))
    if options.with_descheduler:
        settings.say(f"the descheduler is {locate(settings)}")
    return 0
