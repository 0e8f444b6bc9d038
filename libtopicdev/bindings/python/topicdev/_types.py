# SPDX-License-Identifier: MIT
"""Message types, which convert between payloads and Python values."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._msg_classes import get_msg_classes
from ._msg_object import MsgObject
from ._padding import clear_padding
from ._structs import Struct
from ._values import Value

if TYPE_CHECKING:
    from collections.abc import Buffer

    from numpy import dtype as DType
    from numpy.typing import DTypeLike, NDArray

    Path: TypeAlias = str | os.PathLike[str]
    TypeLike: TypeAlias = "str | Type | type[Any]"
    SchemaLike: TypeAlias = "Path | bytes | tuple[str, str, str | bytes] | Type"

# The encodings whose schema is .msg text.
_MSG_ENCODINGS = ("struct", "cdr")


@dataclass(frozen=True, eq=False)
class Type:
    """The type of a topic's messages. An empty attribute is compatible with any topic.

    A .msg type also has its constants as attributes. Calling it creates a Struct if its size is
    fixed, and otherwise a Value. load_msg() and parse_msg() return such types.

    Attributes:
        name: The type name.
        encoding: "struct", "cdr", "protobuf", "json", "text", or a name of your own.
        schema: The definition of the type, in the format that the encoding specifies.
        schema_name: The name of the type within the schema, if that differs from `name`.
        hash: The type hash. If it is 0, opening an endpoint computes it from the schema.
        size: The size of every message in bytes, or 0 if the size varies.
        alignment: The required alignment of a payload in bytes.
        protobuf_class: The class of decoded values. By default it is built from the schema.
    """

    name: str = ""
    encoding: str = ""
    schema: bytes = field(default=b"", repr=False)
    schema_name: str = ""
    hash: int = 0
    size: int = 0
    alignment: int = 0
    protobuf_class: Any = field(default=None, repr=False)

    def __call__(self, /, **values: Any) -> Any:
        """Return a new Struct or Value.

        Args:
            values: Field values by name, with a dict or a value for a nested type. The other fields
                have their .msg defaults, or are zero or empty.

        Raises:
            TypeError: This is not a .msg type, or a field is unknown or has the wrong type.
            ValueError: A value is out of range.
        """
        return self._msg_class(**values)

    def __eq__(self, other: object) -> bool:
        """Compare the attributes, but not the comments and formatting of a .msg schema."""
        if not isinstance(other, Type):
            return NotImplemented
        return self._identity == other._identity and (
            self.schema == other.schema or self._normalized_schema == other._normalized_schema
        )

    def __hash__(self) -> int:
        return hash(self._identity)

    def __getattr__(self, name: str) -> Any:
        if name.isupper() and self._has_msg_schema:
            *_, root_constants = self._parsed_schema.get_definitions()[-1]
            constants = dict(root_constants)
            if name in constants:
                self.__dict__.update(constants)
                return constants[name]
        raise AttributeError(f"the type '{self.name}' has no attribute '{name}'")

    def __getstate__(self) -> dict[str, Any]:
        # The cached properties cannot be pickled.
        return {item.name: getattr(self, item.name) for item in fields(self)}

    @cached_property
    def dtype(self) -> DType[Any]:
        """The structured NumPy dtype of a .msg type.

        Raises:
            TypeError: This is not a .msg type.
            ValueError: The type has no fixed size.
        """
        import numpy

        # This raises a ValueError that names the unbounded field if the type has no fixed size.
        self._parsed_schema.create_type("struct")
        dtype: DType[Any] = numpy.dtype(self._msg_class._layout.describe_dtype())
        return dtype

    def array(
        self,
        payload: Buffer,
        shape: int | Sequence[int] | None = None,
        dtype: DTypeLike | None = None,
    ) -> NDArray[Any]:
        """Return a NumPy view of a payload.

        Args:
            payload: The buffer to view.
            shape: The shape of the array. The default is one struct, or one dimension.
            dtype: The item type. The default is the struct of this type, or else uint8.

        Raises:
            ValueError: The payload size does not match shape and dtype.
        """
        import numpy

        items = numpy.frombuffer(memoryview(payload), self._item_dtype if dtype is None else dtype)
        if shape is None and dtype is None and self._is_struct:
            shape = ()
        return items if shape is None else items.reshape(shape)

    def encode(self, value: Any) -> Buffer:
        """Return the payload for a value.

        Args:
            value: A value of this type, a dict of the fields of a .msg type, or a buffer that is
                already encoded.

        Raises:
            TypeError: value is neither.
            ValueError: value cannot be represented, such as NaN in JSON.
        """
        if isinstance(value, dict) and self._has_msg_schema:
            value = self(**value)
        if isinstance(value, MsgObject):
            return self._encode_msg_object(value)
        if self.encoding == "protobuf" and hasattr(value, "SerializeToString"):
            if value.DESCRIPTOR.full_name != (self.schema_name or self.name):
                raise self._create_mismatch_error(value)
            return bytes(value.SerializeToString())
        if self.encoding == "text" and isinstance(value, str):
            return value.encode()
        if self.encoding == "json" and not isinstance(value, (bytes, bytearray, memoryview)):
            return _get_json_encoder()(value).encode()
        try:
            return memoryview(value)
        except TypeError:
            raise self._create_mismatch_error(value) from None

    def decode(self, payload: Buffer) -> Any:
        """Return the value of a payload.

        A "struct" payload gives a Struct that views it, and the arrays of numbers in a Value are
        views too. An unknown encoding gives a memoryview.

        Args:
            payload: The buffer to decode.

        Raises:
            ValueError: The payload is invalid. A protobuf type raises DecodeError instead.
        """
        return self._decode(memoryview(payload).cast("B"))

    @cached_property
    def _decode(self) -> Callable[[Buffer], Any]:
        """The decoding function. It is selected once, because Message.value calls it often."""
        if self._is_struct:
            return self._msg_class._from_payload
        if self._value_layout:
            return partial(_native.decode_value, self._value_layout)
        if self.encoding == "cdr" and self.schema:
            from_payload = self._msg_class._from_payload
            decode_cdr = self._parsed_schema.decode_cdr
            return lambda payload: from_payload(decode_cdr(payload))
        if self.encoding == "protobuf":
            parse_message = self._resolved_protobuf_class.FromString
            return lambda payload: parse_message(bytes(payload))
        if self.encoding == "text":
            return lambda payload: str(payload, "utf-8")
        if self.encoding == "json":
            import json

            return lambda payload: json.loads(str(payload, "utf-8").removeprefix("\ufeff"))
        return memoryview

    def _get_encoder_settings(self) -> tuple[object, ...]:
        """Return the members of the extension's struct encoder."""
        value_layout = None
        # Encoded payloads can be sent even if the schema of the topic is invalid.
        with suppress(ValueError):
            value_layout = self._value_layout
        encodes_buffers = self.encoding in ("text", "json")
        initializes_loans = self.encoding == "struct" or self.size > 0
        return (
            self.encode,
            clear_padding,
            value_layout,
            encodes_buffers,
            initializes_loans,
            self.size,
        )

    def _write_defaults(self, zeroed_loan: Buffer) -> None:
        with memoryview(zeroed_loan) as view:
            if self._is_struct and len(view) == self.size:
                view[:] = memoryview(self()).cast("B")

    def _create_mismatch_error(self, value: object) -> TypeError:
        typed = f"a value of the {self.encoding} type '{self.name}' or " if self.encoding else ""
        return TypeError(f"a message must be {typed}bytes-like, not {type(value).__name__}")

    def _encode_msg_object(self, value: MsgObject) -> Buffer:
        if not self._has_msg_schema:
            if isinstance(value, Struct) and self.encoding in ("", "struct"):
                return value
            if isinstance(value, Value) and self.encoding in ("", "cdr"):
                return _native.encode_value(value)
            raise self._create_mismatch_error(value)
        if value._hash != self._msg_class._hash:
            raise self._create_mismatch_error(value)
        if isinstance(value, Value) and self._value_layout:
            return _native.encode_value(value)
        # A type with a fixed size is a Value when it is nested in a type without one.
        struct: Struct = self._msg_class._layout.pack(value)
        return self._parsed_schema.encode_cdr(struct) if self.encoding == "cdr" else struct

    @property
    def _identity(self) -> tuple[object, ...]:
        return self.name, self.encoding, self.schema_name, self.hash, self.size, self.alignment

    @cached_property
    def _normalized_schema(self) -> bytes:
        try:
            return self._parsed_schema.get_text() if self._has_msg_schema else self.schema
        except ValueError:
            return self.schema

    @property
    def _has_msg_schema(self) -> bool:
        return self.encoding in _MSG_ENCODINGS and bool(self.schema)

    @cached_property
    def _is_struct(self) -> bool:
        return self.encoding == "struct" and bool(self.schema)

    @cached_property
    def _item_dtype(self) -> DTypeLike:
        import numpy

        return self.dtype if self._is_struct else numpy.dtype("u1")

    @cached_property
    def _parsed_schema(self) -> _native.Schema:
        if not self._has_msg_schema:
            raise TypeError(f"{self} has no .msg schema")
        return _native.parse_schema(self.schema_name or self.name, self.schema)

    @cached_property
    def _msg_class(self) -> type[MsgObject]:
        if not self._has_msg_schema:
            raise TypeError(f"{self} has no .msg schema")
        return get_msg_classes(self.schema_name or self.name, self.schema)[-1]

    @cached_property
    def _value_layout(self) -> _native.ValueLayout | None:
        """The layout of the type's values, or None if they are not Value objects."""
        if self.encoding != "cdr" or not self.schema or not issubclass(self._msg_class, Value):
            return None
        layout: _native.ValueLayout = self._msg_class._layout
        return layout

    @cached_property
    def _resolved_protobuf_class(self) -> Any:
        from . import _protobuf

        return self.protobuf_class or _protobuf.create_message_class(
            self.schema_name or self.name, self.schema
        )


