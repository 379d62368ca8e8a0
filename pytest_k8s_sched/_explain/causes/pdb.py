"""Why the eviction API will not let a pod go."""

from collections.abc import Iterator

from ..._model.controllers import SCALABLE, replicas_of, selector_of
from ..._model.labels import selector_text, selects
from ..._model.pdb import covering
from ..._model.pods import is_active, is_finished, is_ready
from ..._objects import Obj, condition, dig, labels_of, name_of, namespace_of, plural
from ..proposals import APPEND, Cause, Cost, Edit, Proposal, Ref, propose, ranked
from ..subject import Ground, Subject
from ..words import listed, verb
from .rollout import portion

KIND = "PodDisruptionBudget"


def budgets_of(ground: Ground, pod: Obj) -> list[Obj]:
    return covering(ground.named(KIND, namespace_of(pod)).values(), pod)


def _selected(ground: Ground, pdb: Obj) -> list[Obj]:
    return [
        pod
        for pod in ground.pods
        if namespace_of(pod) == namespace_of(pdb)
        and selects(pdb["spec"].get("selector"), labels_of(pod))
    ]


def covered(ground: Ground, pdb: Obj) -> list[Obj]:
    return list(filter(is_active, _selected(ground, pdb)))


def rule_of(pdb: Obj) -> str:
    field = "minAvailable" if "minAvailable" in pdb["spec"] else "maxUnavailable"
    return f"{field}: {pdb['spec'].get(field)}"


def _overlap(subject: Subject, pdbs: list[Obj]) -> Cause:
    ground = subject.ground
    texts = (f"{name_of(b)} ({selector_text(b['spec']['selector'])})" for b in pdbs)
    lines = [
        f"The budgets {listed(texts)} overlap on {name_of(subject.pod)}.",
        "The eviction API refuses a pod under more than one budget, whatever they allow.",
    ]
    widest = max(pdbs, key=lambda each: len(covered(ground, each)))
    cures = [propose(Cost.DELETE, Edit(Ref.to(widest), (), None))]
    # What only the widest covers is what it was meant for.
    own = [pod for pod in covered(ground, widest) if len(budgets_of(ground, pod)) == 1]
    owners = {Ref.to(owner := ground.family_of(pod).owner): owner for pod in own}
    if len(owners) == 1 and (selector := dig(owner, "spec", "selector")):
        if not selects(selector, labels_of(subject.pod)):
            cures.insert(
                0, propose(Cost.TYPO, Edit(Ref.to(widest), ("spec", "selector"), selector))
            )
    elif own:
        for key, value in labels_of(subject.pod).items():
            if all(labels_of(pod).get(key) != value for pod in own) and "hash" not in key:
                rule = {"key": key, "operator": "NotIn", "values": [value]}
                edit = Edit(Ref.to(widest), ("spec", "selector", "matchExpressions", APPEND), rule)
                cures.insert(0, propose(Cost.SETTING, edit))
                break
    return Cause(lines, cures)


def _loosened(subject: Subject, pdb: Obj, expected: int) -> Iterator[Proposal]:
    ref, least = Ref.to(pdb), pdb["spec"].get("minAvailable")
    one = [Edit(ref, ("spec", "minAvailable"), None)] * (least is not None)
    one.append(Edit(ref, ("spec", "maxUnavailable"), 1))
    if subject.replicas is not None and least is not None:
        for more in range(1, 4):
            if portion(least, expected + more, up=True)[0] < expected + more:
                # One more replica keeps the promise that the budget makes.
                cost = Cost.SETTING if expected == 1 else Cost.RESIZE
                yield propose(cost, subject.scaled(subject.replicas + more))
                break
    if expected > 1:
        yield propose(Cost.RESIZE, *one)
    elif subject.replicas is not None:
        yield propose(Cost.RESIZE, subject.scaled(2), *one)
    yield propose(Cost.WEAKEN, *one, remark="A drain then takes its only pod." * (expected == 1))
    yield propose(Cost.DELETE, Edit(ref, (), None))


def _uncountable(ground: Ground, pdb: Obj) -> Cause:
    pods = _selected(ground, pdb)
    ref, owners = Ref.to(pdb), {Ref.to(o := ground.family_of(p).owner): o for p in pods}
    scaled = [owner for owner in owners.values() if owner["kind"] in SCALABLE]
    others = {each: owner for each, owner in owners.items() if owner not in scaled}
    line = (
        f"The budget {ref.name} ({rule_of(pdb)}) allows nothing: it selects the pods of "
        f"{listed(map(str, others))}, which {verb([*others], 'has', 'have')} no number of replicas to "
        "count from. Only a whole number in minAvailable does without."
    )
    edits = (
        Edit(ref, ("spec", "maxUnavailable"), None),
        Edit(ref, ("spec", "minAvailable"), sum(map(is_active, pods)) - 1),
    )
    cures = [propose(Cost.RESIZE, *edits)]
    strays = [pod for pod in pods if Ref.to(ground.family_of(pod).owner) in others]
    if len(scaled) == 1 and not any(selects(selector_of(scaled[0]), labels_of(p)) for p in strays):
        cures.append(propose(Cost.TYPO, Edit(ref, ("spec", "selector"), selector_of(scaled[0]))))
    elif scaled and all("job-name" in labels_of(pod) for pod in strays):
        rule = {"key": "job-name", "operator": "DoesNotExist"}
        edit = Edit(ref, ("spec", "selector", "matchExpressions", APPEND), rule)
        cures.append(propose(Cost.SETTING, edit))
    ended = ["Pods that have finished count too."] * any(map(is_finished, strays))
    return Cause([line, *ended], ranked(cures))


def _exhausted(subject: Subject, pdb: Obj) -> Cause:
    ground, spec, title = subject.ground, pdb["spec"], f"The budget {name_of(pdb)}"
    if condition(pdb, "DisruptionAllowed").get("reason") == "SyncFailed" or not dig(
        pdb, "status", "expectedPods"
    ):
        return _uncountable(ground, pdb)
    pods = covered(ground, pdb)
    expected, ready = pdb["status"]["expectedPods"], sum(map(is_ready, pods))
    if "minAvailable" in spec:
        needed, words = portion(spec["minAvailable"], expected, up=True)
        rule = f"minAvailable is {words}"
    else:
        spare, words = portion(spec.get("maxUnavailable", 0), expected, up=True)
        needed, rule = expected - spare, f"maxUnavailable is {words}"
    if ready > needed:
        return Cause()
    count = f"{ready} of {plural(expected, 'pod')} {'is' if ready == 1 else 'are'} Ready"
    line = f"{title} allows no eviction: {rule}, and {count}."
    owners = {Ref.to(o := ground.family_of(pod).owner): replicas_of(o) for pod in pods}
    if needed < min(expected, sum(owners.values())):
        return Cause([line])  # the budget is sound, and the missing pods are the trouble
    return Cause([line], list(_loosened(subject, pdb, expected)))


def why_not_evicted(subject: Subject) -> Cause:
    pdbs = budgets_of(subject.ground, subject.pod)
    if len(pdbs) > 1:
        return _overlap(subject, pdbs)
    return _exhausted(subject, pdbs[0]) if pdbs else Cause()
