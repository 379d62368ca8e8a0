"""Rehearse manifests, snapshots and a descheduler policy on an embedded cluster."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from string import ascii_lowercase
from typing import TYPE_CHECKING

import orjson

from .._documents.sources import Document, read, read_stream
from .._errors import ApiError, InputError, SchedError
from .._kube.kinds import NODE
from . import shared

if TYPE_CHECKING:
    from .._rehearse.input.inventory import Inventory

_DISRUPTIONS = {
    "lose_zones": ("zone", "lose each zone in turn"),
    "drain_nodes": ("drain", "drain each node in turn, within disruption budgets"),
    "restart": ("restart", "make a rolling restart of every workload"),
}
_SIZES = {"workers": "--nodes", "cpu": "--cpu", "memory": "--memory", "zones": "--zones"}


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
    parser.add_argument("--strict", action="store_true", help="exit with 1 on warnings too")
    parser.add_argument(
        "--hpa",
        choices=("min", "max"),
        default="min",
        help="the end of each autoscaler's range to try (default: min)",
    )
    parser.add_argument(
        "--cure-time",
        type=float,
        default=30,
        metavar="SECONDS",
        help="how long to try cures on the twin; 0 leaves them untried (default: 30)",
    )
    for name, (_, text) in _DISRUPTIONS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=text)
    shared.add_settings(parser, "report")
    parser.add_argument(
        "--zones",
        metavar="N|A,B",
        help="the workers' zones, if the input has no nodes (default: 3)",
    )
    shared.add_embedded(parser)
    parser.set_defaults(**dict.fromkeys(_SIZES))  # to tell whether they were given
    shared.add_settings(
        parser, "descheduler", "descheduler_image", "descheduler_version", "timeout"
    )


def _zones(text: str) -> list[str]:
    names = (
        list(ascii_lowercase[: int(text)]) if text.isdecimal() else text.replace(" ", "").split(",")
    )
    if not names or not all(names) or (text.isdecimal() and int(text) > 26):
        raise InputError(f"--zones takes a number from 1 to 26, or names with commas, not {text!r}")
    return names


def _read(files: list[str]) -> tuple[list[Document], list[str]]:
    """The documents, and the files that have none."""
    documents, empty = [], []
    for file in dict.fromkeys(files):
        found = list(read_stream(sys.stdin.buffer, "<stdin>") if file == "-" else read(Path(file)))
        if not found and file == "-":
            raise InputError("Standard input holds no objects. Did the command before the | fail?")
        documents += found
        empty += [] if found else [file]
    return documents, empty


def _unused(options: argparse.Namespace, taken: "Inventory", empty: list[str]) -> Iterator[str]:
    yield from (f"{file} holds no objects" for file in empty)
    given = [flag for name, flag in _SIZES.items() if getattr(options, name) is not None]
    if given and taken.of(NODE):
        yield f"{', '.join(given)} had no effect, because the input has Nodes"
    if options.hpa == "max" and not taken.ranges:
        yield "--hpa max had no effect, because no workload in the input has an autoscaler"


def run(options: argparse.Namespace) -> int:
    from .._binaries.descheduler import locate
    from .._connect import connected
    from .._explain import report
    from .._providers.embedded.node_specs import Workers
    from .._rehearse.check import Plan, Rehearsal
    from .._rehearse.cures.search import Search, rehearse
    from .._rehearse.input.sorting import take
    from .._rehearse.input.versions import on_own_version
    from .._rehearse.loading.filling import Setup
    from .._rehearse.observer import Witness
    from .._rehearse.summary import summary
    from ..descheduler import _policy

    settings = shared.settings_of(options)
    sizes = {"count": options.workers, "cpu": options.cpu, "memory": options.memory}
    size = Workers(**{name: value for name, value in sizes.items() if value is not None})
    setup = Setup(size, _zones("3" if options.zones is None else options.zones), options.hpa)
    policy = _policy.load(options.policy) if options.policy else None
    documents, empty = _read(options.files)
    taken = take(documents)
    settings = on_own_version(settings, taken)
    for message in _unused(options, taken, empty):
        taken.warn("unused", None, message)
    plan = Plan(
        setup,
        (locate(settings), policy) if policy else None,
        [kind for name, (kind, _) in _DISRUPTIONS.items() if getattr(options, name)],
    )
    with ExitStack() as stack:
        try:
            scope = stack.enter_context(connected(settings, size))
        except SchedError as error:
            if settings.scheduler_config and str(error).startswith("kube-scheduler exited"):
                raise InputError(f"{settings.scheduler_config}: {error}") from None
            raise
        witness = Witness(scope, with_pictures=settings.report is not None)
        try:
            search = Search(Rehearsal(scope), documents, plan, options.strict, options.cure_time)
            result = rehearse(search, taken, witness)
        except ApiError as error:
            if error.status in (400, 403, 404, 409, 413, 422):
                raise InputError(str(error)) from None
            raise
    data = result.as_json() | {"diagnoses": witness.diagnoses(result.findings)}
    print(
        orjson.dumps(data, option=orjson.OPT_INDENT_2).decode() if options.json else summary(data)
    )
    if settings.report:
        settings.say(
            f"report: {report.write(settings.report, scope.provider.label, witness.pictures)}"
        )
    if result.findings or (options.strict and result.warnings):
        return 1
    return 3 if result.timed_out else 0
