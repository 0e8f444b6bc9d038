# SPDX-License-Identifier: MIT
"""The initial corpus of each fuzzer. Third-party libraries write the CDR and MCAP."""

import io
import itertools
import sqlite3
import struct
from compression import zstd
from contextlib import closing
from pathlib import Path

from google.protobuf import descriptor_pb2, timestamp_pb2
from mcap.writer import CompressionType, IndexType, Writer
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

ROOT = Path(__file__).parent.parent.parent
TYPE_NAME = "demo/msg/T0"
LITERALS = [
    "int8 LOW=-128\nuint64 HIGH = 0xffffffffffffffff\nstring WORD=a # b\nbool YES=True\n",
    "float32 x -1.5e3\nfloat64[2] y [nan, -inf]\nbool ok true\nbyte b 7\nchar c 65\n",
    "string<=8 a 'it\\'s'\nstring<=3[<=2] b [\"x,\", 'y']\nint16[<=3] c [1, -2]\n",
    "\ufeff# comment\r\n\r\nbuiltin_interfaces/Time t\r\nbuiltin_interfaces/msg/Duration[2] d\r\n",
    "Header h\nwstring w\n===\nMSG: std_msgs/Header\ntime stamp\nstring frame_id bare text\n",
    "@optional\nwstring<=4 w '\U0001f600'\n@optional a/srv/S s\n"
    "===\nMSG: a/srv/S\nint8 a 1_0\n---\n",
]
IDL_TEMPLATE = r"""#include "a/b.idl"
module a { module srv { struct S_Request { octet o; }; struct S_Response { int8 i; }; }; };
module demo { module msg { // comment
typedef double pair[2]; struct T1; /* comment */
struct T1 { uint8 structure_needs_at_least_one_member; };
module T0_Constants { const unsigned short N = 03; const string S = "a\n" "\x41\u00e9"; };
@verbatim (language="comment", text="x") struct T0 { %s }; }; };
"""
IDL_MEMBERS = [
    "long long a, b[N]; @default (value=-1.5d) float c; @default (value='c') char d;",
    '@default (value="(1.0, 2)") pair p; @default (value=S) string<9> s; @optional T1 t;',
    '@key sequence<wstring<N>, 2> w; sequence<::demo::msg::T1> t; @default (L"w") wstring x;',
    "a::srv::S_Event event; msg::T1 t[0x2]; @default (value=TRUE) boolean _b;",
]
BAG_METADATA = b"""rosbag2_bagfile_information:
  storage_identifier: &name sqlite3
  relative_file_paths: [a.db3, "b.db3"]
  files:
    - {path: *name}
  custom_data: {topicdev.recording: run}
  compression_format: zstd
  compression_mode: MESSAGE
"""
BAG_SCRIPT = """PRAGMA page_size = 512;
CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data);
CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format, offered_qos_profiles);
CREATE TABLE message_definitions(
    topic_type, encoding, encoded_message_definition, type_description_hash);
INSERT INTO topics VALUES (1, 'a', 'std_msgs/Header', 'cdr', '- history: keep_last'),
    (2, 'b', 'a/srv/S_Event', 'cdr', ''), (3, 'c', 'a/action/A_SendGoal_Event', 'cdr', '');
INSERT INTO message_definitions VALUES ('a/srv/S', 'unknown', '===\nSRV: a/srv/S\n---\nint8 a', ''),
    ('a/action/A', 'ros2msg', 'int8 a\n---\n---\nB b\n===\nMSG: a/B\n', 'RIHS01_0');
"""


def make_cdr_message(rng, *, plain):
    types = make_random_types(rng, plain=plain)
    text = format_msg_text(types)
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(text, TYPE_NAME))
    value = convert_to_rosbags(store, types[0], make_random_item(rng, types[0]))
    return text.encode(), bytes(
        store.serialize_cdr(value, TYPE_NAME, little_endian=rng.random() < 0.5)
    )


def generate_msg_seeds(rng):
    yield from (text.encode() for text in LITERALS)
    for index in range(10):
        yield format_msg_text(make_random_types(rng, plain=index % 2)).encode()


def generate_idl_seeds(_):
    for members in IDL_MEMBERS:
        yield (IDL_TEMPLATE % members).encode()


def generate_cdr_seeds(rng):
    yield b"wstring<=3[] w\0" + CDR_HEADER + struct.pack("<5I", 1, 3, 0x61, 0xD83D, 0xDE00)
    for index in range(16):
        text, payload = make_cdr_message(rng, plain=index % 2)
        yield text + b"\0" + payload
        # A mutation seldom exceeds a bound while leaving the rest of the message valid.
        for bound in (b"<=6", b"<=3"):
            yield text.replace(bound, b"<=1") + b"\0" + payload
    for _ in range(4):
        types = make_random_types(rng, plain=True)
        value = make_ctypes_initializer(types[0], make_random_item(rng, types[0]))
        yield format_msg_text(types).encode() + b"\0" + bytes(make_ctypes_type(types[0])(*value))


