# SPDX-License-Identifier: MIT
"""Writes and reads ROS 2 bags with rosbags and Python's sqlite3, independently of topicctl."""

import dataclasses
import os
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from recording.mcap_files import EPOCH_NS, pack_prefixed
from rosbags import rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

CDR_HEADER = b"\0\1\0\0"
STRING_TYPE = "std_msgs/msg/String"
HUMBLE_TABLES = """
CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT, serialization_format TEXT,
    offered_qos_profiles TEXT);
CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB);
"""

requires_public_bags = pytest.mark.skipif(
    "ROS2_BAGS" not in os.environ, reason="ROS2_BAGS is not set"
)


def list_public_bags():
    paths = sorted(Path(os.environ["ROS2_BAGS"]).glob("*/*"))
    assert paths
    return paths


def pack_string(text):
    return CDR_HEADER + pack_prefixed(text.encode() + b"\0")


def pack_int32(value):
    return CDR_HEADER + struct.pack("<i", value)


def make_strings(count=30):
    """Returns (topic, log time, text) tuples."""
    return [(f"/{'ab'[i % 2]}", EPOCH_NS + i, f"text {i}") for i in range(count)]


def write_bag(path, messages, storage="SQLITE3", compression="NONE"):
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    store = get_typestore(Stores.ROS2_HUMBLE)
    with writer:
        connections = {
            topic: writer.add_connection(topic, STRING_TYPE, typestore=store)
            for topic in sorted({topic for topic, *_ in messages})
        }
        for topic, time, text in messages:
            writer.write(connections[topic], time, pack_string(text))


def insert_messages(database, messages):
    """Inserts (topic, type, timestamp, payload) tuples."""
    ids = {}
    for topic, type_name, time, data in messages:
        if topic not in ids:
            sql = "INSERT INTO topics VALUES (NULL, ?, ?, 'cdr', '')"
            ids[topic] = database.execute(sql, (topic, type_name)).lastrowid
        database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", (ids[topic], time, data))
    database.commit()


def write_database(path, messages, script=""):
    """Writes the tables of ROS 2 Humble, which have no definitions, and then runs `script`."""
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA synchronous = OFF;" + HUMBLE_TABLES)
        insert_messages(database, messages)
        database.executescript(script)


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def convert_to_json_value(value):
    if dataclasses.is_dataclass(value):
        return {
            name: convert_to_json_value(field)
            for name, field in vars(value).items()
            if name.islower() and not name.startswith(("_", "structure_needs"))
        }
    if isinstance(value, np.ndarray):
        return value.tolist()
    return list(map(convert_to_json_value, value)) if isinstance(value, list) else value


def decode_bag(path):
    """Returns (topic, value) tuples, decoded with only the definitions in the bag."""
    with AnyReader([Path(path)]) as reader:
        return [
            (connection.topic, convert_to_json_value(reader.deserialize(data, connection.msgtype)))
            for connection, _, data in reader.messages()
        ]
