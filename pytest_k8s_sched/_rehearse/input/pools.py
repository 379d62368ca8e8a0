"""Pool documents, and the pools that real nodes fall into."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import count

from ..._documents.sources import Document
from ..._errors import InputError
from ..._model.labels import POOL, is_control_plane
from ..._objects import Obj, api_group_of, labels_of, name_of, suggestion
from ..._providers.embedded import node_specs
from ..._providers.embedded.pools import MAX_NODES, Pool
from ..problems import Duplicate
from .inventory import Draft, key_of

HEADER = {"apiVersion": "k8s-sched.io/v1", "kind": "Pool"}
NODE_GROUP = HEADER | {"kind": "NodeGroup"}
_LABELS = (
    POOL,
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "karpenter.sh/nodepool",  # before AKS's label, which Karpenter's nodes there carry too
    "karpenter.sh/provisioner-name",
    "kubernetes.azure.com/agentpool",
    "agentpool",
)
_TYPES = ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")


def pool_of(node: Obj) -> str:
    """The name of a node's pool: by its cloud's label, or else its role or its instance type."""
    labels = labels_of(node)
    own = "control-plane" if is_control_plane(node) else None
    return next(filter(None, (*map(labels.get, _LABELS), own, *map(labels.get, _TYPES))), "worker")


def is_pool(document: Document) -> bool:
    """Whether it is a Pool. Raises InputError for a misspelt Pool, or an unknown kind of our group."""
    obj, ours = document.data, api_group_of(HEADER)
    resembles = obj["kind"] == "Pool" and get_close_matches(
        api_group_of(obj), [ours, ""], cutoff=0.8
    )
    if (api_group_of(obj) != ours and not resembles) or NODE_GROUP.items() <= obj.items():
        return False
    if obj["kind"] != HEADER["kind"]:
        hint = suggestion(obj["kind"], ["Pool", "NodeGroup", "Operator", "Snapshot"])
        raise document.error(f"{obj['apiVersion']} has no kind {obj['kind']}{hint}")
    if obj["apiVersion"] != HEADER["apiVersion"]:
        raise document.error(f"a Pool needs apiVersion {HEADER['apiVersion']}")
    return True


def _parsed(document: Document) -> Pool:
    obj = document.data
    for key in obj.keys() - {*HEADER, "metadata", "spec"}:
        raise document.error(f"Pool: there is no field {key!r}. Does it belong under spec?")
    if not isinstance(spec := obj.get("spec"), dict) or "count" not in spec:
        raise document.error("Pool: spec.count is missing")
    try:
        rest = {key: value for key, value in spec.items() if key != "count"}
        return Pool.of(obj["metadata"].get("name"), spec["count"], rest)
    except InputError as error:
        raise document.error(error) from None


def add_pools(draft: Draft, documents: Iterable[Document]) -> None:
    """Their nodes join those of the input, under names that are still free."""
    given: dict[str, Document] = {}
    for document in documents:
        pool, name = _parsed(document), name_of(document.data)
        if draft.pools.get(name, pool) != pool:
            draft.warn(Duplicate(given[name].origin), document.data)
        draft.pools[name], given[name] = pool, document
    if (total := sum(pool.count for pool in draft.pools.values())) > MAX_NODES:
        raise InputError(f"the pools have {total} nodes in all, and the most is {MAX_NODES}")
    for pool in draft.pools.values():
        names = (f"{pool.name}-{index}" for index in count())
        free = (name for name in names if not draft.has(("Node", "", name)))
        for index in range(pool.count):
            node = pool.shape(node_specs.node(next(free), 0, ""), pool.zone_of(index))
            del node["status"]["nodeInfo"]["kubeletVersion"]
            draft.existing[key_of(node)] = Document(node, given[pool.name].origin)