def generate_packet_seeds(rng):
    for step_count in (1, 3, 10, 30, 150):
        sizes = rng.choices([0, 4, 4, 20, 60], k=step_count)
        steps = [bytes([rng.randrange(256), size]) + rng.randbytes(size) for size in sizes]
        yield bytes([64, rng.randrange(40)]) + b"".join(steps)


def generate_service_type_seeds(_rng):
    typed = b"\0".join([b"p/srv/S_Request", b"cdr", b"", b"1f 0 0 8", b"int32 a\n", b""])
    untyped = b"\0".join([b"", b"", b"", b"0 0 0 0", b"", b""])
    yield from (typed + typed, typed + untyped, untyped + typed)


def make_recording(rng, **options):
    file = io.BytesIO()
    writer = Writer(file, chunk_size=200, **options)
    writer.start()
    text, payload = b"int32 a\nstring<=3 b\n", CDR_HEADER + b"\7\0\0\0\2\0\0\0x\0"
    files = descriptor_pb2.FileDescriptorSet()
    timestamp_pb2.DESCRIPTOR.CopyToProto(files.file.add())
    ros = writer.register_schema(TYPE_NAME, "ros2msg", text)
    proto = writer.register_schema(
        "google.protobuf.Timestamp", "protobuf", files.SerializeToString()
    )
    qos = {"offered_qos_profiles": "- depth: 3\n  durability: transient_local\n"}
    channels = [
        (writer.register_channel("ros", "cdr", ros, qos), payload),
        (writer.register_channel("proto", "protobuf", proto), b"\x08\x01\x10\x02"),
        (writer.register_channel("json", "json", 0), b'{"a": [1.5, "b", null]}'),
        (writer.register_channel("text", "text", 0), b"hello"),
    ]
    for sequence, (channel, data) in enumerate(channels * 2):
        writer.add_message(channel, rng.randrange(100), data, sequence, sequence)
    writer.add_metadata("notes", {"key": "value"})
    writer.add_attachment(1, 2, "name", "text/plain", b"attached")
    writer.finish()
    return file.getvalue()


def overstate_first_chunk_size(data):
    """Increases uncompressed_size, which follows the opcode, the length and two timestamps."""
    chunk_offset = 8 + 9 + int.from_bytes(data[9:17], "little")  # magic and header record
    offset = chunk_offset + 9 + 16
    return data[:offset] + (1 << 20).to_bytes(8, "little") + data[offset + 8 :]


def generate_foxglove_seeds(_rng):
    return [
        b'{"op":"subscribe","subscriptions":[{"id":0,"channelId":4294967295}]}',
        b'{"op":"unsubscribe","subscriptionIds":[0,1]}',
        b"http://localhost:8080",
        b"[::1]:8765",
    ]


def generate_mcap_seeds(rng):
    """Most seeds have no CRCs, because a CRC check would reject every mutation early."""
    yield from map(
        Path.read_bytes, sorted(ROOT.glob("tests/tools/topicctl/recording/data/*/*.mcap"))
    )
    yield make_recording(rng, enable_crcs=True, enable_data_crcs=True)
    yield make_recording(rng, enable_crcs=False, use_chunking=False)
    for compression, index in itertools.product(CompressionType, (IndexType.ALL, IndexType.NONE)):
        data = make_recording(rng, enable_crcs=False, compression=compression, index_types=index)
        yield from (data, overstate_first_chunk_size(data))


def make_database(payload):
    """Small pages leave few bytes that a mutation changes without effect."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(BAG_SCRIPT)
        rows = [(time % 3 + 1, 9 - time, payload) for time in range(6)]
        database.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)
        database.commit()
        return database.serialize()


def make_wrapped_recording():
    file = io.BytesIO()
    writer = Writer(file, use_chunking=False, enable_crcs=False, repeat_channels=False)
    writer.start()
    keys = {"topic": "a", "encoding": "text", "schema_name": "T", "schema_encoding": "text"}
    metadata = {f"topicdev.original_{key}": value for key, value in keys.items()}
    metadata |= {"topicdev.original_schema_hex": "ff00", "topicdev.wrapper": "std_msgs/msg/String"}
    channel = writer.register_channel("/a", "cdr", 0, metadata)
    writer.add_message(channel, 1, CDR_HEADER + b"\2\0\0\0x\0", 1)
    writer.finish()
    return file.getvalue()


def generate_bag_seeds(rng):
    payload = CDR_HEADER + rng.randbytes(600)
    yield BAG_METADATA
    yield make_wrapped_recording()
    yield zstd.compress(make_wrapped_recording())
    yield make_database(payload)
    yield make_database(zstd.compress(payload[:20]))


def generate_view_seeds(_rng):
    """Zeros are a valid message of any type, in either byte order."""
    return [bytes([0, byte_order]) + bytes(400) for byte_order in (0, 1)]


def generate_yaml_seeds(_rng):
    return [
        b"{t: now, s: 007, b: 1, x: -.inf, n: [&a 0x1f, *a, 1_0]}",
        b"---\nt:\n  sec: 1\ns: !!str 'a'\nx: 1.5e3\nn: &n\n- -1\n---\n",
        b'{"s": "\\u00e9", "x": 1e-3, "n": [1]}',
    ]
