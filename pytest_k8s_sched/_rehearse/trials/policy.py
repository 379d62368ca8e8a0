"""A descheduler policy, run until it settles. It comes before the checkpoint, so its changes stay."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path

from ..._objects import Obj
from ..._session.scope import Scope
from ...descheduler import Descheduler
from ...descheduler._passes import slowed, story
from ...descheduler._validation import doubts
from ..findings import Finding
from ..problems import DoubtfulThreshold, PolicyLoop

_PASSES = 10  # not counting those that a PodDisruptionBudget or limit slows down
_MAX_PASSES = 200


def run_policy(scope: Scope, program: Path, policy: Obj) -> tuple[Obj, list[Finding]]:
    """What the passes did, as `--json` has it, and the findings about the policy itself."""
    passes = []
    for each in Descheduler(scope, program)._passes(policy):
        passes.append(each)
        if len(passes) >= min(_PASSES + slowed(passes), _MAX_PASSES):
            break
        if len(passes) % _PASSES == 0:
            scope.settings.say(f"the policy still evicts after {len(passes)} passes")
    runs = [each.run for each in passes]
    found = [Finding(DoubtfulThreshold(doubt), warning=True) for doubt in doubts(policy)]
    if last := runs[-1].evictions:
        names = sorted({f"{each.namespace}/{each.workload}" for each in last})
        found.append(Finding(PolicyLoop(len(runs), names, pods=len(last))))
    evicted = Counter(f"{each.namespace}/{each.workload}" for run in runs for each in run.evictions)
    return {
        "settles": not last,
        "passes": [
            {
                "evictions": list(map(asdict, run.evictions)),
                "refusals": list(map(asdict, run.refusals)),
            }
            for run in runs
        ],
        "evicted": dict(sorted(evicted.items())),
        "story": story(passes),
        "spared": runs[-1].spared,
        "cause": "\n".join(runs[0]._idleness) or None,
    }, found
