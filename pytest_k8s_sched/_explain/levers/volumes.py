"""Levers for a pod that a PersistentVolumeClaim (PVC) keeps off a node."""

from ..filters.binding import place_of
from ..filters.volumes import LATE_BINDING, VolumeBinding
from ..proposals import Cost, Edit, Ref
from .table import Changes, Nodes, rejected_by

CLAIM = rejected_by(VolumeBinding)


@CLAIM.lever(Cost.TYPO)
def _misspelt_claim(rule: VolumeBinding, nodes: Nodes) -> Changes:
    if rule.meant_claim:
        path = ("volumes", rule.index, "persistentVolumeClaim", "claimName")
        yield rule.subject.edit(*path, to=rule.meant_claim)


@CLAIM.lever(Cost.SETTING)
def _create_claim(rule: VolumeBinding, nodes: Nodes) -> Changes:
    if not rule.claim:
        yield f"Create the PVC {rule.claim_name}."


@CLAIM.lever(Cost.SETTING, "The volume is then of that class.")
def _storage_class_name(rule: VolumeBinding, nodes: Nodes) -> Changes:
    if rule.meant_class:
        yield rule.edit("storageClassName", to=rule.meant_class)


@CLAIM.lever(Cost.SETTING, "The pod then runs only where that volume is.")
def _volume_name(rule: VolumeBinding, nodes: Nodes) -> Changes:
    if rule.suiting:
        yield rule.edit("volumeName", to=rule.suiting)


@CLAIM.lever(Cost.SETTING)
def _suit_the_volume(rule: VolumeBinding, nodes: Nodes) -> Changes:
    if rule.nearest and all(each.path for each in rule.nearest[1]):
        yield from (rule.edit(*each.path, to=each.value) for each in rule.nearest[1])
        yield f"The PVC then gets the volume {rule.nearest[0]}, with whatever that holds."


@CLAIM.lever(Cost.CAPACITY)
def _add_volume(rule: VolumeBinding, nodes: Nodes) -> Changes:
    if rule.lacks_volume:
        yield f"Add a PersistentVolume that suits PVC {rule.claim_name}, where the pod may run."


@CLAIM.lever(Cost.SETTING, "That holds only for new PVCs, and the class must be created anew.")
def _volume_binding_mode(rule: VolumeBinding, nodes: Nodes) -> Changes:
    if kind := rule.early_class:
        yield Edit(Ref.to(kind), ("volumeBindingMode",), LATE_BINDING)


@CLAIM.lever(Cost.TRADE_OFF, "The PVC is made anew where the pod runs, so copy its data first.")
def _new_volume(rule: VolumeBinding, nodes: Nodes) -> Changes:
    if rule.early_class:
        yield from _volume_binding_mode(rule, nodes)
        yield Edit(Ref.to(rule.claim), ("spec", "volumeName"), None)
        yield Edit(Ref.to(rule.volume), (), None)


@CLAIM.lever(Cost.TRADE_OFF)
def _move_data(rule: VolumeBinding, nodes: Nodes) -> Changes:
    if rule.volume:
        yield (
            f"Move the data of PVC {rule.claim_name} to storage that is not tied to "
            f"{place_of(rule.volume)}, or let the program rebuild it on a new PVC."
        )


@CLAIM.lever(Cost.LAST_RESORT, "It then gets any volume that fits, or a new and empty one.")
def _no_volume_selector(rule: VolumeBinding, nodes: Nodes) -> Changes:
    if rule.lacks_volume and rule.claim["spec"].get("selector"):
        yield rule.edit("selector", to=None)
