# SPDX-License-Identifier: MIT
"""The file commands read ROS 2 bags in every form, including damaged and hostile ones."""

import os
import random
import re
import shutil
import sqlite3
import subprocess
from compression import zstd
from contextlib import closing
from pathlib import Path

import pytest
from file.samples import measure_peak_kib
from google.protobuf import descriptor_pb2, timestamp_pb2
from mcap.writer import Writer
from recording import bag_files, mcap_files
from recording.bag_files import (
    STRING_TYPE,
    decode_bag,
    make_strings,
    pack_int32,
    pack_string,
    write_bag,
    write_database,
)
from rosbags import rosbag2
from rosbags.rosbag2 import storage_mcap
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from topicctl_fixtures import REPOSITORY_ROOT

NO_DEFINITION = storage_mcap.get_msgdef(None)


def read_strings(topicctl, *args, **run_options):
    lines = topicctl.json_lines("file", "cat", "--data", *args, **run_options)
    return [(line["topic"], line["log_time"], line["data"]["data"]) for line in lines]


def make_rows(messages):
    return [(topic, STRING_TYPE, time, pack_string(text)) for topic, time, text in messages]


def write_metadata(paths, extra=""):
    text = f"rosbag2_bagfile_information:\n  relative_file_paths: {paths}\n{extra}"
    Path("bag/metadata.yaml").write_text(text)


@pytest.mark.parametrize("compression", ["NONE", "FILE", "MESSAGE"])
@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
def test_each_storage_and_compression_is_read_and_copied(topicctl, storage, compression):
    messages = make_strings()
    write_bag("bag", messages, storage, compression)
    contents = sorted(os.listdir("bag"))
    for path in ("bag", *(f"bag/{name}" for name in contents)):
        assert read_strings(topicctl, path) == messages
    assert read_strings(topicctl, "bag", "-t", "b", "--start", "4ns") == messages[5::2]
    info = topicctl.json("file", "info", "--check", "bag")
    assert (info["storage"], info["messages"]) == (storage.lower(), len(messages))
    for command in ("filter", "recover"):
        topicctl("file", command, "bag", "-o", f"{command}/")
        assert decode_bag(command) == [(topic, {"data": text}) for topic, _, text in messages]
    assert sorted(os.listdir("bag")) == contents


def test_rows_of_split_databases_are_ordered_by_time_and_then_by_row(topicctl):
    rng = random.Random(1)
    messages = [(f"/{rng.choice('abc')}", rng.randrange(50), f"{i:9000}") for i in range(600)]
    os.mkdir("bag")
    write_database("bag/z.db3", make_rows(messages[:300]))
    write_database("bag/y.db3", make_rows(messages[300:]))
    write_database("bag/unlisted.db3", make_rows(messages[:1]))
    # Before version 4, a path begins with the name of the bag.
    text = "\ufeffrosbag2_bagfile_information:\r\n  relative_file_paths:\r\n"
    Path("bag/metadata.yaml").write_text(f"{text}  - old/z.db3\r\n  - y.db3\r\n  - y.db3\r\n")
    assert read_strings(topicctl, "bag") == sorted(messages, key=lambda message: message[1])
    assert "bag/unlisted.db3 is not read" in topicctl("file", "info", "bag").stderr


def test_the_write_ahead_log_of_a_killed_recorder_is_read_and_not_modified(topicctl):
    os.mkdir("live")
    with closing(sqlite3.connect("live/a.db3")) as database:
        database.executescript("PRAGMA journal_mode = WAL;" + bag_files.HUMBLE_TABLES)
        bag_files.insert_messages(database, make_rows(make_strings()))
        shutil.copytree("live", "bag", ignore=shutil.ignore_patterns("*-shm"))
    contents = {path: path.read_bytes() for path in Path("bag").iterdir()}
    assert read_strings(topicctl, "bag") == read_strings(topicctl, "live") == make_strings()
    assert {path: path.read_bytes() for path in Path("bag").iterdir()} == contents


