"""Why admission refuses a controller's pods. The server's own message says which rule did."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from ..._model import messages
from ..._model.pods import is_finished
from ..._model.podspec import containers_of
from ..._model.resources.quantity import amount
from ..._model.resources.requests import pod_requests
from ..._objects import Obj, dig, grouped, name_of, namespace_of
from .. import amounts
from ..amounts import exact, shown
from ..proposals import Cause, Cost, Edit, Proposal, Ref, propose, ranked
from ..subject import Subject
from ..words import capital, listed, near, nearest

_ENFORCE = "pod-security.kubernetes.io/enforce"
_MODEST = {"cpu": "100m", "memory": "128Mi", "ephemeral-storage": "1Gi"}


def _resource(key: str) -> str:
    return key.removeprefix("requests.").removeprefix("limits.")


def _spenders(subject: Subject, key: str) -> str:
    state = subject.state

    def spent(pod: Obj) -> int:
        return 1 if key.endswith("pods") else pod_requests(pod, state.minor).get(_resource(key), 0)

    pods = (p for p in state.pods if namespace_of(p) == subject.namespace and not is_finished(p))
    groups = grouped(pods, lambda pod: str(Ref.to(state.workload_of(pod).owner)))
    sums = sorted((-sum(map(spent, pods)), name) for name, pods in groups.items())
    texts = [f"{name} {shown(key, -value)}" for value, name in sums if value]
    return f" ({listed(texts)})" if texts and not key.startswith("limits.") else ""


def _over_quota(subject: Subject, match: re.Match[str]) -> Cause:
    name, *figures = match.groups()
    asked, used, hard = (
        {k: amount(_resource(k), v) for k, _, v in (p.partition("=") for p in text.split(","))}
        for text in figures
    )
    have = len(subject.workload.active)
    missing = max((subject.replicas or 1) - have, 1)
    lines, raised, lowered = [], [], []
    for key, more in asked.items():
        lines.append(
            f"ResourceQuota {name} allows {shown(key, hard[key])} {key}. {shown(key, used[key])} is "
            f"in use{_spenders(subject, key)}, and one more pod would make {shown(key, used[key] + more)}."
        )
        quota = Ref("ResourceQuota", subject.namespace, name)
        raised.append(Edit(quota, ("spec", "hard", key), exact(key, used[key] + missing * more)))
        each = (hard[key] - used[key] + have * more) // (have + missing)
        lowered.append(
            not key.startswith("limits.") and amounts.lowered(subject, _resource(key), each)
        )
    cures = [propose(Cost.RESIZE, *raised)]
    if all(lowered):
        edits = (edit for edits in lowered for edit in edits or ())
        cures.append(propose(Cost.RESIZE, *edits, remark="Only if the pods can do with that much."))
    if 0 < have < (subject.replicas or 0):
        cures.append(propose(Cost.WEAKEN, subject.scaled(have), remark="That is as many as fit."))
    return Cause(lines, cures) + amounts.typos(subject)


def _unspecified(subject: Subject, match: re.Match[str]) -> Cause:
    keys = [part.split()[0] for part in re.split(r"; |,(?=\w+\.)", match[2])]
    edits = []
    for path, _, container in containers_of(subject.template):
        given = container.get("resources") or {}
        for key in keys:
            side, resource = "limits" if key.startswith("limits.") else "requests", _resource(key)
            if not dig(given, side, resource) and not dig(given, "limits", resource):
                value = dig(given, "requests", resource) or _MODEST.get(resource, 1)
                edits.append(subject.edit(*path, "resources", side, resource, to=value))
    line = (
        f"ResourceQuota {match[1]} counts {listed(keys, 4)}, so each container must set that, and "
        f"no LimitRange gives a default. Missing: {match[2]}."
    )
    return Cause(
        [line], [propose(Cost.SETTING, *edits, remark="Choose values that suit the program.")]
    )


def _ranges(subject: Subject, field: str, resource: str) -> Iterator[tuple[Obj, int, Obj]]:
    for each in subject.state.named("LimitRange", subject.namespace).values():
        for index, item in enumerate(each["spec"]["limits"]):
            if dig(item, field, resource):
                yield each, index, item


def _out_of_range(subject: Subject, match: re.Match[str]) -> Cause:
    end, resource, per, bound, side, value = match.groups()
    field, limit, edits, names = end[:3], amount(resource, bound), [], []
    for path, _, container in containers_of(subject.template):
        for part in ("requests", "limits"):
            own = dig(container, "resources", part, resource)
            if own and (amount(resource, own) - limit) * (1 if field == "max" else -1) > 0:
                edits.append(
                    subject.edit(*path, "resources", part, resource, to=exact(resource, limit))
                )
                names.append(container["name"])
    found = [r for r in _ranges(subject, field, resource) if r[2]["type"] == per]
    who = f"container {listed(dict.fromkeys(names))}" if names and per != "Pod" else "the pod"
    line = (
        f"LimitRange {listed(name_of(r[0]) for r in found)} sets a {end} of {bound} {resource} for "
        f"each {per}, and {who} has a {side} of {shown(resource, amount(resource, value))}."
    )
    given = exact(resource, amount(resource, value))
    wider = [Edit(Ref.to(r), ("spec", "limits", i, field, resource), given) for r, i, _ in found]
    cures = [propose(Cost.RESIZE, *edits), propose(Cost.WEAKEN, *wider)]
    return Cause([line], cures) + amounts.typos(subject)


def _unset(subject: Subject, match: re.Match[str]) -> Cause:
    end, resource, per, bound, side = match.groups()
    names = listed(name_of(each) for each, _, _ in _ranges(subject, end[:3], resource))
    bare = [
        (path, each)
        for path, _, each in containers_of(subject.template)
        if not dig(each, "resources", f"{side}s", resource)
    ]
    value = exact(
        resource, amount(resource, bound) // (len(bare) if end == "maximum" and bare else 1)
    )
    line = (
        f"LimitRange {names} sets a {end} of {bound} {resource} for each {per}, so that needs a {side}, "
        f"and container {listed(each['name'] for _, each in bare)} has none."
    )
    edits = (subject.edit(*path, "resources", f"{side}s", resource, to=value) for path, _ in bare)
    return Cause([line], [propose(Cost.SETTING, *edits)])


def _ratio(subject: Subject, match: re.Match[str]) -> Cause:
    resource, allowed, lines, edits = match[1], amount("cpu", match[2]) / 1000, [], []
    names = listed(name_of(r[0]) for r in _ranges(subject, "maxLimitRequestRatio", resource))
    for path, _, container in containers_of(subject.template):
        low, high = (dig(container, "resources", side, resource) for side in ("requests", "limits"))
        if low and high and amount(resource, high) > allowed * amount(resource, low):
            lines.append(
                f"Container {container['name']} requests {low}, and has a limit of {high}."
            )
            value = exact(resource, int(allowed * amount(resource, low)))
            edits.append(subject.edit(*path, "resources", "limits", resource, to=value))
    first = (
        f"LimitRange {names} allows a {resource} limit of at most {allowed:g} times the request."
    )
    return Cause([first, *lines], ranked([propose(Cost.RESIZE, *edits)]))


def _default_limit(subject: Subject, match: re.Match[str]) -> Cause:
    field, index, request, resource = match[1], int(match[2]), match[3], match[4]
    found = next(_ranges(subject, "default", resource), None)
    if not found:
        return Cause()
    line = (
        f"Container {subject.written[field][index]['name']} requests {request} {resource} and sets "
        f"no limit, so LimitRange {name_of(found[0])} gives it one of "
        f"{found[2]['default'][resource]}, which is below the request."
    )
    value = exact(resource, amount(resource, request))
    edit = subject.edit(field, index, "resources", "limits", resource, to=value)
    return Cause([line], [propose(Cost.SETTING, edit)])


def _hardened(subject: Subject, faults: str) -> Iterator[Edit]:
    for hint, field, value in (
        ("runAsNonRoot", "runAsNonRoot", True),
        ("seccompProfile", "seccompProfile", {"type": "RuntimeDefault"}),
    ):
        if hint in faults:
            yield subject.edit("securityContext", field, to=value)
    for path, _, _ in containers_of(subject.template):
        if "allowPrivilegeEscalation" in faults:
            yield subject.edit(*path, "securityContext", "allowPrivilegeEscalation", to=False)
        if "capabilities.drop" in faults:
            yield subject.edit(*path, "securityContext", "capabilities", "drop", to=["ALL"])


def _unprivileged(subject: Subject) -> Iterator[Edit]:
    for field in ("hostNetwork", "hostPID", "hostIPC"):
        if subject.written.get(field):
            yield subject.edit(field, to=None)
    for path, _, container in containers_of(subject.template):
        if dig(container, "securityContext", "privileged"):
            yield subject.edit(*path, "securityContext", "privileged", to=None)
        for index, port in enumerate(container.get("ports") or ()):
            if port.get("hostPort"):
                yield subject.edit(*path, "ports", index, "hostPort", to=None)


def _pod_security(subject: Subject, match: re.Match[str]) -> Cause:
    level, faults = match.groups()
    line = (
        f"Namespace {subject.namespace} has the label {_ENFORCE}: {level}, which forbids: {faults}"
    )
    hardened, given_up = list(_hardened(subject, faults)), list(_unprivileged(subject))
    cures: list[Proposal] = []
    if given_up:
        remark = "Only if the program can do without the host."
        cures.append(propose(Cost.WEAKEN, *given_up, *hardened, remark=remark))
    elif hardened:
        cures.append(propose(Cost.SETTING, *hardened, remark="The image must run as a plain user."))
    label = Edit(
        Ref("Namespace", "", subject.namespace), ("metadata", "labels", _ENFORCE), "privileged"
    )
    cures.append(propose(Cost.DELETE, label, remark="That lifts the rule for the whole namespace."))
    return Cause([line.rstrip(".") + "."], cures)


def _missing(kind: str, field: str) -> Callable[[Subject, re.Match[str]], Cause]:
    def explain(subject: Subject, match: re.Match[str]) -> Cause:
        home = subject.namespace if kind == "ServiceAccount" else ""
        meant = near(match[1], subject.state.named(kind, home))
        line = f"Its {field} is {match[1]}, and there is no such {kind}{nearest(meant)}."
        cures = [propose(Cost.TYPO, subject.edit(field, to=meant))] if meant else []
        cures.append(propose(Cost.SETTING, remark=f"Create the {kind} {match[1]}."))
        cures.append(propose(Cost.DELETE, subject.edit(field, to=None)))
        return Cause([line], cures)

    return explain


_RULES = (
    (messages.QUOTA_EXCEEDED, _over_quota),
    (messages.QUOTA_UNSPECIFIED, _unspecified),
    (messages.OUT_OF_RANGE, _out_of_range),
    (messages.RANGE_UNSPECIFIED, _unset),
    (messages.RATIO_EXCEEDED, _ratio),
    (messages.REQUEST_ABOVE_LIMIT, _default_limit),
    (messages.POD_SECURITY, _pod_security),
    (messages.NO_PRIORITY_CLASS, _missing("PriorityClass", "priorityClassName")),
    (messages.NO_RUNTIME_CLASS, _missing("RuntimeClass", "runtimeClassName")),
    (messages.NO_SERVICE_ACCOUNT, _missing("ServiceAccount", "serviceAccountName")),
    (messages.DENIED, lambda _, match: Cause([f"{capital(match[1])} refuses the pod: {match[2]}"])),
)


def why_refused(subject: Subject, message: str) -> Cause:
    """Why the API server refuses the pod with that message. One that we do not know is quoted."""
    found = Cause()
    for pattern, explain in _RULES:
        for match in pattern.finditer(message):
            more = explain(subject, match)
            both = [a + b for a in found.proposals[:1] for b in more.proposals[:1]]
            found += replace(more, blames=frozenset([pattern.pattern]))
            if both:  # each fault needs its own cure
                found = replace(found, proposals=both)
    return found or Cause([f"The API server refuses its pods: {message}"])
