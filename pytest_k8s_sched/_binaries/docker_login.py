"""The login that `docker login` has stored for a registry."""

import base64
import json
import os
import subprocess
from pathlib import Path

_HUB = "https://index.docker.io/v1/"


def _host(key: str) -> str:
    return key.rpartition("://")[2].partition("/")[0]


def login_for(registry: str) -> tuple[bytes, bytes] | None:
    """The user name and password for a registry, if Docker has any."""
    file = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker") / "config.json"
    if not file.exists():
        return None
    server = _HUB if registry == "docker.io" else registry
    try:
        config = json.loads(file.read_bytes().strip() or "{}")
        if helper := (config.get("credHelpers") or {}).get(server) or config.get("credsStore"):
            command = [f"docker-credential-{helper}", "get"]
            done = subprocess.run(command, input=server.encode(), capture_output=True, timeout=60)
            reply = {} if done.returncode else json.loads(done.stdout)  # it fails if it has none
            return (reply["Username"].encode(), reply["Secret"].encode()) if reply else None
        for key, entry in (config.get("auths") or {}).items():
            if _host(key) == _host(server) and entry.get("auth"):
                name, _, password = base64.b64decode(entry["auth"]).partition(b":")
                return name, password
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ValueError(f"the login in {file} cannot be had: {error}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ValueError(
            f"{file} or its credential helper gives no login that can be read"
        ) from None
    return None
