"""Why admission refuses a controller's pods. The server's own message says which rule did."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..._model import messages
from ..._model.pods import is_finished
from ..._model.podspec import containers_of
from ..._model.resources.quantity import amount
from ..._model.resources.requests import pod_requests
from ..._objects import Obj, dig, grouped, name_of, namespace_of
from .. import amounts
from ..amounts import exact, shown
from ..levers import admission
from ..levers.admission import resource_of
from ..proposals import Cause, Edit, Path, Ref, ranked
from ..subject import Subject
from ..words import capital, listed, near, nearest


def unit_typos(subject: Subject) -> Cause:
    """Quantities whose unit is probably not the one that was meant."""
    typos = amounts.typos(subject)
    return Cause(list(dict.fromkeys(typos.values())), ranked(admission.misspelt_units(typos)))


def _spenders(subject: Subject, key: str) -> str:
    state = subject.state

    def spent(pod: Obj) -> int:
        if key.endswith("pods"):
            return 1
        return pod_requests(pod, state.minor).get(resource_of(key), 0)

    pods = (p for p in state.pods if namespace_of(p) == subject.namespace and not is_finished(p))
    groups = grouped(pods, lambda pod: str(Ref.to(state.workload_of(pod).owner)))
    sums = sorted((-sum(map(spent, pods)), name) for name, pods in groups.items())
    texts = [f"{name} {shown(key, -value)}" for value, name in sums if value]
    return f" ({listed(texts)})" if texts and not key.startswith("limits.") else ""


def _over_quota(subject: Subject, match: re.Match[str]) -> Cause:
    name, *figures = match.groups()
    asked, used, hard = (
        {k: amount(resource_of(k), v) for k, _, v in (p.partition("=") for p in text.split(","))}
        for text in figures
    )
    lines = [
        f"ResourceQuota {name} allows {shown(key, hard[key])} {key}. {shown(key, used[key])} is "
        f"in use{_spenders(subject, key)}, and one more pod would make {shown(key, used[key] + more)}."
        for key, more in asked.items()
    ]
    excess = [admission.Excess(name, key, asked[key], used[key], hard[key]) for key in asked]
    return Cause(lines, ranked(admission.over_quota(subject, excess))) + unit_typos(subject)


def _unspecified(subject: Subject, match: re.Match[str]) -> Cause:
    keys = [part.split()[0] for part in re.split(r"; |,(?=\w+\.)", match[2])]
    line = (
        f"ResourceQuota {match[1]} counts {listed(keys, 4)}, so each container must set that, and "
        f"no LimitRange gives a default. Missing: {match[2]}."
    )
    return Cause([line], ranked(admission.unspecified(subject, keys)))


def _ranges(subject: Subject, field: str, resource: str) -> Iterator[tuple[Obj, int, Obj]]:
    for each in subject.state.named("LimitRange", subject.namespace).values():
        for index, item in enumerate(each["spec"]["limits"]):
            if dig(item, field, resource):
                yield each, index, item


def _out_of_range(subject: Subject, match: re.Match[str]) -> Cause:
    end, resource, per, bound, side, value = match.groups()
    field, limit = end[:3], amount(resource, bound)
    beyond: dict[Path, str] = {
        (*path, "resources", part, resource): container["name"]
        for path, _, container in containers_of(subject.template)
        for part in ("requests", "limits")
        if (own := dig(container, "resources", part, resource))
        if (amount(resource, own) - limit) * (1 if field == "max" else -1) > 0
    }
    names = list(beyond.values())
    found = [r for r in _ranges(subject, field, resource) if r[2]["type"] == per]
    who = f"container {listed(dict.fromkeys(names))}" if names and per != "Pod" else "the pod"
    line = (
        f"LimitRange {listed(name_of(r[0]) for r in found)} sets a {end} of {bound} {resource} for "
        f"each {per}, and {who} has a {side} of {shown(resource, amount(resource, value))}."
    )
    allowed, given = exact(resource, limit), exact(resource, amount(resource, value))
    values = (subject.edit(*path, to=allowed) for path in beyond)
    bounds = (Edit(Ref.to(r), ("spec", "limits", i, field, resource), given) for r, i, _ in found)
    return Cause([line], ranked(admission.out_of_range(values, bounds))) + unit_typos(subject)


def _unset(subject: Subject, match: re.Match[str]) -> Cause:
    end, resource, per, bound, side = match.groups()
    names = listed(name_of(each) for each, _, _ in _ranges(subject, end[:3], resource))
    containers = containers_of(subject.template)
    bare = [each for each in containers if not dig(each.spec, "resources", f"{side}s", resource)]
    sharing = len(bare) if end == "maximum" and bare else 1
    value = exact(resource, amount(resource, bound) // sharing)
    line = (
        f"LimitRange {names} sets a {end} of {bound} {resource} for each {per}, so that needs a {side}, "
        f"and container {listed(each.spec['name'] for each in bare)} has none."
    )
    edits = (subject.edit(*c.path, "resources", f"{side}s", resource, to=value) for c in bare)
    return Cause([line], ranked(admission.unset(*edits)))


def _ratio(subject: Subject, match: re.Match[str]) -> Cause:
    resource, ratio, values = match[1], amount("cpu", match[2]) / 1000, []
    names = listed(name_of(r[0]) for r in _ranges(subject, "maxLimitRequestRatio", resource))
    lines = [
        f"LimitRange {names} allows a {resource} limit of at most {ratio:g} times the request."
    ]
    for path, _, each in containers_of(subject.template):
        low, high = (dig(each, "resources", side, resource) for side in ("requests", "limits"))
        if low and high and amount(resource, high) > (most := ratio * amount(resource, low)):
            lines.append(f"Container {each['name']} requests {low}, and has a limit of {high}.")
            value = exact(resource, int(most))
            values.append(subject.edit(*path, "resources", "limits", resource, to=value))
    return Cause(lines, ranked(admission.out_of_range(values)))


def _default_limit(subject: Subject, match: re.Match[str]) -> Cause:
    field, index, request, resource = match[1], int(match[2]), match[3], match[4]
    if not (found := next(_ranges(subject, "default", resource), None)):
        return Cause()
    line = (
        f"Container {subject.written[field][index]['name']} requests {request} {resource} and sets "
        f"no limit, so LimitRange {name_of(found[0])} gives it one of "
        f"{found[2]['default'][resource]}, which is below the request."
    )
    value = exact(resource, amount(resource, request))
    limit = subject.edit(field, index, "resources", "limits", resource, to=value)
    return Cause([line], ranked(admission.unset(limit)))


def _pod_security(subject: Subject, match: re.Match[str]) -> Cause:
    level, faults = match.groups()
    line = f"Namespace {subject.namespace} has the label {admission.ENFORCE}: {level}, which forbids: {faults}"
    return Cause([line.rstrip(".") + "."], ranked(admission.pod_security(subject, faults)))


def _missing(kind: str, field: str, subject: Subject, match: re.Match[str]) -> Cause:
    home = subject.namespace if kind == "ServiceAccount" else ""
    meant = near(match[1], subject.state.named(kind, home))
    line = f"Its {field} is {match[1]}, and there is no such {kind}{nearest(meant)}."
    corrections = [subject.edit(field, to=meant)] if meant else []
    return Cause([line], ranked(admission.no_such_name(kind, match[1], corrections)))


_RULES: Sequence[tuple[re.Pattern[str], Callable[[Subject, re.Match[str]], Cause]]] = (
    (messages.QUOTA_EXCEEDED, _over_quota),
    (messages.QUOTA_UNSPECIFIED, _unspecified),
    (messages.OUT_OF_RANGE, _out_of_range),
    (messages.RANGE_UNSPECIFIED, _unset),
    (messages.RATIO_EXCEEDED, _ratio),
    (messages.REQUEST_ABOVE_LIMIT, _default_limit),
    (messages.POD_SECURITY, _pod_security),
    (messages.NO_PRIORITY_CLASS, partial(_missing, "PriorityClass", "priorityClassName")),
    (messages.NO_RUNTIME_CLASS, partial(_missing, "RuntimeClass", "runtimeClassName")),
    (messages.NO_SERVICE_ACCOUNT, partial(_missing, "ServiceAccount", "serviceAccountName")),
    (messages.DENIED, lambda _, match: Cause([f"{capital(match[1])} refuses it: {match[2]}"])),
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
