"""Assertions that are `with` blocks, and so check nothing if they are merely called."""

import warnings
from contextlib import AbstractContextManager
from typing import Any, Generic, TypeVar

from .._errors import SchedWarning

T = TypeVar("T")


class Block(Generic[T]):
    """A context manager that gives a warning if it is dropped without having been entered."""

    def __init__(self, name: str, inner: AbstractContextManager[T]) -> None:
        self._name, self._inner, self._entered = name, inner, False

    def __enter__(self) -> T:
        self._entered = True
        return self._inner.__enter__()

    def __exit__(self, *error: Any) -> bool | None:
        __tracebackhide__ = True
        return self._inner.__exit__(*error)

    def __del__(self) -> None:
        if not self._entered:
            text = f"{self._name}() has checked nothing. Use it in a `with` statement."
            warnings.warn(text, SchedWarning, stacklevel=2)
