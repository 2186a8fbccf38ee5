"""A cached property for values whose address is taken."""

from functools import cached_property
from typing import Any, TypeVar

Value = TypeVar("Value")


class lasting_property(cached_property[Value]):
    """Threads that race to compute it all get the first value, so that addresses within it stay valid."""

    def __get__(self, instance: Any, owner: Any = None) -> Value:  # type: ignore[override]
        value: Value = vars(instance).setdefault(self.attrname, self.func(instance))
        return value
