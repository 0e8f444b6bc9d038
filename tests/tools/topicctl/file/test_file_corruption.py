# SPDX-License-Identifier: MIT
"""The file commands on truncated, corrupt and malformed files."""

import random
import struct
from pathlib import Path

import pytest
import zstandard
from file.samples import make_messages, read_with_cat, write_raw
from mcap.writer import CompressionType
from recording import mcap_files
from recording.mcap_files import MAGIC, pack_prefixed, pack_record, read_tuples

HEADER = MAGIC + pack_record(1, pack_prefixed(b"") + pack_prefixed(b""))
CHANNEL = pack_record(
    4, struct.pack("<HH", 1, 0) + pack_prefixed(b"t") + pack_prefixed(b"") + pack_prefixed(b"")
)
TRAILER = pack_record(15, bytes(4)) + pack_record(2, bytes(20)) + MAGIC


def pack_chunk(data, size, compression=b"", times=(0, 0)):
    header = struct.pack("<QQQI", *times, size, 0) + pack_prefixed(compression)
    return pack_record(6, header + struct.pack("<Q", len(data)) + data)


def test_intact_chunks_survive_truncation_at_any_offset(topicctl):
    messages = make_messages(12, 8)
    original = Path(write_raw("in.mcap", messages, chunk_size=150)).read_bytes()
    chunks = mcap_files.read_summary("in.mcap").chunk_indexes
    assert len(chunks) > 2
    end_offsets = [index.chunk_start_offset + index.chunk_length for index in chunks]
    for size in {
        *range(0, len(original), 17),
        *end_offsets,
        *(end - 1 for end in end_offsets),
        len(original) - 1,
    }:
        Path("cut.mcap").write_bytes(original[:size])
        times = [
            c.message_end_time for c, end in zip(chunks, end_offsets, strict=True) if end <= size
        ]
        expected = [message for message in messages if message[1] <= max(times, default=0)]
        assert read_with_cat(topicctl, "cut.mcap", status=1) == expected
        topicctl(
            "file", "recover", "cut.mcap", "-o", "out.mcap", "--force", status=int(not expected)
        )
        assert not expected or read_tuples("out.mcap") == expected


def test_recover_drops_trailing_zeros(topicctl):
    original = Path(write_raw("in.mcap", make_messages(), chunk_size=500)).read_bytes()
    last = mcap_files.read_summary("in.mcap").chunk_indexes[-1]
    Path("cut.mcap").write_bytes(original[: last.chunk_start_offset + 70] + bytes(5000))
    topicctl("file", "recover", "cut.mcap", "-o", "out.mcap")
    assert read_tuples("out.mcap") == [m for m in make_messages() if m[1] < last.message_start_time]


@pytest.mark.parametrize("offset", [0, 8, 100], ids=["opcode", "length", "contents"])
def test_corrupt_chunk_loses_only_its_own_messages(topicctl, offset):
    data = bytearray(Path(write_raw("in.mcap", make_messages(), chunk_size=500)).read_bytes())
    corrupt_chunk = mcap_files.read_summary("in.mcap").chunk_indexes[2]
    data[corrupt_chunk.chunk_start_offset + offset] ^= 0x55
    Path("in.mcap").write_bytes(data)
    for command in (["cat"], ["info", "--check"], ["filter", "-o", "part.mcap"]):
        stderr = topicctl("file", *command, "in.mcap", status=1).stderr
        assert f"chunk at byte {corrupt_chunk.chunk_start_offset}" in stderr
        assert "file recover" in stderr

    stderr = topicctl("file", "recover", "in.mcap", "-o", "out.mcap").stderr
    expected = [
        m
        for m in make_messages()
        if not corrupt_chunk.message_start_time <= m[1] <= corrupt_chunk.message_end_time
    ]
    assert read_tuples("out.mcap") == expected
    assert f"{60 - len(expected)} of 60 messages are missing" in stderr


def test_changed_byte_is_detected_and_never_gives_a_wrong_message(topicctl):
    messages = make_messages(9, 30)
    write_raw("plain.mcap", messages)
    topicctl("file", "filter", "plain.mcap", "-o", "in.mcap")
    original = Path("in.mcap").read_bytes()
    rng = random.Random(2)
    for offset in range(0, len(original), 5):
        data = bytearray(original)
        data[offset] ^= rng.choice([1, 0x80, 0xFF])
        Path("bad.mcap").write_bytes(data)
        topicctl("file", "info", "--check", "bad.mcap", status=1)
        result = topicctl("file", "cat", "--raw", "bad.mcap", text=False, status=None)
        assert result.returncode in (0, 1)
        assert result.stdout == b"".join(m[2] for m in messages) or not result.stdout
        assert result.stdout or result.returncode


def test_mutated_files_without_checksums_never_crash(topicctl):
    options = {"compression": CompressionType.NONE, "enable_crcs": False, "chunk_size": 150}
    original = Path(write_raw("in.mcap", make_messages(9, 4), **options)).read_bytes()
    rng = random.Random(3)
    for _ in range(200):
        data = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(8, len(data))] = rng.choice([0, 1, 0xFF, rng.randrange(256)])
        Path("bad.mcap").write_bytes(data)
        command = rng.choice([["cat"], ["info"], ["recover", "-o", "/dev/null"]])
        assert topicctl("file", *command, "bad.mcap", status=None).returncode in (0, 1)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"PK\3\4 is another format", "not an MCAP file"),
        (b"#ROSBAG V2.0\n", "this is a ROS 1 bag"),
        (b"SQLite format 3\0", "unexpected end of file"),
        (HEADER + struct.pack("<BQ", 6, 2**64 - 1), "unexpected end of file"),
        (HEADER + pack_chunk(b"x", 2**62, b"zstd") + TRAILER, "limit of 256 MiB"),
        (
            HEADER + pack_chunk(zstandard.compress(bytes(1 << 26)), 100, b"zstd") + TRAILER,
            "too small",
        ),
        (HEADER + pack_chunk(b"x", 1, b"brotli") + TRAILER, "not zstd, lz4 or none"),
        (HEADER + pack_chunk(b"x" * 20, 20, b"lz4") + TRAILER, "frameType_unknown"),
        (HEADER + pack_chunk(CHANNEL[:-1], len(CHANNEL) - 1) + TRAILER, "ends inside a record"),
        (HEADER + pack_record(5, bytes(22)) + TRAILER, "1 messages have no channel"),
        (HEADER + CHANNEL + CHANNEL.replace(b"t", b"u") + TRAILER, "the same ID"),
        (HEADER + pack_record(2, struct.pack("<QQI", 2**63, 0, 0)) + MAGIC, "points outside"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_a_clear_error(topicctl, data, cause):
    Path("bad.mcap").write_bytes(data)
    for command in ("info", "cat"):
        assert cause in topicctl("file", command, "bad.mcap", status=1).stderr
