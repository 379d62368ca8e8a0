"""The official client, with its writes led through the scope's gate."""

import re
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import orjson

from .._documents.sources import read
from .._errors import ApiError
from .._kube import kubeconfig
from .._kube.api import APPLY
from .._ledger.admission import is_rule
from .._objects import Obj
from .._session.gate import Request
from .._session.scope import Scope

_LEADS_TO_PODS = re.compile(r"/(pods|replicationcontrollers|apis/apps|apis/batch)\b")


def _form(headers: Any, body: Any) -> str:
    """The content type, as the client settles it just before it sends."""
    form = str((headers or {}).get("Content-Type", ""))
    guessed = form == "application/json-patch+json" and not isinstance(body, list)
    return "application/strategic-merge-patch+json" if guessed else form


def api_client(scope: Scope) -> Any:
    connection = scope.session.connection
    client = kubeconfig.client(connection.kubeconfig)
    scope.exits.callback(client.close)
    official, prefix = client.rest_client.request, urlsplit(client.configuration.host).path

    def request(method: str, url: str, headers: Any = None, body: Any = None, **rest: Any) -> Any:
        parts = urlsplit(url)
        path = parts.path.removeprefix(prefix)
        query = dict(parse_qsl(parts.query)) | dict(rest.get("query_params") or ())
        dry = "dryRun" in query or (isinstance(body, dict) and body.get("dryRun"))
        if str(query.get("watch")).lower() in ("true", "1"):
            scope.view.watchers.add(scope.mark)
        if method in ("GET", "HEAD", "OPTIONS") or dry or "/proxy" in path:
            return official(method, url, headers=headers, body=body, **rest)
        form, responses = _form(headers, body), []
        if form == APPLY and isinstance(body, str | bytes):
            body = next(read(body if isinstance(body, str) else body.decode())).data

        def send(checked: Request) -> Obj:
            response = official(method, url, headers=headers, body=checked.body, **rest)
            responses.append(response)
            if not 200 <= response.status < 300:
                raise ApiError("", response.status)
            content = response.read()
            return connection.api.wrote(orjson.loads(content)) if content.startswith(b"{") else {}

        if not is_rule(path):
            scope.write.await_rules()
        if _LEADS_TO_PODS.search(path):
            scope.view.barrier()
        try:
            scope.write.gate.let_through(Request(method, path, body, query, form), send)
        except ApiError as error:
            if not responses:  # its dry run was refused, and the caller expects the client's error
                raise _official(error) from None
        return responses[-1]

    client.rest_client.request = request
    return client


def _official(error: ApiError) -> Exception:
    from kubernetes.client import ApiException

    refusal: Exception = ApiException(error.status, error.reason, body=str(error))
    return refusal
