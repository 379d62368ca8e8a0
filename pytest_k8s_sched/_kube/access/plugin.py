"""Running a kubeconfig's credential plugin, such as `aws eks get-token`."""

import base64
import os
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import orjson

from ..._errors import InputError, SchedError
from ..._objects import Obj
from .. import limits
from ..secrecy import Secret

_TIME_LIMIT = 300  # enough to log in with a browser
_SHARED = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url")


def _environment(entry: Obj, cluster: Obj, authority: bytes, interactive: bool) -> dict[str, str]:
    spec: Obj = {"interactive": interactive}
    if entry.get("provideClusterInfo"):
        spec["cluster"] = {key: cluster[key] for key in _SHARED if cluster.get(key)}
        if authority:
            spec["cluster"]["certificate-authority-data"] = base64.b64encode(authority).decode()
        for each in cluster.get("extensions") or ():
            if each["name"] == "client.authentication.k8s.io/exec":
                spec["cluster"]["config"] = each["extension"]
    request = {"kind": "ExecCredential", "apiVersion": entry["apiVersion"], "spec": spec}
    own = {each["name"]: each["value"] for each in entry.get("env") or ()}
    return {**os.environ, **own, "KUBERNETES_EXEC_INFO": orjson.dumps(request).decode()}


@contextmanager
def _relayed(say: Callable[[str], None], last: deque[str]) -> Iterator[int]:
    """A pipe whose lines are shown as they come: they may tell the user where to log in."""
    source, sink = os.pipe()

    def relay() -> None:
        with open(source, errors="replace") as lines:
            for line in filter(None, map(str.strip, lines)):
                last.append(line[:400])
                say(line)

    thread = threading.Thread(target=relay, name="k8s-sched-login", daemon=True)
    thread.start()
    try:
        yield sink
    finally:
        os.close(sink)
        thread.join(1)  # a browser that it started may keep the pipe open


def _status(output: bytes, version: str) -> Obj | str:
    """The credentials, or else what is wrong. Never the output itself, which may hold a token."""
    try:
        reply = orjson.loads(output)
        status = {key: Secret(value) for key, value in reply["status"].items() if value}
    except (ValueError, KeyError, TypeError, AttributeError):
        return "printed no ExecCredential with a status"
    if reply.get("apiVersion") != version:
        return f"answered with {reply.get('apiVersion')}, and the kubeconfig expects {version}"
    if "token" in status or {"clientCertificateData", "clientKeyData"} <= status.keys():
        return status
    return "gave neither a token nor a certificate with its key"


def run(entry: Obj, cluster: Obj, authority: bytes, say: Callable[[str], None]) -> Obj:
    """The `status` of the plugin's ExecCredential."""
    last: deque[str] = deque(maxlen=10)
    seconds = max(1, min(_TIME_LIMIT, limits.current().left_for_us()))
    try:
        interactive = entry.get("interactiveMode") != "Never" and os.isatty(0)
        with _relayed(say, last) as errors:
            done = subprocess.run(
                [entry["command"], *(entry.get("args") or ())],
                env=_environment(entry, cluster, authority, interactive),
                stdin=None if interactive else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=None if interactive else errors,
                timeout=seconds,
            )
        code = done.returncode
        result = f"exited with code {code}" if code else _status(done.stdout, entry["apiVersion"])
        del done  # from the locals that pytest can show
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InputError(
            "The kubeconfig's exec needs a command and an apiVersion, and text in args and env"
        ) from None
    except OSError as error:
        result = f"cannot be run: {error.strerror}"
        last.extend(str(entry.get("installHint") or "").splitlines())
    except subprocess.TimeoutExpired:
        result = f"did not end in {seconds:.0f} s"
    if isinstance(result, dict):
        return result
    said = "".join(f"\n  {line}" for line in last)
    raise SchedError(f"The kubeconfig's credential plugin {entry['command']} {result}{said}")
