"""The description of a twin: what exists already, what is applied to it, and what is not tried."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ..._documents.sources import Document
from ..._errors import InputError
from ..._explain.proposals import Path
from ..._kube import kinds
from ..._objects import Obj, controller_of, dig, grouped, name_of, namespace_of
from ..._providers.embedded.pools import Pool
from ..findings import Finding, label_of
from ..problems import Invalid, Problem
from .remarks import Gap, Note
from .stand_ins import Field, FieldMap, written_at

if TYPE_CHECKING:
    from ..growth.pools import GrowingPool

Key = tuple[str, str, str]  # kind, namespace, name
# What reading an object raises where the API server has not yet validated it.
WRONG_SHAPE = (AttributeError, LookupError, TypeError)
# Every result would rest on these, so an invalid one ends the run.
_INDISPENSABLE = ("Node", "Pool", "NodePool", "Operator")


def key_of(obj: Obj) -> Key:
    """What tells an object from all others of an input."""
    return obj["kind"], namespace_of(obj), name_of(obj)


def owner_key(obj: Obj) -> Key | None:
    """The key of the object's controller, if it has one."""
    owner = controller_of(obj)
    return (owner.get("kind", ""), namespace_of(obj), owner.get("name", "")) if owner else None


def add_metadata(obj: Obj, part: Literal["labels", "annotations"], values: Obj) -> None:
    """Add labels or annotations to an object or a pod template."""
    metadata = obj["metadata"] = obj.get("metadata") or {}
    metadata[part] = (metadata.get(part) or {}) | values


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy(each) for key, each in value.items()}
    return list(map(_copy, value)) if isinstance(value, list) else value


def copy_of(document: Document) -> Document:
    """A copy whose data can be changed. It is much quicker than `deepcopy`."""
    return replace(document, data=_copy(document.data))


class Stage(IntEnum):
    """The parts of a deployment."""

    BEFORE = 0  # Helm's pre-install, and Argo CD's PreSync
    SYNC = 1
    AFTER = 2
    SCHEDULED = 3  # the runs of CronJobs


@dataclass(frozen=True, order=True)
class Turn:
    """When an object is applied. A wave is Argo CD's sync wave, or the weight of a Helm hook."""

    stage: Stage = Stage.SYNC
    wave: int = 0
    release: str = field(default="", compare=False)
    argo: bool = field(default=False, compare=False)


class Phase(NamedTuple):
    """Objects that are applied together. The next phase starts once they are at rest."""

    turn: Turn
    documents: Sequence[Document]
    ends: bool = False  # they are Jobs and pods that must fit together, and then end
    scales: bool = False  # it is the last one of the sync, after which autoscalers act


@dataclass(frozen=True)
class Inventory:
    """An input, sorted. Nothing changes it or its documents, so it serves any number of twins."""

    existing: Mapping[Key, Document]  # restored as they were
    manifests: Mapping[Key, Document]  # then applied, as kubectl would
    runs: Sequence[Phase]  # hooks, and one run of each CronJob
    turns: Mapping[Key, Turn]  # of the objects of releases that have hooks or sync waves
    policies: Sequence[Sequence[Document]]  # each admission policy, its parameters and bindings
    ranges: Mapping[Key, tuple[int, int]]  # of the autoscalers, by the workload that they scale
    sources: Mapping[str, Document]  # as given, by label_of
    fields: Mapping[str, FieldMap]  # of the stand-ins, by label_of
    pools: Mapping[str, Pool]  # whose nodes are among the existing
    growing: Sequence["GrowingPool"]
    complete_kinds: Collection[str]  # of which a snapshot shows every object
    versions: Mapping[str, str]  # of Kubernetes, by snapshot
    operated: Collection[str]  # the pods whose owner does not run here, by label_of
    declared: Collection[str]  # the workloads that we make in place of an operator, by label_of
    unloaded: Mapping[Key, Document]  # what is in the input, and never reaches the twin
    replaced: Sequence[Document]  # what something of another kind stands in for
    skipped: Mapping[str, int]  # how many objects of each kind have no bearing on scheduling
    notes: Mapping[Note, Sequence[str]]  # where the twin differs from its input
    untried: Mapping[Gap, Sequence[str]]  # what is not checked, and of which objects
    findings: Sequence[Finding]  # and warnings, from the input alone

    def of(self, *wanted: kinds.Kind) -> list[Document]:
        """The existing objects of these kinds."""
        names = {kind.name for kind in wanted}
        return [document for key, document in self.existing.items() if key[0] in names]

    def objects(self, *wanted: kinds.Kind) -> list[Obj]:
        """The existing objects of these kinds, without their origins."""
        return [document.data for document in self.of(*wanted)]

    def orphans(self) -> dict[str, list[Obj]]:
        """The existing pods that have no controller, by namespace."""
        pods = self.objects(kinds.POD)
        return grouped((pod for pod in pods if not controller_of(pod)), namespace_of)

    def applied(self) -> list[Document]:
        """The manifests, hooks and runs of CronJobs."""
        passing = (document for run in self.runs for document in run.documents)
        return [*self.manifests.values(), *passing]

    def phases(self) -> list[Phase]:
        """The manifests and runs, in the order in which they are applied."""
        first = min([Turn(), *self.turns.values()])

        def turn_of(document: Document) -> Turn:
            key = key_of(document.data)
            if kinds.makes_pods(document.data):
                return self.turns.get(key, Turn())
            return self.turns.get(key, first) if key[1] else first  # no class may be made up

        waves = grouped(self.manifests.values(), turn_of)
        waves.setdefault(Turn(), [])
        last = max(turn for turn in waves if turn.stage is Stage.SYNC)
        phases = [Phase(turn, each, scales=turn == last) for turn, each in waves.items()]
        phases = sorted([*phases, *self.runs], key=lambda phase: phase.turn)
        return [phase for phase in phases if phase.documents or phase.scales]

    def documents(self) -> list[Document]:
        """All that reaches the twin."""
        return [*self.existing.values(), *self.applied()]

    def everything(self) -> list[Obj]:
        """The objects of `documents()`."""
        return [document.data for document in self.documents()]

    def has(self, key: Key) -> bool:
        """Whether that object exists, or is applied."""
        return key in self.existing or key in self.manifests

    def find(self, key: Key) -> Document | None:
        """The manifest with that key, or else the existing object."""
        return self.manifests.get(key) or self.existing.get(key)

    def written_at(self, label: str, path: Path) -> Field | None:
        """Where the user sets that field of an object on the twin. None if there is no such place."""
        return written_at(self.fields[label], path) if label in self.fields else (label, path)

    def invalid(self) -> list[Finding]:
        """The findings about objects that were left out as bad input."""
        return [f for f in self.findings if isinstance(f.problem, Invalid) and not f.warning]

    def require_valid(self) -> None:
        """Raise InputError if any object was left out as bad input."""
        lines = []
        for each in self.invalid():
            place = ":".join(str(part) for part in (each.file, each.line) if part)
            if isinstance(problem := each.problem, Invalid):
                lines.append(f"{place}: {problem.message}" if place else problem.message)
        if lines:
            raise InputError("\n".join(lines))


