"""Every error that is raised on purpose."""


class SchedError(Exception):
    """The cluster, a file or an option is not as it must be."""

    __module__ = "pytest_k8s_sched"


class InputError(SchedError, ValueError):
    """A file or argument is wrong."""

    __module__ = "pytest_k8s_sched"


class Unsupported(SchedError):
    """This cluster cannot do that, or cannot do it safely. A test skips instead."""

    __module__ = "pytest_k8s_sched"


class ApiError(SchedError):
    """The API server refused a request. `status` is the HTTP code, or 0 without a reply."""

    __module__ = "pytest_k8s_sched"

    def __init__(self, message: str, status: int = 0, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


class WaitTimeout(AssertionError):
    """A wait did not end as it should; the message says what it last saw."""

    __module__ = "pytest_k8s_sched"


class DrainBlocked(WaitTimeout):
    """A PodDisruptionBudget stops a drain for good."""

    __module__ = "pytest_k8s_sched"


class SpreadError(AssertionError):
    """Pods are not spread as the test demands."""

    __module__ = "pytest_k8s_sched"


class EvictionLoop(AssertionError):
    """A descheduler policy keeps evicting, or the autoscaler keeps replacing nodes."""

    __module__ = "pytest_k8s_sched"


class SchedWarning(UserWarning):
    """Something was not checked, or would not work like this on a real cluster."""

    __module__ = "pytest_k8s_sched"


def gave_up(goal: str, why: object) -> WaitTimeout:
    """The error of a wait that ends before its time limit, because waiting cannot help."""
    return WaitTimeout(f"Gave up waiting for {goal}: {why}")
