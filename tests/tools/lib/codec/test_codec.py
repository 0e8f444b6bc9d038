# SPDX-License-Identifier: MIT
"""Conversion to and from JSON, compared with rosbags (CDR), ctypes (structs) and protobuf."""

import json
import os
import random
import resource
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, json_format, message_factory
from random_messages import (
    CDR_HEADER,
    convert_to_rosbags,
    format_msg_text,
    make_ctypes_initializer,
    make_ctypes_type,
    make_random_item,
    make_random_types,
)
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

CODEC_FILTER = (
    Path(os.environ.get("TOPICDEV_BUILD", "build")).absolute()
    / "tests/tools/lib/codec/codec_filter"
)

PROTO = """
syntax = "proto3";
package demo;
import "google/protobuf/timestamp.proto";
import "google/protobuf/struct.proto";
enum Mode { IDLE = 0; RUN = 1; }
message Node {
  sint32 small = 1; uint64 big = 2; sfixed64 low = 3; float single = 4; double real = 5;
  bool ok = 6; string frame_id = 7; bytes blob = 8; Mode mode = 9; repeated float samples = 10;
  map<string, int32> counts = 11; repeated Node children = 12; optional uint32 maybe = 13;
  map<sint32, bool> flags = 18;
  oneof choice { string word = 14; fixed32 number = 15; }
  google.protobuf.Timestamp stamp = 16; google.protobuf.Struct extra = 17;
}
"""


class Codec:
    def __init__(self, directory, encoding, schema=b"", name="demo/msg/T0"):
        path = directory / "schema"
        path.write_bytes(schema.encode() if isinstance(schema, str) else schema)
        self.argv = [CODEC_FILTER, encoding, name, path]

    def run(self, lines, limits=(0, 0)):
        result = subprocess.run(
            [*self.argv, *map(str, limits)],
            input="".join(f"{line}\n" for line in lines).encode(),
            capture_output=True,
            check=False,
        )
        if result.returncode == 1:
            raise ValueError(result.stderr.decode())
        assert (result.returncode, result.stderr) == (0, b"")
        output_lines = result.stdout.decode().split("\n")[:-1]
        assert len(output_lines) == len(lines)
        return output_lines

    def decode(self, *payloads, limits=(0, 0)):
        """Returns the value of each payload, or its error as a string that starts with '!'."""
        output_lines = self.run([f"d {payload.hex()}" for payload in payloads], limits)
        return [
            a if a[0] == "!" else json.loads(a, parse_constant=pytest.fail) for a in output_lines
        ]

    def encode(self, *values):
        output_lines = self.run([f"e {v if isinstance(v, str) else json.dumps(v)}" for v in values])
        return [a if a.startswith("!") else bytes.fromhex(a) for a in output_lines]


def generate_mutations(rng, payload, count):
    for _ in range(count):
        mutated = bytearray(payload)
        for _ in range(rng.randint(1, 3)):
            mutated[rng.randrange(len(mutated))] = rng.choice([0, 255, rng.randrange(256)])
        yield bytes(mutated[: rng.choice([None, rng.randrange(len(mutated))])])


def is_error(result):
    return isinstance(result, str) and result.startswith("! ")


@pytest.mark.parametrize("seed", range(25))
def test_cdr_agrees_with_rosbags(tmp_path, seed):
    rng = random.Random(seed)
    types = make_random_types(rng, plain=False)
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(format_msg_text(types), "demo/msg/T0"))
    values = [make_random_item(rng, types[0]) for _ in range(8)]
    little_endian, big_endian = (
        [
            bytes(
                store.serialize_cdr(
                    convert_to_rosbags(store, types[0], v),
                    "demo/msg/T0",
                    little_endian=is_little_endian,
                )
            )
            for v in values
        ]
        for is_little_endian in (True, False)
    )
    codec = Codec(tmp_path, "cdr", format_msg_text(types))
    assert codec.decode(*little_endian, *big_endian) == values * 2
    assert codec.encode(*values) == little_endian
    assert all(
        map(is_error, codec.decode(*(little_endian[0][:n] for n in range(len(little_endian[0])))))
    )

    # Omitted items are validated as strictly as the items in the output.
    corrupt = list(generate_mutations(rng, little_endian[0], 100))
    complete, truncated = (codec.decode(*corrupt, limits=limits) for limits in ((0, 0), (1, 1)))
    assert list(map(is_error, complete)) == list(map(is_error, truncated))


