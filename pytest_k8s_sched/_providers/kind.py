"""A kind cluster, shared by all processes of one run through a folder."""

import os
import re
import shutil
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import yaml
from platformdirs import user_state_path

from .._binaries import conda
from .._binaries.cache import locked
from .._binaries.kind_images import node_image, own_image
from .._errors import InputError, SchedError, WaitTimeout
from .._kube.connection import Connection
from .._kube.kinds import NODE
from .._kube.kubeconfig import write_private
from .._model.nodes import mirrors_lag
from .._objects import Obj, condition, holds, name_of, some, suffix
from .._settings import Settings, flag
from . import scheduler_config
from .existing import Existing
from .kind_config import cluster_config
from .process import ending, guarded
from .workspace import KIND_RECORD, Workspace

_AT_CREATION = ("scheduler_config", "feature_gates", "flag")
_ENGINES = ("docker", "podman", "nerdctl", "finch")
_IN_USE = "in-use"  # the file that holds the name of the run's cluster
_MAX_WORKERS = 100
_TIME_LIMIT = 900
_NODE_LIMIT = 300


def _kept_folder(name: str) -> Path:
    """Holds the kubeconfig and scheduler configuration of a kept cluster, while that exists."""
    return user_state_path("pytest-k8s-sched") / f"kind-{name}"


def _forget_deleted(existing: list[str]) -> None:
    """Remove the folders of kept clusters that the user has deleted since."""
    for config in _kept_folder("").parent.glob("kind-*/kubeconfig"):
        if config.parent not in map(_kept_folder, existing):
            shutil.rmtree(config.parent, ignore_errors=True)


def _kind(settings: Settings, *arguments: str | Path) -> str:
    """Run kind, and return its output."""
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
    """The names of the kind clusters that exist."""
    way_out = "Start one, or leave out --sched-cluster kind: the embedded cluster needs none."
    engines = (os.environ.get("KIND_EXPERIMENTAL_PROVIDER", ""), *_ENGINES)
    if not any(map(shutil.which, engines)):
        raise SchedError(
            f"kind needs a container engine, and no docker, podman or nerdctl is on PATH. {way_out}"
        )
    try:
        return _kind(settings, "get", "clusters").split()
    except SchedError as error:
        raise SchedError(f"kind cannot reach a container engine. {way_out}\n{error}") from None


def _create(settings: Settings, folder: Path, name: str) -> None:
    if settings.kind_workers > _MAX_WORKERS:
        raise InputError(
            f"--sched-kind-workers is at most {_MAX_WORKERS}. The embedded cluster can have more."
        )
    version, image = node_image(_kind(settings, "version"), settings)
    scheduler_file = None
    if settings.scheduler_config:
        config = scheduler_config.adapted(
            scheduler_config.read(settings.scheduler_config),
            "/etc/kubernetes/scheduler.conf",
            int(version.split(".")[1]),
        )
        # The node mounts it, and could not start again without it.
        scheduler_file = (_kept_folder(name) if settings.keep else folder) / "scheduler.yaml"
        scheduler_file.write_text(yaml.safe_dump(config))
    (folder / "kind.yaml").write_text(yaml.safe_dump(cluster_config(scheduler_file, settings)))
    if not settings.keep:
        (folder / KIND_RECORD).write_text(name)  # first, so that a half-made cluster goes too
    (folder / _IN_USE).write_text(name)
    settings.say(f"creating the kind cluster {name} from {image.partition('@')[0]}")
    _kind(
        settings,
        *("create", "cluster", f"--name={name}", f"--image={image}"),
        *(f"--config={folder / 'kind.yaml'}", f"--kubeconfig={folder / 'kind-kubeconfig'}"),
        *("--wait=5m", "--retain"),
    )


def _node_delay(node: Obj) -> str | None:
    if not holds(node, "Ready"):
        why = condition(node, "Ready").get("message", "its kubelet has not reported")
        return f"{name_of(node)} is not Ready ({why})"
    if mirrors_lag(node):
        return f"{name_of(node)} is Ready, but the node controller has yet to update its taints"
    return None


