"""A proposal, as changes to copies of the user's input. Their files are never written."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from ..._documents.sources import Document
from ..._explain.proposals import APPEND, COMMAND, POLICY, SCHEDULER, Edit, Path, Proposal, Ref
from ..._kube import kinds
from ..._model.exported import creatable, is_exported
from ..._objects import Obj, dig, grouped, name_of, namespace_of
from ..._providers.embedded.node_specs import Workers
from ..._providers.scheduler_config import DEFAULT_PROFILE
from ..findings import Cure, Finding
from ..input.inventory import Inventory
from ..output import wording
from ..run import Plan
from ..trials.draining import Upgrade
from .lines import Lines
from .nodes import NodePlan

_FIXED = ("podManagementPolicy",)  # it is changed by creating the object again, over its pods


class Unpatchable(Exception):
    """A proposal cannot be tried: it is advice, or what it would change is not in the input."""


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
    plan: Plan
    scheduler: Obj  # its configuration
    nodes: NodePlan
    lines: list[str] = field(default_factory=list)
    patch: list[Obj] = field(default_factory=list)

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


def _in_profile(config: Obj, edit: Edit) -> Iterator[Edit]:
    """From a plugin and its arguments to their place in a scheduler's configuration or a policy."""
    plugin, *path = edit.path
    key, default = (
        ("name", "") if edit.target.kind == POLICY else ("schedulerName", DEFAULT_PROFILE)
    )
    profiles = config.get("profiles") or []
    names = [each.get(key) or default for each in profiles]
    if edit.target.name not in names:
        if profiles:
            raise Unpatchable
        yield replace(edit, path=("profiles", APPEND), value={key: edit.target.name})
        yield from _in_profile(config, edit)  # which has that profile by now
        return
    profile = profiles[index := names.index(edit.target.name)]
    root, plugins = (
        ("profiles", index),
        [each["name"] for each in profile.get("pluginConfig") or ()],
    )
    if plugin not in plugins:
        entry = {"name": plugin}
        change(entry, ("args", *path), edit.value)
        yield replace(edit, path=(*root, "pluginConfig", APPEND), value=entry)
    elif path:
        yield replace(edit, path=(*root, "pluginConfig", plugins.index(plugin), "args", *path))
    else:
        yield replace(edit, path=(*root, "pluginConfig", plugins.index(plugin)))
        for point, lists in profile["plugins"].items():
            if plugin in (enabled := lists.get("enabled") or []):
                yield replace(
                    edit, path=(*root, "plugins", point, "enabled", enabled.index(plugin))
                )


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