@dataclass(frozen=True)
class Draft(Inventory):
    """An inventory in the making, which never leaves `input` and `loading`."""

    existing: dict[Key, Document] = field(default_factory=dict)
    manifests: dict[Key, Document] = field(default_factory=dict)
    runs: list[Phase] = field(default_factory=list)
    turns: dict[Key, Turn] = field(default_factory=dict)
    policies: list[list[Document]] = field(default_factory=list)
    ranges: dict[Key, tuple[int, int]] = field(default_factory=dict)
    sources: dict[str, Document] = field(default_factory=dict)
    fields: dict[str, dict[Path, Field | None]] = field(default_factory=dict)
    pools: dict[str, Pool] = field(default_factory=dict)
    growing: list["GrowingPool"] = field(default_factory=list)
    complete_kinds: set[str] = field(default_factory=set)
    versions: dict[str, str] = field(default_factory=dict)
    operated: set[str] = field(default_factory=set)
    declared: set[str] = field(default_factory=set)
    unloaded: dict[Key, Document] = field(default_factory=dict)
    replaced: list[Document] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    notes: dict[Note, tuple[str, ...]] = field(default_factory=dict)
    untried: dict[Gap, tuple[str, ...]] = field(default_factory=dict)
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
        draft.runs[:] = [r._replace(documents=list(map(copy_of, r.documents))) for r in draft.runs]
        return draft

    def frozen(self) -> Inventory:
        """The finished inventory."""

        def read_only(part: Any) -> Any:
            return MappingProxyType(part) if isinstance(part, dict) else tuple(part)

        return Inventory(*(read_only(getattr(self, each.name)) for each in fields(self)))

    def note(self, note: Note, names: Iterable[str]) -> None:
        """Record that the twin differs from its input in that way for these objects, if any."""
        if unique := tuple(dict.fromkeys([*self.notes.get(note, ()), *names])):
            self.notes[note] = unique

    def leave(self, gap: Gap, name: str) -> None:
        """Record that something about that object is not checked."""
        if name not in (names := self.untried.get(gap, ())):
            self.untried[gap] = (*names, name)

    def reject(self, document: Document, error: object) -> None:
        """Leave an invalid object out, so that the others can still be tried."""
        label = ""
        with suppress(*WRONG_SHAPE):
            label = label_of(document.data)
            self.withdraw(document.data)
        problem = Invalid(document.cause_of(error))
        self.findings.append(Finding(problem, label, file=document.file, line=document.line))

    def withdraw(self, obj: Obj) -> None:
        """Do not apply the object."""
        self.manifests.pop(key := key_of(obj), None)
        for index, run in enumerate(self.runs):
            rest = [each for each in run.documents if key_of(each.data) != key]
            self.runs[index] = run._replace(documents=rest)

    @contextmanager
    def rejecting(self, document: Document) -> Iterator[None]:
        """Reject the document if the block raises InputError."""
        try:
            yield
        except InputError as error:
            if document.snapshot or dig(document.data, "kind") in _INDISPENSABLE:
                raise
            self.reject(document, error)

    def warn(self, problem: Problem, obj: Obj) -> None:
        """Add a warning about the object."""
        self.findings.append(Finding(problem, label_of(obj), warning=True))
