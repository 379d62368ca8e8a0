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

from .._documents.sources import Document, read_stream
from .._errors import ApiError, InputError, SchedError
from .._kube.kinds import NODE
from .._objects import Obj, printable
from .._settings import Settings
from . import shared

if TYPE_CHECKING:
    from .._providers.embedded.node_specs import Workers
    from .._rehearse.input.inventory import Inventory
    from .._rehearse.problems import Problem
    from .._rehearse.render.repository import Repository
    from .._rehearse.run import Rehearsal

_SIZES = {"workers": "--nodes", "cpu": "--cpu", "memory": "--memory", "zones": "--zones"}


def _zones(text: str) -> list[str]:
    names = (
        list(ascii_lowercase[: int(text)]) if text.isdecimal() else text.replace(" ", "").split(",")
    )
    if not names or not all(names) or (text.isdecimal() and int(text) > 26):
        raise InputError(f"--zones takes a number from 1 to 26, or names with commas, not {text!r}")
    return names


def _read(repository: "Repository", files: list[str]) -> list[str]:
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
def started(settings: Settings, size: "Workers") -> Iterator["Rehearsal"]:
    """A control plane for rehearsals, while the context lasts."""
    from .._connect import connected
    from .._rehearse.run import Rehearsal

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
        from .._binaries import autoscaler
        from .._binaries.descheduler import locate
        from .._rehearse.input.versions import on_own_version
        from .._rehearse.load import Setup, nodes_of
        from .._rehearse.render.repository import Repository
        from .._rehearse.run import Plan
        from .._rehearse.trials import Flags
        from ..descheduler import _policy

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
        flags = Flags(
            **{f.name: getattr(options, f.name) for f in fields(Flags) if f.name in options}
        )
        trials = flags.trials()
        policy = _policy.load(options.policy) if getattr(options, "policy", None) else None
        self._repository = Repository(settings, options.namespace, options.values or ())
        self._empty = _read(self._repository, options.files)
        self.documents = self._repository.documents
        self.inventory = self.describe(self.documents)
        for trial in () if self.inventory.growing else trials:  # or its nodes are yet to come
            trial.validate([each.data for each in nodes_of(self.inventory, setup, "", self._size)])
        self.settings = on_own_version(settings, self.inventory)
        self.plan = Plan(setup, None, trials)
        if flags.scale_down:
            autoscaler.locate(self.settings)
        if policy:
            self.plan = replace(self.plan, descheduler=(locate(self.settings), policy))

    def _unused(self, inventory: "Inventory") -> Iterator["Problem"]:
        from .._rehearse.problems import NoEffect

        yield from (NoEffect([file], "it is empty") for file in self._empty)
        flags = [flag for name, flag in _SIZES.items() if getattr(self._options, name) is not None]
        if flags and (inventory.of(NODE) or inventory.pools):
            yield NoEffect(flags, "the input has Nodes")
        if self._options.hpa == "max" and not inventory.ranges:
            yield NoEffect(["--hpa max"], "nothing is autoscaled")

    def describe(self, documents: Iterable[Document]) -> "Inventory":
        """The inventory of these documents, with a warning for each argument that has no effect."""
        from .._rehearse.findings import Finding

        inventory = self._repository.describe(documents)
        unused = (Finding(problem, warning=True) for problem in self._unused(inventory))
        return replace(inventory, findings=(*inventory.findings, *unused))

    @contextmanager
    def rehearsal(self) -> Iterator["Rehearsal"]:
        """Start the control plane. What its API server refuses is bad input."""
        with started(self.settings, self._size) as rehearsal:
            try:
                yield rehearsal
            except ApiError as error:
                if error.status in (400, 403, 404, 409, 413, 422):
                    raise InputError(str(error)) from None
                raise

    def show(self, result: Obj, lines: Iterable[str]) -> None:
        """Print the one or the other, as `--json` says."""
        if self._options.json:
            print(orjson.dumps(result, option=orjson.OPT_INDENT_2).decode())
        else:
            print(printable("\n".join(lines)))
