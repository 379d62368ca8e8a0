"""A proposal, as changes to copies of the user's documents. Their files are never written."""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from ..._documents.sources import Document
from ..._explain.proposals import APPEND, COPIES, Edit, Path, Proposal, Ref
from ..._kube import kinds
from ..._model.exported import creatable, is_exported
from ..._model.labels import HOSTNAME, POOL
from ..._objects import Obj, dig, labels_of, name_of, namespace_of
from ..._providers.embedded.node_specs import Workers
from ..findings import Cure
from ..input.inventory import Inventory
from ..load import Setup
from .lines import Lines


class Unpatchable(Exception):
    """What it would change is not in the input."""


def _pointer(path: Path) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def change(data: Any, path: Path, value: Any) -> Obj | None:
    """Make one change in place. Returns it as an operation of a JSON Patch, unless it is none."""
    for depth, step in enumerate(path):
        if isinstance(data, list):
            present = step != APPEND
            if present and not (isinstance(step, int) and step < len(data)):
                raise Unpatchable
        elif isinstance(data, dict):
            present = data.get(step) is not None
        else:
            raise Unpatchable
        here, rest = _pointer(path[: depth + 1]), path[depth + 1 :]
        if present and rest:
            data = data[step]
            continue
        if value is None:
            if not present:
                return None
            del data[step]
            return {"op": "remove", "path": here}
        for later in reversed(rest):
            if isinstance(later, int):
                raise Unpatchable
            value = [value] if later == APPEND else {later: value}
        if step == APPEND:
            data.append(deepcopy(value))
        elif present and data[step] == value:
            return None
        else:
            data[step] = deepcopy(value)
        return {"op": "replace" if present else "add", "path": here, "value": value}
    raise Unpatchable


@dataclass
class Patched:
    """The input with a proposal applied, and that change in words and as a JSON Patch."""

    documents: list[Document]
    setup: Setup
    lines: list[str] = field(default_factory=list)
    patch: list[Obj] = field(default_factory=list)

    def cure(self, *, tried: bool) -> Cure:
        """The change, as a finding shows it."""
        return Cure("\n".join(self.lines), self.patch, tried)


