"""Fetch the programs ahead of time, or repair them, and print the control plane's folder."""

import argparse
from dataclasses import replace

from .._binaries import control_plane
from . import shared


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_settings(parser, "version", "descheduler_version", "descheduler_image")
    parser.add_argument(
        "--descheduler",
        dest="with_descheduler",
        action="store_true",
        help="the descheduler too, unless it is on PATH",
    )


def run(options: argparse.Namespace) -> int:
    from .._binaries.descheduler import locate

    settings = replace(shared.settings_of(options), repair=True)
    print(control_plane.locate(settings))
    if options.with_descheduler or settings.descheduler_version or settings.descheduler_image:
        settings.say(f"the descheduler is {locate(settings)}")
    return 0