def test_standard_types_have_the_hashes_of_each_release(topicctl):
    source = (REPOSITORY_ROOT / "tools/lib/bag/standard_types.c").read_text()
    names = re.findall(r'\{ "(\w+/msg/\w+)"', source)
    assert len(names) > 60
    write_database("in.db3", [(name, name, 1, b"") for name in names])
    topicctl("file", "filter", "in.db3", "-o", "out.mcap")
    found = get_typestore(Stores.EMPTY)
    for schema in mcap_files.read_summary("out.mcap").schemas.values():
        found.register(get_types_from_msg(schema.data.decode(), schema.name))
    for release in (Stores.ROS2_FOXY, Stores.ROS2_HUMBLE, Stores.LATEST):
        store = get_typestore(release)
        assert [name for name in names if found.hash_rihs01(name) != store.hash_rihs01(name)] == []


def test_installed_types_are_used_unless_their_hash_differs(topicctl, monkeypatch):
    files = {"msg/Count.msg": "int32 value\n", "action/Go.action": "---\nCount count\n---\n"}
    for name, text in files.items():
        path = Path("prefix/share/demo", name)
        path.parent.mkdir(parents=True)
        path.write_text(text)
    types = {"a": "demo/msg/Count", "b": "demo/action/Go_Result", "other": "demo/msg/Count"}
    types["path"] = "prefix/share/demo/msg/Count.msg"
    script = """ALTER TABLE topics ADD type_description_hash TEXT;
        UPDATE topics SET type_description_hash = 'RIHS01_00' WHERE name = 'other'"""
    write_database("in.db3", [(*item, 1, pack_int32(7)) for item in types.items()], script)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(Path("prefix").absolute()))
    lines = topicctl.json_lines("file", "cat", "--data", "in.db3")
    assert [line.get("data") for line in lines] == [
        {"value": 7},
        {"count": {"value": 7}},
        None,
        None,
    ]


def test_each_undecodable_topic_is_reported_once_with_the_cause(topicctl):
    rows = [
        ("/unknown", "demo/msg/Absent", 1, pack_int32(7)),
        ("/short", STRING_TYPE, 2, pack_int32(7)),
    ]
    os.mkdir("bag")
    for part in range(2):
        write_database(f"bag/{part}.db3", rows * 2 + make_rows(make_strings(1)))
    result = topicctl("file", "cat", "bag", status=1)
    assert result.stdout.count("\n") == 10
    unknown, short, count = result.stderr.splitlines()
    assert "/unknown is printed as hex: the file has no definition of demo/msg/Absent" in unknown
    assert "/short is printed as hex: field 'data': the message is truncated" in short
    assert count == "topicctl: decode /short: 4 messages could not be decoded"
    topicctl("file", "cat", "bag", "-t", "unknown")


def test_unreadable_messages_and_files_do_not_stop_the_others(topicctl):
    valid = zstd.compress(pack_string("valid"))
    payloads = [
        valid[:-1],
        valid,
        pack_string("uncompressed"),
        zstd.compress(bytes(1 << 20)) * 300,
        valid,
    ]
    os.mkdir("bag")
    write_database("bag/a.db3", [("/a", STRING_TYPE, *item) for item in enumerate(payloads)])
    write_metadata(["a.db3"], "  compression_mode: message\n  compression_format: zstd\n")
    for command in (["cat"], ["info", "--check"], ["filter", "-o", "out.mcap"]):
        stderr = topicctl("file", *command, "bag", status=1).stderr
        assert "read /a: skipped 3 unreadable messages: the zstd frame is truncated" in stderr
    assert read_strings(topicctl, "out.mcap") == [("/a", 1, "valid"), ("/a", 4, "valid")]

    write_database("bag/b.db3", make_rows(make_strings()))
    write_metadata(["absent.db3", "b.db3"])
    assert read_strings(topicctl, "bag", status=1) == make_strings()
    assert "read bag/absent.db3: No such file" in topicctl("file", "cat", "bag", status=1).stderr


