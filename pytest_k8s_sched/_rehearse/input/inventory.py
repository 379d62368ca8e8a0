"""The input, sorted: what stands already, what is new, and what cannot be tried."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..._documents.sources import Document
from ..._kube import kinds
from ..._objects import Obj, controller_of, name_of, namespace_of, some
from ..._providers.embedded.pools import Pool
from ..findings import Finding, label_of
from ..problems import Problem

Key = tuple[str, str, str]  # kind, namespace, name


def key_of(obj: Obj) -> Key:
    return obj["kind"], namespace_of(obj), name_of(obj)


def owner_key(obj: Obj) -> Key | None:
    owner = controller_of(obj)
    return (owner.get("kind", ""), namespace_of(obj), owner.get("name", "")) if owner else None


@dataclass
class Inventory:
    """`standing` is loaded as it was. `new` is then applied, as kubectl would."""

    existing: dict[Key, Document] = field(default_factory=dict)
    manifests: dict[Key, Document] = field(default_factory=dict)
    # Groups of workloads that must fit together and then end, before and after the new ones.
    before: list[list[Document]] = field(default_factory=list)
    after: list[list[Document]] = field(default_factory=list)
    ranges: dict[Key, tuple[int, int]] = field(default_factory=dict)  # of the autoscalers
    sources: dict[str, Document] = field(default_factory=dict)  # as given, by label_of
    pools: dict[str, Pool] = field(default_factory=dict)  # whose nodes are among the standing
    complete_kinds: set[str] = field(default_factory=set)  # the kinds of which a snapshot shows all
    versions: dict[str, str] = field(default_factory=dict)  # of Kubernetes, by snapshot
    operated: set[str] = field(default_factory=set)  # pods whose owner does not run here
    unloaded: set[Key] = field(default_factory=set)  # what is in the input, and is not loaded
    replaced: list[Document] = field(default_factory=list)  # what something stands in for
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    untried: dict[str, list[str]] = field(default_factory=dict)  # what, and of which objects
    findings: list[Finding] = field(default_factory=list)  # and warnings, from the input alone

    def of(self, *wanted: kinds.Kind) -> list[Document]:
        """The standing objects of these kinds."""
        names = {kind.name for kind in wanted}
        return [document for key, document in self.existing.items() if key[0] in names]

    def documents(self) -> list[Document]:
        passing = [document for group in (*self.before, *self.after) for document in group]
        return [*self.existing.values(), *self.manifests.values(), *passing]

    def everything(self) -> list[Obj]:
        return [document.data for document in self.documents()]

    def has(self, key: Key) -> bool:
        return key in self.existing or key in self.manifests

    def note(self, text: str, names: Iterable[str]) -> None:
        if unique := list(dict.fromkeys(names)):
            self.notes.append(f"{text}: {some(unique)}")

    def leave(self, what: str, name: str) -> None:
        if name not in (names := self.untried.setdefault(what, [])):
            names.append(name)

    @property
    def unchecked(self) -> list[str]:
        return [f"{what}: {some(names, 20)}" for what, names in self.untried.items()]

    @property
    def all_notes(self) -> list[str]:
        return [*self.notes, *(f"not checked: {each}" for each in self.unchecked)]

    def warn(self, problem: Problem, obj: Obj | None) -> None:
        self.findings.append(Finding(problem, label_of(obj) if obj else "", warning=True))