def _await_nodes(connection: Connection, count: int, limit: float) -> None:
    """kind waits only for the control plane, and a test that finds too few workers would skip."""

    def obstacle() -> str | None:
        nodes = connection.cache[NODE].all()
        if len(nodes) < count:
            return f"only {len(nodes)} of {count} nodes have joined"
        return some(filter(None, map(_node_delay, nodes))) or None

    connection.cache.start([NODE])
    try:
        connection.cache.wait("kind's nodes", obstacle, limit)
    except WaitTimeout as error:
        raise SchedError(str(error)) from None


def _require_version(settings: Settings, running: str) -> None:
    """The user's own image decides the version, and must not pass for another one."""
    image, wanted = own_image(settings), settings.version.removeprefix("v")
    if image and settings.version_is_given and not f"{running}.".startswith(f"{wanted}."):
        raise InputError(
            f"--sched-version asks for {wanted}, but the node image {image} has {running}. "
            "Leave the version out, or name another image."
        )


def _set_up(settings: Settings, folder: Path) -> None:
    """Create the cluster unless it exists, write its kubeconfig, and wait for its nodes."""
    name = settings.kind_name or f"k8s-sched-{suffix()}"
    if not re.fullmatch(r"[a-z0-9.-]+", name):
        raise InputError(f"--sched-kind-name: kind does not accept {name!r}")
    existing = _clusters(settings)
    _forget_deleted(existing)
    if settings.keep:
        _kept_folder(name).mkdir(0o700, parents=True, exist_ok=True)
    if new := name not in existing:
        _create(settings, folder, name)
    elif given := [option for option in _AT_CREATION if getattr(settings, option)]:
        raise InputError(
            f"The kind cluster {name} exists, so {flag(given[0])} cannot "
            "take effect. Delete the cluster, or leave the option out."
        )
    (folder / _IN_USE).write_text(name)
    text = _kind(settings, "get", "kubeconfig", f"--name={name}").encode()
    write_private(folder / "kubeconfig", text)
    if settings.keep:
        write_private(_kept_folder(name) / "kubeconfig", text)
    with closing(Connection(folder / "kubeconfig", settings)) as connection:
        if new:
            _require_version(settings, connection.version)
        count = settings.kind_workers + 1 if new else 1
        _await_nodes(connection, count, settings.timeout or _NODE_LIMIT)


def _ensure(settings: Settings, folder: Path) -> str:
    """The cluster's name. The first process to come sets it up, and the others get its result."""
    failure = folder / "failure"
    with locked(folder / "lock"):
        if failure.exists():
            raise SchedError(failure.read_text())
        if not (folder / "kubeconfig").exists():
            # Written first, or the next process would make a second cluster after our death.
            failure.write_text("The process that was creating the kind cluster has ended.")
            try:
                _set_up(settings, folder)
            except SchedError as error:
                failure.write_text(str(error))
                raise
            failure.unlink()
    return (folder / _IN_USE).read_text()


class KindCluster(Existing):
    """One process's access to the run's kind cluster, which it creates if it comes first."""

    def __init__(self, settings: Settings, shared: Path) -> None:
        name = _ensure(settings, shared)
        own = replace(settings, kubeconfig=shared / "kubeconfig", context=None, disposable=True)
        super().__init__(own)
        self.label = f"kind cluster {name}"
        self.profiles = scheduler_config.profiles_of(
            scheduler_config.read(settings.scheduler_config)
        )
        if settings.keep:  # so that the path which a failure prints still works afterwards
            self.connection.kubeconfig = _kept_folder(name) / "kubeconfig"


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
        for credentials in (config, folder / "kubeconfig"):  # first, since the rest may fail
            credentials.unlink(missing_ok=True)
        if self._attempt("delete", "cluster", f"--name={name}", f"--kubeconfig={config}"):
            (folder / KIND_RECORD).unlink()

    def close(self, logs: Path | None) -> None:
        """Export the cluster's logs to that folder, if any, and delete a cluster that we made."""
        try:
            if (self.folder / _IN_USE).exists():
                name = (self.folder / _IN_USE).read_text()
                if logs and self._attempt("export", "logs", logs, f"--name={name}"):
                    self._settings.say(f"the logs of the kind cluster {name} are in {logs}")
                if self._settings.keep:
                    self._settings.say(f"kept; use it again with --sched-kind-name {name}")
                    if (config := _kept_folder(name) / "kubeconfig").exists():
                        self._settings.say(f"its kubeconfig is {config}")
            if (self.folder / KIND_RECORD).exists():
                self._delete(self.folder)
        finally:
            self._workspace.close()
