"""The way to the API server: through which proxy, and trusting whom."""

import ipaddress
import os
import ssl
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from urllib.parse import unquote

import urllib3
from urllib3.util import Url, parse_url

from ..._errors import InputError
from ..._objects import Obj
from .credentials import Credentials, content


def _url(text: str, what: str) -> Url:
    with suppress(ValueError):
        if (url := parse_url(text if "://" in text else f"http://{text}")).host:
            return url
    raise InputError(f"{what} is not a URL")  # it may hold a password


def _is_in(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False


def _is_loopback(host: str) -> bool:
    return host == "localhost" or _is_in(host, "127.0.0.0/8") or _is_in(host, "::1")


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name.lower(), "")


def _is_exempt(server: Url) -> bool:
    """NO_PROXY as Go reads it: networks, domains, `.only.below`, each with a port or without."""
    host, port = str(server.host), server.port or (443 if server.scheme == "https" else 80)
    for rule in filter(None, map(str.strip, _variable("no_proxy").lower().split(","))):
        name = rule.removesuffix(f":{port}").removeprefix("*")
        below = name if name.startswith(".") else f".{name}"
        if rule == "*" or _is_in(host, rule) or host == name or host.endswith(below):
            return True
    return _is_loopback(host)


def _proxy(cluster: Obj, server: Url) -> Url | None:
    origin, text = "The kubeconfig's proxy-url", cluster.get("proxy-url")
    if not text and not _is_exempt(server):
        origin = f"{server.scheme}_proxy".upper()
        text = _variable(origin)
    if not text:
        return None
    proxy = _url(text, origin)
    if proxy.scheme not in ("http", "https", "socks5", "socks5h"):
        raise InputError(f"{origin} must be http, https or socks5, not {proxy.scheme}")
    return proxy


class Route:
    """A kubeconfig's cluster entry: the server, the proxy on the way, and whom to trust."""

    def __init__(self, cluster: Obj) -> None:
        self.authority = content(cluster, "certificate-authority")
        self.verifies = cluster.get("insecure-skip-tls-verify") is not True
        if self.authority and not self.verifies:
            raise InputError(
                "The kubeconfig has both a certificate authority and insecure-skip-tls-verify. "
                "As for kubectl, remove one."
            )
        server = _url(cluster["server"], "The kubeconfig's server")
        if server.scheme not in ("http", "https"):
            raise InputError(f"The kubeconfig's server must be https or http, not {server.scheme}")
        path = (server.path or "").rstrip("/")
        self.server = Url(server.scheme, None, server.host, server.port, path).url
        self.server_name = cluster.get("tls-server-name") or None
        self._plain = server.scheme == "http"
        self.proxy = proxy = _proxy(cluster, server)
        # Credentials never cross a network in the clear.
        self.is_private = not self._plain or (_is_loopback(str(server.host)) and not proxy)
        self.label = self.server + (f" through the proxy {proxy.netloc}" if proxy else "")
        # Without a tunnel, an HTTP proxy needs the whole URL and its password in each request.
        forwarded = self._plain and proxy and "http" in str(proxy.scheme)
        self.prefix = self.server if forwarded else path
        self.headers = self._proxy_headers() if forwarded else {}

    def _proxy_headers(self) -> dict[str, str]:
        auth = self.proxy and self.proxy.auth
        return urllib3.make_headers(proxy_basic_auth=unquote(auth, "latin-1")) if auth else {}

    def _context(self, *, public: bool) -> ssl.SSLContext:
        # Not Python's default one: since 3.13 that refuses CAs without key identifiers.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # an intermediate may be the anchor
        context.hostname_checks_common_name = False
        if not self.verifies:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif public:
            context.load_default_certs()
        if self.authority:
            try:
                context.load_verify_locations(cadata=self.authority.decode("ascii", "ignore"))
            except (ssl.SSLError, ValueError):
                raise InputError("The kubeconfig's certificate-authority is not PEM") from None
        return context

    def _tls(self, credentials: Credentials, folder: Path) -> dict[str, Any]:
        context = self._context(public=not self.authority)
        if credentials.pem:
            with NamedTemporaryFile(dir=folder, buffering=0) as file:  # ssl reads only files
                file.write(credentials.pem)
                try:
                    context.load_cert_chain(file.name, password="")
                except ssl.SSLError:
                    raise InputError(
                        "The kubeconfig's client certificate and key are not a pair in PEM"
                    ) from None
        mode = context.verify_mode
        return {"ssl_context": context, "cert_reqs": mode, "server_hostname": self.server_name}

    def pool(self, credentials: Credentials, folder: Path) -> urllib3.HTTPConnectionPool:
        """A pool of connections to the server. A client certificate passes through `folder`."""
        options = {} if self._plain else self._tls(credentials, folder)
        options["maxsize"] = 32
        manager: urllib3.PoolManager
        if not (proxy := self.proxy):
            manager = urllib3.PoolManager(**options)
        elif "socks" in str(proxy.scheme):
            from urllib3.contrib.socks import SOCKSProxyManager

            name, _, password = map(unquote, (proxy.auth or "").partition(":"))
            # With the "h", the proxy looks up the server's name, as it does for kubectl.
            manager = SOCKSProxyManager(f"socks5h://{proxy.netloc}", name, password, **options)
        else:
            manager = urllib3.ProxyManager(
                f"{proxy.scheme}://{proxy.netloc}",
                proxy_headers=self._proxy_headers(),
                proxy_ssl_context=self._context(public=True) if proxy.scheme == "https" else None,
                **options,
            )
        return manager.connection_from_url(self.server)
