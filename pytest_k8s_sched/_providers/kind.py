"""A kind cluster, shared by all processes of one run through a folder."""

import os
import re
import shutil
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import yaml
from filelock import FileLock

from .._binaries import conda
from .._binaries.kind_images import node_image
from .._errors import InputError, SchedError, WaitTimeout
from .._kube.connection import Connection
from .._kube.kinds import NODE
from .._kube.kubeconfig import write_private
from .._model.nodes import mirrors_lag
from .._objects import Obj, condition, holds, name_of, some, suffix
from .._settings import Settings, flag
from .._tuning import COMPONENTS, flags_for
from . import scheduler_config
from .base import VERBOSITY
from .existing import Existing
from .process import ending, guarded
from .workspace import KIND_RECORD, Workspace

_CONFIG_IN_NODE = "/etc/kubernetes/k8s-sched-scheduler.yaml"
_AT_CREATION = ("scheduler_config", "feature_gates", "flag")
_IN_USE = "in-use"
_TIME_LIMIT = 900
_NODE_LIMIT = 300


def cluster_config(scheduler_file: Path | None, settings: Settings) -> Obj:
    config: Obj = yaml.safe_load(Path(__file__).with_name("kind.yaml").read_bytes())
    rate = {"kube-api-qps": "500", "kube-api-burst": "500"}
    scheduler: Obj = {"extraArgs": {"vmodule": VERBOSITY, **rate}}
    if scheduler_file:
        mount = {
            "hostPath": str(scheduler_file),
            "containerPath": _CONFIG_IN_NODE,
            "readOnly": True,
        }
        config["nodes"][0]["extraMounts"] = [mount]
        volume = {"name": "k8s-sched", "hostPath": _CONFIG_IN_NODE, "mountPath": _CONFIG_IN_NODE}
        scheduler = {
            "extraArgs": {"vmodule": VERBOSITY, "config": _CONFIG_IN_NODE},
            "extraVolumes": [volume | {"readOnly": True, "pathType": "File"}],
        }
    # No apiVersion: kind picks kubeadm's by the Kubernetes version.
    patch: Obj = {
        "kind": "ClusterConfiguration",
        "scheduler": scheduler,
        "controllerManager": {"extraArgs": dict(rate)},
    }
    for component, key in zip(
        COMPONENTS, ("apiServer", "scheduler", "controllerManager"), strict=True
    ):
        if flags := flags_for(component, settings.flag):
            patch.setdefault(key, {"extraArgs": {}})["extraArgs"] |= flags
    if settings.feature_gates:
        config["featureGates"] = dict(settings.feature_gates)
    return config | {"kubeadmConfigPatches": [yaml.safe_dump(patch)]}


