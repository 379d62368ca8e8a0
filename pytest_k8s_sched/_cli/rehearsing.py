"""What `check`, `headroom` and `size` share: their input, their trials and their control plane.

It loads all of `_rehearse`, so a command imports it only once it runs.
"""

import argparse
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields, replace
from pathlib import Path
from string import ascii_lowercase

import orjson

from .._binaries import autoscaler, descheduler
from .._connect import connected
from .._documents.sources import Document, read_stream
from .._errors import ApiError, InputError, SchedError
from .._kube.kinds import NODE
from .._objects import Obj, printable
from .._providers.embedded.node_specs import Workers
from .._rehearse.findings import Finding
from .._rehearse.input.inventory import Inventory
from .._rehearse.input.versions import on_own_version
from .._rehearse.load import Setup, nodes_of
from .._rehearse.problems import NoEffect, Problem
from .._rehearse.render.repository import Repository
from .._rehearse.run import Plan, Rehearsal
from .._rehearse.trials import Flags
from .._settings import Settings
from ..descheduler import _policy
from . import shared

_SIZES = {"workers": "--nodes", "cpu": "--cpu", "memory": "--memory", "zones": "--zones"}


def _zones(text: str) -> list[str]:
    if not text.isdecimal():
        names = text.replace(" ", "").split(",")
    else:
        names = list(ascii_lowercase[: int(text)]) if int(text) <= 26 else []
    if not names or not all(names):
        raise InputError(f"--zones takes a number from 1 to 26, or names with commas, not {text!r}")
    return names


def _read(repository: Repository, files: list[str]) -> list[str]:
    """Read the files into the repository, and return those that hold no document."""
    empty = []
    for file in dict.fromkeys(files):
        count = len(repository.documents)
        if file == "-":
            repository.documents += read_stream(sys.stdin.buffer, "<stdin>")
        else:
            repository.read(Path(file))
        empty += [file] if len(repository.documents) == count else []
    if "-" in empty:
        raise InputError("Standard input holds no objects. Did the command before the | fail?")
    if repository.values and not repository.has_charts:
        raise InputError("--values is for Helm charts, and the input has none")
    return empty


@contextmanager
def started(settings: Settings, size: Workers) -> Iterator[Rehearsal]:
    """A control plane for rehearsals, while the context lasts."""
    with ExitStack() as stack:
        try:
            scope = stack.enter_context(connected(replace(settings, ties="worst"), size))
        except SchedError as error:
            if settings.scheduler_config and str(error).startswith("kube-scheduler exited"):
                raise InputError(f"{settings.scheduler_config}: {error}") from None
            raise
        yield Rehearsal(scope)


class Invocation:
    """A command's options, read and checked before any control plane starts."""

    def __init__(self, options: argparse.Namespace, *, skips_invalid: bool = False) -> None:
        self._options, settings = options, shared.settings_of(options)
        if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", options.namespace):
            raise InputError(
                f"--namespace takes lower-case letters, digits and dashes, not {options.namespace!r}"
            )
        self._size = shared.workers_of(options)
        zones = _zones("3" if options.zones is None else options.zones)
        if (seed := getattr(options, "seed", None)) is not None and not 0 <= seed < 10**18:
            raise InputError(f"--seed takes a number from 0 up, of at most 18 digits, not {seed}")
        setup = Setup(
            self._size,
            zones,
            options.hpa,
            ties="worst" if seed is None else seed,
            has_workers=any((options.workers, options.cpu, options.memory)),
            skips_invalid=skips_invalid,
        )
        given = {f.name: getattr(options, f.name) for f in fields(Flags) if f.name in options}
        flags = Flags(**given)
        trials = flags.trials()
        policy = _policy.load(options.policy) if getattr(options, "policy", None) else None
        self._repository = Repository(settings, options.namespace, options.values or ())
        self._empty = _read(self._repository, options.files)
        self.documents = self._repository.documents
        self.inventory = self.describe(self.documents)
        for trial in () if self.inventory.growing else trials:  # or its nodes are yet to come
            trial.validate([each.data for each in nodes_of(self.inventory, setup, "", self._size)])
        self.settings = on_own_version(settings, self.inventory)
        if flags.scale_down:  # so that a program that cannot be had shows before the work
            autoscaler.locate(self.settings)
        with_policy = (descheduler.locate(self.settings), policy) if policy else None
        self.plan = Plan(setup, with_policy, trials)

    def _unused(self, inventory: Inventory) -> Iterator[Problem]:
        yield from (NoEffect([file], "it is empty") for file in self._empty)
        flags = [flag for name, flag in _SIZES.items() if getattr(self._options, name) is not None]
        if flags and (inventory.of(NODE) or inventory.pools):
            yield NoEffect(flags, "the input has Nodes")
        if self._options.hpa == "max" and not inventory.ranges:
            yield NoEffect(["--hpa max"], "nothing is autoscaled")

    def describe(self, documents: Iterable[Document]) -> Inventory:
        """The inventory of these documents, with a warning for each argument that has no effect."""
        inventory = self._repository.describe(documents)
        unused = (Finding(problem, warning=True) for problem in self._unused(inventory))
        return replace(inventory, findings=(*inventory.findings, *unused))

    @contextmanager
    def rehearsal(self) -> Iterator[Rehearsal]:
        """Start the control plane. What its API server refuses is bad input."""
        with started(self.settings, self._size) as rehearsal:
            try:
                yield rehearsal
            except ApiError as error:
                if error.status in (400, 403, 404, 409, 413, 422):
                    raise InputError(str(error)) from None
                raise

    def show(self, result: Obj, lines: Iterable[str]) -> None:
        """Print the result with `--json`, and otherwise the lines."""
        if self._options.json:
            print(orjson.dumps(result, option=orjson.OPT_INDENT_2).decode())
        else:
            print(printable("\n".join(lines)))
