"""Work on a long list that many results share, done once for all of them.

A document may have a thousand references to one run that read a thousand files. Even comparing
its inputs for each reference would cost their product, so objects are told apart by identity.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_MOST_CALLS = 32


class _Itself:
    """It keeps the object alive, so that no other can get its address."""

    __slots__ = ("item",)

    def __init__(self, item: object) -> None:
        self.item = item

    def __hash__(self) -> int:
        return id(self.item)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Itself) and other.item is self.item


def per_object(function: Function) -> Function:
    """Remember a pure function's latest calls. Nobody may change its arguments or its answers."""

    @functools.lru_cache(maxsize=_MOST_CALLS)
    def remembered(*arguments: _Itself) -> Any:
        return function(*(argument.item for argument in arguments))

    @functools.wraps(function)
    def call(*arguments: object) -> Any:
        return remembered(*map(_Itself, arguments))

    return cast(Function, call)