@pytest.mark.parametrize("seed", range(100))
def test_structs_agree_with_ctypes(tmp_path, seed):
    rng = random.Random(seed)
    types = make_random_types(rng, plain=True)
    values = [make_random_item(rng, types[0]) for _ in range(8)]
    payloads = [
        bytes(make_ctypes_type(types[0])(*make_ctypes_initializer(types[0], value)))
        for value in values
    ]
    codec = Codec(tmp_path, "struct", format_msg_text(types))
    assert codec.decode(*payloads) == values
    assert codec.encode(*values) == payloads
    corrupt = list(generate_mutations(rng, payloads[0], 100))
    for payload, result in zip(corrupt, codec.decode(*corrupt), strict=True):
        assert is_error(result) or len(payload) == len(payloads[0])


def test_missing_fields_get_their_defaults(tmp_path):
    schema = "int8 a -3\nstring b 'x'\nfloat32[2] c [0.1, 2]\nbool[] d [true]\ntime e\nstring[1] f"
    codec = Codec(tmp_path, "cdr", schema)
    assert codec.decode(*codec.encode('\ufeff{"e": {"sec": 4.0}}\r')) == [
        {"a": -3, "b": "x", "c": [0.1, 2], "d": [True], "e": {"sec": 4, "nanosec": 0}, "f": [""]}
    ]


def test_a_large_default_grows_the_buffer_up_to_the_limit(tmp_path):
    [payload] = Codec(tmp_path, "cdr", "uint8[100000] a\nint8 b 7").encode({})
    assert payload == CDR_HEADER + bytes(100_000) + b"\7"
    codec = Codec(tmp_path, "cdr", "P[] p\n===\nMSG: demo/P\nuint8[150000000] a")
    assert codec.encode({"p": [{}, {}]}) == ["! the message exceeds 256 MiB"]


def test_a_wstring_is_utf16_in_words_of_four_bytes(tmp_path):
    def pack_units(*units):
        return CDR_HEADER + struct.pack(f"<{len(units) + 1}I", len(units), *units)

    codec = Codec(tmp_path, "cdr", "wstring<=4 w 'é'")
    payload = pack_units(0x68, 0x30CF, 0xD83D, 0xDE00)
    assert codec.encode({"w": "hハ😀"}, {}, {"w": "abc😀"}) == [
        payload,
        pack_units(0xE9),
        "! field 'w': 5 code units exceed the bound of 4",
    ]
    big_endian = bytes(4) + struct.pack(">2I", 1, 0x30CF)
    assert codec.decode(payload, big_endian, pack_units(0xD83D, 0x61), payload[:-1]) == [
        {"w": "hハ😀"},
        {"w": "ハ"},
        {"w": "\ufffda"},
        "! field 'w': the message is truncated",
    ]
    assert is_error(codec.decode(pack_units(1, 2, 3, 4, 5))[0])
    assert codec.decode(pack_units(0x1F600)) == [{"w": "\ufffd"}]

    codec = Codec(tmp_path, "cdr", "P[] p\nint8 last\n===\nMSG: demo/P\nwstring[1] w")
    [payload] = codec.encode({"p": [{"w": ["x" * i]} for i in range(5)], "last": 7})
    assert codec.decode(payload, limits=(1, 0))[0]["last"] == 7


