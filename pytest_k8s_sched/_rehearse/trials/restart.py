"""The trial in which the workloads change, and the nodes stay."""

from ..._handles.workload import Workload
from ..._model.controllers import ROLLING
from ..._model.labels import KEEPS_OLD_PODS
from ..._model.state import ClusterState
from ..._objects import Obj, annotations_of, dig, name_of, namespace_of
from ..checks.disruption import Disruption
from ..findings import label_of
from ..output import wording
from .base import Context, Trial


def _await_new_pods(context: Context, deployment: Obj) -> None:
    """Pause the rollout until its surge is Ready. It stays paused if that never happens."""
    context.clock.wait(0, [deployment])
    context.scope.write.patch(deployment, {"spec": {"paused": True}})
    context.clock.wait(owners=[deployment])
    sets = (each for workload in context.settle.workloads([deployment]) for each in workload.sets)
    if all(each.is_fully_available for each in sets):
        context.scope.write.patch(deployment, {"spec": {"paused": None}})


class Restart(Trial):
    """Each workload rolls, one after the other, so that no two rollouts race for room."""

    kind = "restart"
    is_kept = True

    def goes_in_waves(self, start: ClusterState) -> bool:
        return True

    def disrupt(self, context: Context) -> Disruption:
        restarted = set()
        owners = (each.owner for each in context.start.workloads if each.owner["kind"] in ROLLING)
        for owner in sorted(owners, key=label_of):
            name, spec = label_of(owner), owner["spec"]
            if spec.get("paused") or dig(spec, "updateStrategy", "type") == "OnDelete":
                context.result.untried.append((wording.NOT_RESTARTED, name))
                continue
            Workload(context.scope, name_of(owner), namespace_of(owner), [owner]).restart()
            if KEEPS_OLD_PODS in annotations_of(owner):
                _await_new_pods(context, owner)
            context.clock.wait(owners=[owner])
            restarted.add(name)
        return Disruption(restarted=restarted)
