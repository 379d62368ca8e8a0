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
from ...._objects import Obj, grouped, labels_of, name_of, namespace_of, timestamp, uid_of
from ..server import HttpsServer

GROUP, VERSION = "metrics.k8s.io", "v1beta1"
PATH = f"/apis/{GROUP}/{VERSION}"
SERVICE, NAMESPACE = "k8s-sched-metrics", "kube-system"

_KINDS = {"nodes": "NodeMetrics", "pods": "PodMetrics"}
Rule = tuple[Callable[[Obj], bool], Amounts]


def _quantities(amounts: Amounts) -> Obj:
    return {name: quantity(name, amounts.get(name, 0)) for name in ("cpu", "memory")}


def _reports(node: Obj | None) -> bool:
    return bool(node and not is_silent(node))


def _is_running(pod: Obj) -> bool:
    return phase_of(pod) == "Running"


def _sample(obj: Obj, **figures: object) -> Obj:
    metadata = {"name": name_of(obj), "namespace": namespace_of(obj), "labels": labels_of(obj)}
    return {"metadata": metadata, "timestamp": timestamp(), "window": "1s", **figures}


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
        """Report that usage for these pods inside the block. For each resource, the last rule counts."""
        self._rules = [*self._rules, rule := (applies, usage)]
        try:
            yield
        finally:
            self._rules = [each for each in self._rules if each is not rule]
            if not self._rules:
                self.questions.clear()

    def _usage(self, pod: Obj) -> Amounts:
        return {k: v for applies, usage in self._rules if applies(pod) for k, v in usage.items()}

    def _of_nodes(self, nodes: list[Obj]) -> Iterator[Obj]:
        running = grouped(filter(_is_running, self._cache[POD].all()), node_of)
        for node in filter(_reports, nodes):
            total: Counter[str] = Counter()
            for pod in running.get(name_of(node), ()):
                total.update(self._usage(pod))
            yield _sample(node, usage=_quantities(total))

    def _of_pods(self, pods: list[Obj]) -> Iterator[Obj]:
        for pod in filter(_is_running, pods):
            if _reports(self._cache[NODE].get(node_of(pod) or "")):
                containers = [  # all of its usage is the first one's
                    {"name": each["name"], "usage": _quantities({} if index else self._usage(pod))}
                    for index, each in enumerate(pod["spec"]["containers"])
                ]
                yield _sample(pod, containers=containers)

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
        kind = _KINDS[steps[0]]
        source, measure = (NODE, self._of_nodes) if steps[0] == "nodes" else (POD, self._of_pods)
        if steps[1:]:
            found = self._cache[source].get(steps[1], namespace)
            sample = next(measure([found]), None) if found else None
            return sample and header | {"kind": kind} | sample
        selectors = {k: v for k, v in parse_qsl(url.query) if k.endswith("Selector")}
        objects = self._api.items(source.path(namespace), selectors)
        items = list(measure(objects))
        with self._cache.lock:
            self.questions.update(map(uid_of, objects))
        self._cache.alarm()
        return header | {"kind": f"{kind}List", "metadata": {}, "items": items}
