"""The statuses that a kubelet would report, as patches."""

from collections.abc import Callable

from ...._model.health import restarts_of
from ...._model.messages import NO_SANDBOX, REJECTED
from ...._model.resources.quantity import amount
from ...._objects import Obj, condition, dig, holds, name_of, namespace_of, timestamp, uid_of
from .admission import Rejection

RESIZE = "PodResizePending"
# runc itself needs nearly this much to start a container.
_LEAST_MEMORY = 3 * 1024**2


def _condition(kind: str, state: bool, reason: str = "", message: str = "") -> Obj:
    why = {"reason": reason, "message": message} if reason and not state else {}
    return {"type": kind, "status": str(state), "lastTransitionTime": timestamp(), **why}


def _ended(code: int) -> Obj:
    times = dict.fromkeys(("startedAt", "finishedAt"), timestamp())
    return {"terminated": {"exitCode": code, "reason": "Error" if code else "Completed", **times}}


def _started_now() -> Obj:
    return {"running": {"startedAt": timestamp()}}


def _waiting(reason: str, message: str = "") -> Obj:
    return {"waiting": {"reason": reason} | ({"message": message} if message else {})}


def _resources(container: Obj) -> Obj:
    resources = container.get("resources") or {}
    allocated = {"allocatedResources": resources["requests"]} if resources.get("requests") else {}
    # Even an empty `resources` tells the API server that this kubelet can resize.
    return {"resources": resources, **allocated}


def _container(pod: Obj, container: Obj, state: Obj) -> Obj:
    alive = "running" in state
    before = (
        s for s in dig(pod, "status", "containerStatuses") or () if s["name"] == container["name"]
    )
    status = {
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "ready": alive,
        "started": alive,
        "restartCount": next((each["restartCount"] for each in before), 0),
        "state": state,
        "lastState": {},
    }
    if "waiting" not in state:
        status["containerID"] = f"simulated://{uid_of(pod)}-{container['name']}"
    return status | _resources(container) if alive else status


def _containers(pod: Obj, state: Obj) -> Obj:
    statuses = {"containerStatuses": [_container(pod, c, state) for c in pod["spec"]["containers"]]}
    if initial := pod["spec"].get("initContainers"):
        statuses["initContainerStatuses"] = [
            _container(pod, each, state)
            if each.get("restartPolicy") == "Always" or "waiting" in state
            else _container(pod, each, _ended(0)) | {"ready": True}
            for each in initial
        ]
    return statuses


def _running(pod: Obj) -> Obj:
    return _containers(pod, _started_now())


def _memory_limit(holder: Obj) -> int:
    return amount("memory", dig(holder, "resources", "limits", "memory") or 0)


def _pod_limit(spec: Obj) -> int:
    """The memory limit of the pod's cgroup: its own, or its containers' if all have one. Else 0."""
    initial = spec.get("initContainers", ())
    if (own := _memory_limit(spec)) or not all(map(_memory_limit, (*spec["containers"], *initial))):
        return own
    running = (*spec["containers"], *(each for each in initial if each.get("restartPolicy")))
    peak = max([sum(map(_memory_limit, running)), *map(_memory_limit, initial)])
    return peak + amount("memory", dig(spec, "overhead", "memory") or 0)


def _failure(pod: Obj, container: Obj) -> Obj | None:
    """The status of a container that no runtime would start."""
    security = pod["spec"].get("securityContext", {}) | container.get("securityContext", {})
    if security.get("runAsNonRoot") and security.get("runAsUser") == 0:
        whose = f'pod: "{name_of(pod)}_{namespace_of(pod)}", container: {container["name"]}'
        text = f"container's runAsUser breaks non-root policy ({whose})"
        return _container(pod, container, _waiting("CreateContainerConfigError", text))
    if not 0 < (limit := _memory_limit(container)) < _LEAST_MEMORY:
        return None
    text = f"unable to start container process: unable to set memory limit to {limit}"
    ended = {"terminated": _ended(128)["terminated"] | {"reason": "StartError", "message": text}}
    if container.get("restartPolicy", pod["spec"]["restartPolicy"]) == "Never":
        return _container(pod, container, ended)
    return _container(pod, container, _waiting("CrashLoopBackOff")) | {"lastState": ended}


def _as_far_as_it_gets(pod: Obj) -> Obj:
    status: Obj = _running(pod) | {"phase": "Running"}
    for index, container in enumerate(pod["spec"].get("initContainers", ())):
        if failure := _failure(pod, container):
            done, status = status, _containers(pod, _waiting("PodInitializing"))
            done = done["initContainerStatuses"]
            status["initContainerStatuses"][: index + 1] = [*done[:index], failure]
            return status | {"phase": "Failed" if "terminated" in failure["state"] else "Pending"}
    containers = status["containerStatuses"]
    for index, container in enumerate(pod["spec"]["containers"]):
        containers[index] = _failure(pod, container) or containers[index]
    if any("waiting" in each["state"] and not each["lastState"] for each in containers):
        status["phase"] = "Pending"
    elif all("terminated" in each["state"] for each in containers):
        status["phase"] = "Failed"
    return status


