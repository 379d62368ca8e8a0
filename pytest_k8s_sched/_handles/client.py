"""The official client, tied into the test's barrier and clean-up."""

import re
from typing import Any
from urllib.parse import urlsplit

from .._kube import kubeconfig
from .._model.pods import template_of
from .._session import guards
from .._session.scope import Scope

_COLLECTION = re.compile(
    r"(?P<path>/(?:api/v1|apis/(?P<group>[^/]+)/[^/]+)(?:/namespaces/(?P<namespace>[^/]+))?/[^/]+)"
)
_NOT_STORED = ("authorization.k8s.io", "authentication.k8s.io")
_LEADS_TO_PODS = re.compile(r"/(pods|replicationcontrollers|apis/apps|apis/batch)\b")


def api_client(scope: Scope) -> Any:
    client = kubeconfig.client(scope.connection.kubeconfig)
    scope.exits.callback(client.close)
    send, prefix = client.rest_client.request, urlsplit(client.configuration.host).path

    def request(method: str, url: str, headers: Any = None, body: Any = None, **rest: Any) -> Any:
        parts = urlsplit(url)
        path = parts.path.removeprefix(prefix)
        if method != "GET" and "dryRun" not in parts.query:
            if _LEADS_TO_PODS.search(path):
                scope.barrier()
            else:
                scope.session.barrier.stale = True
            scope.history.opened()
            target = _COLLECTION.fullmatch(path)
            if (
                method == "POST"
                and target
                and isinstance(body, dict)
                and target["group"] not in _NOT_STORED
            ):
                if template := template_of(
                    {"kind": "Pod" if path.endswith("/pods") else "", **body}
                ):
                    guards.preemption(scope, template, body["spec"].get("replicas") or 1)
                if target["namespace"] not in scope.namespaces and not path.endswith("/bindings"):
                    body = scope.journalled(path, body)
        return send(method, url, headers=headers, body=body, **rest)

    client.rest_client.request = request
    return client
