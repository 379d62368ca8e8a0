"""Levers for a pod that a PersistentVolumeClaim (PVC) keeps off a node."""

from ..filters.binding import place_of
from ..filters.volumes import LATE_BINDING, VolumeBinding
from ..proposals import Cost, Edit, Ref
from .table import Levers, Nodes, against, by_hand, last_resort, setting, trade_off, typo


def _unbound(rule: VolumeBinding) -> Levers:
    if rule.meant_class:
        price = "The volume is then of that class."
        yield setting(price, rule.edit("storageClassName", to=rule.meant_class))
    if rule.suiting:
        price = "The pod then runs only where that volume is."
        yield setting(price, rule.edit("volumeName", to=rule.suiting))
    if rule.nearest and all(each.path for each in rule.nearest[1]):
        price = f"The PVC then gets the volume {rule.nearest[0]}, with whatever that holds."
        yield setting(price, *(rule.edit(*each.path, to=each.value) for each in rule.nearest[1]))
    if rule.lacks_volume:
        advice = f"Add a PersistentVolume that suits PVC {rule.claim_name}, where the pod may run."
        yield by_hand(Cost.CAPACITY, advice)
        if rule.claim["spec"].get("selector"):
            price = "It then gets any volume that fits, or a new and empty one."
            yield last_resort(price, rule.edit("selector", to=None))


def _bound(rule: VolumeBinding) -> Levers:
    if kind := rule.early_class:
        late = Edit(Ref.to(kind), ("volumeBindingMode",), LATE_BINDING)
        yield setting("That holds only for new PVCs, and the class must be created anew.", late)
        unbind = Edit(Ref.to(rule.claim), ("spec", "volumeName"), None)
        price = "The PVC is made anew where the pod runs, so copy its data first."
        yield trade_off(price, late, unbind, Edit(Ref.to(rule.volume), (), None))
    advice = (
        f"Move the data of PVC {rule.claim_name} to storage that is not tied to "
        f"{place_of(rule.volume)}, or let the program rebuild it on a new PVC."
    )
    yield by_hand(Cost.TRADE_OFF, advice)


@against.register
def _claim(rule: VolumeBinding, nodes: Nodes) -> Levers:
    if rule.meant_claim:
        path = ("volumes", rule.index, "persistentVolumeClaim", "claimName")
        yield typo(rule.subject.edit(*path, to=rule.meant_claim))
    if not rule.claim:
        yield by_hand(Cost.SETTING, f"Create the PVC {rule.claim_name}.")
    yield from _bound(rule) if rule.volume else _unbound(rule)