class Patcher:
    """Applies proposals to copies of the documents, in the objects that the user wrote."""

    def __init__(self, documents: Sequence[Document], inventory: Inventory, setup: Setup) -> None:
        self._documents, self._sources, self._setup = documents, inventory.sources, setup
        self._inventory, self._lines = inventory, Lines()

    def _autoscaler(self, target: Ref) -> Iterator[tuple[Ref, Obj]]:
        for label, source in self._sources.items():
            scaled, ref = dig(source.data, "spec", "scaleTargetRef") or {}, Ref.of_label(label)
            kind = str(scaled.get("kind") or "Deployment").lower()
            if (kind, ref.namespace, scaled.get("name")) == (
                target.kind.lower(),
                target.namespace,
                target.name,
            ):
                yield ref, source.data

    def _rooted(self, edit: Edit) -> Iterator[Edit]:
        """From the object on the twin to the one that the user wrote."""
        kind, path = edit.target.kind.lower(), edit.path
        if path == ("spec", "replicas") and (found := next(self._autoscaler(edit.target), None)):
            ref, keda = found[0], found[1]["kind"] == "ScaledObject"
            low, high = (
                ("minReplicaCount", "maxReplicaCount") if keda else ("minReplicas", "maxReplicas")
            )
            spec, at_most = found[1]["spec"], self._setup.hpa == "max"
            if not at_most or (spec.get(low) or 1) > edit.value:
                yield Edit(ref, ("spec", low), edit.value)
            if at_most or (spec.get(high) or edit.value) < edit.value:
                yield Edit(ref, ("spec", high), edit.value)
            if (dig(self._sources[edit.target.label].data, "spec", "replicas") or 0) > edit.value:
                yield edit
        elif kind == "cronjob" and path[:2] == ("spec", "template"):
            yield replace(edit, path=("spec", "jobTemplate", *path))
        elif kind == "rollout" and path[:3] == ("spec", "strategy", "rollingUpdate"):
            yield replace(edit, path=("spec", "strategy", "canary", *path[3:]))
        else:
            yield edit

    def _more_nodes(self, edit: Edit, patched: Patched) -> None:
        name, setup = edit.target.name, patched.setup
        if not (source := self._sources.get(edit.target.label)):
            size = setup.workers or Workers()
            if self._inventory.of(kinds.NODE):
                raise Unpatchable
            patched.setup = replace(setup, workers=replace(size, count=size.count + edit.value))
            return
        for _ in range(edit.value):
            new = f"{name[:50]}-new-{len(patched.patch)}"
            labels = labels_of(source.data) | {HOSTNAME: new}
            labels.pop(POOL, None)
            sizes = {key: dig(source.data, "status", key) for key in ("capacity", "allocatable")}
            node = {
                **kinds.NODE.header,
                "metadata": {"name": new, "labels": labels},
                "spec": {"taints": dig(source.data, "spec", "taints") or []},
                "status": {key: value for key, value in sizes.items() if value},
            }
            patched.documents.append(Document(deepcopy(node), "<cure>"))
            patched.patch.append(_entry(Ref.to(node), None, None, op="add", path="", value=node))
        patched.lines.append(str(edit))

    def _field(self, edit: Edit, patched: Patched, about: Ref | None) -> None:
        documents, target = patched.documents, edit.target
        if not edit.path and edit.value is not None:
            documents.append(Document(deepcopy(edit.value), "<cure>"))
            patched.lines.append(str(edit))
            patched.patch.append(_entry(target, None, None, op="add", path="", value=edit.value))
            return
        if not (source := self._sources.get(target.label)):
            raise Unpatchable
        index = self._copy_of(source, documents)
        if not edit.path:
            del documents[index]
            operation: Obj | None = {"op": "remove", "path": ""}
        else:
            operation = change(documents[index].data, edit.path, edit.value)
        if operation:
            line = self._lines.of(source, edit.path)
            place = f"  # {source.file}:{line}" if source.file else ""
            patched.lines.append(edit.text(about) + place)
            patched.patch.append(_entry(target, source.file, line, **operation))

    def _copy_of(self, source: Document, documents: list[Document]) -> int:
        """The index of a copy that may be changed."""

        def identity(document: Document) -> tuple[str, ...]:
            obj = document.data
            return document.origin, obj["kind"], namespace_of(obj), name_of(obj)

        found = [i for i, each in enumerate(documents) if identity(each) == identity(source)]
        if not found:
            raise Unpatchable
        if documents[index := found[-1]].data is not source.data:
            return index
        if kinds.POD.matches(source.data) and is_exported(source.data):
            raise Unpatchable
        if kinds.makes_pods(source.data) and is_exported(source.data):
            # It runs already, so the change is applied on top, and rolls out.
            documents.append(Document(deepcopy(creatable(source.data)), source.origin))
            return len(documents) - 1
        documents[index] = replace(source, data=deepcopy(source.data))
        return index

    def patched(self, proposal: Proposal, about: Ref | None) -> Patched:
        """Raises Unpatchable if it changes nothing that the input has."""
        result = Patched(list(self._documents), self._setup)
        grown: Counter[str] = Counter()
        for edit in (each for given in proposal.edits for each in self._rooted(given)):
            pool = f"pool/{edit.target.name.rpartition('-')[0]}"
            if edit.path != COPIES:
                self._field(edit, result, about)
            elif pool in self._sources:
                grown[pool] += edit.value
            else:
                self._more_nodes(edit, result)
        for pool, more in grown.items():
            count = (self._sources[pool].data["spec"].get("count") or 0) + more
            self._field(Edit(Ref.of_label(pool), ("spec", "count"), count), result, None)
        if (size := result.setup.workers) and size != self._setup.workers:
            result.lines.append(f"have {size.count} nodes (--nodes {size.count})")
            result.patch.append({"flag": "--nodes", "value": size.count})
        if not result.patch:
            raise Unpatchable
        result.lines += filter(None, [proposal.remark])
        return result


def _entry(target: Ref, file: str | None, line: int | None, **operation: object) -> Obj:
    return {"object": target.label, "file": file, "line": line, **operation}