class Patcher:
    """Applies proposals to copies of the input, in the objects that the user wrote."""

    def __init__(
        self, documents: Sequence[Document], inventory: Inventory, plan: Plan, scheduler: Obj
    ) -> None:
        self._documents, self._sources, self._plan = documents, inventory.sources, plan
        self._inventory, self._scheduler, self._lines = inventory, scheduler, Lines()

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
        is_size = edit.path == ("spec", "replicas") and edit.value is not None
        if is_size and (found := next(self._autoscaler(edit.target), None)):
            ref, keda = found[0], found[1]["kind"] == "ScaledObject"
            low, high = (
                ("minReplicaCount", "maxReplicaCount") if keda else ("minReplicas", "maxReplicas")
            )
            spec, at_most = found[1]["spec"], self._plan.setup.hpa == "max"
            if not at_most or (spec.get(low) or 1) > edit.value:
                yield Edit(ref, ("spec", low), edit.value)
            if at_most or (spec.get(high) or edit.value) < edit.value:
                yield Edit(ref, ("spec", high), edit.value)
            if (dig(self._sources[edit.target.label].data, "spec", "replicas") or 0) > edit.value:
                yield self._as_written(edit)
        else:
            yield self._as_written(edit)

    def _as_written(self, edit: Edit) -> Edit:
        """A stand-in's field may have another place in its custom resource, or none."""
        if found := self._inventory.written_at(edit.target.label, edit.path):
            target = edit.target if found[0] == edit.target.label else Ref.of_label(found[0])
            return replace(edit, target=target, path=found[1])
        source = self._sources.get(edit.target.label)
        if not source or not change(deepcopy(source.data), edit.path, None):
            raise Unpatchable
        return edit  # it names a field of the custom resource itself

    def _configure(self, edit: Edit, patched: Patched) -> None:
        config = patched.scheduler
        if edit.target.kind == POLICY and patched.plan.descheduler:
            program, config = deepcopy(patched.plan.descheduler)
            patched.plan = replace(patched.plan, descheduler=(program, config))
        for each in _in_profile(config, edit):
            if operation := change(config, each.path, each.value):
                patched.lines.append(f"{edit.target.kind}: {each}")
                patched.patch.append(_entry(edit.target, None, None, **operation))

    def _flag(self, edit: Edit, patched: Patched) -> None:
        if (plan := _with_flag(patched.plan, edit.path[0], edit.value)) != patched.plan:
            patched.plan = plan
            patched.lines.append(wording.flag(str(edit.path[0]), edit.value))
            patched.patch.append({"flag": edit.path[0], "value": edit.value})

    def _field(self, edit: Edit, patched: Patched, about: Ref | None) -> None:
        documents, target = patched.documents, edit.target
        if not edit.path and edit.value is not None:
            documents.append(Document(deepcopy(edit.value), "<cure>"))
            patched.lines.append(str(edit))
            patched.patch.append(_entry(target, None, None, op="add", path="", value=edit.value))
            return
        if not (source := self._sources.get(target.label)):
            raise Unpatchable
        index = self._copy_of(source, documents, in_place=edit.path[-1:] == _FIXED)
        if not edit.path:
            del documents[index]
            operation: Obj | None = {"op": "remove", "path": ""}
        else:
            operation = change(documents[index].data, edit.path, edit.value)
        if operation:
            line = self._lines.of(source, edit.path)
            where = f"{source.file}:{line}" if line else source.file
            place = f"  # {where}" if where else ""
            patched.lines.append(edit.text(about) + place)
            patched.patch.append(_entry(target, source.file, line, **operation))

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
        nodes = NodePlan(proposal.nodes, self._inventory, self._plan.setup)
        result = Patched(list(self._documents), self._plan, deepcopy(self._scheduler), nodes)
        for edit in (*proposal.edits, *nodes.edits):
            if edit.target.kind == COMMAND:
                self._flag(edit, result)
            elif edit.target.kind in (SCHEDULER, POLICY):
                self._configure(edit, result)
            else:
                for each in self._rooted(edit):
                    self._field(each, result, about)
        for copies in grouped(nodes.copies, lambda pair: id(pair[0])).values():
            result.lines.append(str(replace(copies[0][0], count=len(copies))))
            for _, node in copies:
                result.documents.append(Document(deepcopy(node), "<cure>"))
                result.patch.append(_entry(Ref.to(node), None, None, op="add", path="", value=node))
        result.lines += proposal.price()
        return result

    def changes(self, proposal: Proposal) -> bool:
        """Whether the proposal can be tried, and would change anything."""
        try:
            return bool(self.patched(proposal, None).patch)
        except Unpatchable:
            return False

    def _places(self, edit: Edit) -> set[tuple[str, str]]:
        """What the edit alone would write, which is a field's parent if that is missing."""
        alone = Proposal(edits=(edit,))
        patch = self.patched(alone, None).patch if self.changes(alone) else []
        return {(op["object"], op["path"]) for op in patch if op.get("path", "-")[-1:] != APPEND}

    def within(self, part: Proposal, whole: Proposal) -> Proposal:
        """One of several cures, so that it does not undo the others when all are applied.

        It gets the values and the number of nodes that all of them need, and their edits that
        write to the same place as its own.
        """
        group = NodePlan((), self._inventory, self._plan.setup).group_of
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


def _entry(target: Ref, file: str | None, line: int | None, **operation: object) -> Obj:
    return {"object": target.label, "file": file, "line": line, **operation}
