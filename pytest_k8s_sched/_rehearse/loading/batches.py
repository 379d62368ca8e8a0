"""Which workloads can be created together, and still be placed as if each had waited for the last."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property

from ..._actions.launch import fix_scale_down
from ..._kube import kinds
from ..._model.podspec import template_of
from ..._objects import Obj, name_of, namespace_of
from ..._session.order import start_dispatcher
from ..._session.scope import Scope

_CLAIMING = {"persistentVolumeClaim", "ephemeral"}


class Batches:
    """Hears of each workload before it is created, and lets the twin settle after each batch.

    The dispatcher keeps a batch's pods in order. It cannot do that for what a controller takes
    before the scheduler has a say, such as quota, so those workloads are batches of their own.
    """

    def __init__(self, scope: Scope, settle: Callable[[], None]) -> None:
        self._scope, self._settle = scope, settle
        self._current: object = None
        self._pause = ExitStack()

    def __enter__(self) -> "Batches":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        with self._pause:
            if not error:
                self._finish()

    @cached_property
    def _with_quota(self) -> set[str]:
        return set(map(namespace_of, self._scope.api.items(kinds.QUOTA.path())))

    def add(self, workload: Obj) -> None:
        """Return once this workload may be created."""
        scope, spec = self._scope, (template_of(workload) or {})["spec"]
        cache = scope.view.cache[scope.api.kind_of(workload)]
        existing = cache.get(name_of(workload), namespace_of(workload))
        is_alone = (
            existing  # it may roll
            or kinds.STATEFUL_SET.matches(workload)
            or namespace_of(workload) in self._with_quota
            or spec.get("nodeName")
            or spec.get("resourceClaims")
            or any(volume.keys() & _CLAIMING for volume in spec.get("volumes") or ())
        )
        # A higher priority would go first, and so not have to preempt.
        batch = object() if is_alone else spec.get("priorityClassName") or ""
        if batch != self._current:
            self._finish()
        if self._current is None and not is_alone and not kinds.POD.matches(workload):
            # Controllers that find all their work at once write fewer statuses.
            self._pause.enter_context(scope.components("a twin").controllers_paused())
        self._current = batch
        start_dispatcher(scope).enlist(workload)
        if existing:
            fix_scale_down(scope, [existing])

    def _finish(self) -> None:
        self._pause.close()
        if self._current is not None:
            self._settle()
        self._current = None