def test_bytes_after_the_last_field_are_ignored(tmp_path):
    codec = Codec(tmp_path, "cdr", "float64[] a")
    assert codec.decode(CDR_HEADER + bytes(4) + b"\xa5" * 8) == [{"a": []}]


def test_special_floats_round_trip(tmp_path):
    codec = Codec(tmp_path, "struct", "float64[5] x")
    [payload] = codec.encode('{"x": ["NaN", "-Infinity", Infinity, -0.0, 100000000000000000000]}')
    assert payload == struct.pack("5d", float("nan"), -float("inf"), float("inf"), -0.0, 1e20)
    assert codec.run([f"d {payload.hex()}"]) == ['{"x":["NaN","-Infinity","Infinity",-0.0,1e+20]}']


def test_floats_use_the_shortest_form_that_round_trips(tmp_path):
    codec = Codec(tmp_path, "struct", "float32[3] x")
    # The shortest decimal form of the last value, read as a double, rounds to the adjacent float.
    payload = struct.pack("2fI", 0.1, 3e38, 0x15AE43FD)
    [text] = codec.run([f"d {payload.hex()}"])
    assert text.startswith('{"x":[0.1,3e+38,')
    assert codec.encode(text) == [payload]


def test_millions_of_numbers_are_decoded(tmp_path):
    count = 5_000_000
    payload = CDR_HEADER + struct.pack("<I", count) + np.arange(count, dtype="<u4").tobytes()
    assert Codec(tmp_path, "cdr", "uint32[] a").decode(payload) == [{"a": [*range(count)]}]


@pytest.mark.parametrize(
    "item", ["float64 x\nint8 y", "int8 x\nint64 y\nint16 z", "int32[3] x", ""]
)
def test_the_field_after_skipped_items_is_decoded(tmp_path, item):
    codec = Codec(tmp_path, "cdr", f"P[] p\nint8 last\n===\nMSG: demo/P\n{item}")
    payloads = codec.encode(*({"p": [{}] * count, "last": 7} for count in range(12)))
    assert [value["last"] for value in codec.decode(*payloads, limits=(1, 0))] == [7] * 12
    truncated_payloads = [payloads[-1][:size] for size in range(len(payloads[-1]))]
    assert all(map(is_error, codec.decode(*truncated_payloads, limits=(1, 0))))


def test_errors_name_the_field(tmp_path):
    schema = "P[<=2] p\nuint64 u\nint8[2] a\nstring<=2 s\nbool b\n===\nMSG: demo/P\nfloat32 x"
    cases = {
        '{"p": [{}, {"x": "1"}]}': "field 'p[1].x': expected a number, not \"1\"",
        '{"u": "n/a"}': "field 'u': expected an integer, not \"n/a\"",
        '{"p": [{"x": 1, "y": 1}]}': "field 'p[0].y': demo/msg/P has no such field",
        '{"p": [{"x": 1e39}]}': "is out of range for float32",
        '{"p": [{"x": 1e999}]}': "1e999 is out of range for float32",
        '{"p": [{}, {}, {}]}': "field 'p': 3 items exceed the bound of 2",
        '{"u": 18446744073709551616}': "is out of range for uint64",
        '{"u": 1} // one': "unexpected character at byte 9, from '// one'",
        '{"u": [1,': "invalid JSON: unexpected end of input",
        '{"u": -1}': "field 'u': -1 is out of range",
        '{"u": 1.5}': "expected an integer",
        '{"u": null}': "field 'u': expected a value",
        '{"a": [0, -129]}': "field 'a[1]': -129 is out of range for int8",
        '{"a": [128, 0]}': "field 'a[0]': 128 is out of range for int8",
        '{"a": [1]}': "expected 2 items, not 1",
        '{"s": "abc"}': "field 's': 3 bytes exceed the bound of 2",
        '{"s": "\\u0000"}': "cannot contain a NUL",
        '{"b": 1}': "expected true or false",
        "null": "expected an object",
        '{"u": 1} {}': "invalid JSON",
        '{"u": 1': "invalid JSON",
    }
    codec = Codec(tmp_path, "cdr", schema)
    for expected_error, error in zip(cases.values(), codec.encode(*cases), strict=True):
        assert expected_error in error
    assert codec.decode(
        CDR_HEADER + struct.pack("<If", 2, 0), CDR_HEADER + b"\xff" * 4, b"\0\7\0\0"
    ) == [
        "! field 'p[1].x': the message is truncated",
        "! field 'p': 4294967295 items exceed the bound of 2",
        "! the encapsulation 00 07 is not plain CDR",
    ]


