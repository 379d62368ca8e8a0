"""Taking back journal entries. One failing step does not stop the others."""

from collections.abc import Callable, Collection, Mapping
from functools import partial

from .._errors import SchedError
from .._kube.connection import Connection
from .._kube.kinds import NAMESPACE, NODE, Kind
from .._objects import Obj, grouped, name_of, some
from . import node_edits, removal


class Steps:
    def __init__(self) -> None:
        self.failures: list[str] = []

    def attempt(self, what: str, step: Callable[[], object]) -> bool:
        try:
            step()
        except Exception as error:
            self.failures.append(f"{what}: {error}")
            return False
        return True

    def check(self) -> None:
        if self.failures:
            raise SchedError("Clean-up is incomplete:\n  " + some(self.failures, 10, "\n  "))


def _empty(
    connection: Connection, steps: Steps, name: str, contents: Collection[Kind] | None
) -> bool:
    close = partial(removal.close_namespace, connection, name)
    pods = partial(removal.remove_pods, connection, name)
    owners = partial(removal.remove_controllers, connection, name)
    closed = steps.attempt(f"deleting the namespace {name}", close)
    # With the pods first, the garbage collector has nothing to do. That needs a closed namespace.
    order = [pods, owners] if closed else [owners, pods]
    if closed and contents is not None:
        order = [pods, partial(removal.finalize, connection, name, contents)]
    results = [steps.attempt(f"emptying the namespace {name}", step) for step in order]
    return closed and all(results)


def undo(
    connection: Connection,
    entries: list[Obj],
    steps: Steps,
    contents: Mapping[str, Collection[Kind]] | None = None,
) -> list[Obj]:
    """Returns the entries that are done with.

    Given `contents`, nobody else has written to the cluster. It has the kinds in those namespaces
    that we know in full.
    """
    done = []
    for entry in entries:
        name = entry.get("namespace")
        if name and _empty(connection, steps, name, (contents or {}).get(name)):
            done.append(entry)

    def remove_created(entry: Obj) -> None:
        objects = removal.marked(connection, entry)
        if entry["collection"] != NAMESPACE.path():
            removal.remove_objects(connection, entry, objects)
        else:
            for obj in objects:
                _empty(connection, steps, name_of(obj), None)
            # The test chose these names, and the next one may choose them again.
            removal.await_gone(connection, entry)
        done.append(entry)

    for entry in reversed(entries):
        if "collection" in entry:
            steps.attempt(f"deleting from {entry['collection']}", partial(remove_created, entry))

    nodes = grouped(
        (entry for entry in entries if "node" in entry), lambda entry: str(entry["node"])
    )

    def restore(name: str) -> None:
        step = partial(node_edits.restore, connection, name, nodes[name])
        if steps.attempt(f"restoring the node {name}", step):
            done.extend(nodes[name])

    # In a stale copy, a change of ours could look like none.
    refresh = partial(connection.cache.refresh, NODE)
    if nodes and contents is None and not steps.attempt("reading the nodes", refresh):
        return done
    connection.api.each(restore, nodes)
    steps.attempt("restoring taints", partial(node_edits.await_taints, connection, nodes))
    return done
