"""What several test modules need."""

import json
import os
import select
import shlex
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import pytest

from pytest_k8s_sched._binaries import control_plane
from pytest_k8s_sched._kube import kinds, kubeconfig
from pytest_k8s_sched._kube.connection import Connection
from pytest_k8s_sched._providers.workspace import Workspace
from pytest_k8s_sched._settings import Settings

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
COMMAND = [sys.executable, "-m", "pytest_k8s_sched"]
PYTEST = [
    sys.executable,
    "-m",
    "pytest",
    "-p",
    "no:cacheprovider",
    "-p",
    "no:hypothesispytest",
    "-rs",
]


def command(*arguments, **options):
    arguments = [*COMMAND, *map(str, arguments)]
    return subprocess.run(arguments, capture_output=True, text=True, timeout=300, **options)


def checked(*arguments, **options):
    """The exit code and JSON result of `k8s-sched check`. It tries no cure, unless asked to."""
    done = command("check", "--json", "--warm", "--cure-time=0", *arguments, **options)
    assert done.returncode in (0, 1), done.stderr
    return done.returncode, json.loads(done.stdout)


def require_version(scope, minor, why):
    if scope.view.minor < minor:
        pytest.skip(f"needs Kubernetes 1.{minor}, for {why}")


def binaries():
    return control_plane.locate(Settings())


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def wrapper(path, program, *flags):
    return script(path, f'exec {shlex.quote(str(program))} "$@" {shlex.join(flags)}')


def read_until(process, text):
    lines = []
    for line in process.stdout:
        if text in line:
            return line
        lines.append(line)
    raise AssertionError(f"the output ended without {text!r}:\n{''.join(lines)}")


@contextmanager
def started(*arguments, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    options["preexec_fn"] = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(list(map(str, arguments)), text=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def cluster_up(file, *arguments):
    with started(*COMMAND, "up", "--kubeconfig", file, *arguments) as process:
        read_until(process, "export KUBECONFIG")
        yield process


@contextmanager
def admin(file):
    """A client of our own that is no test run."""
    with closing(Workspace()) as workspace:
        kubeconfig.extract(Path(file), None, workspace.path / "config")
        with closing(Connection(workspace.path / "config", Settings())) as connection:
            connection.cache.start([kinds.NODE, kinds.POD])
            yield connection


def definition(kind, scope="Namespaced"):
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.example.com"},
        "spec": {"group": "example.com", "scope": scope, "names": names, "versions": [version]},
    }


def state(api):
    """All that a test run must leave as it was."""

    def names(kind):
        live = (each["metadata"] for each in api.items(kind.path()))
        return sorted(m["name"] for m in live if "deletionTimestamp" not in m)

    def node_state(node):
        metadata, status = node["metadata"], node["status"]
        return (
            metadata["labels"],
            metadata.get("annotations"),
            node["spec"],
            status["capacity"],
            status["allocatable"],
        )

    return {
        "nodes": {n["metadata"]["name"]: node_state(n) for n in api.items(kinds.NODE.path())},
        "pods": {
            p["metadata"]["uid"]: p["spec"].get("nodeName") for p in api.items(kinds.POD.path())
        },
        "records": sorted(
            c["metadata"]["name"] for c in api.items(kinds.CONFIG_MAP.path("default"))
        ),
        **{
            kind.plural: names(kind)
            for kind in (
                kinds.NAMESPACE,
                kinds.PRIORITY_CLASS,
                kinds.RUNTIME_CLASS,
                kinds.VOLUME,
                kinds.CLUSTER_ROLE,
                kinds.CLUSTER_ROLE_BINDING,
            )
        },
    }


def stored(scope):
    """Every object, apart from what the control plane keeps up by itself."""
    own = ("Lease", "Endpoints", "EndpointSlice", "ClusterRole", "IPAddress", "ServiceCIDR")
    usual = ("kube-root-ca.crt", "extension-apiserver-authentication", "kubernetes")
    found = {}
    for kind in scope.api.served():
        for obj in scope.api.items(kind.path()) if kind.name not in own else ():
            del obj["metadata"]["resourceVersion"]
            name = obj["metadata"]["name"]
            if name not in usual and (kind.name, name) != ("ServiceAccount", "default"):
                found[scope.api.path_of(obj)] = obj
    return found


def processes_in(folder):
    """Ids and names of the processes that work in this folder or below."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if Path(os.readlink(entry / "cwd")).is_relative_to(folder):
                found[int(entry.name)] = (entry / "comm").read_text().strip()
        except OSError:
            continue
    return found


def has_ended(pid, seconds=30):
    try:
        handle = os.pidfd_open(pid)
    except ProcessLookupError:
        return True
    try:
        return bool(select.select([handle], [], [], seconds)[0])
    finally:
        os.close(handle)


def pod_spec(**fields):
    requests = fields.pop("requests", {})
    container = {"name": "c", "image": "pause", "resources": {"requests": requests}}
    return {"containers": [container], **fields}


def pod(name, namespace=None, labels=None, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels or {}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec(**fields)}


def owner(kind, name, replicas=None, namespace=None, pods=None, **spec):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pods or pod_spec()}
    spec |= {"selector": {"matchLabels": labels}, "template": template}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace},
        "spec": spec | ({} if replicas is None else {"replicas": replicas}),
    }


def node(name, labels=None, taints=(), **allocatable):
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels or {}},
        "spec": {"taints": list(taints)},
        "status": {"allocatable": {"cpu": "8", "memory": "32Gi", "pods": "110"} | allocatable},
    }
