"""The pods that some objects lead to, and the waits for them."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

from .._actions.placement import prepare_for
from .._actions.usage import report_usage
from .._errors import InputError, SchedError, SchedWarning, WaitTimeout
from .._explain.causes.workload import explaining
from .._kube import kinds
from .._kube.api import JSON_PATCH
from .._model import builder
from .._model.controllers import (
    ROLLING,
    SCALABLE,
    Family,
    is_job_over,
    shortfall,
    size_of,
    wanted_pods,
)
from .._model.pods import (
    brief,
    describe,
    is_active,
    is_finished,
    is_ready,
    node_of,
    phase_of,
    start_failure_of,
    verdict_of,
)
from .._model.verdicts import about_workers
from .._objects import (
    Obj,
    condition,
    grouped,
    holds,
    is_terminating,
    name_of,
    namespace_of,
    plural,
    title_of,
    uid_of,
)
from .._session.scope import Scope
from .._sync.finality import wait_or_give_up
from .._sync.refusals import await_creation, refusal_of
from .._sync.rest import is_parked, move_of, runaway
from .._sync.settling import current_verdict, first_of, settle
from .._sync.view import View
from .pod import Pod

_MANY = 100  # pods, of which a few examples no longer show the progress


def _require_unfailed(goal: str, owner: Obj) -> None:
    for kind in ("FailureTarget", "Failed"):  # a Job has the first until its last pod is gone
        if holds(owner, kind):
            reason = condition(owner, kind).get("reason")
            raise WaitTimeout(
                f"Gave up waiting for {goal}: {title_of(owner)} has failed ({reason})"
            )


def _verdict(view: View, nodes: list[Obj], pod: Obj) -> str:
    return about_workers(current_verdict(view, pod), pod, nodes)


def _may_own(root: Obj) -> bool:
    """Whether it is a CronJob or a custom resource."""
    group = root["apiVersion"].rpartition("/")[0]
    return root["kind"] == "CronJob" or ("." in group and group not in kinds.GROUPS)


class Workload:
    def __init__(self, scope: Scope, name: str, namespace: str, roots: Sequence[Obj]) -> None:
        self._scope, self._name, self._namespace = scope, name, namespace
        self._given = {uid_of(root): root for root in roots if namespace_of(root)}
        # Something that we do not watch may lie between such a root and its pods.
        self._deep = any(_may_own(root) and not kinds.makes_pods(root) for root in roots)
        self._awaited = False

    def __repr__(self) -> str:
        return f"<Workload {self._name}>"

    # Looking

    @property
    def _roots(self) -> dict[str, Obj]:
        heir = self._scope.view.history.heir
        return {heir(uid): root for uid, root in self._given.items()}

    def _mine(self) -> Callable[[Obj], bool]:
        return partial(self._scope.view.history.descends, roots=self._roots, fetch=self._deep)

    def _pods(self) -> list[Obj]:
        return list(filter(self._mine(), self._scope.view.pods(self._namespace)))

    def _families(self) -> list[Family]:
        found, roots, is_mine = [], self._roots, self._mine()
        for family in self._scope.view.families(self._namespace):
            if is_mine(family.owner):
                found.append(family)
            else:  # a ReplicaSet of a Deployment, or a pod of a controller, taken on its own
                found += [each for each in family.sets if uid_of(each.owner) in roots]
                found += [Family(p, [p]) for p in family.pods if uid_of(p) in roots]
        return found

    def _wrap(self, pods: Sequence[Obj]) -> list[Pod]:
        return [Pod(self._scope, pod) for pod in sorted(pods, key=name_of)]

    def pods(self) -> list[Pod]:
        """The pods that exist now, terminating and finished ones too, sorted by name.

        Before any wait, it first lets the controllers create them.
        """
        view = self._scope.view
        view.sync()
        if not self._awaited:  # or a test would judge the first few, or none
            await_creation(view, f"{self._name} to get its pods", self._families)
            self._awaited = bool(self._pods())
            if not self._awaited and self._wants_pods():
                warnings.warn(f"{self._name} has no pod yet{self._why_empty()}", SchedWarning, 2)
        return self._wrap(self._pods())

    def _wants_pods(self) -> bool:
        nodes = self._scope.view.nodes()
        owners = (family for family in self._families() if family.owner["kind"] != "Pod")
        return any(wanted_pods(family, nodes) for family in owners)

    def _why_empty(self) -> str:
        view = self._scope.view
        causes = (refusal_of(view, family, view.nodes()) for family in self._families())
        return next((f": {cause}" for cause in causes if cause), "")

    def created(self) -> list[Pod]:
        """Every pod that it ever had, as last seen, oldest first."""
        self._scope.view.sync()
        lives, is_mine = list(self._scope.view.history.lives.values()), self._mine()
        return [Pod(self._scope, life.pod) for life in lives if is_mine(life.pod)]

    # Waiting

    def _wait(
        self, state: str, reached: Callable[[Obj], object], timeout: float | None, count: int | None
    ) -> list[Pod]:
        if count is not None and (type(count) is not int or count < 0):
            raise InputError(f"count must be a whole number from 0 up, not {count!r}")
        goal = f"{self._name} to be {state}" + (f" with {plural(count, 'pod')}" if count else "")
        view, refused = self._scope.view, False
        result: list[Obj] = []

        def obstacles() -> Iterator[str | None]:
            nonlocal refused
            refused = False
            families, nodes = self._families(), self._scope.view.nodes()
            self._require_roots(goal, families)
            result.clear()
            spare = []  # those that the scheduler has refused, which a count may leave out
            for family in families:
                _require_unfailed(goal, family.owner)
                if loop := runaway(self._scope.view, family):
                    raise WaitTimeout(f"Gave up waiting for {goal}: {loop}.")
                yield (short := shortfall(family, nodes))
                if len(family.pods) > _MANY and (
                    late := count is None and sum(not reached(p) for p in family.active)
                ):
                    yield f"{late} of {len(family.active)} pods are not {state}"
                alone, verdicts = family.owner["kind"] == "Pod", set()
                for pod in family.pods:
                    if alone and is_finished(pod) and not reached(pod):
                        raise WaitTimeout(f"Gave up waiting for {goal}: {describe(pod)}")
                    if is_finished(pod) and not alone and family.owner["kind"] != "Job":
                        continue  # replaced
                    if not alone and is_terminating(pod) and is_parked(self._scope.view, pod):
                        yield short and describe(pod)  # which its controller may be waiting for
                        continue
                    if is_active(pod) and not reached(pod) and start_failure_of(pod) and not short:
                        raise WaitTimeout(f"Gave up waiting for {goal}: {describe(pod)}")
                    refused |= bool(verdict := verdict_of(pod))
                    if count is not None and verdict and is_active(pod):
                        spare.append(pod)
                        continue
                    if verdict and verdict in verdicts:
                        continue  # its replicas would only repeat it
                    verdicts.add(verdict)
                    if is_terminating(pod) or not (reached(pod) or phase_of(pod) == "Failed"):
                        yield describe(pod)
                    elif reached(pod):
                        result.append(pod)
            if count not in (None, len(result)):
                yield f"it has {plural(len(result), 'pod')} {state}, not {count}"
                yield from map(describe, spare[:1])

        self._scope.view.sync()
        size = sum(map(size_of, self._families()))
        with explaining(view, self._families), view.limited(goal, timeout, size):
            wait_or_give_up(view, goal, lambda: first_of(obstacles()), lambda: refused)
        self._awaited = True
        if not result and count is None:
            text = (
                f"{self._name} has no pod, so wait_{state}() had nothing to wait for. Give count=N "
                "to wait for pods that come later, or count=0 if none is expected."
            )
            warnings.warn(text, SchedWarning, stacklevel=3)
        return self._wrap(result)

    def _require_roots(self, goal: str, families: list[Family]) -> None:
        present = {uid_of(obj) for f in families for obj in (f.owner, *(s.owner for s in f.sets))}
        for uid, root in self._roots.items():
            if uid not in present and kinds.makes_pods(root):
                life = self._scope.view.history.lives.get(uid)
                fate = life.cause if life and life.cause != "finished" else "deleted"
                raise WaitTimeout(f"Gave up waiting for {goal}: {title_of(root)} was {fate}")

    def wait_scheduled(
        self, timeout: float | None = None, *, count: int | None = None
    ) -> list[Pod]:
        """Wait until the current generation has nodes and old pods are gone."""
        return self._wait("scheduled", node_of, timeout, count)

    def wait_running(self, timeout: float | None = None, *, count: int | None = None) -> list[Pod]:
        """Wait until the current generation is Running and Ready and old pods are gone.

        With a `count`, until exactly that many are, and the scheduler has refused any others.
        """
        return self._wait(
            "running", lambda p: is_ready(p) or phase_of(p) == "Succeeded", timeout, count
        )

    def wait_succeeded(self, timeout: float | None = None) -> list[Pod]:
        """Wait until each Job is complete and each other pod has succeeded."""
        goal = f"{self._name} to succeed"

        def obstacles() -> Iterator[str | None]:
            self._require_roots(goal, families := self._families())
            for family in families:
                owner = family.owner
                _require_unfailed(goal, owner)
                if owner["kind"] == "Pod" and phase_of(owner) == "Failed":
                    raise WaitTimeout(f"Gave up waiting for {goal}: {title_of(owner)} has failed")
                yield from (describe(pod) for pod in family.pods if not is_finished(pod))
                if owner["kind"] != "Pod" and not is_job_over(owner):
                    yield f"{title_of(owner)} is not complete"

        with explaining(self._scope.view, self._families):
            self._scope.view.wait(goal, lambda: first_of(obstacles()), timeout)
        return self._wrap([pod for pod in self._pods() if phase_of(pod) == "Succeeded"])

    def wait_unschedulable(
        self, reason: str | None = None, timeout: float | None = None
    ) -> list[Pod]:
        """Wait until the scheduler has placed what it can and refused the rest, and return those.

        `reason` is text that its verdict on each of them must contain, about the workers.
        """
        view = self._scope.view

        def left() -> list[Obj]:
            return [pod for pod in self._pods() if is_active(pod) and not node_of(pod)]

        def none_left() -> str | None:
            return None if left() else first_of(map(describe, self._pods())) or "it has no pods"

        goal = f"{self._name} to be unschedulable" + (f" for {reason!r}" if reason else "")
        view.sync()
        size = sum(map(size_of, self._families()))
        with explaining(view, self._families), view.limited(goal, timeout, size) as limit:
            while True:
                settle(view, goal, self._families, None, started=False, also=none_left)
                step = view.changes.room
                verdicts = grouped(left(), partial(_verdict, view, view.nodes()))
                wrong = [verdict for verdict in verdicts if reason and reason not in verdict]
                if verdicts and not wrong:
                    return self._wrap([pod for pods in verdicts.values() for pod in pods])

                def unchanged(step: int = step, wrong: list[str] = wrong) -> str | None:
                    same = wrong and (step == view.changes.room or limit.left() <= 0)
                    return f"the scheduler's reason is: {brief(wrong[0])}" if same else None

                view.cache.wait(goal, unchanged)

    def wait_gated(self, timeout: float | None = None) -> list[Pod]:
        """Wait until the scheduler has dealt with all its pods, and return those behind a gate."""

        def gated() -> list[Obj]:
            return [p for p in self._pods() if is_active(p) and p["spec"].get("schedulingGates")]

        def none() -> str | None:
            return None if gated() else first_of(map(describe, self._pods())) or "it has no pods"

        goal = f"{self._name} to be gated"
        settle(self._scope.view, goal, self._families, timeout, started=False, also=none)
        return self._wrap(gated())

    def wait_until(
        self, predicate: Callable[[list[Pod]], object], timeout: float | None = None
    ) -> list[Pod]:
        """Wait until the predicate holds for its pods, once its controllers have made them."""
        view = self._scope.view
        result: list[Pod] = []

        def obstacle() -> str | None:
            nodes = view.nodes()
            for family in self._families():  # or all(...) would hold for the first few
                if len(family.pods) < size_of(family) and (move := move_of(view, family, nodes)):
                    return move
            result[:] = self._wrap(pods := self._pods())
            if predicate(list(result)):
                return None
            return first_of(map(describe, pods)) or "it has no pods"

        goal = f"{self._name} to satisfy {getattr(predicate, '__name__', 'the predicate')}"
        with explaining(view, self._families):
            view.wait(goal.replace("<lambda>", "the predicate"), obstacle, timeout)
        return result

    def wait_gone(self, timeout: float | None = None) -> None:
        """Wait until none of its pods exists, not even terminating."""
        self._wait_gone(timeout, lambda _: False)

    def _wait_gone(self, timeout: float | None, may_stay: Callable[[Obj], bool]) -> None:
        def obstacles() -> Iterator[str | None]:
            yield from (describe(pod) for pod in self._pods() if not may_stay(pod))
            nodes = self._scope.view.nodes()
            yield from (move_of(self._scope.view, family, nodes) for family in self._families())

        self._scope.view.wait(
            f"{self._name} to be gone", lambda: first_of(obstacles()), timeout, len(self._pods())
        )

    def _settled(self) -> list[Pod]:
        settle(self._scope.view, f"{self._name} to settle", self._families, None, started=False)
        return self._wrap(self._pods())

    # Changing

    def _owners(self, verb: str, accepted: Sequence[str]) -> list[Obj]:
        self._scope.view.sync()
        owners = [f.owner for f in self._families() if f.owner["kind"] in accepted]
        if not owners:
            raise SchedError(
                f"{verb}() needs a {' or '.join(accepted)}, and {self._name} has none."
            )
        return owners

    def scale(self, replicas: int) -> None:
        if replicas < 0:
            raise InputError(f"replicas must not be negative, not {replicas}")
        scope = self._scope
        for owner in self._owners("scale", SCALABLE):
            owner = owner | {"spec": owner["spec"] | {"replicas": replicas}}
            scope.view.barrier()
            scope.view.history.note("change", f"scaled {title_of(owner)} to {replicas}")
            scope.write.patch(owner, {"spec": {"replicas": replicas}})

    def update(self, **arguments: Any) -> None:
        """Change the pod template. As ever, a ReplicaSet keeps the pods that it has."""
        scope = self._scope
        for owner in self._owners("update", (*SCALABLE, "DaemonSet")):
            # A manifest's own security settings stay as they are.
            built = owner["spec"]["template"]["spec"]["containers"][0]["name"] == builder.MAIN
            privileged = self._namespace in scope.view.privileged or not built
            template = builder.customized(
                owner["spec"]["template"], arguments, scope.settings, privileged=privileged
            )
            prepare_for(scope, self._namespace, arguments)
            scope.view.barrier()
            scope.view.history.note(
                "change", f"updated {', '.join(arguments)} of {title_of(owner)}"
            )
            change = [{"op": "replace", "path": "/spec/template", "value": template}]
            scope.write.patch(owner, change, form=JSON_PATCH)

    def use(self, cpu: str | float | None = None, memory: str | float | None = None) -> None:
        """Set what each of its pods, future ones too, reports to the metrics API."""
        history = self._scope.view.history
        history.note("change", f"each pod of {self._name} uses cpu={cpu}, memory={memory}")

        def is_mine(pod: Obj) -> bool:
            return history.descends(pod, set(map(history.heir, self._given)), fetch=self._deep)

        report_usage(self._scope, is_mine, {"cpu": cpu, "memory": memory})

    def restart(self) -> None:
        """Like `kubectl rollout restart`. Controllers without rollouts have their pods deleted."""
        scope = self._scope
        for owner in self._owners("restart", (*SCALABLE, "DaemonSet")):
            scope.view.barrier()
            scope.view.history.note("change", f"restarted {title_of(owner)}")
            if owner["kind"] in ROLLING:
                stamp = {"kubectl.kubernetes.io/restartedAt": datetime.now(UTC).isoformat()}
                spec: Obj = {"template": {"metadata": {"annotations": stamp}}}
                scope.write.patch(
                    owner, {"spec": spec | ({"paused": None} if "paused" in owner["spec"] else {})}
                )
            else:
                pods = [
                    pod for pod in self._pods() if scope.view.history.descends(pod, {uid_of(owner)})
                ]
                if guards := scope.write.gate.guards:  # their replacements may preempt
                    guards.objects([owner])
                scope.api.each(scope.write.delete, pods)

    def delete(self, timeout: float | None = None) -> None:
        """Delete its objects, and return once the pods are gone, linger or are on a silent node."""
        scope = self._scope

        def delete(root: Obj) -> None:
            # In the foreground, an owner outlasts its pods and makes no new ones.
            owns = _may_own(root) or (kinds.makes_pods(root) and root["kind"] != "Pod")
            scope.write.delete(root, propagationPolicy="Foreground" if owns else "Background")

        with scope.view.limited(f"{self._name} to be gone", timeout, len(self._pods())):
            scope.view.barrier()  # a Pending pod may take the room
            scope.view.history.note("change", f"deleted {self._name}")
            scope.api.each(delete, self._roots.values())
            self._wait_gone(None, lambda pod: is_terminating(pod) and is_parked(scope.view, pod))
