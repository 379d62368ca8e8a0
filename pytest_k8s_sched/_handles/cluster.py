"""The cluster, as one test sees it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._actions.clock import advance
from .._actions.install import install
from .._actions.launch import launch
from .._actions.workers import claim
from .._documents.shapes import checked
from .._documents.sources import Document, Source, read
from .._errors import InputError
from .._kube.kinds import PRIORITY_CLASS
from .._model.builder import camel
from .._providers import scheduler_config
from .._providers.program import free_port, require_free
from .._session.scope import Scope
from .._sync.consequences import await_consequences
from .._waits.stability import wait_stable
from .client import api_client
from .namespace import Namespace
from .nodes import Nodes
from .pod import Pod
from .process import Certificate, Process, certificate_in
from .workload import Workload

if TYPE_CHECKING:
    from .._explain.explanation import Explanation


class Version(str):
    """Text such as "1.34.3" that is ordered as a version: `cluster.version >= "1.30"`.

    Only as many numbers count as the other side has, so 1.34.3 is neither above nor below "1.34".
    """

    @staticmethod
    def _numbers(version: "str | tuple[int, ...]") -> tuple[int, ...]:
        parts = version.lstrip("v").split(".") if isinstance(version, str) else version
        return tuple(map(int, parts))

    def __lt__(self, other: str | tuple[int, ...]) -> bool:
        return self._numbers(self)[: len(self._numbers(other))] < self._numbers(other)

    def __gt__(self, other: str | tuple[int, ...]) -> bool:
        return self._numbers(self)[: len(self._numbers(other))] > self._numbers(other)

    def __le__(self, other: str | tuple[int, ...]) -> bool:
        return not self > other

    def __ge__(self, other: str | tuple[int, ...]) -> bool:
        return not self < other


@contextmanager
def annotating(scope: Scope) -> Iterator[None]:
    """Give a failure the cluster's state, before clean-up takes it away."""
    view = scope.view
    try:
        yield
        scope.check()
    except Exception as error:
        from .._explain.failure_note import annotate

        annotate(error, view)
        raise


class Cluster:
    """The cluster within one scope. What is changed through it is undone at the scope's end."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.version: Version = Version(scope.view.version)

    def __repr__(self) -> str:
        return f"<Cluster {self._scope.provider.label}>"

    @property
    def kubeconfig(self) -> Path:
        """A private file whose only context is this cluster."""
        return self._scope.kubeconfig()

    @cached_property
    def api(self) -> Any:
        """The official `kubernetes.client.ApiClient`. What it changes is undone afterwards."""
        self._scope.outsiders.expect()
        return api_client(self._scope)

    @contextmanager
    def scope(self) -> Iterator["Cluster"]:
        """A block whose end undoes what was done inside it, and nothing else."""
        inner = Scope(self._scope.session, self._scope.innermost)
        with closing(inner):
            inner.open(block=True)
            with annotating(inner):
                yield Cluster(inner)

    def nodes(self) -> Nodes:
        """Exactly the workers that were asked for, sorted by name."""
        return Nodes(self._scope, claim(self._scope.innermost))

    def use_scheduler(self, config: Source) -> None:
        """Run the scheduler with this KubeSchedulerConfiguration, until the scope ends."""
        scope = self._scope.innermost
        scope.swap_scheduler(scheduler_config.read(config))
        scope.view.barrier()

    @property
    def scheduler_log(self) -> Path:
        """The file with the scheduler's log. On a real cluster, or with `ties`, it is a copy."""
        file, view = self._scope.provider.folder / "kube-scheduler.log", self._scope.view
        if not (components := self._scope.provider.components) or components.ties is not None:
            file = file.with_name("kube-scheduler-copy.log")
            lines = (line.removesuffix("\n") + "\n" for line in view.read_log())
            file.write_text("".join(lines), encoding="utf-8")
        return file

    def process(
        self,
        argv: Sequence[str | PathLike[str] | int],
        env: Mapping[str, str | PathLike[str] | int] | None = None,
        ready: str | int | None = None,
        *,
        mounts: Mapping[str, Path] | None = None,
    ) -> Process:
        """Run your program against this cluster, until the scope ends. Its death is a failure.

        `ready` is a text to await in its output, or a loopback port. `mounts` shows it a file or
        folder at a path that is built into it.
        """
        if isinstance(argv, str | PathLike) or not argv:
            raise TypeError(f"argv is a list of the program and its arguments, not {argv!r}")
        if type(ready) not in (str, int, type(None)):
            raise TypeError(f"ready is a text in its output or a port number, not {ready!r}")
        if isinstance(ready, int):
            require_free(ready)
        scope = self._scope.innermost
        scope.view.sync()
        variables = {"KUBECONFIG": scope.kubeconfig(), **(env or {})}
        environment = {name: str(value) for name, value in variables.items()}
        program = scope.outsiders.start(list(map(str, argv)), environment, mounts or {})
        scope.view.history.note("change", f"started {program.name}")
        if ready is not None:
            with scope.view.limited(f"{program.name} to be ready", None) as limit:
                program.await_ready(ready, limit)
        return Process(program)

    def free_port(self) -> int:
        """A loopback port that nothing uses now."""
        return free_port()

    def certificate(self) -> Certificate:
        """For a server on 127.0.0.1. Webhooks from `install` trust it."""
        return certificate_in(self._scope.provider.folder / "serving")

    def install(self, source: Source, services: Mapping[str, int] | None = None) -> None:
        """Apply a release manifest, in its own namespaces and without its workloads.

        `services={"namespace/name": port}` sends that Service's webhooks to loopback.
        """
        documents = [checked(document) for document in read(source)]
        if not documents:
            raise InputError("install() was given no objects.")
        install(self._scope, documents, services or {}, self.certificate().ca_bundle)

    def wait_stable(self, timeout: float | None = None) -> None:
        """Wait until no pod is unscheduled or terminating, and all that the test set off is over."""
        wait_stable(self._scope.view, timeout)

    def advance(self, seconds: float, *, timeout: float | None = None) -> None:
        """Bring the embedded cluster to where it stands that much later, at rest."""
        advance(self._scope, seconds, timeout)

    def namespace(self, privileged: bool = False) -> Namespace:
        """A further namespace. hostPorts and hostNetwork need a privileged one."""
        return Namespace(self._scope.innermost, self._scope.write.namespace(privileged=privileged))

    def priority_class(self, name: str, value: int, **fields: Any) -> str:
        """Create a PriorityClass, and return the name that it got."""
        unique = f"{name}-{self._scope.innermost.mark}"
        body = {**PRIORITY_CLASS.header, "metadata": {"name": unique}, "value": value}
        launch(self._scope, [Document(body | {camel(k): v for k, v in fields.items()}, "")])
        self._scope.view.renamed[name] = unique
        return unique

    def explain(self, pod: Pod | Workload) -> "Explanation":
        """Why the pod is where it is, or is nowhere."""
        from .._explain.evidence import Evidence
        from .._explain.explanation import explain

        if isinstance(pod, Workload):
            if len(pods := pod._settled()) != 1:
                raise InputError(f"explain() takes one pod, and {pod} has {len(pods)} pods")
            pod = pods[0]
        await_consequences(self._scope.view)
        return explain(Evidence(self._scope.view), pod._newest() or pod._raw)
