"""The description of a twin: what exists already, what is applied to it, and what is not tried."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from ..._documents.sources import Document
from ..._kube import kinds
from ..._objects import Obj, controller_of, name_of, namespace_of, some
from ..._providers.embedded.pools import Pool
from ..findings import Finding, label_of
from ..problems import Problem

if TYPE_CHECKING:
    from ..growth.pools import GrowingPool

Key = tuple[str, str, str]  # kind, namespace, name


def key_of(obj: Obj) -> Key:
    """What tells an object from all others of an input."""
    return obj["kind"], namespace_of(obj), name_of(obj)


def owner_key(obj: Obj) -> Key | None:
    """The key of the object's controller, if it has one."""
    owner = controller_of(obj)
    return (owner.get("kind", ""), namespace_of(obj), owner.get("name", "")) if owner else None


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy(each) for key, each in value.items()}
    return list(map(_copy, value)) if isinstance(value, list) else value


def copy_of(document: Document) -> Document:
    """A copy whose data can be changed. It is much quicker than `deepcopy`."""
    return Document(_copy(document.data), document.origin, document.snapshot)


@dataclass(frozen=True)
class Inventory:
    """An input, sorted. Nothing changes it or its documents, so it serves any number of twins."""

    existing: Mapping[Key, Document]  # restored as they were
    manifests: Mapping[Key, Document]  # then applied, as kubectl would
    # Groups of workloads that must fit together and then end, before and after the manifests.
    before: Sequence[Sequence[Document]]
    after: Sequence[Sequence[Document]]
    ranges: Mapping[Key, tuple[int, int]]  # of the autoscalers, by the workload that they scale
    sources: Mapping[str, Document]  # as given, by label_of
    pools: Mapping[str, Pool]  # whose nodes are among the existing
    growing: Sequence["GrowingPool"]
    complete_kinds: Collection[str]  # of which a snapshot shows every object
    versions: Mapping[str, str]  # of Kubernetes, by snapshot
    operated: Collection[str]  # the pods whose owner does not run here, by label_of
    unloaded: Collection[Key]  # what is in the input, and never reaches the twin
    replaced: Sequence[Document]  # what something of another kind stands in for
    skipped: Mapping[str, int]  # how many objects of each kind have no bearing on scheduling
    notes: Sequence[str]  # where the twin differs from its input
    untried: Mapping[str, Sequence[str]]  # what is not checked, and of which objects
    findings: Sequence[Finding]  # and warnings, from the input alone

    def of(self, *wanted: kinds.Kind) -> list[Document]:
        """The existing objects of these kinds."""
        names = {kind.name for kind in wanted}
        return [document for key, document in self.existing.items() if key[0] in names]

    def applied(self) -> list[Document]:
        """The manifests, hooks and runs of CronJobs."""
        passing = (document for group in (*self.before, *self.after) for document in group)
        return [*self.manifests.values(), *passing]

    def documents(self) -> list[Document]:
        """All that reaches the twin."""
        return [*self.existing.values(), *self.applied()]

    def everything(self) -> list[Obj]:
        """The objects of those."""
        return [document.data for document in self.documents()]

    def has(self, key: Key) -> bool:
        """Whether that object exists, or is applied."""
        return key in self.existing or key in self.manifests


@dataclass(frozen=True)
class Draft(Inventory):
    """An inventory in the making, which never leaves `input` and `loading`."""

    existing: dict[Key, Document] = field(default_factory=dict)
    manifests: dict[Key, Document] = field(default_factory=dict)
    before: list[list[Document]] = field(default_factory=list)
    after: list[list[Document]] = field(default_factory=list)
    ranges: dict[Key, tuple[int, int]] = field(default_factory=dict)
    sources: dict[str, Document] = field(default_factory=dict)
    pools: dict[str, Pool] = field(default_factory=dict)
    growing: list["GrowingPool"] = field(default_factory=list)
    complete_kinds: set[str] = field(default_factory=set)
    versions: dict[str, str] = field(default_factory=dict)
    operated: set[str] = field(default_factory=set)
    unloaded: set[Key] = field(default_factory=set)
    replaced: list[Document] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    untried: dict[str, tuple[str, ...]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    @classmethod
    def copy(cls, inventory: Inventory) -> "Draft":
        """A draft with its own copy of each document that reaches the twin."""
        draft = cls()
        for each in fields(cls):
            part = getattr(draft, each.name)
            (part.extend if isinstance(part, list) else part.update)(getattr(inventory, each.name))
        for keyed in (draft.existing, draft.manifests):
            keyed.update({key: copy_of(document) for key, document in keyed.items()})
        for groups in (draft.before, draft.after):
            groups[:] = [list(map(copy_of, group)) for group in groups]
        return draft

    def frozen(self) -> Inventory:
        """The finished inventory."""

        def read_only(part: Any) -> Any:
            return MappingProxyType(part) if isinstance(part, dict) else tuple(part)

        return Inventory(*(read_only(getattr(self, each.name)) for each in fields(self)))

    def note(self, text: str, names: Iterable[str]) -> None:
        """Say where the twin differs, if there is any name to say it of."""
        if unique := list(dict.fromkeys(names)):
            self.notes.append(f"{text}: {some(unique)}")

    def leave(self, what: str, name: str) -> None:
        """Say that something about that object is not checked."""
        if name not in (names := self.untried.get(what, ())):
            self.untried[what] = (*names, name)

    def warn(self, problem: Problem, obj: Obj) -> None:
        """Add a warning about the object."""
        self.findings.append(Finding(problem, label_of(obj), warning=True))
