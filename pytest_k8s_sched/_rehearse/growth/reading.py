"""The documents that say how far pools may grow: Pools, NodeGroups and Karpenter's NodePools."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches

import yaml

from ..._documents.shapes import fault_in
from ..._documents.sources import Document
from ..._errors import InputError
from ..._kube import kinds
from ..._model.feasibility import parse_taint
from ..._model.resources.quantity import amounts
from ..._objects import Obj, api_group_of, dig, grouped, name_of, suggestion, title_of
from ..._providers.embedded.pools import MAX_NODES, checked_label
from ..input.inventory import Draft
from ..input.pools import NODE_GROUP, pool_of
from ..input.remarks import Gap
from ..problems import Duplicate
from .karpenter import NODE_POOL, NodePool, as_requirements
from .pools import NODES, NodeGroup

KARPENTER = "karpenter.sh"
STATUS = "cluster-autoscaler-status"  # the ConfigMap in which it lists its groups
# Up to 1.29 that is plain text, and YAML since.
_GROUP_AS_TEXT = re.compile(r"Name: +(\S+)\s+Health:.*\(minSize=(\d+), maxSize=(\d+)\)")
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte")
# Where each field of a NodePool belongs.
_FIELDS = {
    **{name: f"spec.{name}" for name in ("limits", "weight")},
    **{name: f"spec.template.spec.{name}" for name in ("requirements", "taints")},
    "labels": "spec.template.metadata.labels",
}
_SHAPE = {
    "limits": dict,
    "weight": int,
    "replicas": int,
    "template": {
        "metadata": {"labels": {"*": str}},
        "spec": {
            "requirements": [{"key": str, "operator": str, "values": [str]}],
            "taints": [{"key": str, "value": str, "effect": str}],
        },
    },
}


def _is_node_pool(obj: Obj) -> bool:
    return (api_group_of(obj), obj["kind"]) == (KARPENTER, "NodePool")


def _is_status(obj: Obj) -> bool:
    return (obj["kind"], name_of(obj)) == ("ConfigMap", STATUS)


def describes_growth(obj: Obj) -> bool:
    """Whether it is a NodePool, a NodeGroup or cluster-autoscaler's status."""
    return _is_node_pool(obj) or _is_status(obj) or NODE_GROUP.items() <= obj.items()


def node_groups(status: Obj) -> Iterator[Obj]:
    """A NodeGroup for each group in cluster-autoscaler's status ConfigMap."""
    text = str(dig(status, "data", "status"))
    if not (found := _GROUP_AS_TEXT.findall(text)):
        try:
            groups = dig(yaml.safe_load(text), "nodeGroups")
        except yaml.YAMLError:  # the old form, with no group
            groups = None
        found = [
            (dig(each, "name"), *(dig(each, "health", key) or 0 for key in ("minSize", "maxSize")))
            for each in (groups if isinstance(groups, list) else ())
        ]
    for name, *bounds in found:
        # On Google's cloud it is a URL, and ends in the stem of its nodes' names and "-grp".
        short = str(name).rpartition("/")[2].removesuffix("-grp")
        least, most = (int(each) if str(each).isdecimal() else each for each in bounds)
        yield NODE_GROUP | {"metadata": {"name": short}, "spec": {"min": least, "max": most}}


def _requirement(rule: Obj) -> Obj:
    """One of a NodePool's, checked, and with Gte and Lte turned into Gt and Lt."""
    key, operator, values = rule.get("key"), rule.get("operator"), rule.get("values") or []
    if operator not in _OPERATORS:
        hint = suggestion(str(operator), _OPERATORS)
        raise InputError(f"the requirement on {key} has no operator {operator!r}{hint}")
    for value in values or [""]:
        checked_label(key, value)
    if operator == "In" and not values:
        raise InputError(f"the requirement on {key} needs values")
    if operator.startswith(("Gt", "Lt")):
        if len(values) != 1 or not values[0].isdecimal():
            raise InputError(f"the requirement on {key} needs one whole number as its values")
        bound = int(values[0]) + {"Gte": -1, "Lte": 1}.get(operator, 0)
        operator, values = operator[:2], [str(bound)]
    return {"key": key, "operator": operator, "values": values}


