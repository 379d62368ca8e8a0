"""Waiting for an object of any kind, named as for kubectl."""

from collections.abc import Callable
from copy import deepcopy

import orjson

from .._errors import InputError
from .._kube.kinds import Kind
from .._objects import Obj, name_of, some, suggestion, title_of
from .._sync.view import View


def _kind_named(view: View, word: str) -> Kind:
    def names(kind: Kind) -> set[str]:
        short = {kind.name.lower(), kind.plural}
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
    view: View, namespace: str, reference: str, test: Callable[[Obj], object], timeout: float | None
) -> Obj:
    word, _, name = reference.partition("/")
    with view.limited(reference, timeout):
        kind = _kind_named(view, word.lower())
        matches: list[Obj] = []
        with view.cache.following(kind.path(namespace)) as live:

            def unmet() -> str | None:
                present = [obj for obj in live.all() if name in ("", name_of(obj))]
                matches[:] = filter(test, map(deepcopy, present))
                seen = (
                    f"{title_of(o)} has the status {orjson.dumps(o.get('status')).decode():.600}"
                    for o in present
                )
                return None if matches else some(seen, 2, "; ") or "there is none"

            view.cache.wait(reference, unmet)
    return matches[0]
