"""Credentials that can read the cluster and evict only in the test's namespaces.

A policy's filters cannot promise that: a pod with the evict annotation overrides them.
"""

from contextlib import closing
from functools import partial
from itertools import compress
from pathlib import Path

from .._errors import SchedError
from .._kube import kinds, kubeconfig
from .._kube.api import Api
from .._kube.transport import Transport, retrying
from .._objects import Obj, namespace_of, some, suffix
from .._session.scope import Scope

_READ, _WRITE = ["get", "list", "watch"], ["create", "patch", "update"]
_CORE = ["nodes", "pods", "namespaces", "persistentvolumeclaims"]
# The rules of two ClusterRoles. The second is bound only in the test's namespaces.
_RULES = {
    "read": [
        {"apiGroups": [""], "resources": _CORE, "verbs": _READ},
        {"apiGroups": ["scheduling.k8s.io"], "resources": ["priorityclasses"], "verbs": _READ},
        {"apiGroups": ["policy"], "resources": ["poddisruptionbudgets"], "verbs": _READ},
        {"apiGroups": ["metrics.k8s.io"], "resources": ["nodes", "pods"], "verbs": _READ},
    ],
    "evict": [
        {"apiGroups": [""], "resources": ["pods/eviction"], "verbs": ["create"]},
        {"apiGroups": ["events.k8s.io"], "resources": ["events"], "verbs": _WRITE},
    ],
}


class Confinement:
    """A service account that may read the cluster, and evict only the test's pods."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._name = scope, f"k8s-sched-descheduler-{suffix(8)}"
        self._granted: set[str] = set()
        self._file: Path | None = None

    def _create(self, kind: kinds.Kind, name: str, namespace: str | None, **fields: object) -> Obj:
        metadata = {"name": name, "namespace": namespace}
        return self._scope.write.create({**kind.header, "metadata": metadata, **fields})

    def _bind(self, kind: kinds.Kind, role: str, namespace: str | None) -> None:
        home = self._scope.view.helpers
        account = {"kind": "ServiceAccount", "name": self._name, "namespace": home}
        reference = {"kind": "ClusterRole", "name": f"{self._name}-{role}"}
        self._create(kind, self._name, namespace, roleRef=reference, subjects=[account])

    def _set_up(self) -> Path:
        """Create the account with its right to read, and write its kubeconfig."""
        scope = self._scope
        for role, rules in _RULES.items():
            self._create(kinds.CLUSTER_ROLE, f"{self._name}-{role}", None, rules=rules)
        self._bind(kinds.CLUSTER_ROLE_BINDING, "read", None)
        account = self._create(kinds.SERVICE_ACCOUNT, self._name, scope.view.helpers)
        reply = scope.write.post(account, "token", {"spec": {"expirationSeconds": 3600}})
        file = scope.provider.folder / self._name
        scope.exits.callback(file.unlink, missing_ok=True)
        cluster = kubeconfig.cluster_of(scope.session.connection.kubeconfig)
        user = {"token": reply.pop("status")["token"]}
        return kubeconfig.write(file, "descheduler", cluster, user)

    def kubeconfig(self) -> Path:
        """A file with that account's token, once its rights cover all the test's namespaces."""
        scope = self._scope
        file = self._file = self._file or self._set_up()
        if new := scope.view.namespaces - self._granted:
            scope.api.each(partial(self._bind, kinds.ROLE_BINDING, "evict"), new)
            self._granted |= new
        foreign = {namespace_of(pod) for pod in scope.view.pods()} - scope.view.namespaces
        with closing(Api(Transport(file), self._scope.settings.say)) as api:

            def may_evict(namespace: str) -> bool:
                return api.may("create", kinds.POD, "eviction", namespace)

            def require_rights() -> None:
                if not api.may("watch", kinds.NODE) or not all(api.each(may_evict, new)):
                    raise SchedError("The descheduler's RBAC rules did not take effect.")

            # The authorizer has a cache of its own, which cannot be watched.
            retrying(lambda error: type(error) is SchedError, 20)(require_rights)
            others = ["", *sorted(foreign)]
            if open_ones := [n or "all" for n in compress(others, api.each(may_evict, others))]:
                scope.settings.skip(
                    "this cluster lets any service account evict pods in foreign namespaces "
                    f"({some(open_ones)}), so the descheduler cannot be kept to the test's own"
                )
        return file
