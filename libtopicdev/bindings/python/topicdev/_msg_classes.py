# SPDX-License-Identifier: MIT
"""The classes of .msg types. They are cached, so that equal types share them."""

from __future__ import annotations

from functools import lru_cache, partial

from . import _native
from ._layouts import create_struct_classes
from ._msg_object import MsgObject
from ._values import create_value_classes


@lru_cache(maxsize=1024)
def get_msg_classes(name: str, text: bytes) -> tuple[type[MsgObject], ...]:
    """Return a class for each definition in the schema `text` of the type `name`, which is last.

    They are subclasses of Struct if the type has a fixed size, and otherwise of Value.
    """
    schema = _native.parse_schema(name, text)
    definitions = schema.get_definitions()
    _, fixed_size, *_ = definitions[-1]
    classes: tuple[type[MsgObject], ...] = tuple(
        create_struct_classes(schema) if fixed_size else create_value_classes(schema)
    )
    for index, (_, _, fields_hash, fields, constants) in enumerate(definitions):
        msg_class = classes[index]
        msg_class._fields = tuple(field[0] for field in fields)
        msg_class._hash = fields_hash
        msg_class._restore = staticmethod(partial(restore_msg_object, name, text, index))
        for constant_name, value in constants:
            setattr(msg_class, constant_name, value)
    return classes


def restore_msg_object(name: str, text: bytes, index: int, payload: bytearray) -> MsgObject:
    """Unpickle a Struct or a Value. Pickles refer to this function by its module and name."""
    return get_msg_classes(name, text)[index]._from_payload(payload)
