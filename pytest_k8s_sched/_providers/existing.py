"""A cluster that somebody else made, reached through a kubeconfig."""

from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from typing import ClassVar

from .._errors import ApiError, SchedError
from .._kube import kinds, kubeconfig
from .._kube.api import Api
from .._kube.connection import Connection
from .._objects import name_of, timestamp
from .._settings import Settings
from .base import Components, Fleet, LogReader
from .scheduler_config import DEFAULT_PROFILE, VERBOSITY
from .workspace import Workspace

_WORKLOAD_VERBS = "list watch create patch delete deletecollection"
_NEEDS = {
    kinds.NODE: "get list watch patch",
    kinds.NAMESPACE: "get list create delete",
    kinds.POD: _WORKLOAD_VERBS,
    kinds.SERVICE: "create",
    kinds.SERVICE_ACCOUNT: "create",
    kinds.BUDGET: "list watch",
    kinds.EVENT: "list",
    kinds.PRIORITY_CLASS: "list create delete",
    kinds.CONFIG_MAP: "get list watch create patch delete",
    **dict.fromkeys(kinds.CONTROLLERS, _WORKLOAD_VERBS),
}
RECORDS_NAMESPACE = "default"
_LOG_LIMIT = 64 * 1024**2


def _missing_permissions(api: Api) -> list[str]:
    if api.may("*", kinds.Kind("*/v1", "", "*")):
        return []
    needs = [(verb, kind, "") for kind, verbs in _NEEDS.items() for verb in verbs.split()]
    needs += [("patch", kinds.NODE, "status"), ("create", kinds.POD, "eviction")]
    allowed = api.each(
        lambda need: api.may(*need, RECORDS_NAMESPACE if need[1] is kinds.CONFIG_MAP else ""), needs
    )
    verbs: dict[str, list[str]] = {}
    for (verb, kind, subresource), granted in zip(needs, allowed, strict=True):
        if not granted:
            verbs.setdefault(f"{kind.plural}/{subresource}".rstrip("/"), []).append(verb)
    return [f"{resource}: {', '.join(missing)}" for resource, missing in verbs.items()]


class Existing:
    """The provider for a cluster that others use too. It needs the user's consent."""

    shared: ClassVar[bool] = True
    runs_containers: ClassVar[bool] = True
    wait_limit: ClassVar[float] = 120
    fleet: Fleet | None = None
    components: Components | None = None

    def __init__(self, settings: Settings) -> None:
        self.profiles = [DEFAULT_PROFILE]
        with ExitStack() as undo:
            self.folder = undo.enter_context(closing(Workspace())).path
            config = self.folder / "kubeconfig"
            self.label = kubeconfig.extract(settings.kubeconfig, settings.context, config)
            if not settings.disposable:
                raise SchedError(
                    f"Refusing to use the cluster {self.label}: these tests label, taint and "
                    "cordon nodes and fill them with pods, and this cluster is not ours. "
                    "Nothing was changed. If nobody depends on it, say so with --sched-disposable."
                )
            self.connection = undo.enter_context(closing(Connection(config, settings)))
            if missing := _missing_permissions(self.connection.api):
                raise SchedError(
                    f"The user of {self.label} lacks these cluster-wide permissions, so nothing "
                    "was changed:\n  " + "\n  ".join(missing)
                )
            self._undo = undo.pop_all()

    def scheduler_log(self) -> LogReader:
        """A reader of what the scheduler's pods log from now on."""
        api, selector = self.connection.api, {"labelSelector": "component=kube-scheduler"}
        query = {"sinceTime": timestamp(api.transport.now() - 2), "limitBytes": _LOG_LIMIT}

        def read() -> Iterable[str]:
            with suppress(ApiError):  # reported as a log without scores
                for pod in api.items(kinds.POD.path("kube-system"), selector):
                    path = kinds.POD.path("kube-system", name_of(pod), "log")
                    yield from api.text(path, query, patience=0).splitlines()

        return read

    def without_scores(self) -> str:
        """Why the log may hold no scores, and how to get them."""
        return (
            "they are read from the log of the pods labelled component=kube-scheduler in "
            f"kube-system, which must be readable, in text format, and run with --vmodule={VERBOSITY}"
            ". The embedded cluster has them without any set-up"
        )

    def close(self) -> None:
        """Close the connection, and remove our copy of the kubeconfig."""
        self._undo.close()
