"""Credentials that can read the cluster and evict only in the test's namespaces.

A policy's filters cannot promise that: a pod with the evict annotation overrides them.
"""

from contextlib import closing
from pathlib import Path

from .._errors import SchedError
from .._kube import kinds, kubeconfig
from .._kube.api import Api
from .._kube.transport import Transport, retrying
from .._objects import Obj, namespace_of, some, suffix
from .._session.scope import Scope

_READ = {
    "": ["nodes", "pods", "namespaces", "persistentvolumeclaims"],
    "scheduling.k8s.io": ["priorityclasses"],
    "policy": ["poddisruptionbudgets"],
    "metrics.k8s.io": ["nodes", "pods"],
}
_EVICT = [
    {"apiGroups": [""], "resources": ["pods/eviction"], "verbs": ["create"]},
    {
        "apiGroups": ["events.k8s.io"],
        "resources": ["events"],
        "verbs": ["create", "patch", "update"],
    },
]


class Confinement:
    """A service account that may read the cluster, and evict only the test's pods."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._name = scope, f"k8s-sched-descheduler-{suffix(8)}"
        self._granted: set[str] = set()
        self._file: Path | None = None

    def _binding(self, kind: kinds.Kind, role: str, namespace: str | None = None) -> Obj:
        account = {
            "kind": "ServiceAccount",
            "name": self._name,
            "namespace": self._scope.view.helpers,
        }
        return {
            **kind.header,
            "metadata": {"name": self._name, "namespace": namespace},
            "roleRef": {"kind": "ClusterRole", "name": f"{self._name}-{role}"},
            "subjects": [account],
        }

    def _set_up(self) -> Path:
        scope = self._scope
        read = [
            {"apiGroups": [g], "resources": r, "verbs": ["get", "list", "watch"]}
            for g, r in _READ.items()
        ]
        account = {
            **kinds.SERVICE_ACCOUNT.header,
            "metadata": {"name": self._name, "namespace": scope.view.helpers},
        }
        objects = [
            {
                **kinds.CLUSTER_ROLE.header,
                "metadata": {"name": f"{self._name}-{role}"},
                "rules": rules,
            }
            for role, rules in (("read", read), ("evict", _EVICT))
        ]
        for obj in (*objects, self._binding(kinds.CLUSTER_ROLE_BINDING, "read"), account):
            scope.write.create(obj)
        request = {"spec": {"expirationSeconds": 3600}}
        reply = scope.write.post(account, "token", request)
        file = scope.provider.folder / self._name
        scope.exits.callback(file.unlink, missing_ok=True)
        cluster = kubeconfig.cluster_of(scope.session.connection.kubeconfig)
        return kubeconfig.write(
            file, "descheduler", cluster, {"token": reply.pop("status")["token"]}
        )

    def kubeconfig(self) -> Path:
        """A file with that account's token, once its rights cover all the test's namespaces."""
        scope = self._scope
        file = self._file = self._file or self._set_up()
        if new := scope.view.namespaces - self._granted:
            scope.api.each(
                scope.write.create, [self._binding(kinds.ROLE_BINDING, "evict", n) for n in new]
            )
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
            if open_ones := [
                n or "all"
                for n, may in zip(others, api.each(may_evict, others), strict=True)
                if may
            ]:
                scope.settings.skip(
                    "this cluster lets any service account evict pods in foreign namespaces "
                    f"({some(open_ones)}), so the descheduler cannot be kept to the test's own"
                )
        return file
