# SPDX-License-Identifier: MIT
"""ROS 2's tools open what topicctl records, and topicctl plays ROS 2 bags."""

import os
import re
import struct
import subprocess
from operator import itemgetter
from pathlib import Path

from google.protobuf import descriptor_pb2, timestamp_pb2
from recording import bag_files, mcap_files
from recording.bag_files import decode_bag, pack_int32, pack_string

SCHEMAS = {
    "count.msg": b"# A comment\r\nint32 data # another\n",
    "name.msg": b"string<=3 data\n",
    "binary": b"\xff\0",
}
TOPICS = {
    "cdr": ("type=demo/msg/Count encoding=cdr schema=count.msg", [pack_int32(7)]),
    "named": ("type=std_msgs/msg/Int32 encoding=cdr", []),
    "unnamed": ("encoding=cdr", [b"\1"]),
    "struct": ("type=Name encoding=struct schema=name.msg", [b"abc\0", b"abcd"]),
    "text": ("encoding=text history=2", ["é".encode(), b"", b"a\0", b"\xff"]),
    "json": ("encoding=json schema=count.msg", [b'{"a": 1}']),
    "custom": ("type=T encoding=mine schema=binary", [b"\2"]),
    "untyped": ("", [b"", b"\x28\xb5\x2f\xfd"]),
}


def record_topics(topicctl, peer, *options):
    """Returns the contract of each topic."""
    for name, data in SCHEMAS.items():
        Path(name).write_bytes(data)
    recorder = topicctl.start("record", "-a", *options)
    for topic, (settings, payloads) in TOPICS.items():
        peer(f"open {topic} {settings}", f"subscribe {topic} 8")
        peer.publish(topic, *payloads)
    assert "ROS 2" not in recorder.stop().stderr
    contracts = {topic: peer.get_contract(topic) for topic in TOPICS}
    peer(*(f"{command} {topic}" for topic in TOPICS for command in ("unsubscribe", "close")))
    return contracts


def assert_playback_equals(topicctl, peer, path, contracts):
    expected = {topic: payloads for topic, (_, payloads) in TOPICS.items() if payloads}
    peer(*(f"subscribe {topic} 8" for topic in expected))
    topicctl("play", path, "--fast")
    for topic, payloads in expected.items():
        assert peer.receive_payloads(topic, len(payloads)) == payloads
        assert peer.get_contract(topic) == contracts[topic]


def test_a_default_recording_is_a_ros_bag_and_plays_byte_for_byte(topicctl, peer):
    contracts = record_topics(topicctl, peer, "-o", "out.mcap")
    assert [(topic, value["data"]) for topic, value in decode_bag("out.mcap")] == [
        ("/cdr", 7),
        ("/unnamed", [1]),
        ("/struct", "abc"),
        ("/struct/_raw", list(b"abcd")),
        ("/text", "é"),
        ("/text", ""),
        ("/text/_raw", [97, 0]),
        ("/text/_raw", [255]),
        ("/json", '{"a": 1}'),
        ("/custom", [2]),
        ("/untyped", []),
        ("/untyped", list(b"\x28\xb5\x2f\xfd")),
    ]
    # These are the conditions that rosbag2's reader checks.
    for channel in mcap_files.read_summary("out.mcap").channels.values():
        assert (channel.topic[0], channel.message_encoding) == ("/", "cdr")
        assert channel.schema_id
        assert channel.metadata["topicdev.format"] == "2"
    line = topicctl.json("file", "cat", "--data", "-t", "json", "out.mcap")
    assert (line["topic"], line["size"], line["data"]) == ("json", 8, {"a": 1})
    topicctl("file", "filter", "out.mcap", "-o", "copy.mcap")
    assert decode_bag("copy.mcap") == decode_bag("out.mcap")
    assert_playback_equals(topicctl, peer, "copy.mcap", contracts)


def test_a_native_recording_has_format_1_and_converts_to_a_bag(topicctl, peer):
    contracts = record_topics(topicctl, peer, "-o", "out.mcap", "--native")
    stored = mcap_files.read_stored_messages("out.mcap")
    assert {channel.metadata["topicdev.format"] for _, channel, _ in stored} == {"1"}
    found = [(c.message_encoding, m.data) for _, c, m in stored if c.topic == "json"]
    assert found == [("json", b'{"a": 1}')]
    topicctl("file", "filter", "--ros2", "out.mcap", "-o", "bag/")
    assert len(decode_bag("bag")) == len(stored)
    assert_playback_equals(topicctl, peer, "bag", contracts)