def _kind(settings: Settings, *arguments: str | Path) -> str:
    program = shutil.which("kind") or (
        conda.install("kind-0.31", ["kubernetes-kind 0.31.*"], settings, "Put kind on PATH.")
        / "kind"
    )
    with guarded([program, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        command = " ".join(map(str, ("kind", *arguments[:2])))
        try:
            output, errors = process.communicate(timeout=_TIME_LIMIT)
        except subprocess.TimeoutExpired:
            raise SchedError(f"{command} did not end in {_TIME_LIMIT} s") from None
    if process.returncode:
        raise SchedError(f"{command} {ending(process.returncode)}:\n{errors.decode()[-3000:]}")
    return output.decode()


def _clusters(settings: Settings) -> list[str]:
    way_out = "Start one, or leave out --sched-cluster kind: the embedded cluster needs none."
    engines = [
        os.environ.get("KIND_EXPERIMENTAL_PROVIDER", ""),
        "docker",
        "podman",
        "nerdctl",
        "finch",
    ]
    if not any(map(shutil.which, engines)):
        raise SchedError(
            f"kind needs a container engine, and no docker, podman or nerdctl is on PATH. {way_out}"
        )
    try:
        return _kind(settings, "get", "clusters").split()
    except SchedError as error:
        raise SchedError(f"kind cannot reach a container engine. {way_out}\n{error}") from None


def _create(settings: Settings, folder: Path, name: str) -> None:
    version, image = node_image(_kind(settings, "version"), settings)
    scheduler_file = None
    if settings.scheduler_config:
        config = scheduler_config.adapted(
            scheduler_config.read(settings.scheduler_config),
            "/etc/kubernetes/scheduler.conf",
            int(version.split(".")[1]),
        )
        scheduler_file = folder / "scheduler.yaml"
        scheduler_file.write_text(yaml.safe_dump(config))
    (folder / "kind.yaml").write_text(yaml.safe_dump(cluster_config(scheduler_file, settings)))
    if not settings.keep:
        (folder / KIND_RECORD).write_text(name)  # first, so that a half-made cluster goes too
    (folder / _IN_USE).write_text(name)
    settings.say(f"creating the kind cluster {name} with Kubernetes {version}")
    _kind(
        settings,
        *("create", "cluster", f"--name={name}", f"--image={image}"),
        *(f"--config={folder / 'kind.yaml'}", f"--kubeconfig={folder / 'kind-kubeconfig'}"),
        *("--wait=5m", "--retain"),
    )


def _await_nodes(settings: Settings, config: Path, count: int) -> None:
    """kind waits only for the control plane, and a test that finds too few workers would skip."""
    with closing(Connection(config, settings)) as connection:
        connection.cache.start([NODE])

        def obstacle() -> str | None:
            nodes = connection.cache[NODE].all()
            late = [
                f"{name_of(node)} is not Ready ({condition(node, 'Ready').get('message', 'no word why')})"
                for node in nodes
                if not holds(node, "Ready") or mirrors_lag(node)
            ]
            late += [f"only {len(nodes)} of {count} nodes have joined"] * (len(nodes) < count)
            return some(late) or None

        try:
            connection.cache.wait("kind's nodes", obstacle, settings.timeout or _NODE_LIMIT)
        except WaitTimeout as error:
            raise SchedError(str(error)) from None


def _ensure(settings: Settings, folder: Path) -> str:
    """The first process to come makes the cluster. The others get its result."""
    failure, config = folder / "failure", folder / "kubeconfig"
    with FileLock(folder / "lock"):
        if failure.exists():
            raise SchedError(failure.read_text())
        if not config.exists():
            try:
                name = settings.kind_name or f"k8s-sched-{suffix()}"
                if not re.fullmatch(r"[a-z0-9.-]+", name):
                    raise InputError(f"--sched-kind-name: kind does not accept {name!r}")
                if new := name not in _clusters(settings):
                    _create(settings, folder, name)
                elif given := [n for n in _AT_CREATION if getattr(settings, n)]:
                    raise InputError(
                        f"The kind cluster {name} exists, so {flag(given[0])} cannot "
                        "take effect. Delete the cluster, or leave the option out."
                    )
                (folder / _IN_USE).write_text(name)
                text = _kind(settings, "get", "kubeconfig", f"--name={name}")
                write_private(config, text.encode())
                _await_nodes(
                    settings, config, len(cluster_config(None, settings)["nodes"]) if new else 1
                )
            except SchedError as error:
                failure.write_text(str(error))
                raise
    return (folder / _IN_USE).read_text()


class Kind(Existing):
    def __init__(self, settings: Settings, shared: Path) -> None:
        name = _ensure(settings, shared)
        own = replace(settings, kubeconfig=shared / "kubeconfig", context=None, disposable=True)
        super().__init__(own)
        self.label = f"kind cluster {name}"
        self.profiles = scheduler_config.profiles_of(
            scheduler_config.read(settings.scheduler_config)
        )


class KindRun:
    """The shared folder, held by the process that outlives the others."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._workspace = Workspace(release=self._delete)
        self.folder = self._workspace.path

    def _attempt(self, *arguments: str | Path) -> bool:
        try:
            _kind(self._settings, *arguments)
        except SchedError as error:
            self._settings.say(str(error))
            return False
        return True

    def _delete(self, folder: Path) -> None:
        name = (folder / KIND_RECORD).read_text()
        self._settings.say(f"deleting the kind cluster {name}")
        config = folder / "kind-kubeconfig"
        if self._attempt("delete", "cluster", f"--name={name}", f"--kubeconfig={config}"):
            (folder / KIND_RECORD).unlink()

    def close(self, logs: Path | None) -> None:
        try:
            if (self.folder / _IN_USE).exists():
                name = (self.folder / _IN_USE).read_text()
                if logs and self._attempt("export", "logs", logs, f"--name={name}"):
                    self._settings.say(f"the logs of the kind cluster {name} are in {logs}")
                if self._settings.keep:
                    self._settings.say(f"kept; use it again with --sched-kind-name {name}")
            if (self.folder / KIND_RECORD).exists():
                self._delete(self.folder)
        finally:
            self._workspace.close()
