"""Helpers that keep the monitor small and fast: a mapping of bounded size, and lazily analysed text."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")


class Recent(OrderedDict[Hashable, _Value]):
    """A mapping of limited size. When it is full, `swap` drops the key that was set longest ago."""

    def __init__(self, size: int = 0) -> None:  # pickle gives no argument
        self._size = size

    def swap(self, key: Hashable, value: _Value) -> _Value | None:
        """Sets the key's value, and returns its previous value or None."""
        old = self.pop(key, None)
        self[key] = value
        if len(self) > self._size:
            self.popitem(last=False)
        return old


class Lazy(Generic[_Value]):
    """Like `functools.cached_property`, but without the lock that makes that one slow on Python 3.11."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type) -> _Value:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


class LazyText:
    """A text whose `Lazy` properties are worked out on first use, which for most steps is never.

    The hook saves the monitor to disk, and a text may hold secrets. So a pickle holds the properties, but neither the
    text nor any attribute whose name starts with an underscore.
    """

    text: str

    def __getstate__(self) -> dict[str, Any]:
        lazy = [name for name, member in vars(type(self)).items() if isinstance(member, Lazy)]
        return {name: getattr(self, name) for name in [*lazy, *vars(self)] if not name.startswith("_")} | {"text": ""}

    def forget_text(self) -> None:
        self.__dict__ = self.__getstate__()