def _node_pool(obj: Obj) -> NodePool:
    if fault := fault_in(obj, {"spec": _SHAPE}):
        raise InputError(fault)
    if dig(obj, "spec", "template", "spec") is None:
        raise InputError("spec.template.spec is missing")
    spec, template = obj["spec"], obj["spec"]["template"]
    for path, part in {"spec": spec, "spec.template.spec": template["spec"]}.items():
        for key in part:  # newer versions may have more fields, but none that is so like these
            meant = get_close_matches(str(key), _FIELDS, 1, 0.8)
            if meant and (right := _FIELDS[meant[0]]) != f"{path}.{key}":
                raise InputError(f"there is no field {path}.{key}. Did you mean {right}?")
    rules = as_requirements(dig(template, "metadata", "labels"))
    rules += template["spec"].get("requirements") or ()
    limits = amounts({name: str(value) for name, value in (spec.get("limits") or {}).items()})
    if is_static := spec.get("replicas") is not None:
        limits[NODES] = spec["replicas"]
    taints = []
    for taint in template["spec"].get("taints") or ():
        key, value = checked_label(taint.get("key"), taint.get("value") or "")
        taints.append(parse_taint(f"{key}={value}:{taint.get('effect')}"))
    checked_label(NODE_POOL, name_of(obj))
    weight, requirements = spec.get("weight") or 0, list(map(_requirement, rules))
    return NodePool("NodePool", name_of(obj), limits, weight, requirements, taints, is_static)


def _node_group(obj: Obj) -> NodeGroup:
    spec = obj["spec"] if isinstance(obj.get("spec"), dict) else {}
    least, most = spec.get("min", 0), spec.get("max", -1)
    if spec.keys() - {"min", "max"} or {type(least), type(most)} != {int} or not 0 <= least <= most:
        raise InputError("spec takes two numbers: max, and a min that is no larger")
    return NodeGroup(obj["kind"], name_of(obj), {NODES: min(most, MAX_NODES)}, min=least)


def _with_nodes(draft: Draft, groups: Sequence[NodeGroup]) -> Iterator[NodeGroup]:
    """The groups whose nodes we find. cluster-autoscaler lists none, but clouds name them alike."""
    nodes = [document.data for document in draft.of(kinds.NODE)]
    # A group that is named after a pool means that pool, though nodes may be named after it too.
    known = set(map(pool_of, nodes))
    by_stem = [group for group in groups if group.name not in known]
    rest = (node for node in nodes if not any(group.owns(node) for group in by_stem))
    pools = sorted(set(map(pool_of, rest)), key=lambda pool: (-len(pool), pool))

    def pool_in_name(group: NodeGroup) -> str:
        """The longest name of a pool that is a part of the group's. "" if it knows its nodes."""
        if group in by_stem and any(map(group.owns, nodes)):
            return ""
        return next((pool for pool in pools if f"-{pool}-" in f"-{group.name}-"), group.name)

    for pool, alike in grouped(groups, pool_in_name).items():
        if pool in draft.pools and draft.pools[pool].bounds:
            continue  # the Pool document counts
        for group in alike:
            if not pool or (pool in pools and len(alike) == 1):
                yield replace(group, pool=pool)
            elif group.limits[NODES]:
                draft.leave(Gap.UNKNOWN_GROUP, group.name)


def add_growing(draft: Draft, documents: Iterable[Document]) -> None:
    """Add the pools that can grow. The draft must have its nodes."""
    found: dict[str, NodePool | NodeGroup] = {}
    for document in sorted(documents, key=lambda each: not _is_status(each.data)):
        for obj in node_groups(document.data) if _is_status(document.data) else [document.data]:
            try:
                if not name_of(obj):
                    raise InputError("metadata.name is missing")
                pool = _node_pool(obj) if _is_node_pool(obj) else _node_group(obj)
            except InputError as error:
                raise document.error(f"{title_of(obj)}: {error}") from None
            found[label := pool.ref.label] = pool
            if obj is document.data:
                earlier = draft.sources.get(label)
                if earlier and not earlier.snapshot and earlier.data != obj:
                    draft.warn(Duplicate(earlier.origin), obj)
                draft.sources[label] = document
    groups = [pool for pool in found.values() if isinstance(pool, NodeGroup)]
    for name, each in draft.pools.items():
        if each.bounds:
            least, limits = each.bounds[0], {NODES: each.bounds[1]}
            group = NodeGroup("Pool", name, limits, min=least, described=each, pool=name)
            draft.growing.append(group)
    draft.growing.extend(_with_nodes(draft, groups) if groups else ())
    draft.growing.extend(pool for pool in found.values() if pool.karpenter)
