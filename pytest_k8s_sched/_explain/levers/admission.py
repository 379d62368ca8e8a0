"""Levers for pods that the API server refuses: quotas, LimitRanges, Pod Security and names."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..._model.podspec import containers_of
from ..._objects import dig
from .. import amounts
from ..proposals import Cost, Edit, Path, Ref
from ..subject import Subject
from .resources import LESS
from .table import Changes, Fault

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


class Name(NamedTuple):
    """Fields that name something of that kind, which does not exist."""

    fields: Sequence[tuple[Ref, Path]]
    kind: str
    name: str
    meant: str | None


QUANTITIES = Fault[[Subject]]()
OVER_QUOTA = Fault[[Subject, Sequence[Excess]]]()
UNSPECIFIED = Fault[[Subject, Sequence[str]]]()  # a quota counts these, and a container lacks them
UNSET = Fault[[Subject, Sequence[Path], str | int]]()  # a LimitRange needs these fields, at most so
OUT_OF_RANGE = Fault[[Subject, Sequence[Path], str | int]]()  # these fields pass that bound
NARROW_RANGE = Fault[[Sequence[tuple[Ref, Path]], str | int]]()  # these bounds refuse that value
POD_SECURITY = Fault[[Subject, str]]()  # with the API server's list of what is forbidden
NO_SUCH_NAME = Fault[[Name]]()
APPLIED_LATER = Fault[[Ref, Mapping[str, str | None]]]()  # these annotations would put it first


def resource_of(key: str) -> str:
    """The resource that an entry of a quota counts."""
    return key.removeprefix("requests.").removeprefix("limits.")


def _missing(subject: Subject) -> int:
    return max((subject.replicas or 1) - len(subject.workload.active), 1)


@QUANTITIES.lever(Cost.TYPO)
def _misspelt_unit(subject: Subject) -> Changes:
    yield from amounts.typos(subject)


@OVER_QUOTA.lever(Cost.CAPACITY, "The namespace may then take more of the cluster.")
def _raise_quota(subject: Subject, excess: Sequence[Excess]) -> Changes:
    for each in excess:
        needed = amounts.exact(each.key, each.used + _missing(subject) * each.asked)
        yield Edit(
            Ref("ResourceQuota", subject.namespace, each.quota), ("spec", "hard", each.key), needed
        )


@OVER_QUOTA.lever(Cost.TRADE_OFF, LESS)
def _lower_requests(subject: Subject, excess: Sequence[Excess]) -> Changes:
    have, edits = len(subject.workload.active), []
    for each in excess:
        share = (each.hard - each.used + have * each.asked) // (have + _missing(subject))
        is_fair = share * 2 >= each.asked and not each.key.startswith("limits.")
        if not is_fair or not (lowered := amounts.lowered(subject, resource_of(each.key), share)):
            return
        edits += lowered
    yield from edits


@OVER_QUOTA.lever(Cost.LAST_RESORT, "That is as many as fit, and fewer than were wanted.")
def _fewer_replicas(subject: Subject, excess: Sequence[Excess]) -> Changes:
    if 0 < (have := len(subject.workload.active)) < (subject.replicas or 0):
        yield subject.set("replicas", to=have)


@UNSPECIFIED.lever(Cost.SETTING, _GUESS)
def _state_resources(subject: Subject, keys: Sequence[str]) -> Changes:
    for path, _, container in containers_of(subject.template):
        given = container.get("resources") or {}
        for key in keys:
            side, resource = "limits" if key.startswith("limits.") else "requests", resource_of(key)
            if not dig(given, side, resource) and not dig(given, "limits", resource):
                value = dig(given, "requests", resource) or _MODEST.get(resource, 1)
                yield subject.edit(*path, "resources", side, resource, to=value)


@UNSET.lever(Cost.SETTING, _GUESS)
@OUT_OF_RANGE.lever(Cost.TRADE_OFF, "The containers get another amount than they asked for.")
def _set_resources(subject: Subject, paths: Sequence[Path], value: str | int) -> Changes:
    yield from (subject.edit(*path, to=value) for path in paths)


@NARROW_RANGE.lever(Cost.TRADE_OFF, "That loosens the bound for the whole namespace.")
def _wider_range(bounds: Sequence[tuple[Ref, Path]], value: str | int) -> Changes:
    yield from (Edit(ref, path, value) for ref, path in bounds)


def _hardened(subject: Subject, faults: str) -> Changes:
    if "runAsNonRoot" in faults:
        yield subject.edit("securityContext", "runAsNonRoot", to=True)
    if "seccompProfile" in faults:
        yield subject.edit("securityContext", "seccompProfile", to={"type": "RuntimeDefault"})
    for path, _, _ in containers_of(subject.template):
        if "allowPrivilegeEscalation" in faults:
            yield subject.edit(*path, "securityContext", "allowPrivilegeEscalation", to=False)
        if "capabilities.drop" in faults:
            yield subject.edit(*path, "securityContext", "capabilities", "drop", to=["ALL"])


def _off_the_host(subject: Subject) -> Changes:
    for field in ("hostNetwork", "hostPID", "hostIPC"):
        if subject.written.get(field):
            yield subject.edit(field, to=None)
    for path, _, container in containers_of(subject.template):
        if dig(container, "securityContext", "privileged"):
            yield subject.edit(*path, "securityContext", "privileged", to=None)
        for index, port in enumerate(container.get("ports") or ()):
            if port.get("hostPort"):
                yield subject.edit(*path, "ports", index, "hostPort", to=None)


@POD_SECURITY.lever(Cost.SETTING, "The image must run as a plain user.")
def _security_context(subject: Subject, faults: str) -> Changes:
    if not any(_off_the_host(subject)):
        yield from _hardened(subject, faults)


@POD_SECURITY.lever(Cost.TRADE_OFF, "The program must do without the host.")
def _no_privileges(subject: Subject, faults: str) -> Changes:
    if given_up := list(_off_the_host(subject)):
        yield from (*given_up, *_hardened(subject, faults))


@POD_SECURITY.lever(Cost.TRADE_OFF, "That lifts the rule for the whole namespace.")
def _privileged_namespace(subject: Subject, faults: str) -> Changes:
    yield Edit(
        Ref("Namespace", "", subject.namespace), ("metadata", "labels", ENFORCE), "privileged"
    )


@NO_SUCH_NAME.lever(Cost.TYPO)
def _misspelt_name(name: Name) -> Changes:
    yield from (Edit(ref, path, name.meant) for ref, path in name.fields if name.meant)


@NO_SUCH_NAME.lever(Cost.SETTING)
def _create(name: Name) -> Changes:
    yield f"Add the {name.kind} {name.name}, or name one that exists."


@APPLIED_LATER.lever(Cost.SETTING, "If that makes it a hook, it stays after an uninstall.")
def _apply_first(needed: Ref, annotations: Mapping[str, str | None]) -> Changes:
    for key, value in annotations.items():
        yield Edit(needed, ("metadata", "annotations", key), value)
