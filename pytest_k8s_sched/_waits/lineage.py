"""The pods and controllers that some objects lead to."""

from collections.abc import Callable, Sequence
from functools import partial

from .._actions.launch import is_custom
from .._model.controllers import WorkloadState, size_of
from .._objects import Obj, namespace_of, uid_of
from .._session.scope import Scope
from .._sync.view import View


def may_own(root: Obj) -> bool:
    """Whether it may lead to pods through objects that we do not watch."""
    return root["kind"] == "CronJob" or is_custom(root)


class Lineage:
    """Some objects, called its roots, and all that they own at any remove."""

    def __init__(self, scope: Scope, name: str, namespace: str, roots: Sequence[Obj]) -> None:
        self.scope, self.name, self.namespace = scope, name, namespace
        self._given = {uid_of(root): root for root in roots if namespace_of(root)}
        self._deep = any(map(may_own, roots))

    @property
    def view(self) -> View:
        """The view of its scope. Raises once the scope has ended."""
        return self.scope.view

    @property
    def roots(self) -> dict[str, Obj]:
        """The roots as they were created, by the UIDs that they have now."""
        heir = self.view.history.heir
        return {heir(uid): root for uid, root in self._given.items()}

    def includes(self) -> Callable[[Obj], bool]:
        """A test of whether an object belongs to it."""
        return partial(self.view.history.descends, roots=self.roots, fetch=self._deep)

    def pods(self) -> list[Obj]:
        """Its pods that exist now."""
        return list(filter(self.includes(), self.view.pods(self.namespace)))

    def size(self) -> int:
        """How many pods it has or wants. A wait's default limit grows with that."""
        self.view.sync()
        return sum(map(size_of, self.workloads()))

    def workloads(self) -> list[WorkloadState]:
        """Its top controllers and bare pods."""
        found, roots, is_mine = [], self.roots, self.includes()
        for workload in self.view.workloads(self.namespace):
            if is_mine(workload.owner):
                found.append(workload)
            else:  # a ReplicaSet of a Deployment, or a pod of a controller, taken on its own
                found += [each for each in workload.sets if uid_of(each.owner) in roots]
                found += [WorkloadState(p, [p]) for p in workload.pods if uid_of(p) in roots]
        return found
