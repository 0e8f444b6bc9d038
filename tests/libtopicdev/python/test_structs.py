# SPDX-License-Identifier: MIT
"""Structs and dtypes. These tests do not need the kernel module."""

import copy
import pickle
import random

import numpy
import pytest

import topicdev
from topicdev import parse_msg

NUMBER_KINDS = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
NUMBER_KINDS += ["float32", "float64"]
SCAN_TEXT = """uint8 FAST=2
string<=3 label "abc"
int16[2] pair [1, -1]
float64[<=3] ranges
Cell[2] cells
===
MSG: local/Cell
uint8 charge 5
"""


def generate_field(rng):
    """Returns the .msg type of a field, and a value for it."""
    kind, length = rng.choice([*NUMBER_KINDS, "string<=5"]), rng.randint(1, 4)

    def generate_item():
        if kind.startswith("string"):
            return "é" * rng.randrange(3)
        return numpy.dtype(kind).type(rng.randrange(100)).item()

    return rng.choice(
        [
            (kind, generate_item()),
            (f"{kind}[{length}]", [generate_item() for _ in range(length)]),
            (f"{kind}[<={length}]", [generate_item() for _ in range(rng.randint(0, length))]),
        ]
    )


def convert_numpy_field(field):
    if field.dtype.names:
        field = field["items"][: field["count"]]
    return (numpy.char.decode(field, "utf-8") if field.dtype.kind == "S" else field).tolist()


def test_struct_dtype_and_the_librarys_cdr_agree_on_random_types():
    rng = random.Random(1)
    for _ in range(200):
        fields = {f"f{n}": generate_field(rng) for n in range(rng.randint(1, 6))}
        text = "".join(f"{kind} {name}\n" for name, (kind, _) in fields.items())
        values = {name: value for name, (_, value) in fields.items()}
        struct_type, cdr = parse_msg("T", text), parse_msg("T", text, encoding="cdr")
        struct = struct_type(**values)
        record = struct_type.array(bytes(struct))
        assert struct_type.dtype.itemsize == struct_type.size
        assert {name: convert_numpy_field(record[name]) for name in values} == values
        assert cdr.decode(cdr.encode(struct))._asdict() == values


def test_defaults_constants_and_nested_views():
    Scan = parse_msg("Scan", SCAN_TEXT)
    scan = Scan(ranges=[1.5])
    original = copy.copy(scan)
    scan.cells[1].charge = Scan.FAST
    scan.pair[0] = 9
    cells = [{"charge": 5}, {"charge": 2}]
    assert scan._asdict() == {"label": "abc", "pair": [9, -1], "ranges": [1.5], "cells": cells}
    assert original == Scan(ranges=[1.5]) != scan
    assert pickle.loads(pickle.dumps(Scan)) == Scan


@pytest.mark.parametrize(
    "values",
    [
        {"label": "abcd"},
        {"label": "a\0"},
        {"label": 1},
        {"pair": [1]},
        {"pair": [1, 1 << 15]},
        {"ranges": [0] * 4},
        {"cells": [{"charge": -1}, {}]},
        {"unknown": 1},
    ],
)
def test_an_invalid_value_names_its_field(values):
    with pytest.raises((TypeError, ValueError), match=next(iter(values))):
        parse_msg("Scan", SCAN_TEXT)(**values)


@pytest.mark.parametrize("kind", [kind for kind in NUMBER_KINDS if "int" in kind])
def test_an_integer_accepts_exactly_its_range(kind):
    limits, value = numpy.iinfo(kind), parse_msg("T", f"{kind} n\nuint8 after 7\n")()
    for number in limits.min, limits.max:
        value.n = number
        assert (value.n, numpy.frombuffer(value, kind, 1)[0], value.after) == (number, number, 7)
    for invalid in limits.min - 1, limits.max + 1, 1 << 70, 1.5, "1":
        with pytest.raises((TypeError, ValueError), match="field 'n'"):
            value.n = invalid
    assert value.n == limits.max


def test_a_failed_write_changes_nothing():
    Pair = parse_msg("Pair", "P a\nP b\n===\nMSG: local/P\nfloat32 x\nstring<=3 tag\n")
    pair = Pair(a={"x": 1, "tag": "abc"})
    pair.b = pair.a
    pair.b.tag = "z"
    with pytest.raises(ValueError, match="field 'a': field 'x'"):
        pair.a = {"tag": "new", "x": 1e39}
    with pytest.raises(TypeError, match="read-only"):
        Pair.decode(bytes(pair)).a.x = 2
    with pytest.raises(TypeError, match="does not belong to P"):
        type(pair).b.__get__(pair.a)
    assert bytes(pair) == bytes(Pair(a={"x": 1, "tag": "abc"}, b={"x": 1, "tag": "z"}))


def test_a_corrupted_payload_is_rejected():
    Bounded = parse_msg("T", "uint8[<=2] items\n")
    with pytest.raises(ValueError, match="8 bytes, not 3"):
        Bounded.decode(b"abc")
    with pytest.raises(ValueError, match="at most 2"):
        Bounded.decode(b"\xff" * 8)._asdict()


def test_a_file_parses_like_text_and_errors_have_a_line_number(tmp_path):
    path = tmp_path / "T.msg"
    path.write_bytes(b"\xef\xbb\xbfint32 a\r\n\r\nint8 b # note")
    assert topicdev.load_msg(path) == parse_msg("T", "int32 a\nint8 b\n")
    assert topicdev.load_msg(path) in {parse_msg("T", "int32 a\nint8 b\n")}
    assert topicdev.load_msg(path) != parse_msg("T", "int32 a\nint8 b 1\n")
    with pytest.raises(ValueError, match=r"\b2\b"):
        parse_msg("T", "int32 a\nint32\n")
    with pytest.raises(FileNotFoundError):
        topicdev.load_msg(tmp_path / "Absent.msg")
