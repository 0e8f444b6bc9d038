# SPDX-License-Identifier: MIT
"""Random .msg types and values, with their rosbags and ctypes forms. The fuzzers use them too."""

import ctypes
from dataclasses import dataclass

import numpy as np

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = ["bool", "float32", "float64", *INTEGERS]
CDR_HEADER = bytes([0, 1, 0, 0])


@dataclass
class Field:
    name: str
    kind: str | Definition
    shape: str  # "", "[3]", "[<=3]" or "[]"


@dataclass
class Definition:
    name: str
    fields: list[Field]


def make_random_types(rng, *, plain):
    """Returns four types, the root first. Each may use the types that follow it."""
    types: list[Definition] = []
    for index in reversed(range(4)):
        kinds = [*NUMBERS, "string<=6", *types * 3, *([] if plain else ["string"])]
        shapes = ["", "", "", "[3]", "[<=3]", *([] if plain else ["[]"])]
        if rng.random() < 0.3:  # likely to have no padding, which selects the memcpy() path
            kinds, shapes = ["int32", "float64", "uint8", *types[:1]], ["", "", "[2]"]
        count = rng.randrange(0 if index else 3, 7)
        fields = [Field(f"f{i}", rng.choice(kinds), rng.choice(shapes)) for i in range(count)]
        types.insert(0, Definition(f"T{index}", fields))
    return types


def format_msg_text(types):
    def format_fields(definition):
        return "".join(
            f"{getattr(f.kind, 'name', f.kind)}{f.shape} {f.name}\n" for f in definition.fields
        )

    return format_fields(types[0]) + "".join(
        f"{'=' * 80}\nMSG: demo/{t.name}\n{format_fields(t)}" for t in types[1:]
    )


def make_random_item(rng, kind):
    if isinstance(kind, Definition):
        return {field.name: make_random_field(rng, field) for field in kind.fields}
    if kind in INTEGERS:
        info = np.iinfo(kind)
        return rng.choice([info.min, info.max, rng.randint(info.min, info.max)])
    if kind == "float32":
        return rng.randint(-99999, 99999) / 100
    if kind == "float64":
        return rng.uniform(-1, 1) * 10.0 ** rng.randint(-300, 300)
    return (
        rng.random() < 0.5 if kind == "bool" else "".join(rng.choices('a"é\n', k=rng.randrange(4)))
    )


def make_random_field(rng, field):
    if not field.shape:
        return make_random_item(rng, field.kind)
    count = int(field.shape[1]) if field.shape[1].isdigit() else rng.randrange(4)
    return [make_random_item(rng, field.kind) for _ in range(count)]


def convert_to_rosbags(store, kind, value):
    if isinstance(value, list):
        if kind in NUMBERS:
            return np.array(value, dtype=kind)
        return [convert_to_rosbags(store, kind, item) for item in value]
    if not isinstance(kind, Definition):
        return value
    members = [convert_to_rosbags(store, field.kind, value[field.name]) for field in kind.fields]
    return store.types[f"demo/msg/{kind.name}"](*members or [0])


def make_ctypes_struct(members):
    return type("Struct", (ctypes.Structure,), {"_fields_": members or [("pad", ctypes.c_uint8)]})


def make_ctypes_type(kind, shape=""):
    if shape == "[<=3]":
        return make_ctypes_struct(
            [("count", ctypes.c_uint32), ("items", make_ctypes_type(kind) * 3)]
        )
    if shape:
        return make_ctypes_type(kind) * int(shape[1])
    if isinstance(kind, Definition):
        return make_ctypes_struct(
            [(field.name, make_ctypes_type(field.kind, field.shape)) for field in kind.fields]
        )
    return np.ctypeslib.as_ctypes_type(np.dtype(kind)) if kind in NUMBERS else ctypes.c_uint8 * 7


def make_ctypes_initializer(kind, value, shape=""):
    if shape:
        items = tuple(make_ctypes_initializer(kind, item) for item in value)
        return (len(items), items) if shape == "[<=3]" else items
    if isinstance(kind, Definition):
        return tuple(make_ctypes_initializer(f.kind, value[f.name], f.shape) for f in kind.fields)
    return tuple(value.encode()) if isinstance(value, str) else value
