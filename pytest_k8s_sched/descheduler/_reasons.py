"""Why a pass left pods alone, from what the descheduler logs up to verbosity 4."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import fmean

from .._model.pods import node_of, workload_of
from .._objects import Obj, dig, grouped, some

Pods = Mapping[tuple[str, str], Obj]

_SPARING = {
    "pod does not fit on any other node": "it fits on no other node (nodeFit)",
    "ignoring pod for eviction as it does not fit": "it fits on no node of an emptier domain",
    "Skipping eviction for pod, doesn't tolerate": "it does not tolerate the taints of the nodes with room",
    "pod namespace do not match": "its namespace does not match the namespaceLabelSelector",
}
# The evictor's argument that lifts a protection, by a word of the message.
_LIFTED_BY = {
    "local storage": "evictLocalStoragePods: true",
    "daemonset": "evictDaemonSetPods: true",
    "system critical": "evictSystemCriticalPods: true",
    "priority class threshold": "a higher priorityThreshold",
    "pvc": "ignorePvcPods: false",
    "minreplicas": "a lower minReplicas",
    "minpodage": "a lower minPodAge",
    "ownerrefs": "a controller for the pod",
}
_USAGE = ("LowNodeUtilization", "HighNodeUtilization")
_MAX_ROWS = 8


def pod_of(entry: Obj) -> tuple[str, str]:
    """The namespace and name of the pod that a log entry is about. Both are empty without one."""
    return dig(entry, "pod", "namespace") or "", dig(entry, "pod", "name") or ""


def spared(entries: Sequence[Obj], pods: Pods) -> dict[tuple[str, str], str]:
    """Why it left each of these pods that it wanted to evict, or had to rule out."""
    found: dict[tuple[str, str], str] = {}
    duplicates: list[tuple[str, str]] = []
    for entry in entries:
        message, key = str(entry.get("msg")), pod_of(entry)
        if message.startswith("Less than two feasible nodes"):
            owner = str(entry.get("owner")).split("/")[2:3]
            for each in duplicates:
                if owner == [each[1].rpartition("-")[0]]:
                    found[each] = "its replacement could use fewer than two nodes"
        elif key not in pods:
            continue
        elif message == "Duplicate found":
            duplicates.append(key)
        elif message == "Pod fails the following checks":
            found[key] = str(entry.get("checks")).strip("[]")
        elif message.startswith("ignoring pod for eviction due to: "):
            found[key] = message.partition(": ")[2]
        elif message == "Error evicting pod" and "not found" not in str(entry.get("err")):
            found[key] = str(entry.get("err"))
        elif words := next((v for k, v in _SPARING.items() if message.startswith(k)), None):
            found[key] = words
    return found


def _enabled(policy: Obj) -> Iterator[tuple[str, Obj]]:
    """The name and arguments of each strategy that the policy enables."""
    for profile in policy.get("profiles") or ():
        arguments = {c["name"]: c.get("args") or {} for c in profile.get("pluginConfig") or ()}
        for point in ("deschedule", "balance"):
            for name in dig(profile, "plugins", point, "enabled") or ():
                yield name, arguments.get(name, {})


def _capped(rows: list[str]) -> list[str]:
    if len(rows) <= _MAX_ROWS:
        return rows
    return [*rows[:_MAX_ROWS], f"  and {len(rows) - _MAX_ROWS} more"]


def _excess(usage: Obj, bounds: Obj) -> dict[str, float]:
    return {r: usage[r] - bound for r, bound in bounds.items() if usage.get(r, 0) > bound}


def _against(usage: Obj, bounds: Obj, resources: Collection[str]) -> str:
    return ", ".join(f"{r} {usage.get(r, 0):.3g}% against {bounds[r]:.3g}%" for r in resources)


def _thresholds(entries: Sequence[Obj], name: str, arguments: Obj) -> Iterator[str]:
    """Why a strategy on node utilization found nothing to do, with the nodes that came closest."""
    # Before 0.34 an entry does not name its plugin, and before 0.33 its message is the class.
    classified = {
        dig(entry, "node", "name"): entry
        for entry in entries
        if "usagePercentage" in entry and entry.get("plugin", name) == name
    }
    usage = {node: classified[node]["usagePercentage"] for node in sorted(classified)}
    if not usage:
        return
    low, high = (dict(arguments.get(key) or {}) for key in ("thresholds", "targetThresholds"))
    if arguments.get("useDeviationThresholds"):
        for bounds, sign in ((low, -1), (high, 1)):
            for r, bound in bounds.items():
                bounds[r] = max(0, fmean(each.get(r, 0) for each in usage.values()) + sign * bound)
    under, over = (
        [n for n in usage if word in f"{classified[n].get('category')} {classified[n]['msg']}"]
        for word in ("underutilized", "overutilized")
    )
    rest, hint = [node for node in usage if node not in under], []
    if not rest:
        yield f"{name}: every node is below all its thresholds, so none is there to take or give."
        return
    if high and under and not over:
        yield f"{name}: no node is overused, which takes one of its targetThresholds exceeded."
        nearest = sorted(usage, key=lambda n: min(b - usage[n].get(r, 0) for r, b in high.items()))
        rows = [f"  {node}: {_against(usage[node], high, high)}" for node in nearest]
    else:
        state = f"only {some(under, 3)} is" if len(under) == 1 else f"only {some(under, 3)} are"
        yield (
            f"{name}: {state if under else 'no node is'} underused, which takes being at or below "
            "all its thresholds. Each is a percentage of the node's allocatable, pods too."
        )
        missed = {node: _excess(usage[node], low) for node in rest}
        nearest = sorted(missed, key=lambda node: sum(missed[node].values()))
        rows = [
            f"  {node}: {_against(usage[node], low, missed[node]) or 'unschedulable, or on the edge'}"
            for node in nearest
        ]
        if (gaps := missed[nearest[0]]) and not arguments.get("useDeviationThresholds"):
            wanted = some(f"thresholds.{r}: {int(usage[nearest[0]][r]) + 1}" for r in gaps)
            hint.append(f"With {wanted}, {nearest[0]} would be underused (untried).")
    yield from _capped(rows)
    yield from hint


def idleness(
    entries: Sequence[Obj], policy: Obj, reasons: Mapping[tuple[str, str], str], pods: Pods
) -> list[str]:
    """Why a pass evicted nothing."""
    lines: list[str] = []
    for name, arguments in _enabled(policy):
        lines += _thresholds(entries, name, arguments) if name in _USAGE else ()
    rows = []
    for reason, keys in grouped(sorted(reasons), reasons.__getitem__).items():
        lifts = some(cure for word, cure in _LIFTED_BY.items() if word in reason.lower())
        names = some(dict.fromkeys(workload_of(pods[key]) for key in keys), 3)
        rows.append(f"  {names}: {reason}. That takes {lifts}" if lifts else f"  {names}: {reason}")
    if rows:
        lines += ["Spared:", *_capped(rows)]
    if not lines and any(map(node_of, pods.values())):
        names = some(dict.fromkeys(name for name, _ in _enabled(policy))) or "no strategy"
        lines.append(f"No pod is protected, and {names} found none that it is meant to evict.")
    return lines
