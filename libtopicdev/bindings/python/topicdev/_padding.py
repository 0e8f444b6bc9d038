# SPDX-License-Identifier: MIT
"""Clearing the padding of NumPy records and ctypes structures, which may contain stale data.

The layout comes from the dtype or the ctypes class, because the format string of a buffer omits
the padding in some versions of NumPy and Python.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any


def clear_padding(payload: memoryview, value: Any) -> memoryview:
    """Return `payload`, the contiguous bytes of `value`, or a copy with zeros in its padding."""
    while isinstance(value, memoryview):
        value = value.obj
    record_type: Any = getattr(value, "dtype", None)
    if record_type is None or not hasattr(record_type, "fields"):
        record_type = type(value)
        while hasattr(record_type, "_length_"):
            record_type = record_type._type_
        if not hasattr(record_type, "_fields_"):
            return payload
    padding_offsets = _find_padding(record_type, payload.itemsize)
    if not padding_offsets:
        return payload
    cleared = bytearray(payload)
    zeros = bytes(payload.nbytes // payload.itemsize)
    for offset in padding_offsets:
        cleared[offset :: payload.itemsize] = zeros
    return memoryview(cleared)


@lru_cache
def _find_padding(record_type: Any, record_size: int) -> tuple[int, ...]:
    """Return the offsets of the bytes in a record that belong to no field."""
    list_fields = _list_ctypes_fields if isinstance(record_type, type) else _list_dtype_fields
    padding_offsets: list[int] = []
    end = 0
    for offset, size in sorted([*list_fields(record_type, 0), (record_size, 0)]):
        padding_offsets += range(end, offset)
        end = max(end, offset + size)
    return tuple(padding_offsets)


def _list_dtype_fields(dtype: Any, offset: int) -> Iterator[tuple[int, int]]:
    """Yield (offset, size) for each part of `dtype` that has no padding."""
    if dtype.fields is not None:
        for field_dtype, field_offset, *_ in dtype.fields.values():
            yield from _list_dtype_fields(field_dtype, offset + field_offset)
    elif dtype.base.fields:
        for item_offset in range(offset, offset + dtype.itemsize, dtype.base.itemsize):
            yield from _list_dtype_fields(dtype.base, item_offset)
    else:
        yield offset, dtype.itemsize


def _list_ctypes_fields(ctype: Any, offset: int) -> Iterator[tuple[int, int]]:
    """Yield (offset, size) for each part of `ctype` that has no padding."""
    from ctypes import sizeof

    item_type = ctype
    while hasattr(item_type, "_length_"):
        item_type = item_type._type_
    if not hasattr(item_type, "_fields_"):
        yield offset, sizeof(ctype)
        return
    for item_offset in range(offset, offset + sizeof(ctype), sizeof(item_type) or 1):
        # A subclass appends its fields to those of its bases.
        for base in item_type.__mro__:
            for name, field_type, *_ in vars(base).get("_fields_", ()):
                yield from _list_ctypes_fields(field_type, item_offset + getattr(base, name).offset)
