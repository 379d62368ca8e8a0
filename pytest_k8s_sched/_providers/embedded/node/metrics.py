"""The metrics API, for the API server to pass requests on to. It serves what tests have set."""

import ssl
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import orjson

from ...._errors import ApiError
from ...._kube.connection import Connection
from ...._kube.kinds import NODE, POD
from ...._model.nodes import is_silent
from ...._model.pods import node_of, phase_of
from ...._model.resources.quantity import quantity
from ...._model.resources.requests import Amounts
from ...._objects import Obj, labels_of, name_of, namespace_of, timestamp, uid_of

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
        context = ssl.create_default_context(
            ssl.Purpose.CLIENT_AUTH, cadata=self.authority.decode()
        )
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_cert_chain(folder / "server.crt", folder / "server.key")
        self._server = _HttpsServer(context, self._answer)
        self.port = self._server.server_address[1]
        threading.Thread(
            target=self._server.serve_forever, args=[0.1], name="k8s-sched-metrics", daemon=True
        ).start()

    def close(self) -> None:
        """Stop serving."""
        self._server.shutdown()
        self._server.server_close()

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

    def _answer(self, target: str) -> Obj | None:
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


class _HttpsServer(ThreadingHTTPServer):
    """Serves `answer` over TLS."""

    def __init__(self, context: ssl.SSLContext, answer: Callable[[str], Obj | None]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.socket = context.wrap_socket(
            self.socket, server_side=True, do_handshake_on_connect=False
        )
        self.answer = answer

    def finish_request(self, *arguments: Any) -> None:
        """Serve one connection, in a thread that waits do not take for one of the test's."""
        threading.current_thread().name = "k8s-sched-metrics"
        super().finish_request(*arguments)

    def handle_error(self, *_: Any) -> None:
        """A client that is refused, or has left, is no news."""


class _Handler(BaseHTTPRequestHandler):
    """Turns one request into a call of `answer`."""

    server: _HttpsServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        """Reply with the answer, or with a Status that says why there is none."""
        try:
            answer = self.server.answer(self.path)
            code, message = (200, "") if answer else (404, f"no metrics at {self.path}")
        except ApiError as error:
            answer, code, message = None, error.status or 503, str(error)
        failure = {"apiVersion": "v1", "kind": "Status", "status": "Failure"}
        body = orjson.dumps(answer or failure | {"code": code, "message": message})
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Log nothing."""
