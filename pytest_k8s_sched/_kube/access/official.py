"""The official client, on our connections and credentials."""

from collections.abc import Callable
from typing import Any

import urllib3
from kubernetes.client import ApiClient, Configuration

from ..kubeconfig import write_private
from . import Access

# Takes what `Access.urlopen` takes. Unlike the client's own methods, that is alike in every release.
Send = Callable[..., urllib3.BaseHTTPResponse]


class _Borrowed(urllib3.PoolManager):
    """A pool for the official client that sends each request through our connections."""

    def __init__(self, server: str, send: Send) -> None:
        super().__init__()
        self._server, self._send = server, send

    def urlopen(self, method: str, url: str, redirect: bool = True, **options: Any) -> Any:  # type: ignore[override]
        """Send a request, which must be for the cluster under test."""
        if not url.startswith(f"{self._server}/"):
            raise ValueError(f"{url} is not on the cluster under test")
        path = url.removeprefix(self._server)
        return self._send(method, path, options.pop("headers", None) or {}, **options)


def _configuration(access: Access) -> Any:
    """What `kubernetes.stream` needs, for it opens connections of its own."""
    route, settings = access.route, Configuration()

    def file(name: str, content: bytes) -> str | None:
        if content:
            write_private(access.folder / name, content)
        return str(access.folder / name) if content else None

    def refresh(settings: Any) -> None:
        if header := access.login.current().authorization:
            settings.api_key = dict.fromkeys(("authorization", "BearerToken"), header)

    settings.host, settings.proxy = route.server, None
    settings.verify_ssl, settings.tls_server_name = route.verifies, route.server_name
    settings.ssl_ca_cert = file("client-ca.pem", route.authority)
    # A stream cannot impersonate, and must not have more rights than the user chose.
    if not access.impersonation:
        settings.cert_file = settings.key_file = file("client.pem", access.login.current().pem)
        settings.refresh_api_key_hook = refresh
        refresh(settings)
    return settings


def client(access: Access, send: Send | None = None) -> Any:
    """An ApiClient whose requests go through `send`, or else straight through `access`."""
    official = ApiClient(_configuration(access))
    official.configuration.proxy = access.route.proxy and access.route.proxy.url
    official.rest_client.pool_manager = _Borrowed(access.route.server, send or access.urlopen)
    return official
