"""Our own pods, on a cluster whose admission has demands of everybody's."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ..._errors import ApiError
from ..._objects import Obj, labels_of


def labelled(obj: Obj, labels: Iterable[tuple[str, str]]) -> Obj:
    if not labels:
        return obj
    return obj | {"metadata": obj["metadata"] | {"labels": dict(labels) | labels_of(obj)}}


@contextmanager
def explaining_helpers() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if "denied" in str(error):
            error.args = (
                f"Admission refuses one of our helper pods or namespaces: {error}. "
                "If it wants labels, give them with --sched-helper-labels KEY=VALUE",
            )
        raise
