# SPDX-License-Identifier: MIT
"""The Python values of .msg types with a fixed size. They access the C struct in place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from . import _native
from ._msg_object import MsgObject

if TYPE_CHECKING:
    from ._native import Layout


class Struct(_native.Struct, MsgObject):
    """A value of a .msg type with a fixed size. Call a Type to create one.

    Each field is an attribute. The value is also a buffer with the bytes of the C struct. Nested
    structs and arrays are views of that buffer, and an array of numbers is a memoryview.

    Assigning to a field raises TypeError if the struct is read-only or the value has the wrong
    type, and ValueError if the value is out of range. copy.copy() returns a writable copy.
    """

    __slots__ = ()
    _size: ClassVar[int]

    def _copy_payload(self) -> bytearray:
        return bytearray(self)

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in self._asdict().items())
        return f"{type(self).__name__}({values})"

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...


class ArrayView(Sequence[Any]):
    """A view of an array of strings or structs."""

    def __init__(self, item_layout: Layout, view: memoryview) -> None:
        self._item_layout = item_layout
        self._view = view
        self._offsets = range(0, len(view), item_layout.size)

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self._item_layout.read(self._view, offset) for offset in self._offsets[index]]
        return self._item_layout.read(self._view, self._offsets[index])

    def __setitem__(self, index: int, value: Any) -> None:
        offset = self._offsets[index]
        self._view[offset : offset + self._item_layout.size] = self._item_layout.pack(value)

    def __repr__(self) -> str:
        return repr(list(self))
