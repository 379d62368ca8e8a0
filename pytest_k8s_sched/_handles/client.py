"""The official client, with its writes led through the scope's gate."""

import re
from contextlib import suppress
from io import BytesIO
from typing import Any
from urllib.parse import parse_qsl

import orjson
import urllib3

from .._documents.sources import read
from .._errors import ApiError
from .._kube.api import APPLY
from .._ledger.admission import is_rule
from .._objects import Obj
from .._session.gate import Request
from .._session.scope import Scope

_LEADS_TO_PODS = re.compile(r"/(pods|replicationcontrollers|apis/apps|apis/batch)\b")


def _decoded(content: str | bytes | None, form: str) -> Any:
    if not content or not ("json" in form or form == APPLY):
        return content
    with suppress(ValueError):
        content = orjson.loads(content)
    if form == APPLY and isinstance(content, str | bytes):
        return next(read(content if isinstance(content, str) else content.decode())).data
    return content


def api_client(scope: Scope) -> Any:
    """A `kubernetes.client.ApiClient` that is closed when the scope ends."""
    from .._kube.access import official  # the client is slow to import

    connection = scope.session.connection
    access = connection.api.transport.access

    def request(method: str, url: str, headers: Any, **rest: Any) -> urllib3.BaseHTTPResponse:
        path, _, text = url.partition("?")
        query, form = dict(parse_qsl(text)), headers.get("Content-Type", "application/json")
        body = _decoded(rest.get("body"), form)
        dry = "dryRun" in query or (isinstance(body, dict) and body.get("dryRun"))
        if str(query.get("watch")).lower() in ("true", "1"):
            scope.view.watchers.add(scope.mark)
        if method in ("GET", "HEAD", "OPTIONS") or dry or "/proxy" in path:
            return access.urlopen(method, url, headers, **rest)
        replies: list[urllib3.BaseHTTPResponse] = []

        def reply(status: int, reason: str | None, fields: Any, content: bytes) -> None:
            """Still unread, for the client to make its own result or error of."""
            eager = rest.get("preload_content", True)
            body = BytesIO(content)
            replies.append(
                urllib3.HTTPResponse(body, fields, status, reason=reason, preload_content=eager)
            )

        def send(checked: object) -> Obj:
            if isinstance(checked, dict | list):
                rest["body"] = orjson.dumps(checked)
            response = access.urlopen(method, url, headers, **rest)
            content, fields = response.data, response.headers.copy()
            for name in ("Content-Encoding", "Content-Length"):  # of what was sent, not of this
                fields.discard(name)
            reply(response.status, response.reason, fields, content)
            if not 200 <= response.status < 300:
                raise ApiError("", response.status)
            return connection.api.wrote(orjson.loads(content)) if content.startswith(b"{") else {}

        if not is_rule(path):
            scope.write.await_rules()
        if _LEADS_TO_PODS.search(path):
            scope.view.barrier()
        try:
            scope.write.gate.let_through(Request(method, path, body, query, form, send))
        except ApiError as error:
            if not replies:  # its dry run was refused
                status = {"kind": "Status", "message": str(error), "reason": error.reason}
                content = orjson.dumps(status | {"code": error.status})
                reply(error.status, error.reason, {"Content-Type": "application/json"}, content)
        return replies[-1]

    client = official.client(access, request)
    scope.exits.callback(client.close)
    return client
