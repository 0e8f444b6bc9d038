# SPDX-License-Identifier: MIT
"""The behaviour that Struct and Value share: comparing, copying and pickling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

if TYPE_CHECKING:
    from collections.abc import Buffer


class MsgObject:
    """A value of a .msg type. Each definition has a subclass, which sets the class attributes."""

    __slots__ = ()
    _fields: ClassVar[tuple[str, ...]]
    _hash: ClassVar[int]  # of the definition's fields
    _layout: ClassVar[Any]
    # A picklable function that recreates a value of this class from the result of _copy_payload().
    _restore: ClassVar[Any]

    @classmethod
    def _from_payload(cls, payload: Buffer) -> Self:
        raise NotImplementedError

    def _copy_payload(self) -> bytearray:
        raise NotImplementedError

    def _asdict(self) -> dict[str, Any]:
        """Return a deep copy that consists of dictionaries, lists, numbers and strings."""
        return {name: _convert_to_builtin(getattr(self, name)) for name in self._fields}

    def __copy__(self) -> Self:
        return self._from_payload(self._copy_payload())

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __replace__(self, /, **changes: Any) -> Self:
        """Return a new value with `changes`. The other fields of a Value are shared."""
        return type(self)(**{name: getattr(self, name) for name in self._fields} | changes)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._restore, (self._copy_payload(),)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MsgObject):
            return NotImplemented
        return set(self._fields) == set(other._fields) and all(
            _are_equal(getattr(self, name), getattr(other, name)) for name in self._fields
        )

    __hash__ = None  # type: ignore[assignment]


def _is_array(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str)


def _are_equal(left: Any, right: Any) -> bool:
    # Two memoryviews are compared directly, without creating an object for each item.
    are_views = isinstance(left, memoryview) and isinstance(right, memoryview)
    if not are_views and _is_array(left) and _is_array(right):
        return list(left) == list(right)
    return bool(left == right)


def _convert_to_builtin(value: Any) -> Any:
    if isinstance(value, MsgObject):
        return value._asdict()
    if isinstance(value, memoryview):
        return value.tolist()
    return list(map(_convert_to_builtin, value)) if _is_array(value) else value