@cache
def _get_json_encoder() -> Callable[[Any], str]:
    import json

    return json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


_ANY_TYPE = Type()
TEXT = Type(encoding="text")
JSON = Type(encoding="json")


def load_msg(
    path: Path,
    *,
    package: str | None = None,
    include: Iterable[Path] = (),
    encoding: str | None = None,
) -> Type:
    """Return the Type of a .msg file, with the layout and the hash that `topicctl gen` gives C.

    Args:
        path: A .msg, .srv or .idl file, or a name such as "sensor_msgs/msg/Image" to find in
            `include` or in a ROS installation.
        package: The package of the type. The default is NAME for a file NAME/msg/Type.msg, and
            otherwise "local".
        include: Further directories to search for the types that the file uses.
        encoding: "struct" or "cdr". The default is "struct" if the type has a fixed size.

    Raises:
        ValueError: A definition is invalid, or "struct" was requested without a fixed size.
        OSError: The definition is not found, or cannot be read.
    """
    schema = _native.load_schema(os.fsencode(path), package, tuple(map(os.fsencode, include)))
    return schema.create_type(encoding)


def parse_msg(name: str, text: str | bytes, *, encoding: str | None = None) -> Type:
    """Return the Type that .msg text defines.

    Args:
        name: The type name: "package/msg/Type", "package/Type" or "Type".
        text: The definition. Each type that it uses follows after a line of "=" and a line
            "MSG: package/Type".
        encoding: "struct" or "cdr". The default is "struct" if the type has a fixed size.

    Raises:
        ValueError: A definition is invalid, or "struct" was requested without a fixed size.
    """
    return _native.parse_schema(name, text).create_type(encoding)


