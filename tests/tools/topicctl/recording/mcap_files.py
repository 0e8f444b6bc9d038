# SPDX-License-Identifier: MIT
"""Reads and writes MCAP files with PyPI's mcap, an implementation independent of topicctl."""

import io
import struct
import zlib
from collections import Counter
from pathlib import Path

from mcap.reader import make_reader
from mcap.records import DataEnd
from mcap.stream_reader import StreamReader
from mcap.writer import Writer

MAGIC = b"\x89MCAP0\r\n"
SECOND_NS = 10**9
EPOCH_NS = 1_700_000_000 * SECOND_NS


def write_file(path, messages, metadata=None, encoding="text", **options):
    """Writes (topic, log time, payload) tuples. `metadata` maps topics to channel metadata."""
    with open(path, "wb") as file:
        writer = Writer(file, **options)
        writer.start()
        channels = {}
        for sequence, (topic, time, data) in enumerate(messages):
            if topic not in channels:
                channel_metadata = (metadata or {}).get(topic, {})
                channels[topic] = writer.register_channel(topic, encoding, 0, channel_metadata)
            writer.add_message(channels[topic], time, data, time, sequence)
        writer.finish()
    return path


def unwrap_payload(wrapper, data):
    """Returns the `data` field of a std_msgs/msg/String or a std_msgs/msg/UInt8MultiArray."""
    is_string = wrapper == "std_msgs/msg/String"
    header = b"\0\1\0\0" + bytes(0 if is_string else 8)
    field = data[len(header) + 4 :]
    assert data == header + pack_prefixed(field)
    return field.removesuffix(b"\0") if is_string else field


def read_messages(path):
    """Like read_stored_messages(), but with the topic names and payloads that were published."""
    messages = read_stored_messages(path)
    for _, channel, message in messages:
        channel.topic = channel.metadata.get("topicdev.original_topic", channel.topic)
        if wrapper := channel.metadata.get("topicdev.wrapper"):
            message.data = unwrap_payload(wrapper, message.data)
    return messages


def read_stored_messages(path):
    """Returns (schema, channel, message) tuples in file order, after verifying every CRC."""
    data = Path(path).read_bytes()
    records = list(StreamReader(io.BytesIO(data), validate_crcs=True).records)
    footer = records[-1]
    (data_end,) = (record for record in records if isinstance(record, DataEnd))
    assert data_end.data_section_crc == zlib.crc32(data[: footer.summary_start - 13])
    assert footer.summary_crc == zlib.crc32(data[footer.summary_start : -12])

    reader = make_reader(io.BytesIO(data), validate_crcs=True)
    messages = list(reader.iter_messages(log_time_order=False))
    assert reader.get_summary().statistics.message_count == len(messages)
    return messages


def read_tuples(path):
    """Returns (topic, log time, payload) tuples in file order."""
    return [
        (channel.topic, message.log_time, message.data)
        for _, channel, message in read_messages(path)
    ]


def read_payloads(path):
    by_topic = {}
    for topic, _, data in read_tuples(path):
        by_topic.setdefault(topic, []).append(data)
    return by_topic


def read_summary(path):
    with open(path, "rb") as file:
        return make_reader(file).get_summary()


def read_metadata(path):
    with open(path, "rb") as file:
        return [(record.name, record.metadata) for record in make_reader(file).iter_metadata()]


def read_counters(*paths):
    """Returns, for each topic, the counter values that the peer's `count` command published."""
    by_topic = {}
    for path in paths:
        for topic, _, data in read_tuples(path):
            by_topic.setdefault(topic, []).append(int.from_bytes(data[:8], "little"))
    return by_topic


def read_losses(path):
    lost_counts = Counter()
    for name, entries in read_metadata(path):
        if name == "topicdev.lost":
            lost_counts.update({topic: int(count) for topic, count in entries.items()})
    return lost_counts


def pack_prefixed(data):
    return struct.pack("<I", len(data)) + data


def pack_record(opcode, body):
    return struct.pack("<BQ", opcode, len(body)) + body
