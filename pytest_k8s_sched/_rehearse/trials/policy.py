"""A descheduler policy, run until it settles."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path

from ..._objects import Obj, some
from ..._session.scope import Scope
from ...descheduler import Descheduler
from ...descheduler._passes import slowed, story
from ...descheduler._validation import doubts
from ..findings import POLICY, Finding

_PASSES = 10  # not counting those that a budget or limit slows down
_MAX_PASSES = 200


def deschedule(scope: Scope, program: Path, policy: Obj) -> tuple[Obj, list[Finding]]:
    passes = []
    for each in Descheduler(scope, program)._passes(policy):
        passes.append(each)
        if len(passes) >= min(_PASSES + slowed(passes), _MAX_PASSES):
            break
        if len(passes) % _PASSES == 0:
            scope.settings.say(f"the policy still evicts after {len(passes)} passes")
    runs = [each.run for each in passes]
    found = [
        Finding("threshold", "", doubt, trial=POLICY, warning=True) for doubt in doubts(policy)
    ]
    if last := runs[-1].evictions:
        names = sorted({f"{each.namespace}/{each.workload}" for each in last})
        message = f"the policy loops: after {len(runs)} passes it still evicts {some(names)}"
        found.append(Finding("loop", "", message, len(last), POLICY))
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