def test_large_values_are_truncated(tmp_path):
    codec = Codec(tmp_path, "cdr", "uint8[] a\nstring[] b\nint8 c")
    value = {"a": list(range(200)), "b": ["aaééé", "", "z"], "c": 7}
    truncated = {"a": [0, 1, "... 198 more"], "b": ["aa... 6 more", "", "... 1 more"], "c": 7}
    assert codec.decode(*codec.encode(value), limits=(2, 3)) == [truncated]
    assert Codec(tmp_path, "json").decode(json.dumps(value).encode(), limits=(2, 3)) == [truncated]


def test_text_and_json(tmp_path):
    text = Codec(tmp_path, "text")
    assert text.decode("é\x1b\0".encode(), b"", b"\xff") == [
        "é\x1b\0",
        "",
        "! the text is not UTF-8",
    ]
    assert text.encode('"quoted"') == [b'"quoted"']
    assert text.run(["d " + 'a"\\\t\x7f\x9b\u202e/'.encode().hex()]) == [
        r'"a\"\\\t\u007f\u009b\u202e/"'
    ]
    codec = Codec(tmp_path, "json")
    assert codec.decode(b"7", b"null\n", b'"\'"', b"[NaN, 1.50, 1., 99999999999999999999]") == [
        7,
        None,
        "'",
        ["NaN", 1.5, 1, 1e20],
    ]
    assert all(map(is_error, codec.decode(b"", b"{", b"1 2", b"{'a':1}", b"1\0x", b"[" * 99999)))
    assert codec.encode('{"a":  1}', "hello")[0] == b'{"a":  1}'
    assert is_error(codec.encode("hello")[0])


@pytest.fixture(scope="module")
def descriptors(tmp_path_factory):
    directory = tmp_path_factory.mktemp("proto")
    (directory / "node.proto").write_text(PROTO)
    subprocess.run(
        ["protoc", "--include_imports", "-oset", "node.proto"], cwd=directory, check=True
    )
    return descriptor_pb2.FileDescriptorSet.FromString((directory / "set").read_bytes())


def make_random_node(rng, depth=2):
    members = {
        "small": make_random_item(rng, "int32"),
        "big": make_random_item(rng, "uint64"),
        "low": make_random_item(rng, "int64"),
        "single": make_random_item(rng, "float32"),
        "real": rng.choice([make_random_item(rng, "float64"), float("inf")]),
        "ok": True,
        "frame_id": make_random_item(rng, "string"),
        "blob": rng.randbytes(rng.randrange(9)),
        "mode": rng.randrange(3),
        "samples": [make_random_item(rng, "float32") for _ in range(3)],
        "counts": {make_random_item(rng, "string"): 1, "k": -2},
        "flags": {-1: True, 2: False},
        "children": [make_random_node(rng, depth - 1) for _ in range(depth)],
        "maybe": 0,
        "stamp": {"seconds": rng.randrange(1 << 32), "nanos": rng.randrange(10**9)},
        "extra": {"fields": {"a": {"number_value": 1.5}, "b": {"null_value": 0}}},
        **rng.choice([{"word": ""}, {"number": 5}]),
    }
    return {name: value for name, value in members.items() if rng.random() < 0.6}


