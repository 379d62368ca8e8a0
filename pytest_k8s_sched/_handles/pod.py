"""A pod, as it was at one moment."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import cached_property
from typing import Any

from .._actions.drain import evict_one
from .._errors import InputError, SchedError
from .._kube.api import STRATEGIC
from .._model.health import CRASH_LOOP, HEALTH, READY, UNREADY
from .._model.nodes import is_simulated
from .._model.pods import describe, is_active, is_ready, node_of, phase_of, start_failure_of
from .._objects import Obj, dig, holds, is_terminating, name_of, uid_of
from .._providers.embedded.node import pod_status
from .._session.scope import Scope
from .._sync.consequences import await_consequences
from .._sync.history import THE_TEST
from .._sync.timers import is_attended


class Pod:
    """A pod as it was when a call returned it. Its methods act on the pod as it is now."""

    def __init__(self, scope: Scope, raw: Obj) -> None:
        self._scope, self._raw = scope, raw
        self.name: str = name_of(raw)
        self.uid: str = uid_of(raw)
        self.node: str | None = node_of(raw)
        self.nominated_node: str | None = dig(raw, "status", "nominatedNodeName") or None
        self.phase: str = phase_of(raw)
        self.ready: bool = is_ready(raw)
        self.terminating: bool = is_terminating(raw)

    def __repr__(self) -> str:
        return f"<Pod {self.name} on {self.node or 'no node'}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pod) and other.uid == self.uid

    def __hash__(self) -> int:
        return hash(self.uid)

    @cached_property
    def raw(self) -> dict[str, Any]:
        """The whole object."""
        return deepcopy(self._raw)

    def patch(self, change: Mapping[str, Any]) -> "Pod":
        """Apply a JSON merge patch, and return the pod as it then is."""
        scope, raw = self._scope, self._raw
        scope.view.barrier()  # removing a gate or adding a toleration sends it to the scheduler
        if rest := {key: value for key, value in change.items() if key != "status"}:
            raw = scope.write.patch(raw, rest)
        if "status" in change:
            raw = scope.write.patch(raw, {"status": change["status"]}, "status")
        return Pod(scope, raw)

    def delete(self) -> None:
        """Delete it, whatever a PodDisruptionBudget says. What is gone already is no error."""
        view = self._scope.view
        view.barrier()  # a Pending pod may take the room
        if pod := self._newest():  # and not a StatefulSet's next pod of this name
            view.history.note("change", f"deleted {self.name}")
            if is_active(pod):
                view.history.blame([pod], THE_TEST)
            self._scope.write.delete(pod)
            view.sync()

    def evict(self) -> bool:
        """Make one call of the Eviction API. False if a PodDisruptionBudget refuses."""
        await_consequences(self._scope.view)
        if not (pod := self._newest()):
            raise SchedError(f"Pod.evict() needs a pod that exists, and {self.name} is gone.")
        return evict_one(self._scope, pod)

    def logs(self) -> str:
        """The output of its first container."""
        if self._is_simulated():
            self._scope.settings.skip("Pod.logs() needs a real kubelet, and this node is simulated")
        query = {"container": self._raw["spec"]["containers"][0]["name"]}
        return self._scope.api.text(self._scope.api.path_of(self._raw, "log"), query)

    def fail(self) -> None:
        """Its containers exit with code 1, for good."""
        self._report("fail", lambda pod: pod_status.finished(pod, 1))

    def succeed(self) -> None:
        """Its containers exit with code 0, for good."""
        self._report("succeed", lambda pod: pod_status.finished(pod, 0))

    def crash(self, times: int = 1) -> None:
        """Its first container restarts that many times, and runs again.

        The pod is not Ready until its probes have passed once more. Without any, that is a moment.
        """
        if times < 1:
            raise InputError(f"times must be at least 1, not {times}")
        self._report("crash", lambda pod: pod_status.restarted(pod, times))

    def set_ready(self, ready: bool = True) -> None:
        """Its probes pass, or fail, from now on. Either ends a crash loop."""
        if not isinstance(ready, bool):
            raise TypeError(f"ready is True or False, not {ready!r}")
        self._set_health(self._running("set_ready"), READY if ready else UNREADY)

    def crash_loop(self) -> None:
        """Its first container is in CrashLoopBackOff from now on, and restarts as time passes."""
        pod = self._running("crash_loop")
        if pod["spec"]["restartPolicy"] == "Never":
            raise SchedError(
                f"{self.name} has the restartPolicy Never, so it cannot be in a crash loop. Use fail()."
            )
        self._set_health(pod, CRASH_LOOP)

    def finish_terminating(self) -> None:
        """Let a pod that lingers go. Waits until it is terminating, and then until it is gone."""

        def staying() -> str | None:
            if (pod := self._newest()) and not is_terminating(pod):
                return f"{describe(pod)}, and nothing has deleted it"
            return None

        view = self._scope.view
        view.wait(f"{self.name} to be terminating", staying, None)
        if pod := self._newest():
            self._require_simulated("finish_terminating", pod)
            view.before_change(f"let {self.name} finish terminating")
            self._scope.write.force_delete([pod])
            view.sync()

    def _newest(self) -> Obj | None:
        return self._scope.view.current(self._raw)

    def _is_simulated(self) -> bool:
        node = self._scope.view.host_of(self._newest() or self._raw)
        return is_simulated(node) if node else not self._scope.provider.runs_containers

    def _require_simulated(self, verb: str, pod: Obj) -> None:
        if not self._is_simulated():
            problem = f"Pod.{verb}() needs a simulated node, and {node_of(pod)} has a real kubelet"
            self._scope.settings.skip(problem)

    def _running(self, verb: str) -> Obj:
        """The pod as it is now, once it runs on a simulated node."""

        def starting() -> str | None:
            pod = self._newest()
            return describe(pod) if pod and phase_of(pod) == "Pending" else None

        self._scope.view.wait(f"{self.name} to start", starting, None)
        if not (pod := self._newest()) or phase_of(pod) != "Running":
            state = describe(pod) if pod else f"{self.name} is gone"
            raise SchedError(f"Pod.{verb}() needs a running pod, and {state}.")
        self._require_simulated(verb, pod)
        return pod

    def _set_health(self, pod: Obj, health: str) -> None:
        view = self._scope.view

        def unreported() -> str | None:
            now = self._newest()
            if not now or not is_active(now) or not is_attended(view, now):
                return None
            state = READY if holds(now, "ContainersReady") else UNREADY
            if "CrashLoopBackOff" in describe(now):
                state = CRASH_LOOP
            return None if state == health or start_failure_of(now) else describe(now)

        view.history.note("change", f"made {self.name} {health}")
        self._scope.write.patch(pod, {"metadata": {"annotations": {HEALTH: health}}})
        view.expect("the simulated kubelet", unreported)

    def _report(self, verb: str, status: Callable[[Obj], Obj]) -> None:
        pod = self._running(verb)
        self._scope.view.history.note("change", f"made {self.name} {verb}")
        self._scope.write.patch(pod, {"status": status(pod)}, "status", STRATEGIC)
