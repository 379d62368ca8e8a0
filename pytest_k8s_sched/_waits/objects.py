"""Waiting for an object of any kind, named as for kubectl."""

from collections.abc import Callable
from copy import deepcopy

import orjson

from .._errors import InputError
from .._kube.kinds import Kind
from .._objects import Obj, name_of, some, suggestion, title_of
from .._session.scope import Scope
from .._sync.statuses import await_statuses
from .._sync.view import View
from .waiting import wait


def _kind_named(view: View, word: str) -> Kind:
    def names(kind: Kind) -> set[str]:
        short = {kind.name.lower(), kind.plural, *kind.short_names}
        return short | {f"{name}.{kind.group}" for name in short}

    served = view.api.served()
    found = [kind for kind in served if word in names(kind)]
    if len(found) > 1:
        raise InputError(f"{word!r} is ambiguous: write {some(k.resource for k in found)}")
    if not found:
        hint = suggestion(word, (kind.name.lower() for kind in served))
        raise InputError(f"The cluster serves no kind {word!r}{hint}")
    return found[0]


def wait_for(
    scope: Scope,
    namespace: str,
    reference: str,
    test: Callable[[Obj], object],
    timeout: float | None,
) -> Obj:
    """Wait until an object of that kind and name passes the test. A missing key means not yet."""
    view, (word, _, name) = scope.view, reference.partition("/")
    match: Obj = {}

    def unmet(objects: list[Obj]) -> str | None:
        nonlocal match
        seen = []
        for obj in (each for each in objects if name in ("", name_of(each))):
            status = orjson.dumps(obj.get("status")).decode()
            try:
                if test(match := deepcopy(obj)):
                    return None
            except LookupError as error:
                seen.append(f"{title_of(obj)} gives {error!r}, with the status {status:.600}")
            else:
                seen.append(f"{title_of(obj)} has the status {status:.600}")
        return some(seen, 2, "; ") or "there is none"

    with view.limited(reference, timeout):
        path = _kind_named(view, word.lower()).path(namespace)

        def confirm() -> str | None:
            await_statuses(view)
            return unmet(view.api.items(path))

        with view.cache.following(path) as live:
            wait(scope, reference, lambda: unmet(live.all()), view.own_workloads, confirm=confirm)
    return match
