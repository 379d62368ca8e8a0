"""A descheduler policy, run until it settles. It comes before the checkpoint, so its changes stay."""

import math
import re
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from ..._actions.clock import MAX_SECONDS, mature
from ..._objects import Obj, dig
from ..._session.scope import Scope
from ...descheduler import Descheduler, Eviction
from ...descheduler._passes import slowed, story
from ...descheduler._validation import doubts, plugin_configs
from ..findings import Finding
from ..problems import DoubtfulThreshold, PolicyLoop

_PASSES = 10  # not counting those that a PodDisruptionBudget or limit slows down
_MAX_PASSES = 200
_UNITS = {"h": 3600, "m": 60, "s": 1}


def _min_pod_age(policy: Obj) -> int:
    """The longest minPodAge of its evictors in seconds. It is a Go duration, such as 1h30m."""
    longest = 0.0
    for config in plugin_configs(policy):
        parts = re.findall(r"(\d*\.?\d+)([hms])(?!s)", str(dig(config, "args", "minPodAge")))
        longest = max(longest, sum(float(number) * _UNITS[unit] for number, unit in parts))
    return math.ceil(min(longest, MAX_SECONDS))


def _workload(eviction: Eviction) -> str:
    return f"{eviction.namespace}/{eviction.workload}"


def run_policy(scope: Scope, program: Path, policy: Obj) -> tuple[Obj, list[Finding]]:
    """What the passes did, as `--json` has it, and the findings about the policy itself."""
    passes, age = [], _min_pod_age(policy)
    if age:  # or a loop that turns once in that time would seem to have settled
        mature(scope, age)
    for each in Descheduler(scope, program)._passes(policy):
        passes.append(each)
        if len(passes) >= min(_PASSES + slowed(passes), _MAX_PASSES):
            break
        if len(passes) % _PASSES == 0:
            scope.settings.say(f"the policy still evicts after {len(passes)} passes")
        if age and each.run.evictions:
            mature(scope, age)
    runs = [each.run for each in passes]
    found = [Finding(DoubtfulThreshold(doubt), warning=True) for doubt in doubts(policy)]
    # PodLifeTime is meant to evict pods again once they are old.
    if last := [each for each in runs[-1].evictions if not age or each.strategy != "PodLifeTime"]:
        names = sorted(set(map(_workload, last)))
        sources: dict[str, dict[str, list[str]]] = {}  # the nodes, by workload and strategy
        for e in (*runs[-2].evictions, *last):  # two strategies may take turns
            nodes = sources.setdefault(_workload(e), {}).setdefault(e.strategy, [])
            nodes[:] = sorted({*nodes, e.node})
        found.append(Finding(PolicyLoop(len(runs), names, sources, policy, pods=len(last))))
    evicted = Counter(_workload(each) for run in runs for each in run.evictions)
    return {
        "settles": not last,
        "passes": [{key: asdict(run)[key] for key in ("evictions", "refusals")} for run in runs],
        "evicted": dict(sorted(evicted.items())),
        "story": story(passes),
        "spared": runs[-1].spared,
        "cause": "\n".join(runs[0]._idleness) or None,
    }, found