def test_protobuf_agrees_with_the_python_package(tmp_path, descriptors):
    rng = random.Random(1)
    node = message_factory.GetMessages(descriptors.file)["demo.Node"]
    messages = [node(**make_random_node(rng)) for _ in range(100)]
    # Some tools write each file before its imports, or write a file twice.
    files = descriptor_pb2.FileDescriptorSet(file=[*reversed(descriptors.file)] * 2)
    codec = Codec(tmp_path, "protobuf", files.SerializeToString(), "demo.Node")

    decoded = codec.decode(*(message.SerializeToString() for message in messages))
    assert [json_format.ParseDict(value, node()) for value in decoded] == messages
    for values in (decoded, map(json_format.MessageToDict, messages)):
        assert list(map(node.FromString, codec.encode(*values))) == messages
    corrupt = codec.decode(
        *generate_mutations(rng, max(m.SerializeToString() for m in messages), 2000)
    )
    assert 500 < sum(map(is_error, corrupt)) < 2000

    [truncated] = codec.decode(
        node(samples=range(9), blob=b"abcdef").SerializeToString(), limits=(3, 0)
    )
    assert (truncated["samples"], truncated["blob"]) == ([0, 1, 2, "... 6 more"], "YWJj... 3 more")
    assert (truncated["frame_id"], truncated["mode"], "maybe" in truncated) == ("", "IDLE", False)
    wrong_type_error, unknown_field_error = codec.encode(
        {"children": [{"small": "x"}]}, {"typo": 1}
    )
    assert "children[0].small" in wrong_type_error
    assert "typo" in unknown_field_error


def test_protobuf_input_at_the_limits_of_the_fast_path(tmp_path, descriptors):
    node = message_factory.GetMessages(descriptors.file)["demo.Node"]
    codec = Codec(tmp_path, "protobuf", descriptors.SerializeToString(), "demo.Node")
    deep = {"small": 1}
    for _ in range(20):
        deep = {"children": [deep]}
    valid = [
        {"small": -(2**31), "big": 2**64 - 1, "low": 2**63 - 1, "maybe": 2**32 - 1},
        {"small": 3.0, "single": 7, "real": 2**40, "frameId": "camel", "word": None, "number": 1},
        {"samples": [1.5, "2.5", "-Infinity"], "mode": 1, "stamp": None},
        deep,
    ]
    assert list(map(node.FromString, codec.encode(*valid))) == [
        json_format.ParseDict(value, node()) for value in valid
    ]
    invalid = [
        {"small": 2**31},
        {"small": 1.5},
        {"big": -1},
        {"low": 2**63},
        {"maybe": 2**32},
        {"single": 1e39},
        {"ok": 1},
        {"frame_id": 1},
        {"mode": "WALK"},
        {"word": "a", "number": 1},
        {"children": [{"typo": 1}]},
        [],
    ]
    for value, result in zip(invalid, codec.encode(*invalid), strict=True):
        assert is_error(result), value


def test_a_protobuf_edition_works_or_names_the_required_library(tmp_path):
    file = descriptor_pb2.FileDescriptorProto(
        name="a.proto", syntax="editions", edition=descriptor_pb2.EDITION_2023
    )
    file.message_type.add(name="M").field.add(
        name="x", number=1, label="LABEL_OPTIONAL", type="TYPE_INT32"
    )
    schema = descriptor_pb2.FileDescriptorSet(file=[file]).SerializeToString()
    codec = Codec(tmp_path, "protobuf", schema, "M")
    version = subprocess.check_output(["pkg-config", "--modversion", "protobuf"], text=True)
    if int(version.split(".")[0]) >= 27:
        assert codec.decode(*codec.encode({"x": 0})) == [{"x": 0}]
    else:
        with pytest.raises(ValueError, match=r"a\.proto uses a protobuf edition.*27 or later"):
            codec.decode(b"")


