"""Our own pods, on a cluster whose admission has demands of everybody's."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ..._errors import ApiError
from ..._kube import limits
from ..._kube.cache import Obstacle
from ..._objects import Obj, labels_of


def labelled(obj: Obj, labels: Iterable[tuple[str, str]]) -> Obj:
    """The object with these labels too, where it has none of the same key."""
    if not labels:
        return obj
    return obj | {"metadata": obj["metadata"] | {"labels": dict(labels) | labels_of(obj)}}


@contextmanager
def explaining_helpers() -> Iterator[None]:
    """A block in which a refusal by admission says how to let our helpers pass."""
    try:
        yield
    except ApiError as error:
        if "denied" in str(error):
            error.args = (
                f"Admission refuses one of our helper pods or namespaces: {error}. "
                "If it wants labels, give them with --sched-helper-labels KEY=VALUE",
            )
        raise


def ask_until_seen(goal: str, lag: Obstacle, seconds: float) -> None:
    """Repeat a question that takes a probe's round trip, until its answer shows no lag."""
    own, call = limits.Limit(goal, seconds), limits.current()
    while missing := lag():
        if own.left() <= 0 or call.left_for_us() <= 0:
            raise (own if own.left() <= 0 else call).exceeded(missing)