def test_invalid_rows_are_skipped_and_counted(topicctl):
    script = """UPDATE messages SET topic_id = 9 WHERE id = 2;
        UPDATE messages SET data = 1 WHERE id = 3;
        UPDATE messages SET timestamp = -1 WHERE id = 4"""
    messages = make_strings(5)
    write_database("in.db3", make_rows(messages), script)
    assert read_strings(topicctl, "in.db3", status=1) == [messages[0], messages[4]]
    stderr = topicctl("file", "info", "in.db3", status=1).stderr
    assert "row 2: its topic is not defined; 3 invalid messages" in stderr


@pytest.mark.parametrize("name", ["in.db3", "in.db3.zstd"])
@pytest.mark.parametrize("size", [300, 9000])
def test_a_truncated_database_is_read_up_to_the_damage(topicctl, name, size):
    rng = random.Random(1)
    messages = [("/a", i, rng.randbytes(size // 2).hex()) for i in range(900_000 // size)]
    write_database("whole.db3", make_rows(messages))
    data = Path("whole.db3").read_bytes()
    data = zstd.compress(data) if name.endswith("zstd") else data
    for tenths in (6, 7, 9):
        Path(name).write_bytes(data[: len(data) * tenths // 10 + 1])
        found = read_strings(topicctl, name, status=1)
        assert len(found) > len(messages) // 3
        assert found == messages[: len(found)]
        assert "truncated" in topicctl("file", "recover", name, "-o", "out.mcap", "--force").stderr
        assert read_strings(topicctl, "out.mcap") == found


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (
            """DROP TABLE messages; CREATE VIEW messages AS WITH RECURSIVE n(id) AS
            (SELECT 1 UNION ALL SELECT id + 1 FROM n)
            SELECT id, 1 topic_id, 1 timestamp, x'' data FROM n""",
            "no readable tables",
        ),
        (
            """ALTER TABLE messages DROP data;
            ALTER TABLE messages ADD data AS (zeroblob(200000000))""",
            "generated or reserved column",
        ),
        (
            "DROP TABLE messages; CREATE TABLE messages(_rowid_, topic_id, timestamp, data)",
            "generated or reserved column",
        ),
        (
            """DROP TABLE messages;
            CREATE VIRTUAL TABLE messages USING fts5(topic_id, timestamp, data)""",
            "no such module|no readable tables",
        ),
        ("ALTER TABLE topics DROP type", "no such column: type"),
    ],
    ids=["view", "generated column", "rowid column", "virtual table", "missing column"],
)
def test_sql_in_a_database_is_not_evaluated(topicctl, script, cause):
    write_database("in.db3", make_rows(make_strings()), script)
    assert re.search(cause, topicctl("file", "cat", "in.db3", status=1).stderr)


def test_metadata_cannot_name_a_file_outside_the_bag(topicctl):
    os.mkdir("bag")
    write_database("outside.db3", make_rows(make_strings()))
    for path in ("../outside.db3", "../bag/../outside.db3", os.path.abspath("outside.db3")):
        write_metadata([path])
        result = topicctl("file", "cat", "bag", status=1)
        assert (result.stdout, "read bag/outside.db3: No such file" in result.stderr) == ("", True)


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ("  compression_mode: FILE\n  compression_format: lz9\n", "compression_format is 'lz9'"),
        ("  compression_mode: CHUNK\n", "compression_mode is 'CHUNK'"),
        ("  storage_identifier: rosbag_v2\n", "storage_identifier is 'rosbag_v2'"),
        ("  files: " + "[" * 100_000, "line 3: the nesting is too deep"),
        ("  a: b: c\n", "line 3: mapping values are not allowed"),
    ],
    ids=range(5),
)
def test_invalid_metadata_is_reported(topicctl, extra, cause):
    os.mkdir("bag")
    write_metadata(["a.db3"], extra)
    stderr = topicctl("file", "cat", "bag", status=1).stderr
    assert f"metadata.yaml: {cause}" in stderr
    assert "name the .mcap or .db3 files" in stderr


def test_invalid_ros_topic_names_are_escaped_and_restored(topicctl):
    expected_names = {
        "/a_1/_b": "/a_1/_b",
        "/cam-0/3d": "/cam_2D0/x3d",
        "/cam.0/3d": "/cam_2E0/x3d",
        "/a//b/": "/a_2F/b_2F",
        "/é": "/x_C3_A9",
        "/" + "a" * 246: "/" + "a" * 246,
    }
    long_names = ["/" + "a" * 246 + suffix for suffix in "bc"]
    messages = [(name, time, "text") for time, name in enumerate([*expected_names, *long_names])]
    write_database("in.db3", make_rows(messages))
    topicctl("file", "filter", "--ros2", "in.db3", "-o", "bag/")
    *names, first, second = (name for name, _ in decode_bag("bag"))
    assert names == list(expected_names.values())
    assert first != second
    assert re.fullmatch("/a{237}_[0-9A-F]{8}", first)
    assert read_strings(topicctl, "bag") == messages


def test_a_piped_copy_of_an_sqlite_bag_is_a_ros_bag(topicctl):
    write_bag("bag", [("/a", 1, "text")])
    command = [topicctl.path, "file", "filter", "bag", "-o", "-"]
    Path("out.mcap").write_bytes(subprocess.check_output(command))
    assert decode_bag("out.mcap") == [("/a", {"data": "text"})]


def test_output_paths_in_the_style_of_rosbag2_are_reported(topicctl):
    write_bag("bag", make_strings())
    command = ["file", "filter", "bag", "-o"]
    assert "not SQLite" in topicctl(*command, "out.db3", status=1).stderr
    assert not Path("out.db3").exists()
    os.mkdir("existing")
    assert "use -o existing/" in topicctl(*command, "existing", status=1).stderr
    assert "a directory: -o out/" in topicctl(*command, "out").stderr
    assert "ROS 2" not in topicctl(*command, "out.mcap").stderr


def test_decompression_is_limited_and_leaves_no_file(topicctl, monkeypatch):
    os.mkdir("temporary")
    monkeypatch.setenv("TMPDIR", "temporary")
    Path("in.mcap.zstd").write_bytes(zstd.compress(bytes(1 << 24)) * 1000)
    assert (
        "expands more than 1000 times" in topicctl("file", "cat", "in.mcap.zstd", status=1).stderr
    )
    os.rmdir("temporary")
    assert "set TMPDIR" in topicctl("file", "cat", "in.mcap.zstd", status=1).stderr


def test_memory_does_not_grow_with_a_database(topicctl):
    def measure_peak(count):
        write_database(f"{count}.db3", [("/a", "a/msg/T", i, block) for i in range(count)])
        Path("in.db3.zstd").write_bytes(zstd.compress(Path(f"{count}.db3").read_bytes()))
        return measure_peak_kib(topicctl, "cat", "--raw", "in.db3.zstd")

    block = bytes(1 << 19)
    assert measure_peak(120) < measure_peak(12) + (8 << 10)


def test_conversion_for_ros_keeps_every_message(topicctl):
    files = descriptor_pb2.FileDescriptorSet()
    timestamp_pb2.DESCRIPTOR.CopyToProto(files.file.add())
    with open("in.mcap", "wb") as file:
        writer = Writer(file)
        writer.start()
        stamp = writer.register_schema(
            "google.protobuf.Timestamp", "protobuf", files.SerializeToString()
        )
        binary = writer.register_schema("T", "flatbuffer", b"\xff\0")
        channels = [
            ("stamp", "protobuf", stamp),
            ("flat", "flatbuffer", binary),
            ("log", "text", 0),
        ]
        for time, channel in enumerate(channels):
            channel_id = writer.register_channel(*channel)
            for data in (b"\x08\x05", b"\xff"):
                writer.add_message(channel_id, time, data, time)
        invalid = writer.register_schema("a/msg/T", "ros2msg", b"b/Absent value")
        writer.register_channel("invalid", "cdr", invalid)
        writer.finish()
    assert (
        "stamp has messages that are copied as bytes"
        in topicctl("file", "filter", "--ros2", "in.mcap", "-o", "bag/").stderr
    )
    assert [(topic, value["data"]) for topic, value in decode_bag("bag")] == [
        ("/stamp", '"1970-01-01T00:00:05Z"'),
        ("/stamp/_raw", [255]),
        ("/flat", [8, 5]),
        ("/flat", [255]),
        ("/log", "\x08\x05"),
        ("/log/_raw", [255]),
    ]
    topicctl("file", "filter", "--ros2", "bag", "-o", "again/")
    assert decode_bag("again") == decode_bag("bag")
    raw = topicctl("file", "cat", "--raw", "again", "-t", "flat", "-t", "log", text=False).stdout
    assert raw == b"\x08\x05\xff" * 2


@bag_files.requires_public_bags
def test_public_bags_agree_with_rosbags(topicctl, monkeypatch):
    """rosbags decodes with its own types, or with the definitions of topicctl's copy."""
    # rosbags refuses a bag with the schema encoding "unknown", so hide the definitions from it.
    monkeypatch.setattr(storage_mcap, "get_msgdef", lambda _: NO_DEFINITION)
    store = get_typestore(Stores.LATEST)
    for path in bag_files.list_public_bags():
        result = topicctl("file", "cat", "--data", "--json", path)
        assert not result.stderr
        lines = topicctl.json_lines("file", "cat", "--data", path)
        topicctl("file", "filter", "--ros2", path, "-o", "copy.mcap", "--force")
        copied = mcap_files.read_messages("copy.mcap")
        expected = read_public_bag(path)
        assert sorted((c.topic, m.log_time, m.data) for _, c, m in copied) == sorted(
            (topic, time, data) for topic, _, time, data in expected
        )
        for schema in {schema.id: schema for schema, *_ in copied}.values():
            if get_message_name(schema.name) not in store.types:
                text = re.sub(r"/(srv|action)/", "/", schema.data.decode())
                # rosbags reads "byte" as signed, but it is an octet in ROS 2.
                text = re.sub(r"(?m)^byte\b", "uint8", text)
                store.register(get_types_from_msg(text, get_message_name(schema.name)))
        values = [
            (
                topic,
                time,
                bag_files.convert_to_json_value(
                    store.deserialize_cdr(data, get_message_name(name))
                ),
            )
            for topic, name, time, data in sorted(expected, key=lambda message: message[2])
        ]
        assert [(line["topic"], line["log_time"], line["data"]) for line in lines] == values


def get_message_name(type_name):
    return re.sub(r"/(srv|action)/", "/msg/", type_name)


def read_public_bag(path):
    """Returns (topic, type, log time, payload) tuples.

    rosbags skips a topic whose QoS differs between metadata.yaml and the file, so it is given
    each file on its own.
    """
    messages = []
    for part in sorted([*path.glob("*.db3"), *path.glob("*.mcap")]) or [path]:
        is_database = part.suffix == ".db3"
        source = shutil.copyfile(part, "copy.db3") if is_database else part
        if is_database and b"message_definitions" in part.read_bytes():
            bag_files.run_sql(source, "DELETE FROM message_definitions")
        with rosbag2.Reader(source) as reader:
            messages += [(c.topic, c.msgtype, t, bytes(data)) for c, t, data in reader.messages()]
    return messages
