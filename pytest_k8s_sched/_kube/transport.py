"""HTTP to the API server, over the official client's connections and credentials."""

import threading
import time
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import orjson
import urllib3
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_exponential

from .._errors import ApiError
from . import kubeconfig, limits

PATIENCE = 60.0
Query = Mapping[str, object]
_ONCE = urllib3.Retry(False)
_READ = 90
_TIMEOUT, _WATCH_TIMEOUT = (urllib3.Timeout(connect=10, read=read) for read in (_READ, 330))


def is_passing(error: BaseException) -> bool:
    """Whether the same request may well succeed in a moment."""
    if not isinstance(error, ApiError) or is_budget_refusal(error):
        return False
    if "failed to create typed patch object" in str(error):  # a bad manifest, reported as 500
        return False
    return error.status in (0, 429, 500, 502, 503, 504) and error.reason != "TLS"


def is_conflict(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.status == 409 and error.reason != "AlreadyExists"


def is_budget_refusal(error: ApiError) -> bool:
    texts = ("violate the pod's disruption budget", "more than one PodDisruptionBudget")
    return any(text in str(error) for text in texts)


def retrying(when: Callable[[BaseException], bool], patience: float = PATIENCE) -> Retrying:
    return Retrying(
        retry=retry_if_exception(when),
        wait=wait_exponential(multiplier=0.002, exp_base=1.5, max=0.5),
        stop=stop_after_delay(min(patience, limits.current().left_for_us())),
        reraise=True,
    )


class _Secret(str):
    def __repr__(self) -> str:  # pytest prints the arguments and locals of failing frames
        return "'<credential>'"


class _Client:
    """The official client's pool for its server, looked up once rather than for each request."""

    def __init__(self, config: Path) -> None:
        official = kubeconfig.client(config)
        self.configuration = official.configuration
        self.manager: urllib3.PoolManager = official.rest_client.pool_manager
        server = self.configuration.host
        self.pool: urllib3.HTTPConnectionPool = self.manager.connection_from_url(server)
        # A proxy needs the whole URL of a plain request.
        self.prefix = server if self.pool.scheme == "http" else urlsplit(server).path


class Transport:
    def __init__(self, config: Path, check_health: Callable[[], None] = lambda: None) -> None:
        self.config = config
        self.check_health = check_health
        self._client = _Client(config)
        self._lock = threading.Lock()
        self._date = ("", 0.0)

    def now(self) -> float:
        """The server's clock, to the second. Machines that share a cluster may disagree."""
        date, seen = self._date
        if not date:
            return time.time()
        return parsedate_to_datetime(date).timestamp() + time.monotonic() - seen

    def open(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Query | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        stream: bool = False,
    ) -> urllib3.BaseHTTPResponse:
        """One attempt. Anything but success raises ApiError."""
        url = f"{path}?{urlencode(query)}" if query else path
        content = None if body is None else orjson.dumps(body)
        headers = {
            "Accept": "application/json",
            "Content-Type": "application/json",
            **(headers or {}),
        }
        client = self._client
        response = self._send(client, method, url, content, headers, stream)
        if response.status == 401:
            # A credential plugin need not say when its token ends.
            self._client = client = _Client(self.config)
            response = self._send(client, method, url, content, headers, stream)
        if date := response.headers.get("Date"):
            self._date = (date, time.monotonic())
        if response.status >= 500:
            self.check_health()
        if response.status >= 300:
            raise _refusal(method, path, response)
        return response

    def _send(
        self,
        client: _Client,
        method: str,
        url: str,
        content: bytes | None,
        headers: dict[str, str],
        stream: bool,
    ) -> urllib3.BaseHTTPResponse:
        with self._lock:  # runs the credential plugin when its token has expired
            for auth in client.configuration.auth_settings().values():
                headers[auth["key"]] = _Secret(auth["value"])
        limit, timeout = limits.current(), _WATCH_TIMEOUT if stream else _TIMEOUT
        if not stream and (left := limit.left_for_us()) < _READ:
            timeout = urllib3.Timeout(total=max(left, 1))
        try:
            return client.pool.urlopen(
                method,
                client.prefix + url,
                body=content,
                headers=headers,
                retries=_ONCE,
                redirect=False,
                assert_same_host=False,
                preload_content=not stream,
                timeout=timeout,
            )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause = str(error)
        self.check_health()
        if limit.left_for_us() <= 0:
            raise limit.exceeded(f"the API server does not answer {method} {url}")
        reason = "TLS" if "CERTIFICATE_VERIFY_FAILED" in cause else ""
        raise ApiError(f"No reply from {client.configuration.host}: {cause}", 0, reason)

    def close(self) -> None:
        self._client.manager.clear()


def _refusal(method: str, path: str, response: urllib3.BaseHTTPResponse) -> ApiError:
    try:
        status = orjson.loads(response.data)
        message, reason = status["message"], status.get("reason", "")
    except (ValueError, KeyError, TypeError):
        message, reason = f"{method} {path}: {response.data[:200]!r}", ""
    return ApiError(f"{message} (HTTP {response.status})", response.status, reason)
