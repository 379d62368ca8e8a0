"""Undoing the journals of runs that have died."""

import orjson

from .._errors import ApiError, SchedError
from .._kube.connection import Connection
from .._kube.transport import PATIENCE
from .._objects import Obj, name_of, namespace_of
from . import journal
from .records import OwnRecord, describe, is_alive
from .undo import Steps, undo


def abandoned(records: list[Obj], now: float) -> list[Obj]:
    """The records of dead runs that no living run is cleaning up."""
    alive = {name_of(record) for record in records if is_alive(record, now)}
    return [r for r in records if name_of(r) not in alive and r["data"].get("cleaner") not in alive]


def recover(connection: Connection, own: OwnRecord, record: Obj) -> bool:
    """Undo a dead run's journal. False if its record changed first: it lives, or another has it."""
    api, data = connection.api, record["data"]
    if data["version"] not in journal.READABLE_VERSIONS:
        raise SchedError(
            f"The dead run {describe(record)} left a journal of format version {data['version']}, "
            f"and this release reads up to {journal.VERSION}. Upgrade pytest-k8s-sched."
        )
    version = {"resourceVersion": record["metadata"]["resourceVersion"]}
    try:
        api.patch(record, {"metadata": version, "data": {"cleaner": own.name}})
    except ApiError as error:
        if error.status in (404, 409):
            return False
        raise
    steps = Steps()
    undo(connection, orjson.loads(data["journal"]), steps)
    if steps.failures:
        api.patch(record, {"data": {"cleaner": "nobody"}})
    steps.check()
    api.delete(api.path_of(record))

    def listed() -> str | None:
        is_listed = own.everyone.get(name_of(record), namespace_of(record))
        return "the watch still has it" if is_listed else None

    connection.cache.wait(f"{name_of(record)} to go", listed, PATIENCE)
    return True
