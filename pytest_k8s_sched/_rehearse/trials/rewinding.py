"""Putting every pod back where it was before a trial."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial

from ..._actions.drain import budgets_of
from ..._actions.launch import await_adoptable
from ..._errors import ApiError
from ..._kube import kinds
from ..._kube.transport import retrying
from ..._model.exported import creatable
from ..._model.labels import KEEP_STATUS
from ..._model.pods import is_active, is_finished, node_of
from ..._objects import (
    Obj,
    annotations_of,
    controller_of,
    dig,
    full_name,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    uid_of,
)
from ..._session.scope import Scope
from ..input.adaptation import ENFORCE
from ..input.essentials import DEVICE_CLAIM
from ..loading.clearing import remove, see_pods
from ..loading.restoring import close_quota, recount, restore_claims, restore_pod
from ..loading.settler import Settler
from .fleet import Fleet
from .survey import cannot_start


def _is_refusal(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.status == 403


class Start:
    """The twin as it stands now, to come back to."""

    def __init__(self, scope: Scope, settle: Settler) -> None:
        self._scope, self._settle = scope, settle
        self.fleet = Fleet(scope)
        self._quotas, self._ranges, self._namespaces = scope.api.each(
            lambda kind: scope.api.items(kind.path()),
            (kinds.QUOTA, kinds.LIMIT_RANGE, kinds.NAMESPACE),
        )
        self._with_devices = any(dig(p, "spec", "resourceClaims") for p in scope.view.own_pods())
        self._remember()

    def _remember(self) -> None:
        scope = self._scope
        self._pods = {uid_of(pod): pod for pod in scope.view.own_pods()}
        self._claims = scope.api.items(DEVICE_CLAIM.path()) if self._with_devices else []
        # A Job waits for 10 s or more before it replaces a pod whose end it has noticed.
        tracked = (p for p in self._pods.values() if controller_of(p).get("kind") == "Job")
        untrack = partial(scope.write.patch, change={"metadata": {"finalizers": None}})
        scope.api.each(untrack, filter(is_active, tracked))

    def _matters(self, pod: Obj) -> bool:
        """A budget counts the finished pods that were loaded too."""
        if is_terminating(pod):
            return False
        if not is_finished(pod):
            return True
        return KEEP_STATUS in annotations_of(pod) and bool(budgets_of(self._scope, pod))

    def _placement(self, pods: Collection[Obj]) -> Counter[tuple[str, str | None]]:
        """Pods of one controller can stand in for each other."""
        return Counter(
            (controller_of(pod).get("uid") or full_name(pod), node_of(pod))
            for pod in filter(self._matters, pods)
        )

    @contextmanager
    def _unguarded(self, namespaces: Collection[str]) -> Iterator[None]:
        """Pods that stood need not meet today's rules, and a quota still counts the ones that go."""
        scope = self._scope
        quotas = [each for each in self._quotas if namespace_of(each) in namespaces]
        ranges = [each for each in self._ranges if namespace_of(each) in namespaces]
        secured = [
            n for n in self._namespaces if name_of(n) in namespaces and ENFORCE in labels_of(n)
        ]
        for quota in quotas:
            scope.write.patch(quota, {"status": {"hard": None}}, "status")
        scope.api.each(scope.write.delete, ranges)
        for each in secured:
            scope.write.patch(each, {"metadata": {"labels": {ENFORCE: None}}})
        yield
        for each in secured:
            scope.write.patch(each, {"metadata": {"labels": labels_of(each)}})
        scope.api.each(scope.write.create, map(creatable, ranges))
        for quota in quotas:
            close_quota(scope, quota)

    def _restore(self, pod: Obj) -> Obj:
        body = {
            key: value for key, value in pod.items() if key != "status" or not cannot_start(pod)
        }
        # Admission hears of a lifted rule a moment later, and has no watch.
        return retrying(_is_refusal)(restore_pod, self._scope, body)

    def _swap(self, *, scheduler_runs: bool) -> set[str]:
        """Returns the namespaces that it touched."""
        scope = self._scope
        see_pods(scope)
        present = {uid_of(pod): pod for pod in scope.view.own_pods()}
        kept = {
            uid: pod
            for uid, pod in present.items()
            if (old := self._pods.get(uid)) and is_active(pod) == is_active(old)
            if node_of(old) or is_finished(old)
            if pod["spec"].get("tolerations") == old["spec"].get("tolerations")
        }
        surplus = [pod for uid, pod in present.items() if uid not in kept]
        lost = [pod for uid, pod in self._pods.items() if uid not in kept and self._matters(pod)]
        touched = set(map(namespace_of, (*surplus, *lost)))
        with self._unguarded(touched):
            # Those that wait go first and return last, or they would take the others' room.
            remove(scope, [pod for pod in surplus if not node_of(pod)])
            remove(scope, filter(node_of, surplus))
            back = scope.api.each(self._restore, filter(node_of, lost))
            if waiting := [pod for pod in lost if not node_of(pod)]:
                if scheduler_runs:
                    scope.view.barrier()
                back += scope.api.each(self._restore, waiting)
            if self._with_devices:
                remove(scope, scope.api.items(DEVICE_CLAIM.path()))
                restore_claims(scope, self._claims, [*kept.values(), *back])
        return touched

    def _rest(self, touched: Collection[str]) -> None:
        await_adoptable(self._scope)
        recount(self._scope, [each for each in self._quotas if namespace_of(each) in touched])
        self._scope.view.barrier()
        self._settle("the twin to settle")

    def rewind(self) -> None:
        """Suspended controllers see each step afterwards, and nearly always end up content.

        Only where they do not are they restarted, which shows them the finished state alone.
        """
        scope, components = self._scope, self._scope.components("a trial")
        scope.write.restore_nodes()
        scope.failed.clear()
        if self.fleet.restore():
            self._settle("the nodes to return")
        wanted = self._placement(self._pods.values())
        if not self._with_devices:
            with components.controllers_paused():
                touched = self._swap(scheduler_runs=True)
            self._rest(touched)
        if self._with_devices or self._placement(scope.view.own_pods()) != wanted:
            with components.frozen(len(scope.view.nodes())):
                touched = self._swap(scheduler_runs=False)
            self._rest(touched)
        self._remember()
