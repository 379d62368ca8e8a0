"""The embedded cluster as a copy of another."""

from .._documents.sources import Source, read
from .._errors import InputError, SchedError
from .._handles.namespace import Namespace
from .._handles.nodes import Nodes
from .._objects import name_of, some
from .._session.scope import Scope
from .input.sorting import take
from .loading.filling import Filling, Setup
from .loading.settler import Settler


class Twin:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._loaded = False
        self.notes: list[str] = []  # where the twin differs from its input

    def load(self, source: Source) -> Nodes:
        """Replace the nodes with the input's, load the rest, and wait until all has settled."""
        taken = take(read(source))
        scope = self._scope
        if scope.parent or scope.innermost is not scope:
            raise SchedError(
                "A twin replaces the whole cluster, so it cannot be loaded inside another scope, "
                "such as module_cluster. Move this test to a module of its own."
            )
        if self._loaded or scope.view.pods() or scope.write.edited_nodes():
            raise SchedError(
                "Call twin.load() once, before the test creates pods or changes nodes."
            )
        self._loaded = True
        scope.doom()
        Filling(scope, taken, Setup(), Settler(scope, carry_on=False)).run()
        if refused := [each for each in taken.findings if each.kind == "refused"]:
            raise InputError(f"{refused[0].workload} {refused[0].message}")
        told = [f"{each.workload} {each.message}".strip() for each in taken.findings]
        self.notes = taken.all_notes + told
        return Nodes(scope, map(name_of, scope.view.nodes()))

    def namespace(self, name: str = "default") -> Namespace:
        """One of the loaded namespaces."""
        if name not in self._scope.view.namespaces:
            raise InputError(
                f"The twin has no namespace {name!r}. It has: {some(self._scope.view.namespaces, 10)}"
            )
        return Namespace(self._scope, name)
