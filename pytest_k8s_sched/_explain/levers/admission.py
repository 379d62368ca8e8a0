"""Levers for pods that the API server refuses: quotas, LimitRanges, Pod Security and names."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, product
from typing import NamedTuple

from ..._model.podspec import containers_of
from ..._objects import dig
from .. import amounts
from ..proposals import Cost, Edit, Ref
from ..subject import Subject
from .nodes import FEWER
from .resources import LESS
from .table import Levers, by_hand, capacity, last_resort, setting, trade_off, typo

ENFORCE = "pod-security.kubernetes.io/enforce"
_MODEST = {"cpu": "100m", "memory": "128Mi", "ephemeral-storage": "1Gi"}
_GUESS = "These values are a guess. Choose ones that suit the program."


class Excess(NamedTuple):
    """One entry of a ResourceQuota that a pod would exceed by asking for so much more."""

    quota: str
    key: str
    asked: int
    used: int
    hard: int


def resource_of(key: str) -> str:
    """The resource that an entry of a quota counts."""
    return key.removeprefix("requests.").removeprefix("limits.")


def misspelt_units(corrections: Iterable[Edit]) -> Levers:
    """Some quantities have a unit that was probably not meant."""
    yield typo(*corrections)


def over_quota(subject: Subject, excess: Sequence[Excess]) -> Levers:
    """A pod would exceed these entries of a ResourceQuota."""
    have = len(subject.workload.active)
    missing = max((subject.replicas or 1) - have, 1)
    raised, lowered = [], []
    for quota, key, asked, used, hard in excess:
        needed = amounts.exact(key, used + missing * asked)
        raised.append(
            Edit(Ref("ResourceQuota", subject.namespace, quota), ("spec", "hard", key), needed)
        )
        share = (hard - used + have * asked) // (have + missing)
        is_fair = share * 2 >= asked and not key.startswith("limits.")
        lowered.append(amounts.lowered(subject, resource_of(key), share) if is_fair else [])
    yield capacity("The namespace may then take more of the cluster.", *raised)
    if all(lowered):
        yield trade_off(LESS, *chain(*lowered))
    if 0 < have < (subject.replicas or 0):
        yield last_resort(FEWER, subject.set("replicas", to=have))


def unspecified(subject: Subject, keys: Sequence[str]) -> Levers:
    """A ResourceQuota counts these, and some container does not set them."""
    edits = []
    for (path, _, container), key in product(containers_of(subject.template), keys):
        given = container.get("resources") or {}
        side, resource = "limits" if key.startswith("limits.") else "requests", resource_of(key)
        if not dig(given, side, resource) and not dig(given, "limits", resource):
            value = dig(given, "requests", resource) or _MODEST.get(resource, 1)
            edits.append(subject.edit(*path, "resources", side, resource, to=value))
    yield setting(_GUESS, *edits)


def unset(*values: Edit) -> Levers:
    """A LimitRange needs these requests or limits."""
    yield setting(_GUESS, *values)


def out_of_range(values: Iterable[Edit], bounds: Iterable[Edit] = ()) -> Levers:
    """Containers pass a LimitRange's bound, but would not with these `values` or these `bounds`."""
    yield trade_off("The containers get another amount than they asked for.", *values)
    yield trade_off("That loosens the bound for the whole namespace.", *bounds)


def _hardened(subject: Subject, faults: str) -> Iterator[Edit]:
    if "runAsNonRoot" in faults:
        yield subject.edit("securityContext", "runAsNonRoot", to=True)
    if "seccompProfile" in faults:
        yield subject.edit("securityContext", "seccompProfile", to={"type": "RuntimeDefault"})
    for path, _, _ in containers_of(subject.template):
        if "allowPrivilegeEscalation" in faults:
            yield subject.edit(*path, "securityContext", "allowPrivilegeEscalation", to=False)
        if "capabilities.drop" in faults:
            yield subject.edit(*path, "securityContext", "capabilities", "drop", to=["ALL"])


def _off_the_host(subject: Subject) -> Iterator[Edit]:
    for field in ("hostNetwork", "hostPID", "hostIPC"):
        if subject.written.get(field):
            yield subject.edit(field, to=None)
    for path, _, container in containers_of(subject.template):
        if dig(container, "securityContext", "privileged"):
            yield subject.edit(*path, "securityContext", "privileged", to=None)
        for index, port in enumerate(container.get("ports") or ()):
            if port.get("hostPort"):
                yield subject.edit(*path, "ports", index, "hostPort", to=None)


def pod_security(subject: Subject, faults: str) -> Levers:
    """Pod Security refuses the pod. `faults` is the API server's list of what is forbidden."""
    hardened = _hardened(subject, faults)
    if given_up := list(_off_the_host(subject)):
        yield trade_off("The program must do without the host.", *given_up, *hardened)
    else:
        yield setting("The image must run as a plain user.", *hardened)
    namespace = Ref("Namespace", "", subject.namespace)
    label = Edit(namespace, ("metadata", "labels", ENFORCE), "privileged")
    yield trade_off("That lifts the rule for the whole namespace.", label)


def no_such_name(kind: str, name: str, corrections: Sequence[Edit]) -> Levers:
    """Something names an object that does not exist. The corrections name a near match instead."""
    yield typo(*corrections)
    yield by_hand(Cost.SETTING, f"Add the {kind} {name}, or name one that exists.")


def applied_later(needed: Ref, annotations: Mapping[str, str | None]) -> Levers:
    """An object is applied after the pods that need it. These annotations would put it first."""
    edits = (Edit(needed, ("metadata", "annotations", key), to) for key, to in annotations.items())
    yield setting("If that makes it a hook, it stays after an uninstall.", *edits)
