"""Rehearse manifests, snapshots and a descheduler policy on an embedded cluster."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from string import ascii_lowercase

import orjson

from .._documents.sources import Document, read, read_stream
from .._errors import ApiError, InputError, SchedError
from . import shared

_DISRUPTIONS = {
    "lose_zones": "lose each zone in turn",
    "drain_nodes": "drain each node in turn, within disruption budgets",
    "restart": "make a rolling restart of every workload",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Exit code: 0 no finding, 1 findings, 2 bad input, 3 the check could not be run."
    )
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a manifest, folder or snapshot, or - for standard input",
    )
    parser.add_argument(
        "--policy", type=Path, metavar="FILE", help="a descheduler policy, run until it settles"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    for name, text in _DISRUPTIONS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=text)
    shared.add_settings(parser, "report")
    parser.add_argument(
        "--zones",
        default="3",
        metavar="N|A,B",
        help="the workers' zones, if the input has no nodes (default: 3)",
    )
    shared.add_embedded(parser)
    shared.add_settings(parser, "descheduler", "descheduler_image", "timeout")


def _zones(text: str) -> list[str]:
    names = (
        list(ascii_lowercase[: int(text)]) if text.isdecimal() else text.replace(" ", "").split(",")
    )
    if not names or not all(names) or (text.isdecimal() and int(text) > 26):
        raise InputError(f"--zones takes a number from 1 to 26, or names with commas, not {text!r}")
    return names


def _documents(files: list[str]) -> Iterator[Document]:
    for file in files:
        yield from read_stream(sys.stdin.buffer, "<stdin>") if file == "-" else read(Path(file))


def run(options: argparse.Namespace) -> int:
    from .._binaries.descheduler import locate
    from .._connect import connected
    from .._explain import report
    from .._providers.embedded.node_specs import Workers
    from .._rehearse import inventory
    from .._rehearse.check import Rehearsal
    from .._rehearse.summary import summary
    from .._rehearse.twin import require_objects
    from ..descheduler import _policy

    settings = shared.settings_of(options)
    size, zones = Workers(options.workers, options.cpu, options.memory), _zones(options.zones)
    policy = _policy.load(options.policy) if options.policy else None
    taken = require_objects(inventory.take(_documents(options.files)))
    descheduler = (locate(settings), policy) if policy else None
    with ExitStack() as stack:
        try:
            scope = stack.enter_context(connected(settings, size))
        except SchedError as error:
            if settings.scheduler_config and str(error).startswith("kube-scheduler exited"):
                raise InputError(f"{settings.scheduler_config}: {error}") from None
            raise
        rehearsal = Rehearsal(scope, with_pictures=settings.report is not None)
        try:
            result = rehearsal.run(
                taken, zones, descheduler, [name for name in _DISRUPTIONS if getattr(options, name)]
            )
        except ApiError as error:
            if error.status in (400, 403, 404, 409, 413, 422):
                raise InputError(str(error)) from None
            raise
    print(
        orjson.dumps(result, option=orjson.OPT_INDENT_2).decode()
        if options.json
        else summary(result)
    )
    if settings.report:
        settings.say(
            f"report: {report.write(settings.report, scope.provider.label, rehearsal.pictures)}"
        )
    return 1 if result["findings"] else 0
