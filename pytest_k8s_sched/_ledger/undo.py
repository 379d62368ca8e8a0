"""Taking back journal entries. One failing step does not stop the others."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from .._errors import SchedError
from .._kube import kinds, paths
from .._kube.api import MERGE, unless_gone, unless_present
from .._kube.connection import Connection
from .._kube.kinds import NAMESPACE, NODE, Kind
from .._kube.transport import is_conflict, retrying
from .._objects import Obj, dig, grouped, is_terminating, name_of, some, uid_of
from .._providers.embedded.store import Store
from . import admission, fields, node_edits
from .journal import path_of, successors_in
from .removal import Remover, selector

# How long an operator on somebody else's cluster has to lift its finalizers.
FINALIZER_SECONDS = 2.0
_CLAIMS = (kinds.CLAIM.resource, "resourceclaims.resource.k8s.io")


class Steps:
    """The failures of a clean-up, which goes on after each."""

    def __init__(self) -> None:
        self.failures: list[str] = []

    def attempt(self, what: str, step: Callable[..., object], *arguments: object) -> bool:
        """Run a step, and return whether it succeeded. A failure is noted under `what`."""
        try:
            step(*arguments)
        except Exception as error:
            self.failures.append(f"{what}: {error}")
            return False
        return True

    def check(self) -> None:
        """Raise if any step has failed."""
        if self.failures:
            raise SchedError("Clean-up is incomplete:\n  " + some(self.failures, 10, "\n  "))


@dataclass(frozen=True)
class Circumstances:
    """What is known besides the entries. After a crash, nothing is."""

    alone: bool = False  # the cluster is ours alone
    finalizer_seconds: float = FINALIZER_SECONDS
    contents: Mapping[str, Collection[Kind]] = field(default_factory=dict)  # where we know them all
    probes: str = "default"  # a namespace that stays, for dry runs
    fresh_nodes: bool = False  # the cache has every change to them
    store: Store | None = None  # the embedded cluster's etcd


def _collection(entry: Obj) -> str:
    return entry.get("collection") or paths.parse(path_of(entry)).collection


class _Undo:
    """One undoing, in stages. Each stage picks its own entries, and adds those it finishes to `done`."""

    def __init__(self, connection: Connection, steps: Steps, known: Circumstances) -> None:
        self.done: list[Obj] = []
        self._connection, self._api = connection, connection.api
        self._steps, self._known = steps, known
        self._remover = Remover(connection, known.finalizer_seconds)

    def _empty(self, name: str) -> bool:
        """Close a namespace and remove what is in it. Returns whether every step succeeded."""
        known, watch = self._known, self._connection.cache[kinds.POD]
        held = known.contents.get(name)

        def close() -> None:
            self._api.delete(NAMESPACE.path(name=name))
            admission.await_closed(self._api, name)

        def pods() -> None:
            # The API server would delete them one by one, each with a write that every watch gets.
            if known.store and closed and held is not None:
                known.store.delete(map(known.store.key_of, watch.all(name)))
            self._remover.pods(name)

        def contents() -> None:
            standard = (kinds.SERVICE_ACCOUNT, kinds.CONFIG_MAP) if known.alone else ()
            emptied = self._remover.contents(name, None if held is None else {*held, *standard})
            if emptied and closed and known.alone and not watch.all(name):
                self._remover.finalize(name)

        closed = self._steps.attempt(f"deleting the namespace {name}", close)
        # With the pods first, the garbage collector has nothing to do. That needs a closed namespace.
        order = [pods, contents] if closed else [contents, pods]
        results = [self._steps.attempt(f"emptying the namespace {name}", step) for step in order]
        return closed and all(results)

    def namespaces(self, entries: list[Obj]) -> None:
        """Empty and delete the namespaces that we made."""
        self.done += [e for e in entries if "namespace" in e and self._empty(e["namespace"])]

    def _standing(self, entry: Obj) -> list[Obj]:
        """The objects of an entry about a creation that still exist."""
        if "mark" in entry:
            query = selector(entry["mark"])
            return unless_gone(lambda: self._api.items(entry["collection"], query)) or []
        obj = self._api.find(entry["created"])
        return [obj] if obj and uid_of(obj) == entry["uid"] else []

    def _remove(self, collection: str, entries: list[Obj]) -> None:
        target = paths.parse(collection)
        if target.resource == "pods":  # helpers come by the thousand
            for mark in {entry["mark"] for entry in entries if "mark" in entry}:
                self._remover.pods(target.namespace, mark)
            entries = [entry for entry in entries if "mark" not in entry]
        objects = [obj for found in self._api.each(self._standing, entries) for obj in found]
        for obj in objects if collection == NAMESPACE.path() else ():
            if self._known.alone:  # or its controller could wake in time to empty a namesake
                self._remover.finalize(name_of(obj))
            self._empty(name_of(obj))
        # The test chose these names, and the next one may choose them again.
        self._remover.objects(objects)
        for obj in filter(kinds.PRIORITY_CLASS.matches, objects):
            admission.await_priority_class(self._api, self._known.probes, name_of(obj), None)

    def creations(self, entries: list[Obj]) -> None:
        """Delete the other objects that we made."""

        def rank(entry: Obj) -> int:
            """Pods hold claims, claims hold volumes, and all of them need their definitions."""
            target = paths.parse(_collection(entry))
            if target.namespace:
                return int(target.resource in _CLAIMS)
            return {NAMESPACE.resource: 2, kinds.DEFINITION.resource: 4}.get(target.resource, 3)

        made = sorted((e for e in reversed(entries) if "mark" in e or "created" in e), key=rank)
        for collection, run in groupby(made, _collection):
            group = list(run)
            if self._steps.attempt(f"deleting from {collection}", self._remove, collection, group):
                self.done += group

    def deletions(self, entries: list[Obj]) -> None:
        """Create again the objects that we deleted."""

        def create(entry: Obj) -> None:
            entry["successor"] = uid_of(self._api.create(entry["body"]))

        def restore(entry: Obj) -> None:
            old = self._api.find(entry["deleted"])
            if old and uid_of(old) == entry["uid"] and is_terminating(old):
                self._remover.objects([old])
            unless_present(partial(create, entry))

        deleted = (entry for entry in entries if "deleted" in entry)
        # Nodes and namespaces before what is in them.
        for entry in sorted(deleted, key=lambda entry: entry["deleted"].count("/")):
            if self._steps.attempt(f"creating {entry['deleted']} again", restore, entry):
                self.done.append(entry)

    def changes(self, entries: list[Obj]) -> None:
        """Give the fields that we changed their old values."""
        successors = successors_in(entries)

        def current(group: list[Obj]) -> list[Obj]:
            return [entry | {"uid": successors.get(entry["uid"], entry["uid"])} for entry in group]

        def restore(path: str, group: list[Obj]) -> None:
            obj = self._api.find(path)
            if obj and (patch := fields.undo(obj, current(group))):
                version = {"resourceVersion": dig(obj, "metadata", "resourceVersion")}
                patch["metadata"] = patch.get("metadata", {}) | version
                self._api.write("PATCH", path, patch, form=MERGE)

        # In runs, as one field can be reached by two paths: a Deployment's own, and its scale's.
        for path, run in groupby((e for e in reversed(entries) if "object" in e), path_of):
            group = list(run)[::-1]
            if self._steps.attempt(
                f"restoring {path}", retrying(is_conflict), restore, path, group
            ):
                self.done += group

        nodes = grouped((e for e in entries if "node" in e), lambda entry: str(entry["node"]))

        def restore_node(name: str) -> None:
            step = partial(node_edits.restore, self._connection, name, current(nodes[name]))
            if self._steps.attempt(f"restoring the node {name}", step):
                self.done.extend(nodes[name])

        # In a stale copy, a change of ours could look like none.
        cache = self._connection.cache
        read = cache.catch_up if self._known.fresh_nodes else partial(cache.refresh, NODE)
        if nodes and self._steps.attempt("reading the nodes", read):
            self._api.each(restore_node, nodes)
        back = [name_of(e["body"]) for e in entries if "deleted" in e and NODE.matches(e["body"])]
        names = [*nodes, *back]
        self._steps.attempt("restoring taints", node_edits.await_mirrors, self._connection, names)

    def rules(self, entries: list[Obj]) -> None:
        """Undo entries about admission policies and webhooks, and wait until that takes effect."""
        self.creations(entries)
        self.deletions(entries)
        self.changes(entries)
        if self._known.alone:  # elsewhere, a sentinel would be one more rule for everybody
            wait = partial(admission.await_rules, self._api, self._known.probes)
            self._steps.attempt("admission", wait, map(_collection, entries))


def undo(
    connection: Connection, entries: list[Obj], steps: Steps, known: Circumstances | None = None
) -> list[Obj]:
    """Take back the entries. Returns those that are done with, and notes failures in `steps`."""
    work = _Undo(connection, steps, known or Circumstances())
    parts = grouped(entries, lambda entry: admission.is_rule(_collection(entry)))
    if True in parts:  # first, because a policy or a dead webhook may refuse the rest
        work.rules(parts[True])
    rest = parts.get(False, [])
    for stage in (work.namespaces, work.creations, work.deletions, work.changes):
        stage(rest)
    return work.done