def resolve_type(
    type_option: TypeLike | None, schema: SchemaLike | None = None, encoding: str | None = None
) -> Type:
    """Return the Type that the options `type`, `schema` and `encoding` describe together."""
    if type_option is None and schema is None and encoding is None:
        return _ANY_TYPE
    if type_option is None or isinstance(type_option, str):
        name = type_option or ""
        resolved = _create_type_from_schema(name, schema, encoding)
        return replace(resolved, name=name) if name and name != resolved.name else resolved
    if schema is not None or encoding is not None:
        raise TypeError("the options schema and encoding require that type is a name (str)")
    if isinstance(type_option, Type):
        return type_option
    if isinstance(type_option, type) and hasattr(type_option, "DESCRIPTOR"):
        from . import _protobuf

        return Type(
            type_option.DESCRIPTOR.full_name,
            "protobuf",
            _protobuf.serialize_schema(type_option),
            protobuf_class=type_option,
        )
    raise TypeError(f"type must be a name, a Type or a protobuf class, not {type_option!r}")


def _create_type_from_schema(name: str, schema: SchemaLike | None, encoding: str | None) -> Type:
    schema_name = ""
    if isinstance(schema, Type):
        return schema
    if isinstance(schema, os.PathLike):
        return load_msg(schema, encoding=encoding)
    if isinstance(schema, tuple):
        encoding, schema_name, schema = schema
    elif isinstance(schema, str) and encoding in (None, *_MSG_ENCODINGS):
        return parse_msg(name, schema, encoding=encoding)
    data = schema.encode() if isinstance(schema, str) else bytes(memoryview(schema or b""))
    return Type(name, encoding or "", data, schema_name)
