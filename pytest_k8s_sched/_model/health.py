"""How long a pod takes to become Ready, and how a test has made it behave."""

import math

from .._objects import Obj, annotations_of, dig
from .podspec import containers_of

# An annotation for the simulated kubelet, and its values.
HEALTH = "k8s-sched.io/health"
READY, UNREADY, CRASH_LOOP = "ready", "unready", "crash-loop"
NEVER = 2**31 - 1  # the longest delay that a probe can have


def health_of(pod: Obj) -> str:
    """What its annotation asks for, or "" if it is left to its probes."""
    health = annotations_of(pod).get(HEALTH)
    return health if health in (READY, UNREADY, CRASH_LOOP) else ""


def restarts_of(pod: Obj) -> int:
    """How often its containers have been restarted, in all."""
    return sum(each["restartCount"] for each in dig(pod, "status", "containerStatuses") or ())


def _first_pass(probe: Obj | None, earliest: float = 0) -> float:
    """When a probe passes if each try succeeds. Its delay counts from the container's start."""
    if not probe:
        return earliest
    delay = probe.get("initialDelaySeconds") or 0
    more = ((probe.get("successThreshold") or 1) - 1) * (probe.get("periodSeconds") or 10)
    return math.inf if delay >= NEVER else max(earliest, delay) + more


def seconds_until_ready(pod: Obj) -> float:
    """The least time from its start that its startup and readiness probes allow."""
    start = ready = 0.0
    # Each sidecar holds back the containers after it until it has started.
    for each in sorted(containers_of(pod), key=lambda each: each.role == "container"):
        started = _first_pass(each.spec.get("startupProbe"))
        ready = max(ready, start + _first_pass(each.spec.get("readinessProbe"), started))
        if each.role == "sidecar":
            start += started
    return ready