def test_invalid_protobuf_schemas_are_rejected(tmp_path, descriptors):
    redefined = descriptor_pb2.FileDescriptorSet(file=descriptors.file)
    del redefined.file[0].message_type[0].field[0]
    missing_import = descriptor_pb2.FileDescriptorSet(file=descriptors.file[1:])
    for schema, name, expected_error in [
        (b"\xff", "demo.Node", "not a FileDescriptorSet"),
        (descriptors.SerializeToString(), "demo.Other", "no message 'demo.Other'"),
        (missing_import.SerializeToString(), "demo.Node", "timestamp.proto"),
        (redefined.SerializeToString(), "demo.Node", "redefines google.protobuf.Timestamp"),
    ]:
        with pytest.raises(ValueError, match=expected_error):
            Codec(tmp_path, "protobuf", schema, name).decode(b"")


def test_an_expanding_payload_is_rejected_in_bounded_memory(tmp_path, descriptors):
    count = 4 << 20
    long_name_schema = f"E[] e\n===\nMSG: E\nuint8 {200 * 'x'}"
    for encoding, schema, name, payload in [
        ("cdr", long_name_schema, "T", CDR_HEADER + struct.pack("<I", count) + bytes(count)),
        ("json", "", "T", b"[" + b"{}," * count + b"{}]"),
        ("protobuf", descriptors.SerializeToString(), "demo.Node", b"\x62\0" * count),
    ]:
        [error] = Codec(tmp_path, encoding, schema, name).decode(payload)
        assert "needs more than 512 MiB" in error
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss < 1 << 20


def test_yaml_scalars_follow_the_type_of_their_field(tmp_path):
    codec = Codec(tmp_path, "cdr", "string s\nbool b\nfloat64 x\nint64[] n\n")
    pairs = [
        ("s: Hello World", {"s": "Hello World"}),
        ("{s: 007, b: 1, x: .5}", {"s": "007", "b": True, "x": 0.5}),
        ("{s: off, b: yes, x: -.inf}", {"s": "off", "b": True, "x": "-Infinity"}),
        ("{s: 1.50, x: nan}", {"s": "1.50", "x": "NaN"}),
        ("{'s': !!str null, x: +1_000.5e1}", {"s": "null", "x": 10005}),
        ("n: [0x1f, 010, 0b11, -9223372036854775808, 1e3]", {"n": [31, 8, 3, -(2**63), 1000]}),
        ("{n: [&a 4, *a]}", {"n": [4, 4]}),
    ]
    expected = codec.run([f"e {json.dumps(value)}" for _, value in pairs])
    assert codec.run([f"y {text}" for text, _ in pairs]) == expected
    assert not any(line.startswith("!") for line in expected)


def test_yaml_is_converted_for_json_and_invalid_yaml_is_explained(tmp_path):
    codec = Codec(tmp_path, "json")
    (payload,) = codec.run(["y {a: [0.1, 1_0.5, +2., on, ~, '1', x y]}"])
    assert bytes.fromhex(payload) == b'{"a":[0.1,10.5,2,true,null,"1","x y"]}'
    bomb = ", ".join(f"k{i + 1}: &a{i + 1} [*a{i}, *a{i}]" for i in range(60))
    causes = {
        "{x:1}": "a space must follow the colon of the key at line 1, column 2",
        "{a: 1, a: 2}": "duplicate key",
        "{a: 1": "invalid YAML",
        "hello": "expected JSON, or fields in YAML",
        '{"ok": ture}': "invalid JSON",
        "a: *b": "the alias has no anchor",
        "a: !!binary AA==": "only the tag !!str",
        "a: " + 100_000 * "[": "too deep",
        f"{{k0: &a0 [1], {bomb}}}": "more than 512 MiB",
    }
    for error, cause in zip(
        codec.run([f"y {text}" for text in causes]), causes.values(), strict=True
    ):
        assert error.startswith("!") and cause in error
