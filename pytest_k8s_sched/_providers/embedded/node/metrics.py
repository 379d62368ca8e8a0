"""The metrics API, for the API server to pass requests on to. It serves what tests have set."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from ...._kube.connection import Connection
from ...._kube.kinds import NODE, POD
from ...._model.nodes import is_silent
from ...._model.pods import node_of, phase_of
from ...._model.resources.quantity import quantity
from ...._model.resources.requests import Amounts
from ...._objects import Obj, labels_of, name_of, namespace_of, timestamp, uid_of
from ..server import HttpsServer

GROUP, VERSION = "metrics.k8s.io", "v1beta1"
PATH = f"/apis/{GROUP}/{VERSION}"
SERVICE, NAMESPACE = "k8s-sched-metrics", "kube-system"

_KINDS = {"nodes": "NodeMetrics", "pods": "PodMetrics"}
Rule = tuple[Callable[[Obj], bool], Amounts]


def _quantities(amounts: Amounts) -> Obj:
    return {name: quantity(name, amounts.get(name, 0)) for name in ("cpu", "memory")}


class Metrics:
    """A metrics server on loopback, which only the API server may ask."""

    def __init__(self, connection: Connection, folder: Path) -> None:
        self._api, self._cache = connection.api, connection.cache
        self._rules: list[Rule] = []
        self.questions: Counter[str] = Counter()  # how often each pod was asked about, by its UID
        self.authority = (folder / "ca.crt").read_bytes()
        # Only the API server has a certificate from this authority.
        self._server = HttpsServer(folder, self._answer, certified_clients=True)
        self.port = self._server.server_address[1]

    def close(self) -> None:
        """Stop serving."""
        self._server.close()

    @contextmanager
    def reporting(self, applies: Callable[[Obj], bool], usage: Amounts) -> Iterator[None]:
        """For each resource, the latest rule that applies to a pod counts."""
        self._rules = [*self._rules, rule := (applies, usage)]
        try:
            yield
        finally:
            self._rules = [each for each in self._rules if each is not rule]
            if not self._rules:
                self.questions.clear()

    def _usage(self, pod: Obj) -> Amounts:
        return {k: v for applies, usage in self._rules if applies(pod) for k, v in usage.items()}

    def _is_measured(self, obj: Obj) -> bool:
        node = obj if NODE.matches(obj) else self._cache[NODE].get(node_of(obj) or "")
        return bool(node and not is_silent(node) and (node is obj or phase_of(obj) == "Running"))

    def _measure(self, objects: list[Obj]) -> Iterator[Obj]:
        totals: dict[str | None, Counter[str]] = {
            name_of(o): Counter() for o in objects if NODE.matches(o)
        }
        for pod in self._cache[POD].all() if totals else ():
            if node_of(pod) in totals and phase_of(pod) == "Running":
                totals[node_of(pod)].update(self._usage(pod))
        for obj in filter(self._is_measured, objects):
            if NODE.matches(obj):
                figures: Obj = {"usage": _quantities(totals[name_of(obj)])}
            else:  # all of it is the first container's
                containers = [
                    {"name": each["name"], "usage": _quantities({} if index else self._usage(obj))}
                    for index, each in enumerate(obj["spec"]["containers"])
                ]
                figures = {"containers": containers}
            identity = {"name": name_of(obj), "namespace": namespace_of(obj)}
            metadata = identity | {"labels": labels_of(obj)}
            yield {"metadata": metadata, "timestamp": timestamp(), "window": "1s", **figures}

    def _answer(self, target: str, body: bytes) -> Obj | None:
        url, header = urlsplit(target), {"apiVersion": f"{GROUP}/{VERSION}"}
        if url.path == PATH:
            resources = [
                {"name": name, "kind": kind, "namespaced": name == "pods", "verbs": ["get", "list"]}
                for name, kind in _KINDS.items()
            ]
            listed = {"groupVersion": header["apiVersion"], "resources": resources}
            return {"apiVersion": "v1", "kind": "APIResourceList", **listed}
        steps = url.path.removeprefix(f"{PATH}/").split("/")
        namespace = ""
        if steps[0] == "namespaces" and len(steps) > 2:
            _, namespace, *steps = steps
        if steps[0] not in _KINDS:
            return None
        kind, source = _KINDS[steps[0]], NODE if steps[0] == "nodes" else POD
        if steps[1:]:
            found = self._cache[source].get(steps[1], namespace)
            return next(
                (header | {"kind": kind} | m for m in self._measure([found] if found else [])), None
            )
        selectors = {k: v for k, v in parse_qsl(url.query) if k.endswith("Selector")}
        objects = self._api.items(source.path(namespace), selectors)
        items = list(self._measure(objects))
        with self._cache.lock:
            self.questions.update(map(uid_of, objects))
        self._cache.alarm()
        return header | {"kind": f"{kind}List", "metadata": {}, "items": items}
