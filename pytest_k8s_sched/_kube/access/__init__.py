"""Reaching an API server as a kubeconfig says: its proxy, its TLS, and who we are."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import urllib3

from ..._errors import InputError
from ..._objects import Obj
from .. import kubeconfig
from .credentials import Credentials, Login
from .route import Route


def _impersonation(user: Obj) -> list[tuple[str, str]]:
    headers = [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    for key, values in (user.get("as-user-extra") or {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if user.get("as-uid"):
        headers.append(("Impersonate-Uid", user["as-uid"]))
    if user.get("as"):
        headers.append(("Impersonate-User", user["as"]))
    elif headers:
        raise InputError("The kubeconfig has as-groups, as-uid or as-user-extra without `as`")
    # Headers go out as Latin-1, and the server reads UTF-8.
    return [(name, value.encode().decode("latin-1")) for name, value in headers]


class _Headers(urllib3.HTTPHeaderDict):
    """HTTP headers whose values are never shown."""

    def __repr__(self) -> str:  # for the tracebacks that pytest prints
        return f"<headers {', '.join(self)}>"


class Access:
    """Authenticated connections to the API server that a kubeconfig names."""

    def __init__(self, config: Path, say: Callable[[str], None]) -> None:
        _, cluster, user = kubeconfig.chosen(config)
        self.folder = config.parent
        try:
            self.route = Route(cluster)
            self.login = Login(user if self.route.is_private else {}, cluster, say)
            self.impersonation = _impersonation(user)
        except (TypeError, AttributeError):
            raise InputError(
                "The kubeconfig's cluster or user has a field of the wrong type"
            ) from None
        self.label = self.route.label
        self._pools: dict[bytes, urllib3.HTTPConnectionPool] = {}
        self._lock = threading.Lock()

    def _pool(self, credentials: Credentials) -> urllib3.HTTPConnectionPool:
        """A connection keeps the client certificate that it was opened with."""
        with self._lock:
            if (key := credentials.pem) not in self._pools:
                self._pools = {key: self.route.pool(credentials, self.folder)}
            return self._pools[key]

    def urlopen(
        self, method: str, path: str, headers: Mapping[str, str], **options: Any
    ) -> urllib3.BaseHTTPResponse:
        """Send one request. If its credentials are refused, renew them and send it once more."""
        options |= {"redirect": False, "assert_same_host": False}

        def send(credentials: Credentials) -> urllib3.BaseHTTPResponse:
            fields = _Headers(headers)
            fields.extend(self.route.headers)
            if "Impersonate-User" not in fields:
                fields.extend(self.impersonation)
            if credentials.authorization:
                fields["Authorization"] = credentials.authorization
            url = self.route.prefix + path
            return self._pool(credentials).urlopen(method, url, headers=fields, **options)

        response = send(used := self.login.current())
        # A credential plugin need not say when its token ends.
        if response.status == 401 and (fresh := self.login.current(refused=used)) != used:
            response.drain_conn()
            return send(fresh)
        return response

    def close(self) -> None:
        """Close the connections."""
        for pool in self._pools.values():
            pool.close()
        self._pools = {}
