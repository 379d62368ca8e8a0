"""Taking the chance out of which static PersistentVolume a claim gets."""

from ..._kube import kinds
from ..._model.resources.quantity import amount
from ..._objects import Obj, dig, grouped, name_of
from ..input.inventory import Draft


def order_equal_volumes(draft: Draft) -> None:
    """Make free volumes in different places differ by a byte, in the order of their names.

    The volume controller takes the smallest that fits, and any one of those that are equal. Where
    a class waits for its first consumer, the scheduler's choice of node decides instead.
    """
    objects = draft.everything()
    classes = filter(kinds.STORAGE_CLASS.matches, objects)
    waiting = {name_of(c) for c in classes if c.get("volumeBindingMode") == "WaitForFirstConsumer"}
    named = {dig(obj, "spec", "volumeName") for obj in filter(kinds.CLAIM.matches, objects)}

    def is_free(volume: Obj) -> bool:
        spec = volume["spec"]
        is_taken = spec.get("claimRef") or name_of(volume) in named
        is_sized = dig(spec, "capacity", "storage")
        return bool(is_sized) and not is_taken and spec.get("storageClassName") not in waiting

    def offer(volume: Obj) -> tuple[object, int]:
        spec = volume["spec"]
        return spec.get("storageClassName"), amount("storage", spec["capacity"]["storage"])

    free = sorted(filter(is_free, filter(kinds.VOLUME.matches, objects)), key=name_of)
    for (_, size), equal in grouped(free, offer).items():
        places = [volume["spec"].get("nodeAffinity") for volume in equal]
        if any(place != places[0] for place in places):
            for extra, volume in enumerate(equal[1:], 1):
                volume["spec"]["capacity"]["storage"] = str(size + extra)
