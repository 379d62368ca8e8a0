"""Starting and stopping the dispatcher, which fixes the order in which a twin's pods are placed."""

from collections.abc import Iterator
from contextlib import contextmanager

from .._ledger import admission
from .._sync.dispatcher import Dispatcher
from .scope import Scope


def _register_intake(scope: Scope) -> None:
    hooks = scope.components("a twin").hooks()

    if not hooks.is_registered:
        calls = hooks.intake.calls
        hooks.register()
        scope.exits.callback(hooks.unregister)
        admission.await_webhook(scope.api, scope.view.helpers, lambda: hooks.intake.calls > calls)


def start_dispatcher(scope: Scope) -> Dispatcher:
    """From now on, pods reach the scheduler only inside `settle`, and in a fixed order."""
    view = scope.view
    if not view.dispatcher:
        _register_intake(scope)
        view.dispatcher = Dispatcher(view, scope.components("a twin"))
        scope.exits.callback(view.dispatcher.stop)
        view.dispatcher.hold_all()
    return view.dispatcher


@contextmanager
def dispatching(scope: Scope) -> Iterator[None]:
    """A block with a dispatcher. After it, a test's own waits find the scheduler at work again."""
    dispatcher = start_dispatcher(scope)
    try:
        yield
    finally:
        scope.view.dispatcher = None
        dispatcher.stop()
        dispatcher.release_all()
