"""HTTP to the API server, with its refusals as errors."""

import time
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime
from pathlib import Path
from urllib.parse import urlencode

import orjson
import urllib3
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_exponential

from .._errors import ApiError
from . import limits
from .access import Access
from .secrecy import without_environment

PATIENCE = 60.0
Query = Mapping[str, object]
_JSON = {"Accept": "application/json", "Content-Type": "application/json"}
_ONCE = urllib3.Retry(False)
_READ = 90
_TIMEOUT, _WATCH_TIMEOUT = (urllib3.Timeout(connect=10, read=read) for read in (_READ, 330))


def is_transient(error: BaseException) -> bool:
    """Whether the same request may well succeed in a moment."""
    if not isinstance(error, ApiError) or is_budget_refusal(error):
        return False
    if "failed to create typed patch object" in str(error):  # a bad manifest, reported as 500
        return False
    is_final = error.reason in ("TLS", "Unavailable")
    return error.status in (0, 429, 500, 502, 503, 504) and not is_final


def is_conflict(error: BaseException) -> bool:
    """Whether somebody else has changed the object meanwhile."""
    return isinstance(error, ApiError) and error.status == 409 and error.reason != "AlreadyExists"


def is_budget_refusal(error: ApiError) -> bool:
    """Whether a PodDisruptionBudget has refused an eviction."""
    texts = ("violate the pod's disruption budget", "more than one PodDisruptionBudget")
    return any(text in str(error) for text in texts)


def retrying(when: Callable[[BaseException], bool], patience: float = PATIENCE) -> Retrying:
    """Runs a call again after each error that `when` accepts, for `patience` seconds at most."""
    return Retrying(
        retry=retry_if_exception(when),
        wait=wait_exponential(multiplier=0.002, exp_base=1.5, max=0.5),
        stop=stop_after_delay(min(patience, limits.current().left_for_us())),
        reraise=True,
    )


class Transport:
    """Single requests to one API server, within the current time limit."""

    def __init__(
        self,
        config: Path,
        check_health: Callable[[], None] | None = None,
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        """Only a server that we run ourselves has a `check_health`."""
        self.config = config
        self.check_health = check_health or (lambda: None)
        self.access = Access(config, say)
        self._ours = check_health is not None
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
        response = self._send(method, url, content, {**_JSON, **(headers or {})}, stream)
        if date := response.headers.get("Date"):
            self._date = (date, time.monotonic())
        if response.status >= 500:
            self.check_health()
        if response.status >= 300:
            error = _refusal(method, path, response)
            if is_transient(error) and not self._ours:  # hurrying our own server harms nobody
                _heed_retry_after(error, response.headers.get("Retry-After", ""))
            raise error
        return response

    def _send(
        self, method: str, url: str, content: bytes | None, headers: dict[str, str], stream: bool
    ) -> urllib3.BaseHTTPResponse:
        limit, timeout = limits.current(), _WATCH_TIMEOUT if stream else _TIMEOUT
        if not stream and (left := limit.left_for_us()) < _READ:
            timeout = urllib3.Timeout(total=max(left, 1))
        try:
            return self.access.urlopen(
                method,
                url,
                body=content,
                headers=headers,
                retries=_ONCE,
                preload_content=not stream,
                timeout=timeout,
            )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause = str(error)
        self.check_health()
        if limit.left_for_us() <= 0:
            raise limit.exceeded(f"the API server does not answer {method} {url}")
        reason = "TLS" if "CERTIFICATE_VERIFY_FAILED" in cause else ""
        raise ApiError(f"No reply from {self.access.label}: {cause}", 0, reason)

    def close(self) -> None:
        """Close the connections."""
        self.access.close()


def _heed_retry_after(error: ApiError, retry_after: str) -> None:
    """Wait as long as the server asks, so that no caller's next attempt comes sooner."""
    if not retry_after.isdecimal():  # Kubernetes never gives a date
        return
    seconds, limit = int(retry_after), limits.current()
    asks = f"{error}. The API server asks for a pause of {seconds} s"
    if seconds > limit.left_for_us():
        raise limit.exceeded(asks)
    if seconds > PATIENCE:
        raise ApiError(asks, error.status, "Unavailable")
    time.sleep(seconds)


def _refusal(method: str, path: str, response: urllib3.BaseHTTPResponse) -> ApiError:
    try:
        status = orjson.loads(response.data)
        message, reason = status["message"], status.get("reason", "")
    except (ValueError, KeyError, TypeError):
        message, reason = f"{method} {path}: {response.data[:200]!r}", ""
    return ApiError(
        f"{without_environment(str(message))} (HTTP {response.status})", response.status, reason
    )
