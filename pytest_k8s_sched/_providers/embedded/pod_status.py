"""The statuses that a kubelet would report, as patches."""

from ..._objects import Obj, dig, timestamp, uid_of


def _conditions(**states: bool) -> list[Obj]:
    now = timestamp()
    return [
        {"type": kind, "status": str(state), "lastTransitionTime": now}
        for kind, state in states.items()
    ]


def _ended(code: int) -> Obj:
    times = dict.fromkeys(("startedAt", "finishedAt"), timestamp())
    return {"terminated": {"exitCode": code, "reason": "Error" if code else "Completed", **times}}


def _container(pod: Obj, container: Obj, state: Obj) -> Obj:
    alive = "running" in state
    before = (
        s for s in dig(pod, "status", "containerStatuses") or () if s["name"] == container["name"]
    )
    status = {
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "containerID": f"simulated://{uid_of(pod)}-{container['name']}",
        "ready": alive,
        "started": alive,
        "restartCount": next((each["restartCount"] for each in before), 0),
        "state": state,
    }
    if alive and (resources := container.get("resources")):
        status |= {"resources": resources, "allocatedResources": resources.get("requests")}
    return status


def _containers(pod: Obj, state: Obj) -> Obj:
    statuses = {"containerStatuses": [_container(pod, c, state) for c in pod["spec"]["containers"]]}
    if initial := pod["spec"].get("initContainers"):
        statuses["initContainerStatuses"] = [
            _container(pod, each, state)
            if each.get("restartPolicy") == "Always"
            else _container(pod, each, _ended(0)) | {"ready": True}
            for each in initial
        ]
    return statuses


def containers_running(pod: Obj) -> Obj:
    return _containers(pod, {"running": {"startedAt": timestamp()}})


def running(pod: Obj, host_address: str | None, address: str) -> Obj:
    address = (pod["spec"].get("hostNetwork") and host_address) or address
    states = dict.fromkeys(("PodScheduled", "Initialized", "ContainersReady", "Ready"), True)
    # Whatever would open a readiness gate is not here either.
    states |= {gate["conditionType"]: True for gate in pod["spec"].get("readinessGates") or ()}
    return {
        "phase": "Running",
        "conditions": _conditions(**states),
        "hostIP": host_address,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "startTime": timestamp(),
        **containers_running(pod),
    }


def finished(pod: Obj, exit_code: int) -> Obj:
    return {
        "phase": "Failed" if exit_code else "Succeeded",
        "conditions": _conditions(ContainersReady=False, Ready=False),
        **_containers(pod, _ended(exit_code)),
    }


def restarted(pod: Obj, times: int) -> Obj:
    statuses = containers_running(pod)
    first = statuses["containerStatuses"][0]
    first |= {"restartCount": first["restartCount"] + times, "lastState": _ended(1)}
    return statuses


def updated(pod: Obj, change: Obj) -> Obj:
    """The pod with one of these changes to its status. Other conditions stay."""
    status = pod.get("status") or {}
    conditions = [*(status.get("conditions") or ()), *change.get("conditions", ())]
    latest = {each["type"]: each for each in conditions}
    return pod | {"status": status | change | {"conditions": list(latest.values())}}
