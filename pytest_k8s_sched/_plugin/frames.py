"""Keeping our own frames out of a user's traceback."""

import traceback
from types import FrameType, TracebackType

import pytest

from .._errors import EvictionLoop, SchedError, SpreadError, WaitTimeout

# On any other error our frames stay, because it is our bug.
_DELIBERATE = (SchedError, WaitTimeout, SpreadError, EvictionLoop, TypeError, pytest.skip.Exception)
_MACHINERY = ("_pytest", "pluggy", "contextlib", "concurrent", "tenacity")


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _is_ours(frame: FrameType) -> bool:
    return _module(frame).startswith("pytest_k8s_sched.") and "._suite." not in _module(frame)


def hide_our_frames(call: pytest.CallInfo[None]) -> str | None:
    """Returns the whole failure as text if no frame of the user's is left, as in a fixture."""
    if not call.excinfo or not isinstance(error := call.excinfo.value, _DELIBERATE):
        return None
    steps = [
        (frame, line)
        for frame, line in traceback.walk_tb(call.excinfo.tb)
        if not _module(frame).startswith(_MACHINERY)
    ]
    if not steps or not _is_ours(steps[-1][0]):
        return None
    error.__suppress_context__ = True
    kept = None
    for frame, line in reversed(steps):
        if not _is_ours(frame):
            kept = TracebackType(kept, frame, -1, line)
    if kept:
        call.excinfo = pytest.ExceptionInfo.from_exception(error.with_traceback(kept))
    elif isinstance(error, pytest.skip.Exception):
        error._use_item_location = True
    else:
        return "\n".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())])
    return None
