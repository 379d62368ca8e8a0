"""Why a pod that has a node does not run there."""

from ..._model.messages import RUNS_AS_ROOT
from ..._model.pods import node_of, rejection_of, start_failure_of, volume_wait_of
from ..._model.podspec import claims_of, containers_of
from ..._objects import Obj, dig, name_of, namespace_of, uid_of
from ..filters.binding import class_of
from ..filters.volumes import LATE_BINDING
from ..levers import startup
from ..proposals import Cause, Path, ranked
from ..subject import Subject
from ..words import capital, listed
from .pending import obstacles
from .refusals import unit_typos
from .rollout import old_pods, why_rollout_waits


def why_rejected(subject: Subject) -> Cause:
    """Why a kubelet did not admit the pod."""
    state, name = subject.state, subject.written.get("nodeName")
    if not name or name not in state.nodes:
        return Cause([f"The kubelet of {node_of(subject.pod)} says: {rejection_of(subject.pod)}"])
    line = f"Its nodeName sends it to {name}, without asking the scheduler whether it fits."
    # A kubelet heeds only NoExecute taints, and preempts for hardly anybody.
    every = {"operator": "Exists", "effect": "NoSchedule"}
    tolerations = [*(subject.spec.get("tolerations") or ()), every]
    spec = subject.spec | {"tolerations": tolerations, "preemptionPolicy": "Never"}
    admitted = state.with_pods(pod for pod in state.pods if not rejection_of(pod))
    lacking = obstacles(subject.with_spec(spec).on(admitted).among([name]))
    cures = [each for each in lacking.proposals if not each.nodes]
    return Cause([line], ranked(startup.node_name(subject))) + Cause(lacking.lines, cures)


def _no_such_node(subject: Subject) -> Cause:
    """For a nodeName that no node has. Empty for any other pod."""
    name, nodes = subject.written.get("nodeName"), subject.state.nodes
    if not name or name in nodes:
        return Cause()
    line = f"Its nodeName is {name}, and there is no such node."
    return Cause([line], ranked(startup.node_name(subject)))


def _one_disk(subject: Subject) -> Cause:
    state, own = subject.state, set(claims_of(subject.pod))
    claims = state.named("PersistentVolumeClaim", subject.namespace)
    for other in state.placed:
        if namespace_of(other) != subject.namespace or node_of(other) == node_of(subject.pod):
            continue
        for name in own.intersection(claims_of(other)):
            modes = dig(claims, name, "spec", "accessModes")
            if modes != ["ReadWriteOnce"] or volume_wait_of(other):
                continue
            line = (
                f"Its PVC {name} is ReadWriteOnce, so serves one node at a time. It is on "
                f"{node_of(subject.pod)}, and {name_of(other)} has the volume on {node_of(other)}."
            )
            is_old = uid_of(other) in map(uid_of, old_pods(subject.workload))
            return Cause([line], ranked(startup.one_disk(subject, other, is_old=is_old)))
    return Cause([volume_wait_of(subject.pod)])


def _never_bound(subject: Subject) -> Cause:
    """For a nodeName, with a PVC that waits for the scheduler to choose its node."""
    state, node = subject.state, subject.written.get("nodeName")
    for name in claims_of(subject.pod) if node else ():
        claim = state.named("PersistentVolumeClaim", subject.namespace).get(name)
        kind = class_of(state, claim)
        if kind.get("volumeBindingMode") == LATE_BINDING and not dig(claim, "spec", "volumeName"):
            line = (
                f"Its PVC {name} is never bound. StorageClass {name_of(kind)} has volumeBindingMode: "
                f"{LATE_BINDING}, which waits for the scheduler, and a nodeName skips that."
            )
            return Cause([line], ranked(startup.never_bound(subject)))
    return Cause()


def _start_failure(subject: Subject) -> Cause:
    if volume_wait_of(subject.pod):
        return _one_disk(subject)
    failure = start_failure_of(subject.pod)
    if RUNS_AS_ROOT not in failure:
        return unit_typos(subject) or Cause([capital(failure)])
    holders: dict[Path, Obj] = {(): subject.written}
    holders |= {each.path: each.spec for each in containers_of(subject.template)}
    roots = {p: h for p, h in holders.items() if dig(h, "securityContext", "runAsUser") == 0}
    who = listed(f"container {each['name']}" if path else "the pod" for path, each in roots.items())
    line = f"runAsNonRoot is true, and {who} has runAsUser: 0."
    return Cause([line], ranked(startup.runs_as_root(subject, roots)))


def why_not_started(subject: Subject) -> Cause:
    """Why a pod that has a node never runs, and what its controller does not do meanwhile."""
    cause = _no_such_node(subject) or _never_bound(subject) or _start_failure(subject)
    return cause + why_rollout_waits(subject, subject.pod, old_in_the_way=False)
