"""Who we are: a kubeconfig's user, as kubectl reads it."""

import base64
import math
import os
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from ..._errors import InputError, SchedError
from ..._objects import Obj
from .. import kubeconfig
from ..secrecy import Secret
from . import plugin

_TOKEN_FILE_LIFE = 60


@dataclass(frozen=True)
class Credentials:
    """What proves who we are, and when that expires."""

    authorization: str = field(default="", repr=False)
    pem: bytes = field(default=b"", repr=False)  # a client certificate and its key
    expiry: float = field(default=math.inf, compare=False)


def content(entry: Obj, key: str) -> bytes:
    """What an entry holds under `key-data`, or in the file that it names under `key`."""
    try:
        if data := entry.get(f"{key}-data"):
            return base64.b64decode(data)
        return Path(entry[key]).read_bytes() if entry.get(key) else b""
    except OSError as error:
        raise InputError(f"The kubeconfig's {key}, {entry[key]}: {error.strerror}") from None
    except (ValueError, TypeError):
        raise InputError(f"The kubeconfig's {key}-data is not base64") from None


def _bearer(token: object) -> str:
    if not re.fullmatch(r"[ -~]*", text := Secret(str(token or "").strip())):
        raise InputError("The kubeconfig's token has characters that a header cannot hold")
    return text and Secret(f"Bearer {text}")


def _from_auth_provider(user: Obj) -> str:
    """The forerunner of credential plugins. The official client knows how to renew its tokens."""
    from kubernetes import client, config

    settings = client.Configuration()
    entries = kubeconfig.single("it", {"server": "https://localhost"}, user)
    problem = "it gives no token"
    try:
        config.load_kube_config_from_dict(entries, "it", settings, persist_config=False)
    except Exception as error:  # of the client, or of its OAuth library
        problem = type(error).__name__
    for auth in settings.auth_settings().values():
        return Secret(auth["value"])
    raise SchedError(f"The kubeconfig's auth-provider failed: {problem}. Log in again.")


class Login:
    """The source of a kubeconfig user's credentials, which keeps them until they expire."""

    def __init__(self, user: Obj, cluster: Obj, say: Callable[[str], None]) -> None:
        self._user, self._cluster, self._say = user, cluster, say
        self._lock = threading.Lock()
        self._held: Credentials | None = None

    def current(self, refused: Credentials | None = None) -> Credentials:
        """Valid credentials. Those that the server has `refused` are obtained anew."""
        with self._lock:
            if not self._held or self._held is refused or time.time() > self._held.expiry:
                self._held = self._obtain()
            return self._held

    def _obtain(self) -> Credentials:
        user, pem = self._user, b""
        if user.get("client-certificate") or user.get("client-certificate-data"):
            pem = content(user, "client-certificate") + b"\n" + content(user, "client-key")
        if user.get("tokenFile") and (os.path.exists(user["tokenFile"]) or not user.get("token")):
            token = _bearer(content(user, "tokenFile").decode("latin-1"))
            return Credentials(token, pem, time.time() + _TOKEN_FILE_LIFE)
        if user.get("token"):
            return Credentials(_bearer(user["token"]), pem)
        if user.get("username"):
            pair = Secret(f"{user['username']}:{user.get('password') or ''}")
            return Credentials(Secret(f"Basic {base64.b64encode(pair.encode()).decode()}"), pem)
        if user.get("auth-provider"):
            return Credentials(_from_auth_provider(user), pem)
        return self._from_plugin() if user.get("exec") and not pem else Credentials("", pem)

    def _from_plugin(self) -> Credentials:
        authority = content(self._cluster, "certificate-authority")
        status = plugin.run(self._user["exec"], self._cluster, authority, self._say)
        parts = [status.get(key) or "" for key in ("clientCertificateData", "clientKeyData")]
        try:
            end = status.get("expirationTimestamp")
            expiry = datetime.fromisoformat(end).timestamp() if end else math.inf
        except ValueError:
            raise SchedError(
                f"The credential plugin's expirationTimestamp is no time: {end}"
            ) from None
        return Credentials(_bearer(status.get("token")), "\n".join(parts).strip().encode(), expiry)
