"""What `check`, `headroom` and `size` share: their input, their trials and their control plane."""

import argparse
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields, replace
from pathlib import Path
from string import ascii_lowercase
from typing import TYPE_CHECKING

import orjson

from .._documents.sources import Document, read, read_stream
from .._errors import ApiError, InputError, SchedError
from .._kube.kinds import NODE
from .._objects import Obj, printable
from .._settings import Settings
from . import shared

if TYPE_CHECKING:
    from .._providers.embedded.node_specs import Workers
    from .._rehearse.check import Rehearsal
    from .._rehearse.input.inventory import Inventory

_SIZES = {"workers": "--nodes", "cpu": "--cpu", "memory": "--memory", "zones": "--zones"}


def add_input(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        nargs="+",
        metavar="FILE",
        help="a manifest, folder or snapshot, or - for standard input",
    )
    add(
        "--namespace",
        "-n",
        default="default",
        metavar="NAME",
        help="of the objects that name none (default: default)",
    )
    add(
        "--hpa",
        choices=("min", "max"),
        default="min",
        help="the end of each autoscaler's range to try (default: min)",
    )
    add("--json", action="store_true", help="print the result as JSON")
    add(
        "--zones",
        metavar="N|A,B",
        help="the workers' zones, if the input has no nodes (default: 3)",
    )
    shared.add_embedded(parser)
    parser.set_defaults(**dict.fromkeys(_SIZES))  # to tell whether they were given
    shared.add_settings(parser, "timeout", "warm")


def add_trials(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--strict", action="store_true", help="count warnings as findings")
    add("--policy", type=Path, metavar="FILE", help="a descheduler policy, run until it settles")
    add("--lose-zones", action="store_true", help="lose each zone in turn")
    add(
        "--lose",
        action="append",
        metavar="SELECTOR",
        help="lose all nodes with these labels at once; can be repeated",
    )
    add(
        "--drain-nodes",
        action="store_true",
        help="drain each node in turn, within disruption budgets",
    )
    add(
        "--upgrade",
        action="store_true",
        help="replace every node in turn, within disruption budgets",
    )
    add(
        "--surge",
        type=int,
        metavar="N",
        help="new nodes that an upgrade adds to a pool ahead of its drains (default: 0)",
    )
    add("--restart", action="store_true", help="make a rolling restart of every workload")
    shared.add_settings(parser, "descheduler", "descheduler_image", "descheduler_version")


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


@contextmanager
def started(settings: Settings, size: "Workers") -> Iterator["Rehearsal"]:
    from .._connect import connected
    from .._rehearse.check import Rehearsal

    with ExitStack() as stack:
        try:
            scope = stack.enter_context(connected(settings, size))
        except SchedError as error:
            if settings.scheduler_config and str(error).startswith("kube-scheduler exited"):
                raise InputError(f"{settings.scheduler_config}: {error}") from None
            raise
        yield Rehearsal(scope)


class Job:
    """A command's options, read and checked before any control plane starts."""

    def __init__(self, options: argparse.Namespace) -> None:
        from .._binaries.descheduler import locate
        from .._providers.embedded.node_specs import Workers
        from .._rehearse.check import Plan
        from .._rehearse.input.versions import on_own_version
        from .._rehearse.loading.filling import Setup, nodes_of
        from .._rehearse.trials.targets import Flags, require_targets
        from ..descheduler import _policy

        self._options, settings = options, shared.settings_of(options)
        if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", options.namespace):
            raise InputError(
                f"--namespace takes lower-case letters, digits and dashes, not {options.namespace!r}"
            )
        sizes = {"count": options.workers, "cpu": options.cpu, "memory": options.memory}
        self._size = Workers(**{name: value for name, value in sizes.items() if value is not None})
        zones = _zones("3" if options.zones is None else options.zones)
        setup = Setup(self._size, zones, options.hpa)
        flags = Flags(
            **{f.name: getattr(options, f.name) for f in fields(Flags) if f.name in options}
        )
        trials = flags.trials()
        policy = _policy.load(options.policy) if getattr(options, "policy", None) else None
        self.documents, self._empty = _read(options.files)
        self.taken = self.take(self.documents)
        require_targets(trials, [each.data for each in nodes_of(self.taken, setup, "", self._size)])
        self.settings = on_own_version(settings, self.taken)
        self.plan = Plan(setup, None, trials, flags.surge or 0)
        if policy:
            self.plan = replace(self.plan, descheduler=(locate(self.settings), policy))

    def _unused(self, taken: "Inventory") -> Iterator[str]:
        yield from (f"{file} holds no objects" for file in self._empty)
        given = [flag for name, flag in _SIZES.items() if getattr(self._options, name) is not None]
        if given and (taken.of(NODE) or taken.pools):
            yield f"{', '.join(given)} had no effect, because the input has Nodes"
        if self._options.hpa == "max" and not taken.ranges:
            yield "--hpa max had no effect, because no workload in the input has an autoscaler"

    def take(self, documents: Iterable[Document]) -> "Inventory":
        from .._rehearse.input.sorting import take

        taken = take(documents, self._options.namespace)
        for message in self._unused(taken):
            taken.warn("unused", None, message)
        return taken

    @contextmanager
    def rehearsal(self) -> Iterator["Rehearsal"]:
        with started(self.settings, self._size) as rehearsal:
            try:
                yield rehearsal
            except ApiError as error:
                if error.status in (400, 403, 404, 409, 413, 422):
                    raise InputError(str(error)) from None
                raise

    def show(self, result: Obj, lines: Iterable[str]) -> None:
        if self._options.json:
            print(orjson.dumps(result, option=orjson.OPT_INDENT_2).decode())
        else:
            print(printable("\n".join(lines)))
