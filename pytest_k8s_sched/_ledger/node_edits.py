"""Changing nodes through the journal, and changing them back."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from .._errors import SchedError
from .._kube.api import unless_gone
from .._kube.cache import Cache
from .._kube.connection import Connection
from .._kube.kinds import NODE
from .._kube.transport import PATIENCE
from .._model.nodes import mirrors_lag
from .._objects import Obj, some
from . import fields
from .fields import Edits

_SUBRESOURCES = ("", "status")


def _subresource(field: Iterable[str]) -> str:
    return "status" if next(iter(field)) == "status" else ""


def node_named(cache: Cache, name: str) -> Obj:
    """The node from the cache. Raises if there is none."""
    if not (node := cache[NODE].get(name)):
        raise SchedError(f"The node {name} does not exist.")
    return node


def edit(
    connection: Connection, record: Callable[[Iterable[Obj]], None], edits: Mapping[str, Edits]
) -> None:
    """Make the edits, which are by node name, after `record` has been given their entries."""
    connection.cache.catch_up()
    nodes = {name: node_named(connection.cache, name) for name in edits}
    noted = {name: fields.changes(node, edits[name]) for name, node in nodes.items()}
    record(entry for entries in noted.values() for entry in entries)

    def patch(name: str, part: Edits, node: Obj) -> Obj:
        entries = fields.changes(node, part)
        # Somebody else may have changed a field since we noted its old value.
        record(entry for entry in entries if entry not in noted[name])
        return fields.redo(node, entries)

    def apply(name: str) -> None:
        node = nodes[name]
        for subresource in _SUBRESOURCES:
            part = {f: value for f, value in edits[name].items() if _subresource(f) == subresource}
            if part:
                node = connection.api.modify(node, partial(patch, name, part), subresource)

    connection.api.each(apply, edits)


def restore(connection: Connection, name: str, entries: list[Obj]) -> None:
    """Take back the entries about one node, unless it is gone."""
    node = connection.cache[NODE].get(name)
    for subresource in _SUBRESOURCES:
        part = [entry for entry in entries if _subresource(entry["field"]) == subresource]
        if node and part:
            change = partial(fields.undo, entries=part)
            node = unless_gone(partial(connection.api.modify, node, change, subresource))


def await_mirrors(connection: Connection, names: Iterable[str]) -> None:
    """Return once the node controller has given these nodes the taints and labels that it owes.

    DaemonSets and the descheduler see a cordon only through the taint that follows it. And a label
    that is mirrored late would reach the next test.
    """
    nodes = connection.cache[NODE]

    def lag() -> str | None:
        late = some(name for name in names if (node := nodes.get(name)) and mirrors_lag(node))
        return f"it has not yet updated the taints and labels of {late}" if late else None

    connection.cache.wait("the node controller", lag, PATIENCE)
