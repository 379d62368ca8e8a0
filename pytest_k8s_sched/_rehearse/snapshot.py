"""Reading a cluster into a file, with GET requests only."""

from collections import Counter
from collections.abc import Callable
from typing import IO

import yaml

from .._documents.sources import SNAPSHOT
from .._errors import ApiError, SchedError
from .._kube.connection import Connection
from .._kube.kinds import Kind
from .._model.labels import PROBE
from .._objects import Obj, dig, grouped, timestamp
from .growth.reading import KARPENTER, STATUS, node_groups
from .input.essentials import FIRST_KINDS, SHAPES, essentials


def _readable(connection: Connection, say: Callable[[str], None]) -> list[Kind]:
    """The kinds to read. A cluster may be too old for a kind, and a role may be older than our need for it."""

    def status(kind: Kind) -> int:
        try:
            connection.api.get(kind.path(), {"limit": 1})
        except ApiError as error:
            if error.status not in (403, 404):
                raise
            return error.status
        return 200

    statuses = dict(zip(SHAPES, connection.api.each(status, SHAPES), strict=True))
    refused = [kind for kind in SHAPES if statuses[kind] == 403]
    if any(kind.name in FIRST_KINDS for kind in refused):
        groups = grouped(refused, lambda kind: kind.group or "core").items()
        lines = (f"\n  {group}: {', '.join(k.plural for k in each)}" for group, each in groups)
        raise SchedError(
            f"A snapshot needs the verb list, cluster-wide, and this user lacks it on:{''.join(lines)}"
            "\nThe docs on snapshots have a read-only ClusterRole that grants it."
        )
    for kind in refused:
        say(f"the snapshot lacks {kind.plural}, which this user may not list")
    return [kind for kind in SHAPES if statuses[kind] == 200 or kind.name in FIRST_KINDS]


def _growth(connection: Connection, say: Callable[[str], None]) -> list[Obj]:
    """Karpenter's NodePools and cluster-autoscaler's groups, as far as this user may read them."""

    def read(path: str, what: str) -> Obj | None:
        try:
            return connection.api.find(path)
        except ApiError as error:
            if error.status != 403:
                raise
            say(f"the snapshot lacks {what}, which this user may not read")
            return None

    found = []
    if group := read(f"/apis/{KARPENTER}", "Karpenter's API"):
        version = group["preferredVersion"]["groupVersion"]
        kind = Kind(version, "NodePool", "nodepools", namespaced=False)
        listed = dig(read(kind.path(), kind.plural), "items")
        found += [essentials(obj, kind) for obj in listed or ()]
    bounds = f"the bounds of node groups, if there are any in kube-system/configmap/{STATUS}"
    if status := read(f"/api/v1/namespaces/kube-system/configmaps/{STATUS}", bounds):
        found += node_groups(status)
    return found


def write(connection: Connection, out: IO[str], say: Callable[[str], None]) -> Counter[str]:
    """Write the snapshot, and count its objects. One page at a time, to spare memory."""

    def dump(data: object) -> None:
        yaml.dump(data, out, Dumper=yaml.CSafeDumper, sort_keys=False, width=1_000_000)

    held = _readable(connection, say)
    about = {"kubernetes": connection.version, "taken": timestamp()}
    dump(SNAPSHOT | about | {"kinds": [kind.name for kind in held]})
    out.write("items:\n")
    counts: Counter[str] = Counter()
    for kind in held:
        for page in connection.api.pages(kind.path(), {"labelSelector": f"!{PROBE}"}):
            if page["items"]:
                dump([essentials(obj, kind) for obj in page["items"]])
                counts[kind.plural] += len(page["items"])
            if page["metadata"].get("continue") and counts[kind.plural] % 10_000 == 0:
                say(f"{counts[kind.plural]} {kind.plural} so far")
    if pools := _growth(connection, say):
        dump(pools)
        counts["pools"] = len(pools)
    dump({"count": counts.total()})  # last, so that a file that was cut short shows it
    return counts
