# SPDX-License-Identifier: MIT
"""The Python values of .msg types that have no fixed size. They are encoded as CDR."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from . import _native
from ._msg_object import MsgObject

if TYPE_CHECKING:
    from collections.abc import Buffer

# repr() abbreviates longer arrays of numbers.
MAX_REPR_ITEMS = 36


class Value(_native.Value, MsgObject):
    """A value of a .msg type with an unbounded string or array. Call a Type to create one.

    Each field is an attribute: a number, a str, a nested Value, a list of strings or values, or a
    memoryview for an array of numbers. Such an array is not copied. In a received value it is a
    read-only view of the message, and an assigned buffer with the right item type is shared.

    Assigning to a field raises TypeError if the value has the wrong type, and ValueError if it is
    out of range. copy.copy() returns an independent copy with writable arrays.
    """

    __slots__ = ()

    @classmethod
    def _from_payload(cls, payload: Buffer) -> Self:
        value: Self = _native.decode_value(cls._layout, payload)
        return value

    def _copy_payload(self) -> bytearray:
        return _native.encode_value(self)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={_format_field(getattr(self, name))}" for name in self._fields)
        return f"{type(self).__name__}({fields})"

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...


def _format_field(value: object) -> str:
    if not isinstance(value, memoryview):
        return repr(value)
    if len(value) <= MAX_REPR_ITEMS:
        return repr(value.tolist())
    return f"[{value[0]!r}, {value[1]!r}, {value[2]!r}, ... {len(value)} items]"


def create_value_classes(schema: _native.Schema) -> list[type[Value]]:
    """Return a Value subclass for each definition of `schema`, in the order of the definitions."""
    classes = []
    layouts: dict[str, _native.ValueLayout] = {}
    for index, (name, _, _, fields, _) in enumerate(schema.get_definitions()):
        slots = tuple(field[0] for field in fields)
        value_class: type[Value] = type(name.rpartition("/")[2], (Value,), {"__slots__": slots})
        value_class._layout = layouts[name] = _native.ValueLayout(
            schema, index, value_class, layouts
        )
        classes.append(value_class)
    return classes