def readiness(pod: Obj) -> Obj:
    """The conditions that follow from its containers and its readiness gates."""
    containers = dig(pod, "status", "containerStatuses") or ()
    unready = " ".join(each["name"] for each in containers if not each["ready"])
    why = "ContainersNotReady", f"containers with unready status: [{unready}]"
    gates = [gate["conditionType"] for gate in pod["spec"].get("readinessGates", ())]
    shut = ", ".join(
        f'condition of pod readiness gate "{gate}" is not "True"'
        if condition(pod, gate)
        else f'corresponding condition of pod readiness gate "{gate}" does not exist.'
        for gate in gates
        if not holds(pod, gate)
    )
    initializing = any(
        dig(c, "state", "waiting", "reason") == "PodInitializing" for c in containers
    )
    conditions = [
        _condition("PodScheduled", True),
        _condition("Initialized", not initializing),
        _condition("ContainersReady", not unready, *why),
        _condition(
            "Ready", not (unready or shut), *(why if unready else ("ReadinessGatesNotReady", shut))
        ),
    ]
    return {"conditions": conditions}


def _admitted(pod: Obj, status: Obj) -> Obj:
    since = dig(pod, "status", "startTime") or timestamp()
    status |= {"startTime": since, "reason": None, "message": None}
    return status | readiness(updated(pod, status))


def started(pod: Obj, host_address: str | None, address: str) -> Obj:
    """Its containers start, as far as a runtime would let them."""
    if 0 < (limit := _pod_limit(pod["spec"])) < _LEAST_MEMORY:
        return creating(pod, f"{NO_SANDBOX}: unable to set memory limit to {limit}")
    address = (pod["spec"].get("hostNetwork") and host_address) or address
    network = {"hostIP": host_address, "podIP": address, "podIPs": [{"ip": address}]}
    return _admitted(pod, _as_far_as_it_gets(pod) | network)


def creating(pod: Obj, obstacle: str) -> Obj:
    """It waits in ContainerCreating. A real kubelet gives the obstacle only in an Event."""
    return _admitted(pod, _containers(pod, _waiting("ContainerCreating", obstacle)))


def rejected(refusal: Rejection, *, held: bool) -> Obj:
    """Its kubelet turns it away. If `held`, it stays Pending, so its controller makes no other."""
    status = {"reason": refusal.reason, "message": REJECTED + refusal.message}
    return status if held else status | {"phase": "Failed", "startTime": timestamp()}


def resized(pod: Obj, delay: Rejection | None) -> Obj:
    """Its containers have their new resources, or else the resize is delayed for that reason."""
    if delay:
        return {"conditions": [_condition(RESIZE, True) | delay._asdict()]}
    status: Obj = {"conditions": [{"type": RESIZE}]}
    for part in ("container", "initContainer"):
        specs = {each["name"]: each for each in pod["spec"].get(f"{part}s", ())}
        if statuses := dig(pod, "status", f"{part}Statuses"):
            status[f"{part}Statuses"] = [
                each | _resources(specs[each["name"]]) if "running" in each["state"] else each
                for each in statuses
            ]
    return status


def ready(state: bool) -> Obj:
    """Its Ready condition alone changes."""
    return {"conditions": [_condition("Ready", state)]}


def finished(pod: Obj, exit_code: int) -> Obj:
    """All its containers have exited with that code."""
    return {
        "phase": "Failed" if exit_code else "Succeeded",
        "conditions": [_condition("ContainersReady", False), _condition("Ready", False)],
        **_containers(pod, _ended(exit_code)),
    }


def overdue(pod: Obj) -> Obj:
    """Its activeDeadlineSeconds have passed."""
    text = "Pod was active on the node longer than the specified deadline"
    return finished(pod, 137) | {"reason": "DeadlineExceeded", "message": text}


def _with_first(pod: Obj, change: Callable[[Obj], Obj]) -> Obj:
    """A change to its first container, with the conditions that follow from it."""
    name = pod["spec"]["containers"][0]["name"]
    containers = dig(pod, "status", "containerStatuses") or _running(pod)["containerStatuses"]
    status = {"containerStatuses": [s | change(s) if s["name"] == name else s for s in containers]}
    return status | readiness(updated(pod, status))


def probed(pod: Obj, *, passes: bool) -> Obj:
    """Its first container stands for the probes of all. One that was in a crash loop runs again."""

    def change(first: Obj) -> Obj:
        if "running" in first["state"]:
            return {"ready": passes}
        if _failure(pod, pod["spec"]["containers"][0]):
            return {}
        return {"state": _started_now(), "started": True, "ready": passes}

    return _with_first(pod, change)


def crashing(pod: Obj, restarts: int) -> Obj:
    """Its first container waits in a crash loop, and the pod has had that many restarts."""
    more = restarts - restarts_of(pod)

    def change(first: Obj) -> Obj:
        stopped = {"state": _waiting("CrashLoopBackOff"), "started": False, "ready": False}
        again = {"restartCount": first["restartCount"] + more, "lastState": _ended(1)}
        return stopped | again if more > 0 else stopped

    return _with_first(pod, change)


def restarted(pod: Obj, times: int) -> Obj:
    """Its first container has crashed that many times, runs again, and is not yet Ready."""
    again = {"state": _started_now(), "lastState": _ended(1), "ready": False}
    return _with_first(pod, lambda first: again | {"restartCount": first["restartCount"] + times})


def updated(pod: Obj, change: Obj) -> Obj:
    """The pod with one of these changes. None removes a field, and no status a condition."""
    status = pod.get("status") or {}
    latest = {each["type"]: each for each in status.get("conditions") or ()}
    for new in change.get("conditions", ()):
        old = latest.get(new["type"], {})
        if any(old.get(key) != new.get(key) for key in ("status", "reason", "message")):
            latest[new["type"]] = new
    conditions = [each for each in latest.values() if "status" in each]
    status = status | change | {"conditions": conditions or None}
    return pod | {"status": {key: value for key, value in status.items() if value is not None}}
