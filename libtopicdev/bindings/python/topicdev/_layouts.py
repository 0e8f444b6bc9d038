# SPDX-License-Identifier: MIT
"""Struct classes and NumPy dtypes for .msg types, at the offsets that the library computes.

Each class here implements the Layout protocol of _native.pyi.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _native
from ._msg_object import MsgObject
from ._structs import ArrayView, Struct

if TYPE_CHECKING:
    from collections.abc import Buffer

    from ._native import FieldDescription, Layout, Schema


class ScalarLayout(_native.ScalarLayout):
    """A number or a bounded string."""

    def describe_dtype(self) -> Any:
        return f"S{self.size}" if self.format == "s" else self.format


class ArrayLayout:
    """An array of fixed length: T[N]."""

    def __init__(self, item: Layout, length: int) -> None:
        self.item = item
        self.length = length
        self.size = item.size * length
        self.number_format = (
            item.format if isinstance(item, ScalarLayout) and item.format != "s" else None
        )

    def read(self, view: memoryview, offset: int) -> Any:
        return self.read_items(view, offset, self.length)

    def read_items(self, view: memoryview, offset: int, count: int) -> Any:
        items: Any = view[offset : offset + count * self.item.size]
        return items.cast(self.number_format) if self.number_format else ArrayView(self.item, items)

    def pack(self, value: Iterable[Any]) -> Buffer:
        data = self.pack_items(value)
        if len(data) != self.size:
            raise ValueError(f"expected {self.length} items, not {len(data) // self.item.size}")
        return data

    def pack_items(self, values: Any) -> bytes | memoryview:
        if isinstance(values, str):
            raise TypeError("expected a sequence of items, not a str")
        if not self.number_format:
            return b"".join(map(self.item.pack, values))
        if not isinstance(values, (list, tuple)):
            try:
                if (view := memoryview(values)).format == self.number_format:
                    return view.cast("B") if view.c_contiguous and view.nbytes else view.tobytes()
            except TypeError:
                values = tuple(values)
        try:
            return struct.pack(f"={len(values)}{self.number_format}", *values)
        except struct.error as error:
            raise ValueError(error) from None

    def describe_dtype(self) -> Any:
        return (self.item.describe_dtype(), (self.length,))


class SequenceLayout:
    """A bounded sequence, T[<=N], which is stored as a count followed by an array."""

    COUNT_LAYOUT = ScalarLayout("I", 4)

    def __init__(self, array: ArrayLayout, array_offset: int) -> None:
        self.array = array
        self.array_offset = array_offset
        self.size = array_offset + array.size

    def read(self, view: memoryview, offset: int) -> Any:
        count = self.check_count(self.COUNT_LAYOUT.read(view, offset))
        return self.array.read_items(view, offset + self.array_offset, count)

    def pack(self, value: Iterable[Any]) -> bytes:
        data = self.array.pack_items(value)
        count = self.COUNT_LAYOUT.pack(self.check_count(len(data) // self.array.item.size))
        return (count.ljust(self.array_offset, b"\0") + data).ljust(self.size, b"\0")

    def check_count(self, count: int) -> int:
        if count > self.array.length:
            raise ValueError(f"expected at most {self.array.length} items, not {count}")
        return count

    def describe_dtype(self) -> Any:
        return {
            "names": ["count", "items"],
            "formats": [self.COUNT_LAYOUT.describe_dtype(), self.array.describe_dtype()],
            "offsets": [0, self.array_offset],
        }


class StructLayout:
    """The definition at `index` in `schema`, and the Struct subclass for its values."""

    def __init__(self, schema: Schema, index: int, name: str, size: int) -> None:
        self.schema = schema
        self.index = index
        self.size = size
        self.fields: dict[str, _native.FieldDescriptor] = {}
        self.struct_class: type[Struct] = type(
            name.rpartition("/")[2], (Struct,), {"__slots__": (), "_layout": self, "_size": size}
        )

    def add_field(
        self, description: FieldDescription, nested_layouts: Mapping[str, StructLayout]
    ) -> None:
        name, nested_name, item_format, shape, length, item_size, offset, items_offset = description
        layout: Layout = (
            nested_layouts[nested_name] if nested_name else ScalarLayout(item_format, item_size)
        )
        if shape == "array":
            layout = ArrayLayout(layout, length)
        elif shape == "sequence":
            layout = SequenceLayout(ArrayLayout(layout, length), items_offset - offset)
        nested_class = layout.struct_class if isinstance(layout, StructLayout) else None
        self.fields[name] = _native.FieldDescriptor(name, layout, offset, layout.size, nested_class)
        setattr(self.struct_class, name, self.fields[name])

    def read(self, view: memoryview, offset: int) -> Struct:
        return self.struct_class._from_payload(view[offset : offset + self.size])

    def pack(self, value: MsgObject | Mapping[str, Any]) -> Struct:
        if isinstance(value, MsgObject):
            if isinstance(value, Struct) and value._hash == self.struct_class._hash:
                return value
            value = value._asdict()
        if not isinstance(value, Mapping):
            raise TypeError(
                f"expected a {self.struct_class.__name__} or a dict, not {type(value).__name__}"
            )
        return self.struct_class(**value)

    @cached_property
    def default_bytes(self) -> bytes:
        """The struct with its .msg defaults, which the extension copies into each new value."""
        return self.schema.pack_defaults(self.index)

    def describe_dtype(self) -> Any:
        return {
            "names": list(self.fields),
            "formats": [field.layout.describe_dtype() for field in self.fields.values()],
            "offsets": [field.offset for field in self.fields.values()],
            "itemsize": self.size,
        }


def create_struct_classes(schema: Schema) -> list[type[Struct]]:
    """Return a Struct subclass for each definition of `schema`, in the order of the definitions."""
    layouts: dict[str, StructLayout] = {}
    for index, (name, size, _, fields, _) in enumerate(schema.get_definitions()):
        layout = StructLayout(schema, index, name, size)
        for field in fields:
            layout.add_field(field, layouts)
        layouts[name] = layout
    return [layout.struct_class for layout in layouts.values()]
