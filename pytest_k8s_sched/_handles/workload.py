"""The pods that some objects lead to, and the waits for them."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import Unpack

from .._actions.launch import fix_scale_down
from .._actions.placement import prepare_for
from .._actions.usage import report_usage
from .._errors import InputError, SchedError, SchedWarning
from .._kube import kinds
from .._kube.api import JSON_PATCH
from .._model import builder
from .._model.arguments import DeploymentArguments
from .._model.controllers import ROLLING, SCALABLE, WorkloadState, wanted_pods
from .._model.pods import is_ready, node_of, phase_of
from .._objects import Obj, is_terminating, name_of, some, title_of
from .._session.scope import Scope
from .._sync.consequences import await_consequences
from .._sync.history import THE_TEST
from .._sync.refusals import refusal_of
from .._sync.rest import is_parked
from .._waits import workloads
from .._waits.availability import Availability, always
from .._waits.blocks import Block
from .._waits.lineage import Lineage, may_own
from .._waits.waiting import settled
from .pod import Pod


def _has_run(pod: Obj) -> bool:
    return is_ready(pod) or phase_of(pod) == "Succeeded"


class Workload:
    """The objects that one call made, and all the pods that they lead to."""

    def __init__(self, scope: Scope, name: str, namespace: str, roots: Sequence[Obj]) -> None:
        self._scope, self._name, self._namespace = scope, name, namespace
        self._lineage = Lineage(scope, name, namespace, roots)
        self._warns = True  # of a read that finds no pod, until there was a pod or a wait

    def __repr__(self) -> str:
        return f"<Workload {self._name}>"

    # Looking

    def _states(self) -> list[WorkloadState]:
        return self._lineage.workloads()

    def _wrap(self, pods: Sequence[Obj]) -> list[Pod]:
        return [Pod(self._scope, pod) for pod in sorted(pods, key=name_of)]

    def pods(self) -> list[Pod]:
        """The pods that exist now, terminating and finished ones too, sorted by name."""
        await_consequences(self._scope.view)
        pods = self._lineage.pods()
        if pods:
            self._warns = False
        elif self._warns:
            self._warn_of_no_pods()
        return self._wrap(pods)

    def _warn_of_no_pods(self) -> None:
        view, states = self._scope.view, self._states()
        if any(s.owner["kind"] != "Pod" and wanted_pods(s, view.nodes()) for s in states):
            causes = (refusal_of(view, state, view.nodes()) for state in states)
            why = next((f": {cause}" for cause in causes if cause), "")
            warnings.warn(f"{self._name} has no pod yet{why}", SchedWarning, stacklevel=3)

    def created(self) -> list[Pod]:
        """Every pod that it ever had, as last seen, oldest first."""
        await_consequences(self._scope.view)
        histories, is_mine = self._scope.view.histories(), self._lineage.includes()
        return [Pod(self._scope, past.pod) for past in histories if is_mine(past.pod)]

    def always(self, min_ready: int) -> AbstractContextManager[Availability]:
        """A block that fails if fewer pods are Ready at any moment. It gives its record."""
        return Block("always", always(self._lineage, min_ready))

    # Waiting

    def _wait(
        self, state: str, reached: Callable[[Obj], object], timeout: float | None, count: int | None
    ) -> list[Pod]:
        result = workloads.reaching(self._lineage, state, reached, timeout, count)
        self._warns = False
        if not result and count is None:
            text = (
                f"{self._name} has no pod, so wait_{state}() had nothing to wait for. Give count=N "
                "to wait for pods that come later, or count=0 if none is expected."
            )
            warnings.warn(text, SchedWarning, stacklevel=3)
        return self._wrap(result)

    def wait_scheduled(
        self, count: int | None = None, *, timeout: float | None = None
    ) -> list[Pod]:
        """Wait until the current generation has nodes and old pods are gone.

        With a `count`, until exactly that many have, and the scheduler has refused any others.
        """
        return self._wait("scheduled", node_of, timeout, count)

    def wait_running(self, count: int | None = None, *, timeout: float | None = None) -> list[Pod]:
        """Wait until the current generation is Running and Ready and old pods are gone.

        With a `count`, until exactly that many are, and the scheduler has refused any others.
        """
        return self._wait("running", _has_run, timeout, count)

    def wait_succeeded(self, timeout: float | None = None) -> list[Pod]:
        """Wait until each Job is complete and each other pod has succeeded."""
        return self._wrap(workloads.succeeded(self._lineage, timeout))

    def wait_unschedulable(
        self, reason: str | None = None, timeout: float | None = None
    ) -> list[Pod]:
        """Wait until the scheduler has placed what it can and refused the rest, and return those.

        `reason` is text that its message on each of them must contain about the workers.
        """
        return self._wrap(workloads.unschedulable(self._lineage, reason, timeout))

    def wait_gated(self, timeout: float | None = None) -> list[Pod]:
        """Wait until the scheduler has dealt with all its pods, and return those behind a gate."""
        return self._wrap(workloads.gated(self._lineage, timeout))

    def wait_until(
        self, predicate: Callable[[list[Pod]], object], timeout: float | None = None
    ) -> list[Pod]:
        """Wait until the predicate holds for its pods, once its controllers have made them."""
        name = getattr(predicate, "__name__", "<lambda>").replace("<lambda>", "the predicate")
        goal = f"{self._name} to satisfy {name}"
        pods = workloads.until(self._lineage, goal, lambda now: predicate(self._wrap(now)), timeout)
        return self._wrap(pods)

    def wait_gone(self, timeout: float | None = None) -> None:
        """Wait until none of its pods exists, not even terminating."""
        workloads.gone(self._lineage, timeout, lambda _: False)

    def _settled(self) -> list[Pod]:
        settled(self._lineage, f"{self._name} to settle")
        return self._wrap(self._lineage.pods())

    # Changing

    def _owners(self, verb: str, accepted: Sequence[str]) -> list[Obj]:
        self._scope.view.sync()
        owners = [f.owner for f in self._states() if f.owner["kind"] in accepted]
        if not owners:
            raise SchedError(
                f"{verb}() needs a {' or '.join(accepted)}, and {self._name} has none."
            )
        return owners

    def _only_owner(self, verb: str) -> Obj:
        self._scope.view.sync()
        if len(owners := [state.owner for state in self._states()]) != 1:
            found = some(map(title_of, owners)) or "none"
            raise InputError(
                f"{verb}() needs one controller or pod, and {self._name} has {found}. "
                "Pick one with namespace.workload()"
            )
        return owners[0]

    def scale(self, replicas: int) -> None:
        """Set the number of replicas of each of its controllers."""
        if replicas < 0:
            raise InputError(f"replicas must not be negative, not {replicas}")
        scope = self._scope
        for owner in self._owners("scale", SCALABLE):
            scope.view.before_change(f"scaled {title_of(owner)} to {replicas}")
            scope.write.patch(owner, {"spec": {"replicas": replicas}})

    def update(self, **arguments: Unpack[DeploymentArguments]) -> None:
        """Change its controllers by builder arguments. As ever, a ReplicaSet keeps the pods that it has."""
        scope = self._scope
        for owner in self._owners("update", (*SCALABLE, "DaemonSet")):
            # A manifest's own security settings stay as they are.
            built = owner["spec"]["template"]["spec"]["containers"][0]["name"] == builder.MAIN
            privileged = self._namespace in scope.view.privileged or not built
            fields, rest = builder.split(owner["kind"], arguments)
            fields["template"] = builder.customized(
                owner["spec"]["template"], rest, scope.settings, privileged=privileged
            )
            prepare_for(scope, self._namespace, arguments)
            scope.view.before_change(f"updated {', '.join(arguments)} of {title_of(owner)}")
            change = [{"op": "add", "path": f"/spec/{k}", "value": v} for k, v in fields.items()]
            scope.write.patch(owner, change, form=JSON_PATCH)

    def use(self, cpu: str | float | None = None, memory: str | float | None = None) -> None:
        """Set what each of its pods, future ones too, reports to the metrics API."""
        usage = {"cpu": cpu, "memory": memory}
        report_usage(self._scope, lambda pod: self._lineage.includes()(pod), usage)
        history = self._scope.view.history
        history.note("change", f"each pod of {self._name} uses cpu={cpu}, memory={memory}")

    def restart(self) -> None:
        """Like `kubectl rollout restart`. Controllers without rollouts have their pods deleted."""
        scope = self._scope
        for owner in self._owners("restart", (*SCALABLE, "DaemonSet")):
            scope.view.before_change(f"restarted {title_of(owner)}")
            if owner["kind"] in ROLLING:
                fix_scale_down(scope, [owner])
                now = datetime.now(UTC)
                if scope.view.dispatcher:  # the names of the new pods follow from this time
                    now = datetime.fromtimestamp(owner["metadata"].get("generation", 0), UTC)
                stamp = {"kubectl.kubernetes.io/restartedAt": now.isoformat()}
                spec: Obj = {"template": {"metadata": {"annotations": stamp}}}
                if "paused" in owner["spec"]:
                    spec["paused"] = None
                scope.write.patch(owner, {"spec": spec})
            else:
                pods = Lineage(scope, self._name, self._namespace, [owner]).pods()
                if guards := scope.write.gate.guards:  # their replacements may preempt
                    guards.objects([owner])
                scope.view.history.blame(pods, THE_TEST)
                scope.api.each(scope.write.delete, pods)

    def delete(self, timeout: float | None = None) -> None:
        """Delete its objects, and return once the pods are gone, linger or are on a silent node."""
        scope, view, lineage = self._scope, self._scope.view, self._lineage

        def delete(root: Obj) -> None:
            # In the foreground, an owner outlasts its pods and makes no new ones.
            owns = may_own(root) or (kinds.makes_pods(root) and root["kind"] != "Pod")
            scope.write.delete(root, propagationPolicy="Foreground" if owns else "Background")

        with view.limited(f"{self._name} to be gone", timeout, len(lineage.pods())):
            view.before_change(f"deleted {self._name}")
            view.history.blame(lineage.pods(), THE_TEST)
            scope.api.each(delete, lineage.roots.values())
            workloads.gone(lineage, None, lambda pod: is_terminating(pod) and is_parked(view, pod))
