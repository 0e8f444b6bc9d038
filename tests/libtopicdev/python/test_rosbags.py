# SPDX-License-Identifier: MIT
"""Random values agree in both directions with rosbags, an independent CDR implementation.

If ROS2_INTERFACES names a directory of ROS 2 packages, all of its .msg files are checked too.
"""

import os
import random
from pathlib import Path

import numpy
import pytest
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

import topicdev

INTERFACES_DIRECTORY = os.environ.get("ROS2_INTERFACES")
KINDS = ["bool", "float32", "float64", "string", "string<=9"]
KINDS += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
# rosbags gives a type without fields this one.
PLACEHOLDER_FIELD = "structure_needs_at_least_one_member"


def get_dtype(base_name):
    return numpy.dtype("u1" if base_name in ("byte", "char") else base_name)


def generate_field(rng, store, description):
    """Returns one random value twice: as built-in types, and as the objects of rosbags."""
    node_type, details = description
    if node_type == Nodetype.NAME:
        return generate_message(rng, store, details)
    if node_type == Nodetype.BASE:
        base_name, bound = details
        if base_name == "string":
            value = "".join(rng.choices("aé\n", k=rng.randint(0, bound // 2 if bound else 5)))
        elif base_name == "bool":
            value = rng.random() < 0.5
        elif base_name.startswith("float"):
            value = get_dtype(base_name).type(rng.uniform(-1e6, 1e6)).item()
        elif base_name in ("byte", "char"):
            value = rng.randrange(128)  # rosbags treats a byte as signed
        else:
            limits = numpy.iinfo(base_name)
            value = rng.choice([limits.min, limits.max, rng.randint(limits.min, limits.max)])
        return value, value

    item, length = details
    count = length if node_type == Nodetype.ARRAY else rng.randint(0, min(length or 3, 3))
    pairs = [generate_field(rng, store, item) for _ in range(count)]
    values, objects = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    if item[0] == Nodetype.BASE and item[1][0] != "string":
        return values, numpy.array(values, get_dtype(item[1][0]))
    return values, objects


def generate_message(rng, store, name):
    values, objects = {}, {}
    for field_name, description in store.fielddefs[name][1]:
        if field_name == PLACEHOLDER_FIELD:
            objects[field_name] = 0
        else:
            values[field_name], objects[field_name] = generate_field(rng, store, description)
    return values, store.types[name](**objects)


def assert_agreement(rng, message_type, name, value_count):
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(message_type.schema.decode(), name))
    for _ in range(value_count):
        values, message = generate_message(rng, store, name)
        expected = bytes(store.serialize_cdr(message, name))
        payload = bytes(message_type.encode(message_type(**values)))
        assert payload == expected, name
        assert store.serialize_cdr(store.deserialize_cdr(payload, name), name) == expected, name
        for little_endian in True, False:
            foreign = store.serialize_cdr(message, name, little_endian=little_endian)
            assert message_type.decode(foreign)._asdict() == values, name


def generate_definition(rng, kinds, field_count):
    shapes = ["", "", "[2]", "[<=3]", "[]"]
    return "".join(f"{rng.choice(kinds)}{rng.choice(shapes)} f{i}\n" for i in range(field_count))


def test_random_types_agree_with_rosbags():
    rng = random.Random(1)
    for _ in range(25):
        text = generate_definition(rng, [*KINDS, *["Inner", "Empty"] * 2], 8)
        text += f"===\nMSG: demo/Inner\n{generate_definition(rng, KINDS, 3)}===\nMSG: demo/Empty\n"
        message_type = topicdev.parse_msg("demo/msg/Outer", text, encoding="cdr")
        assert_agreement(rng, message_type, "demo/msg/Outer", 4)


@pytest.mark.skipif(not INTERFACES_DIRECTORY, reason="ROS2_INTERFACES is not set")
def test_real_definitions_agree_with_rosbags():
    paths = sorted(Path(INTERFACES_DIRECTORY).glob("*/msg/*.msg"))
    assert paths
    for path in paths:
        message_type = topicdev.load_msg(path, encoding="cdr")
        assert message_type.decode(message_type.encode(message_type())) == message_type()
        # rosbags cannot serialize a wstring.
        if b"wstring" not in message_type.schema:
            assert_agreement(random.Random(path.name), message_type, message_type.name, 5)
