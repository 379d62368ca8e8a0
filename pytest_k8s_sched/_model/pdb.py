"""PodDisruptionBudgets (PDBs): which pods they cover, and how many of those may go."""

from collections.abc import Iterable, Sequence

from .._objects import Obj, condition, controller_of, dig, labels_of, namespace_of, title_of
from .controllers import is_unobserved, scaled
from .labels import selects
from .pods import is_active, is_ready


def covers(pdb: Obj, pod: Obj) -> bool:
    """Whether the PDB selects the pod."""
    selector = pdb["spec"].get("selector")
    return namespace_of(pdb) == namespace_of(pod) and selects(selector, labels_of(pod))


def covering(pdbs: Iterable[Obj], *pods: Obj) -> list[Obj]:
    """The PDBs that select any of these pods."""
    return [pdb for pdb in pdbs if any(covers(pdb, pod) for pod in pods)]


def limit_of(pdb: Obj) -> tuple[str, int | str]:
    """The field that sets its limit, minAvailable or maxUnavailable, and that field's value."""
    field = "minAvailable" if "minAvailable" in pdb["spec"] else "maxUnavailable"
    return field, pdb["spec"].get(field, 0)


def expected_pods(pdb: Obj) -> int:
    """The number of pods that the disruption controller counts from."""
    return dig(pdb, "status", "expectedPods") or 0


def desired_healthy(pdb: Obj, expected: int) -> int:
    """How many of that many pods must stay Ready."""
    field, value = limit_of(pdb)
    number = scaled(value, expected, up=True)
    return number if field == "minAvailable" else max(0, expected - number)


def healthy(pdb: Obj, pods: Iterable[Obj]) -> int:
    """How many of these pods count towards it."""
    return sum(covers(pdb, pod) and is_active(pod) and is_ready(pod) for pod in pods)


def is_met(pdb: Obj, pods: Iterable[Obj]) -> bool:
    """Whether these pods are as many as it asks for."""
    return healthy(pdb, pods) >= desired_healthy(pdb, expected_pods(pdb))


def is_broken_by(pdb: Obj, victims: Iterable[Obj]) -> bool:
    """Whether it covers more of these pods than may be away at once."""
    hit = sum(covers(pdb, pod) for pod in victims)
    expected = max(expected_pods(pdb), hit)
    return hit > max(0, expected - desired_healthy(pdb, expected))


def sync_failed(pdb: Obj) -> bool:
    """Whether the controller cannot count its pods, because an owner of theirs has no scale."""
    return condition(pdb, "DisruptionAllowed").get("reason") == "SyncFailed"


def status_lag(pdb: Obj, pods: Iterable[Obj], pdbs: Sequence[Obj] = ()) -> str | None:
    """A remark if its status has yet to catch up with its pods.

    It may never do so if it shares a pod with another of the `pdbs`.
    """
    covered = [pod for pod in pods if covers(pdb, pod)]
    if sync_failed(pdb):
        scalable = (None, "ReplicaSet", "ReplicationController", "StatefulSet")
        current = any(controller_of(pod).get("kind") not in scalable for pod in covered)
    else:
        counted = dig(pdb, "status", "currentHealthy")
        current = not is_unobserved(pdb) and counted == healthy(pdb, covered)
    if not current and not is_unobserved(pdb):
        current = any(len(covering(pdbs, pod)) > 1 for pod in covered)
    return None if current else f"the status of {title_of(pdb)} trails its pods"
