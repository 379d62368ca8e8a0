"""A proposal, as changes to copies of the user's input. Their files are never written."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..._documents.sources import Document
from ..._explain.proposals import APPEND, COMMAND, POLICY, Edit, Proposal, Ref
from ..._kube import kinds
from ..._model.exported import creatable, is_exported
from ..._objects import Obj, dig, grouped, name_of, namespace_of
from ..._providers.embedded.node_specs import Workers
from ..findings import Cure, Finding
from ..input.inventory import Inventory
from ..output import wording
from ..run import Plan
from ..trials.draining import Upgrade
from .json_patch import PROFILE_NAMES, Unpatchable, change, in_profile
from .lines import Lines
from .nodes import NodePlan

_IMMUTABLE = ("podManagementPolicy",)  # to change it, the object is created again over its pods
_HPA_BOUNDS, _KEDA_BOUNDS = ("minReplicas", "maxReplicas"), ("minReplicaCount", "maxReplicaCount")


@dataclass
class Patched:
    """The input with a proposal applied, and that change in words and as a JSON Patch."""

    documents: list[Document]
    plan: Plan
    scheduler: Obj  # its configuration
    nodes: NodePlan
    lines: list[str] = field(default_factory=list)
    patch: list[Obj] = field(default_factory=list)

    def record(self, text: str, target: Ref, op: Obj, file: str | None, line: int | None) -> None:
        """Note a change that was made, with where the user would make it."""
        where = f"{file}:{line}" if line else file
        self.lines.append(f"{text}  # {where}" if where else text)
        self.patch.append({"object": target.label, "file": file, "line": line, **op})

    def add(self, obj: Obj) -> None:
        """Add an object to the input."""
        self.documents.append(Document(deepcopy(obj), "<cure>"))
        place = {"object": Ref.to(obj).label, "file": None, "line": None}
        self.patch.append({**place, "op": "add", "path": "", "value": obj})

    def cure(self, *, tried: bool) -> Cure:
        """The change, as a finding shows it."""
        return Cure("\n".join(self.lines), self.patch, tried)

    def rebased(self, finding: Finding) -> Finding:
        """A finding of this input, with its new nodes counted from the input that the user gave."""
        proposals = [
            replace(each, nodes=tuple(map(self.nodes.on_top, each.nodes)))
            for each in finding.why.proposals
        ]
        return replace(finding, why=replace(finding.why, proposals=proposals))


def _with_flag(plan: Plan, flag: object, value: Any) -> Plan:
    setup = plan.setup
    if flag == "--surge":
        trials = [
            replace(each, surge=each.surge or value) if isinstance(each, Upgrade) else each
            for each in plan.trials
        ]
        return replace(plan, trials=trials) if trials != list(plan.trials) else plan
    if flag == "--zones":
        return replace(plan, setup=replace(setup, zones=value.split(",")))
    name = "count" if flag == "--nodes" else str(flag).lstrip("-")
    workers = replace(setup.workers or Workers(), **{name: value})
    return replace(plan, setup=replace(setup, workers=workers))


@dataclass
class Patcher:
    """Applies proposals to copies of the input, in the objects that the user wrote."""

    documents: Sequence[Document]
    inventory: Inventory
    plan: Plan
    scheduler: Obj  # its configuration
    config_files: Mapping[str, Path | None] = field(default_factory=dict)  # by kind
    _lines: Lines = field(default_factory=Lines)

    def _autoscalers(self, workload: Ref) -> Iterator[tuple[Ref, Obj]]:
        for label, source in self.inventory.sources.items():
            scaled, ref = dig(source.data, "spec", "scaleTargetRef") or {}, Ref.of_label(label)
            target = Ref(
                str(scaled.get("kind") or "Deployment"), ref.namespace, scaled.get("name", "")
            )
            if target.label == workload.label:
                yield ref, source.data

    def _edits_for(self, edit: Edit) -> Iterator[Edit]:
        """The edit in the user's own objects. Replicas go to an autoscaler, if there is one."""
        sets_replicas = edit.path == ("spec", "replicas") and edit.value is not None
        if not sets_replicas or not (found := next(self._autoscalers(edit.target), None)):
            yield self._as_written(edit)
            return
        ref, autoscaler = found
        low, high = _KEDA_BOUNDS if autoscaler["kind"] == "ScaledObject" else _HPA_BOUNDS
        spec, at_max = autoscaler["spec"], self.plan.setup.hpa == "max"
        if not at_max or (spec.get(low) or 1) > edit.value:
            yield Edit(ref, ("spec", low), edit.value)
        if at_max or (spec.get(high) or edit.value) < edit.value:
            yield Edit(ref, ("spec", high), edit.value)
        written = self.inventory.sources[edit.target.label].data
        if (dig(written, "spec", "replicas") or 0) > edit.value:
            yield self._as_written(edit)

    def _as_written(self, edit: Edit) -> Edit:
        """The edit where the user wrote the field, which may be elsewhere in a custom resource."""
        if found := self.inventory.written_at(edit.target.label, edit.path):
            target = edit.target if found[0] == edit.target.label else Ref.of_label(found[0])
            return replace(edit, target=target, path=found[1])
        source = self.inventory.sources.get(edit.target.label)
        if not source or not change(deepcopy(source.data), edit.path, None):
            raise Unpatchable
        return edit  # it names a field of the custom resource itself

    def _configure(self, edit: Edit, patched: Patched) -> None:
        config, kind = patched.scheduler, edit.target.kind
        if kind == POLICY and patched.plan.descheduler:
            program, config = deepcopy(patched.plan.descheduler)
            patched.plan = replace(patched.plan, descheduler=(program, config))
        file = str(given) if (given := self.config_files.get(kind)) else None
        for each in in_profile(config, edit):
            if operation := change(config, each.path, each.value):
                line = self._lines.in_config(file, kind, each.path) if file else None
                patched.record(f"{kind}: {each}", edit.target, operation, file, line)

    def _flag(self, edit: Edit, patched: Patched) -> None:
        if (plan := _with_flag(patched.plan, edit.path[0], edit.value)) != patched.plan:
            patched.plan = plan
            patched.lines.append(wording.flag(str(edit.path[0]), edit.value))
            patched.patch.append({"flag": edit.path[0], "value": edit.value})

    def _field(self, edit: Edit, patched: Patched, about: Ref | None) -> None:
        documents, target = patched.documents, edit.target
        if not edit.path and edit.value is not None:
            patched.add(edit.value)
            patched.lines.append(str(edit))
            return
        if not (source := self.inventory.sources.get(target.label)):
            raise Unpatchable
        index = self._copy_of(source, documents, in_place=edit.path[-1:] == _IMMUTABLE)
        if not edit.path:
            del documents[index]
            operation: Obj | None = {"op": "remove", "path": ""}
        else:
            operation = change(documents[index].data, edit.path, edit.value)
        if operation:
            line = self._lines.of(source, edit.path)
            patched.record(edit.text(about), target, operation, source.file, line)

    def _copy_of(self, source: Document, documents: list[Document], *, in_place: bool) -> int:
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
        if kinds.makes_pods(source.data) and is_exported(source.data) and not in_place:
            # It runs already, so the change is applied on top, and rolls out.
            documents.append(Document(deepcopy(creatable(source.data)), source.origin))
            return len(documents) - 1
        documents[index] = replace(source, data=deepcopy(source.data))
        return index

    def patched(self, proposal: Proposal, about: Ref | None) -> Patched:
        """The input with the proposal applied, as far as it is not so already."""
        if proposal.is_advice:
            raise Unpatchable
        nodes = NodePlan(proposal.nodes, self.inventory, self.plan.setup)
        result = Patched(list(self.documents), self.plan, deepcopy(self.scheduler), nodes)
        for edit in (*proposal.edits, *nodes.edits):
            if edit.target.kind == COMMAND:
                self._flag(edit, result)
            elif edit.target.kind in PROFILE_NAMES:
                self._configure(edit, result)
            else:
                for each in self._edits_for(edit):
                    self._field(each, result, about)
        for copies in grouped(nodes.copies, lambda pair: id(pair[0])).values():
            result.lines.append(str(replace(copies[0][0], count=len(copies))))
            for _, node in copies:
                result.add(node)
        result.lines += proposal.price()
        return result

    def attempt(self, proposal: Proposal, about: Ref | None = None) -> Patched | None:
        """Like `patched`, but None for a proposal that cannot be tried."""
        try:
            return self.patched(proposal, about)
        except Unpatchable:
            return None

    def operations(self, proposal: Proposal) -> list[Obj]:
        """Its JSON Patch, which is empty if it cannot be tried, or would change nothing."""
        return patched.patch if (patched := self.attempt(proposal)) else []

    def _places(self, edit: Edit) -> set[tuple[str, str]]:
        """What the edit alone would write, which is a field's parent if that is missing."""
        patch = self.operations(Proposal(edits=(edit,)))
        return {(op["object"], op["path"]) for op in patch if op.get("path", "-")[-1:] != APPEND}

    def within(self, part: Proposal, whole: Proposal) -> Proposal:
        """One of several cures, so that it does not undo the others when all are applied.

        It gets the values and the number of nodes that all of them need, and their edits that
        write to the same place as its own.
        """
        group = NodePlan((), self.inventory, self.plan.setup).group_of
        groups, targets = set(map(group, part.nodes)), {edit.target for edit in part.edits}
        nodes = (new for new in whole.nodes if group(new) in groups)
        places = set().union(*map(self._places, part.edits))
        edits = (
            edit
            for edit in whole.edits
            if any(map(edit.overrides, part.edits))
            or (edit.target in targets and not places.isdisjoint(self._places(edit)))
        )
        return replace(part, edits=tuple(edits), nodes=tuple(nodes))
