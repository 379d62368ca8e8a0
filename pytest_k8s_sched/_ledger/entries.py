"""Journal entries for objects that were created, changed or deleted."""

from .._kube.kinds import NODE, SERVICE
from .._model.exported import creatable
from .._objects import Obj, controller_of, is_terminating, uid_of
from . import fields


def created(path: str, obj: Obj) -> Obj:
    """The entry for a new object."""
    return {"created": path, "uid": uid_of(obj)}


def changed(path: str, old: Obj, edits: fields.Edits) -> list[Obj]:
    """The entries for those of the edits that change something."""
    return fields.changes(old, edits, "" if NODE.matches(old) else path)


def deleted(path: str, old: Obj) -> list[Obj]:
    """The entry that would create it again, unless it was terminating or has a controller."""
    if is_terminating(old) or controller_of(old):
        return []
    body = creatable(old)
    body["metadata"] |= {"ownerReferences": old["metadata"].get("ownerReferences")}
    if NODE.matches(old):
        body["status"] = old.get("status")
    elif SERVICE.matches(old):
        body["spec"] = old["spec"]  # its clients know its address
    return [{"deleted": path, "uid": uid_of(old), "body": body}]
