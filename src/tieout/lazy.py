"""An attribute that is worked out when it is first read."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):
    """As `functools.cached_property` is from Python 3.12.

    That of 3.11 takes a lock, one for all instances, which costs more than most of these attributes do.
    """

    def __init__(self, work_out: Callable[[Any], T]) -> None:
        self._work_out, self._name, self.__doc__ = work_out, work_out.__name__, work_out.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:  # Asked of the class, as by `help`.
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._name] = self._work_out(instance)
        return value
