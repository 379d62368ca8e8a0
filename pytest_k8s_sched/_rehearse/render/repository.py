"""Reading the paths that a user names: files, folders, kustomizations, charts, and trees of them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from ..._documents.helm import is_chart
from ..._documents.sources import KUSTOMIZATIONS, Document, Source, files_in, read, read_file
from ..._errors import InputError
from ..._model.podspec import template_of
from ..._objects import dig, grouped, some
from ..._settings import Settings
from ..findings import Finding, label_of
from ..input.catalog import gap_of
from ..input.describe import describe
from ..input.inventory import WRONG_SHAPE, Inventory
from ..input.remarks import Gap, Note
from ..problems import Invalid
from . import charts, kustomize
from .gitops import Rendering, holds_manifests, is_manifest
from .tools import Tools


def _workloads(rendering: Rendering) -> Iterator[str]:
    """The name and the origin of each object that would make pods."""
    for document in rendering.documents:
        obj = document.data
        with suppress(*WRONG_SHAPE):  # it is refused later
            if template_of(obj) or gap_of(obj) in (Gap.NOT_RENDERED, Gap.OPERATOR_PODS):
                yield from (label_of(obj), document.origin)


def _may_hold_manifests(file: Path) -> bool:
    with suppress(InputError):
        return holds_manifests(file)
    return True


def _is_component(folder: Path) -> bool:
    return bool(dig(kustomize.kustomization_in(folder), "kind") == "Component")


def _require_one_environment(tree: Path, parts: Sequence[Rendering]) -> None:
    """Refuse parts that deploy the same workload, unless all of them are plain files."""
    marks = ((mark, part) for part in parts for mark in set(_workloads(part)))
    clashing: set[Path] = set()
    for pairs in grouped(marks, lambda pair: pair[0]).values():
        if len(pairs) > 1 and any(part.followed or part.start.is_dir() for _, part in pairs):
            clashing |= {part.start for _, part in pairs}
    if clashing:
        names = sorted(map(str, clashing))
        others = (part.start for part in parts if part.start not in clashing and part.documents)
        rest = {str(p if p.is_dir() or p.parent == tree else p.parent): None for p in others}
        beside = f"\nName with it what you need of the rest: {some(rest, 10)}" if rest else ""
        listed = "".join(f"\n  {name}" for name in names)
        raise InputError(
            f"{tree}: these deploy the same workloads, as the overlays of several environments do. "
            f"Which one is to be checked?{listed}{beside}"
        )


@dataclass
class Repository:
    """The documents that some paths come to, and what was left out on the way."""

    settings: Settings
    namespace: str = "default"
    values: Sequence[Path] = ()  # for each chart that is named or found
    documents: list[Document] = field(default_factory=list)
    has_charts: bool = False
    _errors: list[InputError] = field(default_factory=list)
    _followed: list[str] = field(default_factory=list)
    _no_manifests: list[str] = field(default_factory=list)
    _not_included: list[str] = field(default_factory=list)

    def _render(self, tools: Tools, path: Path) -> Rendering:
        """A chart, a kustomization or a file."""
        part = Rendering(tools, path, reached=kustomize.included(path))
        if is_chart(path) or path.suffix == ".tgz":
            self.has_charts = True
            part.documents = charts.template(tools, path, self.namespace, self.values)
        else:
            part.documents = kustomize.build(tools, path) if path.is_dir() else read_file(path)
        part.follow()
        return part

    def _part(self, tools: Tools, path: Path) -> Rendering:
        """One part of a tree. If it is bad, the others are still checked."""
        try:
            part = self._render(tools, path)
        except InputError as error:
            if path.suffix != ".json" or not path.is_file() or b"kind" in path.read_bytes():
                return Rendering(tools, path, errors=[error])
            part = Rendering(tools, path)  # another tool's settings, with comments in them
        if path.is_file():
            if not part.followed and not any(is_manifest(each.data) for each in part.documents):
                self._no_manifests.append(str(path))
                part.documents = []
            for document in (each for each in part.documents if each.release == str(path)):
                document.release = str(path.parent)
        return part

    def _tree(self, tools: Tools, tree: Path) -> list[Rendering]:
        """Each kustomization, chart and file that nothing else in the tree includes."""
        found = files_in(tree)
        built = {each.parent for each in found if each.name in KUSTOMIZATIONS}
        others = [each for each in found if each.name not in KUSTOMIZATIONS]
        inside = {each for each in others if not built.isdisjoint(each.parents)}
        taken = {p for each in built for p in kustomize.included(each) - {each.resolve()}}
        taken |= {p for each in filter(is_chart, others) for p in charts.local_dependencies(each)}
        tops = [each for each in built if not _is_component(each)]
        tops += [each for each in others if each not in inside and not charts.is_library(each)]
        # Kustomizations that include each other are left to kustomize, which says so.
        tops = [tree] if tree in built else [e for e in tops if e.resolve() not in taken] or tops
        parts: list[Rendering] = []
        reached: set[Path] = set()
        for path in sorted(tops, key=lambda each: (len(each.parts), each)):
            if path.resolve() not in reached:
                part = self._part(tools, path)
                parts = [*(p for p in parts if p.start.resolve() not in part.reached), part]
                reached |= part.reached
        _require_one_environment(tree, parts)
        reached |= kustomize.included(*(part.start for part in parts if part.errors))
        unreached = (path for path in sorted(inside) if path.resolve() not in reached)
        self._not_included += map(str, filter(_may_hold_manifests, unreached))
        return sorted(parts, key=lambda part: part.start)

    def read(self, source: Source) -> None:
        """Add the documents of a path, a text, a dict, or a list of those."""
        if isinstance(source, list | tuple):
            for each in source:
                self.read(each)
        elif isinstance(source, PathLike):
            self._read_path(Path(source))
        else:
            self.documents += read(source)

    def _read_path(self, path: Path) -> None:
        if path.name in (*KUSTOMIZATIONS, "Chart.yaml") and path.is_file():
            path = path.parent
        with TemporaryDirectory(prefix="k8s-sched-render-") as scratch:
            tools = Tools(self.settings, Path(scratch))
            is_tree = path.is_dir() and not is_chart(path)
            parts = self._tree(tools, path) if is_tree else [self._render(tools, path)]
        errors = [error for part in parts for error in part.errors]
        documents = [document for part in parts for document in part.documents]
        if errors and not documents:
            raise InputError("\n".join(map(str, errors)))
        self.documents += documents
        self._errors += errors
        self._followed += (label for part in parts for label in part.followed)

    def describe(self, documents: Iterable[Document]) -> Inventory:
        """The inventory of these documents, or of changed copies, with what reading left out."""
        try:
            inventory = describe(documents, self.namespace)
        except InputError as error:
            raise InputError("\n".join(map(str, [*self._errors, error]))) from None
        notes = {Note.FOLLOWED: self._followed, Note.NO_MANIFESTS: self._no_manifests}
        gaps = {Gap.NOT_INCLUDED: self._not_included} if self._not_included else {}
        return replace(
            inventory,
            notes={note: names for note, names in notes.items() if names} | {**inventory.notes},
            untried={**inventory.untried, **gaps},
            findings=(*(Finding(Invalid(str(each))) for each in self._errors), *inventory.findings),
        )
