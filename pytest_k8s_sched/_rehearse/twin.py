"""The embedded cluster as a copy of another."""

from dataclasses import fields
from typing import Any

from .._binaries.descheduler import locate
from .._documents.sources import Source
from .._errors import InputError, SchedError, gave_up
from .._handles.namespace import Namespace
from .._handles.nodes import Nodes
from .._objects import name_of, some, suggestion
from .._session.order import dispatching
from .._session.scope import Scope
from ..descheduler import _policy
from .growth.grower import Grower
from .input.inventory import Inventory
from .load import Setup, load
from .loading.manifests import GOAL, autoscale
from .loading.settler import Settler
from .output.coverage import input_notes
from .output.findings import unchecked
from .problems import ObjectRefused
from .render.repository import Repository
from .result import Result
from .run import RehearsalRun
from .trials import Flags
from .trials.base import Trial


class Twin:
    """What the `twin` fixture gives: the embedded cluster, made a copy of another."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._inventory: Inventory | None = None
        self._grower: Grower | None = None
        self._since = 0  # the step at which it was loaded
        self.notes: list[str] = []  # where the twin differs from its input

    def load(self, source: Source) -> Nodes:
        """Replace the nodes with the input's, load the rest, and wait until all has settled."""
        scope = self._scope
        repository = Repository(scope.settings)
        repository.read(source)
        inventory = repository.describe(repository.documents)
        if scope.parent or scope.innermost is not scope:
            raise SchedError(
                "A twin replaces the whole cluster, so it cannot be loaded inside another scope, "
                "such as module_cluster. Move this test to a module of its own."
            )
        if self._inventory or scope.view.pods() or scope.write.edited_nodes():
            raise SchedError(
                "Call twin.load() once, before the test creates pods or changes nodes."
            )
        self._inventory, self._since = inventory, scope.view.changes.step()
        scope.stop_journalling()
        scope.reverts = True
        ties, settle = scope.components("a twin").ties, Settler(scope, carry_on=False)
        setup = Setup(ties="worst" if ties is None else ties, has_workers=scope.has_own_workers())
        with dispatching(scope):
            self._inventory = loaded = load(scope, inventory, setup, settle)
        self._grower = settle.grower
        remarks = [f"{each.workload} {each.message}".strip() for each in loaded.findings]
        for finding, remark in zip(loaded.findings, remarks, strict=True):
            if isinstance(finding.problem, ObjectRefused):
                raise InputError(remark)
        untried = unchecked(Result(loaded, scope.view.version)).values()
        self.notes = [*input_notes(loaded), *(f"not checked: {each}" for each in untried), *remarks]
        return Nodes(scope, map(name_of, scope.view.nodes()))

    def check(self, *, policy: Any = None, hpa: str = "min", **flags: Any) -> Result:
        """The trials of `k8s-sched check`, on the twin as it stands. Keywords are its flags.

        The changes of `restart`, `policy` and `hpa` are kept. Other trials are undone.
        """
        known = [each.name for each in fields(Flags)]
        for name in flags.keys() - known:
            hint = suggestion(name, known) or f". It takes policy, hpa, {', '.join(known)}"
            raise TypeError(f"check() has no flag {name!r}{hint}")
        if hpa not in ("min", "max"):
            raise InputError(f'hpa is "min" or "max", not {hpa!r}')
        if not self._inventory:
            raise SchedError("Call twin.load() before twin.check().")
        trials = Flags(**flags).trials()
        with dispatching(self._scope):
            return self._check(self._inventory, policy, hpa, trials)

    def _check(self, inventory: Inventory, policy: Any, hpa: str, trials: list[Trial]) -> Result:
        scope, settle = self._scope, Settler(self._scope, carry_on=False)
        settle(GOAL)
        for trial in trials:
            trial.validate(scope.view.nodes())
        if hpa == "max":
            autoscale(scope, inventory, settle, hpa)
        if self._grower:
            self._grower.grow(settle)
        run = RehearsalRun(scope, inventory, None, self._grower)
        run.check_placement(self._since)
        if policy is not None:
            run.deschedule(locate(scope.settings), _policy.load(policy))
        if trials:
            run.run_trials(trials)
            if not trials[-1].is_kept:
                run.revert()
        self._since = scope.view.changes.step()
        if (result := run.finish()).timed_out:
            raise gave_up("the twin", some(unchecked(result).values()))
        return result

    def namespace(self, name: str = "default") -> Namespace:
        """One of the loaded namespaces."""
        if name not in (known := self._scope.view.namespaces):
            raise InputError(f"The twin has no namespace {name!r}. It has: {some(known, 10)}")
        return Namespace(self._scope, name)