def test_record_names_the_command_that_converts_protobuf(topicctl, peer, monkeypatch):
    files = descriptor_pb2.FileDescriptorSet()
    timestamp_pb2.DESCRIPTOR.CopyToProto(files.file.add())
    Path("schema").write_bytes(files.SerializeToString())
    peer("open stamp type=google.protobuf.Timestamp encoding=protobuf schema=schema")
    recorder = topicctl.start("record", "-a", "-o", "it's.mcap", "--split-size", "1M")
    command = re.search("run: (.*)\n", recorder.wait_for("run: ").stderr)[1]
    peer.publish("stamp", b"\x08\x05")
    recorder.stop()
    monkeypatch.setenv("PATH", str(Path(topicctl.path).parent), prepend=os.pathsep)
    subprocess.run(["sh", "-c", command], check=True)
    assert decode_bag("it's-ros2") == [("/stamp", {"data": '"1970-01-01T00:00:05Z"'})]


def test_a_split_recording_has_metadata_that_no_other_recording_replaces(topicctl, peer):
    recorder = topicctl.start("record", "-a", "-o", "run/", "--split-size", "20kB", "-c", "none")
    peer("open a", "count a 10 5000 0", "open map encoding=text history=1")
    peer.publish("map", b"north")
    recorder.stop()
    assert len(list(Path("run").glob("run_*.mcap"))) > 2
    *counters, last = decode_bag("run")
    assert [struct.unpack_from("<Q", bytes(value["data"]))[0] for _, value in counters] == list(
        range(10)
    )
    assert last == ("/map", {"data": "north"})

    metadata = Path("run/metadata.yaml").read_text()
    options = ["map", "--duration", "1ms", "--split-size", "1M", "--force"]
    assert "belongs to another recording" in topicctl("record", *options, "-o", "run/b.mcap").stderr
    assert Path("run/metadata.yaml").read_text() == metadata
    assert len(topicctl.json_lines("file", "cat", "run")) == 12
    topicctl("record", *options, "-o", "run/run.mcap")
    assert decode_bag("run") == [last]


def test_a_compressed_sqlite_bag_plays_despite_an_unreadable_message(topicctl, peer):
    bag_files.write_bag("bag", bag_files.make_strings(4), compression="MESSAGE")
    bag_files.run_sql("bag/bag.db3", "UPDATE messages SET data = x'00' WHERE id = 1")
    peer("subscribe a 8")
    assert (
        "read /a: skipped 1 unreadable message"
        in topicctl("play", "bag", "--fast", status=1).stderr
    )
    assert peer.receive_payloads("a", 1) == [pack_string("text 2")]
    assert peer.get_contract("a")["type"] == bag_files.STRING_TYPE


@bag_files.requires_public_bags
def test_public_bags_play(topicctl):
    for path in bag_files.list_public_bags():
        recorder = topicctl.start("record", "-a", "-o", "played.mcap", "--force")
        assert "schema" not in topicctl("play", path, "--fast").stderr
        recorder.stop()
        topicctl("file", "filter", path, "-o", "expected.mcap", "--force")
        expected = {}
        for topic, _, data in sorted(mcap_files.read_tuples("expected.mcap"), key=itemgetter(1)):
            expected.setdefault(topic.lstrip("/"), []).append(data)
        assert mcap_files.read_payloads("played.mcap") == expected


def test_piped_and_empty_recordings_are_ros_bags(topicctl, peer):
    peer("open map encoding=text history=1")
    peer.publish("map", b"north")
    command = [topicctl.path, "record", "--duration", "1ms", "-o", "-", "map"]
    Path("piped.mcap").write_bytes(subprocess.check_output(command))
    assert decode_bag("piped.mcap") == [("/map", {"data": "north"})]
    Path("native.mcap").write_bytes(subprocess.check_output([*command, "--native"]))
    assert topicctl.json("file", "info", "native.mcap")["profile"] == ""
    topicctl("record", "absent", "--duration", "1ms", "-o", "empty/")
    assert decode_bag("empty") == decode_bag("empty/empty.mcap") == []


def test_directory_totals_omit_the_history_copies_of_parts(topicctl, peer):
    peer("open map encoding=text history=1")
    peer.publish("map", b"north")
    recorder = topicctl.start("record", "-a", "-o", "run/", "--split-size", "20kB", "-c", "none")
    peer("open a", "count a 10 5000 0")
    recorder.stop()
    parts, totals = topicctl("file", "info", "--check", "run").stdout.split("Total:")
    assert len(re.findall(r"^map +1 ", parts, re.MULTILINE)) > 1
    assert "Messages:   11, 0 lost" in totals
    assert re.findall(r"^(a|map) +(\d+)", totals, re.MULTILINE) == [("a", "10"), ("map", "1")]
