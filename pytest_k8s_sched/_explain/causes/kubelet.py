"""Why a pod that has a node does not run there."""

from dataclasses import replace

from ..._model.labels import HOSTNAME
from ..._model.pods import node_of, rejection_of, start_failure_of, volume_wait_of
from ..._model.podspec import REQUIRED
from ..._objects import dig, namespace_of, uid_of
from .. import amounts
from ..filters.volumes import claims_of
from ..proposals import APPEND, Cause, Cost, Edit, propose
from ..subject import Subject
from ..words import capital, listed, near
from .pending import obstacles
from .rollout import old_pods


def why_rejected(subject: Subject) -> Cause:
    ground, name = subject.ground, subject.written.get("nodeName")
    if not name or name not in ground.nodes:
        return Cause([f"The kubelet of {node_of(subject.pod)} says: {rejection_of(subject.pod)}"])
    line = f"Its nodeName sends it to {name}, without asking the scheduler whether it fits."
    unpinned = propose(Cost.SETTING, subject.edit("nodeName", to=None))
    # A kubelet heeds only NoExecute taints, and preempts for hardly anybody.
    tolerations = [
        *(subject.spec.get("tolerations") or ()),
        {"operator": "Exists", "effect": "NoSchedule"},
    ]
    spec = subject.spec | {"tolerations": tolerations, "preemptionPolicy": "Never"}
    pods = [pod for pod in ground.pods if not rejection_of(pod)]
    there = replace(ground, nodes={name: ground.nodes[name]}, pods=pods)
    lacking = obstacles(subject.with_spec(spec).on(there))
    cures = [each for each in lacking.proposals if all(e.target.kind != "Node" for e in each.edits)]
    return Cause([line], [unpinned]) + Cause(lacking.lines, cures)


def why_no_such_node(subject: Subject) -> Cause:
    name, nodes = subject.written.get("nodeName"), subject.ground.nodes
    if not name or name in nodes:
        return Cause()
    meant = near(name, nodes)
    cures = [propose(Cost.TYPO, subject.edit("nodeName", to=meant))] * bool(meant)
    cures.append(propose(Cost.SETTING, subject.edit("nodeName", to=None)))
    return Cause([f"Its nodeName is {name}, and there is no such node."], cures)


def _one_disk(subject: Subject) -> Cause:
    ground, own = subject.ground, {name for _, name in claims_of(subject.pod)}
    claims = ground.named("PersistentVolumeClaim", subject.namespace)
    for other in ground.placed:
        if namespace_of(other) != subject.namespace or node_of(other) == node_of(subject.pod):
            continue
        for name in own.intersection(name for _, name in claims_of(other)):
            if dig(claims, name, "spec", "accessModes") != ["ReadWriteOnce"] or volume_wait_of(
                other
            ):
                continue
            line = (
                f"Its claim {name} is ReadWriteOnce, so serves one node at a time. It is on "
                f"{node_of(subject.pod)}, and {other['metadata']['name']} has the volume on {node_of(other)}."
            )
            selector = dig(ground.family_of(other).owner, "spec", "selector")
            term = {"topologyKey": HOSTNAME, "labelSelector": selector}
            together = subject.edit("affinity", "podAffinity", REQUIRED, APPEND, to=term)
            remark = "The pods then share a node. For a disk each, use a StatefulSet."
            cures = [propose(Cost.RESIZE, together, remark=remark)] * bool(selector)
            if uid_of(other) in map(uid_of, old_pods(subject.workload)):
                recreate = Edit(subject.ref, ("spec", "strategy"), {"type": "Recreate"})
                cures.insert(
                    0, propose(Cost.SETTING, recreate, remark="The old pod then leaves first.")
                )
            if (subject.replicas or 0) > 1:
                cures.append(propose(Cost.WEAKEN, subject.scaled(1)))
            return Cause([line], cures)
    return Cause([volume_wait_of(subject.pod)])


def why_not_started(subject: Subject) -> Cause:
    if volume_wait_of(subject.pod):
        return _one_disk(subject)
    failure = start_failure_of(subject.pod)
    if "non-root" not in failure:
        return amounts.typos(subject) or Cause([capital(failure)])
    holders = [((), subject.written)] + [
        ((field, index), each)
        for field in ("containers", "initContainers")
        for index, each in enumerate(subject.written.get(field) or ())
    ]
    roots = [
        (path, each) for path, each in holders if dig(each, "securityContext", "runAsUser") == 0
    ]
    who = listed(f"container {each['name']}" if path else "the pod" for path, each in roots)
    edits = (subject.edit(*path, "securityContext", "runAsUser", to=65532) for path, _ in roots)
    cure = propose(Cost.SETTING, *edits, remark="The image must run as a plain user.")
    return Cause([f"runAsNonRoot is true, and {who} has runAsUser: 0."], [cure])
