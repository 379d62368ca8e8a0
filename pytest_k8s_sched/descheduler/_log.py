"""What one pass did, from the descheduler's JSON log."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import orjson

from .._errors import InputError, SchedError
from .._model.pods import node_of, workload_of
from .._objects import Obj
from . import _reasons


@dataclass(frozen=True)
class Eviction:
    """One pod that a strategy evicted, or would have in a dry run."""

    pod: str
    node: str
    strategy: str
    namespace: str
    workload: str


@dataclass(frozen=True)
class Refusal:
    """One eviction that a PodDisruptionBudget, or a limit of the policy, stopped."""

    reason: str  # "budget" or "limit"
    message: str
    pod: str | None  # the descheduler does not name the pod at its node and total limits


@dataclass(frozen=True)
class Run:
    """What one pass of the descheduler did."""

    evictions: list[Eviction]
    refusals: list[Refusal]
    log: str = field(repr=False)
    spared: dict[str, str] = field(default_factory=dict)  # pod name to why it could not be evicted
    _idleness: list[str] = field(default_factory=list, repr=False)  # why nothing was evicted


def entry_of(line: str) -> Obj:
    """The fields of one line. A line that is not JSON has only a message."""
    try:
        entry = orjson.loads(line)
    except ValueError:
        entry = None
    return entry if isinstance(entry, dict) else {"msg": line.strip()}


def ends_pass(entry: Obj, version: object = None) -> bool:
    """Whether the entry is the last of a pass.

    Raises where the descheduler carries on, and would exit with 0, though the policy did not run.
    """
    message, error = str(entry.get("msg")), entry.get("err", "")
    if message.startswith(("Skipping descheduling cycle", "The cluster size is 0 or 1")):
        raise SchedError(
            "The descheduler skipped its pass: it needs at least 2 Ready nodes that match the "
            "policy's nodeSelector."
        )
    if message.startswith(("unable to create a profile", "command failed", "descheduler server")):
        who = f"The descheduler {version}" if version else "The descheduler"
        raise InputError(f"{who} refuses the policy: {message}: {error}")
    if "extension point failed with error" in message:
        raise SchedError(f"A strategy of the descheduler failed: {error}")
    return "totalEvicted" in entry


def read(lines: Sequence[str], pods: _reasons.Pods, policy: Obj) -> Run:
    """The pass that this log tells of. A dry run also lists other pods than `pods`, the test's."""
    evictions: dict[tuple[str, str], Eviction] = {}
    refusals = []
    entries = list(map(entry_of, lines))
    for entry in entries:
        message, error = str(entry.get("msg")), str(entry.get("err"))
        namespace, name = key = _reasons.pod_of(entry)
        if name and key not in pods:
            continue
        if message in ("Evicted pod", "Evicted pod in dry run mode"):
            # Two strategies can both evict one pod before either hears of the other.
            node, workload = entry.get("node") or node_of(pods[key]) or "", workload_of(pods[key])
            evictions.setdefault(key, Eviction(name, node, entry["strategy"], namespace, workload))
        elif message == "Error evicting pod":
            if "limit" in entry:
                refusals.append(Refusal("limit", error, name))
            elif "disruption budget" in error or "DisruptionBudget" in error:
                refusals.append(Refusal("budget", error, name))
            elif "not found" not in error:
                raise SchedError(f"The descheduler could not evict {name}: {error}")
    spared = {k: why for k, why in _reasons.spared(entries, pods).items() if k not in evictions}
    return Run(
        list(evictions.values()),
        list(dict.fromkeys(refusals)),
        "".join(line for line, e in zip(lines, entries, strict=True) if e.get("v", 0) <= 1),
        {name: why for (_, name), why in sorted(spared.items())},
        [] if evictions else _reasons.idleness(entries, policy, spared, pods),
    )
