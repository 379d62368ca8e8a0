"""Giving a control plane back after a test's twin, where that is quicker than a new one."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from ..._errors import SchedError, WaitTimeout
from ..._kube import kinds, limits, paths
from ..._kube.api import unless_gone
from ..._ledger import census, journal
from ..._ledger.undo import Circumstances, Steps, undo
from ..._model.pods import is_probe
from ..._objects import Obj, name_of, namespace_of
from ..._session.scope import Scope
from .clearing import clear

_MOST = 300  # pods and nodes
_SECONDS = 10
# What controllers make of the objects that we write.
_DERIVED = {
    *(kinds.POD.resource, kinds.REPLICA_SET.resource, kinds.JOB.resource, kinds.REVISION.resource),
    *(kinds.CLAIM.resource, kinds.VOLUME.resource, "volumeattachments.storage.k8s.io"),
    *("resourceclaims.resource.k8s.io", "endpointslices.discovery.k8s.io"),
}


class Vacating:
    """Made before the twin is loaded. Nothing is journalled after that, so it goes by comparison."""

    def __init__(self, scope: Scope) -> None:
        self._scope, session = scope, scope.session
        self._earlier = set(scope.view.namespaces)
        # Every scope leaves the cluster as it was, so one census serves all that start with a twin.
        bare = not (session.journal.of(scope.mark) or scope.outsiders.ungated)
        self._before = (bare and session.bare) or self._take(scope.api.served())
        if bare:
            session.bare = self._before

    def _take(self, wanted: Iterable[kinds.Kind]) -> dict[kinds.Kind, census.Census]:
        wanted = [kind for kind in wanted if kind.resource not in ("nodes", "endpoints")]
        found = self._scope.api.each(partial(census.of_kind, self._scope.api), wanted)
        return dict(zip(wanted, found, strict=True))

    def _differences(self, wanted: Iterable[kinds.Kind]) -> list[Obj]:
        """Without what the journal answers for."""
        session = self._scope.session
        entries = [e for e in session.journal.entries if e.get("namespace") != session.helpers]
        spared = {paths.parse(journal.path_of(entry)).object for entry in entries}
        homes = {entry["namespace"] for entry in entries if "namespace" in entry}

        def ignored(before: census.Census, path: str, obj: Obj) -> bool:
            home = name_of(obj) if kinds.NAMESPACE.matches(obj) else namespace_of(obj)
            usual = census.is_standard(obj) and path not in before
            return usual or path in spared or home in homes or is_probe(obj)

        return [
            entry
            for kind, now in self._take(wanted).items()
            for entry in census.compare(
                self._before[kind], now, partial(ignored, self._before[kind])
            )
        ]

    def _vacate(self) -> bool:
        scope, view = self._scope, self._scope.view
        touched = _DERIVED | view.written
        wanted = [kind for kind in self._before if kind.resource in touched]
        clear(scope, touched)
        scope.fleet("a twin").remove_nodes(map(name_of, view.nodes()))
        if found := self._differences(wanted):
            # Whatever else a namespace holds is among the differences, and goes before it.
            empty = dict.fromkeys(view.namespaces, ())
            known, steps = Circumstances(True, 0.0, empty, view.helpers), Steps()
            undo(scope.session.connection, found, steps, known)
            if steps.failures or self._differences(wanted):
                return False
        for name in {"default", *view.namespaces} - self._earlier:
            unless_gone(partial(scope.write.request, "DELETE", kinds.EVENT.path(name), None))
        return True

    def __call__(self) -> bool:
        """Whether all is as it was before the twin, but for the nodes, which each test orders."""
        view = self._scope.view
        special = (".admissionregistration.k8s.io", kinds.DEFINITION.resource)
        # Other clients may have written to any kind, and rules may refuse the clean-up.
        if self._scope.outsiders.ungated or any(each.endswith(special) for each in view.written):
            return False
        if len(view.pods()) + len(view.nodes()) <= _MOST:
            with suppress(SchedError, WaitTimeout), limits.under(limits.Limit("", _SECONDS)):
                return self._vacate()
        return False
