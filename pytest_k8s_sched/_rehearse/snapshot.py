"""Reading a cluster into a file, with GET requests only."""

from collections import Counter
from collections.abc import Callable
from typing import IO

import yaml

from .._documents.sources import SNAPSHOT
from .._kube.connection import Connection
from .._model.labels import PROBE
from .._objects import timestamp
from .essentials import SHAPES, essentials


def write(connection: Connection, out: IO[str], say: Callable[[str], None]) -> Counter[str]:
    """One page at a time, so that memory does not grow with the cluster."""

    def dump(data: object) -> None:
        yaml.dump(data, out, Dumper=yaml.CSafeDumper, sort_keys=False, width=1_000_000)

    dump(SNAPSHOT | {"kubernetes": connection.version, "taken": timestamp()})
    out.write("items:\n")
    counts: Counter[str] = Counter()
    for kind in SHAPES:
        for page in connection.api.pages(kind.path(), {"labelSelector": f"!{PROBE}"}):
            if page["items"]:
                dump([essentials(obj, kind) for obj in page["items"]])
                counts[kind.plural] += len(page["items"])
            if page["metadata"].get("continue") and counts[kind.plural] % 10_000 == 0:
                say(f"{counts[kind.plural]} {kind.plural} so far")
    dump({"count": counts.total()})  # last, so that a file that was cut short shows it
    return counts
