# SPDX-License-Identifier: MIT
"""Interoperability of typed recordings with PyPI's mcap and rosbags, and with older files."""

import dataclasses
import struct
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, timestamp_pb2
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory as ProtobufDecoder
from mcap_protobuf.writer import Writer as ProtobufWriter
from mcap_ros2.decoder import DecoderFactory as Ros2Decoder
from mcap_ros2.writer import Writer as Ros2Writer
from recording import mcap_files
from rosbags import rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

STATUS_MSG = b"# A plain struct\r\nuint8 mode\r\nfloat64 volts\nstring<=7 name\nint16[<=3] cells\n"
STATUS_LAYOUT = "=B7xd8sI3h6x"
STAMP = timestamp_pb2.Timestamp(seconds=5, nanos=6)


@pytest.fixture(scope="module")
def ros():
    return get_typestore(Stores.ROS2_HUMBLE)


@pytest.fixture(scope="module")
def sensors(ros):
    def make_message(name, *values):
        return ros.types[name.replace("/", "/msg/")](*values)

    header = make_message("std_msgs/Header", make_message("builtin_interfaces/Time", 1, 2), "base")
    vector, covariance = make_message("geometry_msgs/Vector3", 0.1, 0.2, 9.8), np.arange(9.0)
    orientation = make_message("geometry_msgs/Quaternion", 0.0, 0.0, 0.6, 0.8)
    data = np.arange(24, dtype=np.uint8)
    fields = [make_message("sensor_msgs/PointField", "xyz"[i], 4 * i, 7, 1) for i in range(3)]
    return {
        "imu": make_message(
            "sensor_msgs/Imu",
            header,
            orientation,
            covariance,
            vector,
            covariance,
            vector,
            covariance,
        ),
        "image": make_message("sensor_msgs/Image", header, 2, 4, "rgb8", 0, 12, data),
        "cloud": make_message(
            "sensor_msgs/PointCloud2", header, 1, 2, fields, False, 12, 24, data, True
        ),
    }


def decode_file(path):
    with open(path, "rb") as file:
        reader = make_reader(file, decoder_factories=[Ros2Decoder(), ProtobufDecoder()])
        decoded = reader.iter_decoded_messages()
        return {channel.topic.removeprefix("/"): value for _, channel, _, value in decoded}


def assert_fields_equal(expected, actual):
    if dataclasses.is_dataclass(expected):
        for name, value in vars(expected).items():
            if name.islower() and not name.startswith("_"):
                assert_fields_equal(value, getattr(actual, name))
    elif isinstance(expected, list | np.ndarray):
        for pair in zip(expected, actual, strict=True):
            assert_fields_equal(*pair)
    else:
        assert expected == actual


def play_and_record(topicctl, path):
    recorder = topicctl.start("record", "-a", "-o", "rerecorded.mcap", "--force")
    topicctl("play", path, "--fast")
    recorder.stop()
    return "rerecorded.mcap"


def open_status_topic(peer):
    Path("schema").write_bytes(STATUS_MSG)
    peer("open status type=Status encoding=struct schema=schema")


def test_other_tools_decode_ros_messages_and_plain_structs(topicctl, peer, ros, sensors):
    recorder = topicctl.start("record", "-a", "-o", "out.mcap")
    for topic, message in sensors.items():
        name = message.__msgtype__
        Path("schema").write_text(ros.generate_msgdef(name, ros_version=2)[0])
        peer(f"open {topic} type={name} encoding=cdr schema=schema history=2")
        peer.publish(topic, ros.serialize_cdr(message, name))
    open_status_topic(peer)
    peer.publish("status", struct.pack(STATUS_LAYOUT, 3, 12.5, b"pack", 2, -1, 2, 0))
    recorder.stop()

    actual = decode_file("out.mcap")
    for topic, message in sensors.items():
        assert_fields_equal(message, actual[topic])
    status = actual["status"]
    assert (status.mode, status.volts, status.name, status.cells) == (3, 12.5, "pack", [-1, 2])

    with rosbag2.Reader("out.mcap") as reader:
        raw = {connection.topic: data for connection, _, data in reader.messages()}
        offered = {c.topic: c.ext.offered_qos_profiles for c in reader.connections}
    assert [(qos.durability.name, qos.depth) for qos in offered["/imu"]] == [("TRANSIENT_LOCAL", 2)]
    assert offered["/status"] == []
    for topic, message in sensors.items():
        assert_fields_equal(message, ros.deserialize_cdr(raw[f"/{topic}"], message.__msgtype__))


def test_other_tools_decode_protobuf(topicctl, peer):
    files = descriptor_pb2.FileDescriptorSet()
    timestamp_pb2.DESCRIPTOR.CopyToProto(files.file.add())
    Path("schema").write_bytes(files.SerializeToString())
    recorder = topicctl.start("record", "stamp", "-o", "out.mcap")
    peer("open stamp type=google.protobuf.Timestamp encoding=protobuf schema=schema")
    peer.publish("stamp", STAMP.SerializeToString())
    recorder.stop()
    stamp = decode_file("out.mcap")["stamp"]
    assert (stamp.seconds, stamp.nanos) == (5, 6)
    assert topicctl.json("file", "info", "out.mcap")["profile"] == ""


def test_plain_structs_round_trip_even_if_invalid(topicctl, peer):
    values = [
        struct.pack(STATUS_LAYOUT, 3, 12.5, b"pack", 2, -1, 2, 0),
        struct.pack(STATUS_LAYOUT, 3, 12.5, b"no end!!", 99, 1, 2, 3),
        struct.pack(STATUS_LAYOUT, 0, -0.0, b"", 0, 0, 0, 0),
    ]
    recorder = topicctl.start("record", "status", "-o", "out.mcap")
    open_status_topic(peer)
    peer("subscribe status 8")
    peer.publish("status", *values)
    assert "other tools will not decode" in recorder.stop().stderr
    original = peer.get_contract("status")

    peer("subscribe replayed 8", "close status")
    topicctl("play", "out.mcap", "--fast", "--remap", "status=replayed")
    assert peer.receive_payloads("replayed", 3) == values
    assert peer.get_contract("replayed") == original


def test_a_recording_in_format_1_still_plays(topicctl, peer):
    """The files were written by topicctl 0.1.0. Do not regenerate them."""
    directory = Path(__file__).parent / "data/format-1"
    assert topicctl.json_lines("file", "info", "--check", directory)[-1]["lost"] == 3
    peer("subscribe status 8", "subscribe map 8", "subscribe blob 8")
    topics = topicctl.json("play", directory, "--fast")["topics"]
    assert {t["topic"]: t["messages"] for t in topics} == {"status": 1, "map": 2, "blob": 4}

    status = struct.pack(STATUS_LAYOUT, 3, 12.5, b"pack", 2, -1, 2, 0)
    assert peer.receive_payloads("status", 1) == [status]
    assert peer.receive_payloads("map", 2) == [b"north", b"south"]
    assert peer.receive_payloads("blob", 4) == [i.to_bytes(8, "little") for i in range(4)]
    contract = peer.get_contract("status")
    assert (contract["type"], contract["encoding"], contract["size"]) == ("Status", "struct", "40")
    assert contract["clock"] == "unix"
    assert bytes.fromhex(contract["schema"]) == STATUS_MSG
    assert [peer.get_contract("map")[key] for key in ("encoding", "history")] == ["text", "1"]
    assert [peer.get_contract("blob")[key] for key in ("max_size", "mode")] == ["64", "640"]

    last = topicctl.json_lines("file", "cat", "--data", "-t", "map", directory / "run_001.mcap")
    assert [line["data"] for line in last] == ["north", "south"]


def test_a_recording_in_format_2_still_plays(topicctl, peer):
    """The file has a monotonic and a device clock. Do not regenerate it."""
    peer("subscribe monotonic 8", "subscribe device 8")
    topicctl("play", Path(__file__).parent / "data/format-2", "--fast")
    for clock, expected in {"monotonic": [1000, 2000], "device": [7, 9]}.items():
        assert [message.source_time for message in peer.receive(clock, 2)] == expected
        assert peer.get_contract(clock)["clock"] == clock


def test_files_of_the_mcap_package_play(topicctl):
    with open("ros.mcap", "wb") as file:
        writer = Ros2Writer(file)
        schema = writer.register_msgdef("std_msgs/msg/String", "string data")
        writer.write_message("/chatter", schema, {"data": "hi"}, log_time=1, publish_time=1)
        writer.finish()
    assert decode_file(play_and_record(topicctl, "ros.mcap"))["chatter"].data == "hi"

    with open("proto.mcap", "wb") as file, ProtobufWriter(file) as writer:
        writer.write_message("stamp", STAMP, log_time=1, publish_time=1)
    assert decode_file(play_and_record(topicctl, "proto.mcap"))["stamp"].nanos == 6

    stderr = topicctl("play", "ros.mcap", "proto.mcap", "-m", "stamp=/chatter", status=1).stderr
    assert "would have two types" in stderr


def test_files_of_rosbags_play(topicctl, ros, sensors):
    written = {}
    with rosbag2.Writer("bag", version=9, storage_plugin=rosbag2.StoragePlugin.MCAP) as writer:
        for time, (topic, message) in enumerate(sensors.items(), start=mcap_files.EPOCH_NS):
            connection = writer.add_connection(f"/{topic}", message.__msgtype__, typestore=ros)
            written[topic] = [bytes(ros.serialize_cdr(message, message.__msgtype__))]
            writer.write(connection, time, written[topic][0])
    rerecorded = play_and_record(topicctl, "bag")
    assert mcap_files.read_payloads(rerecorded) == written
    for topic, actual in decode_file(rerecorded).items():
        assert_fields_equal(sensors[topic], actual)


def test_a_definition_is_recorded_as_written(topicctl):
    """ROS 2's hash distinguishes byte from uint8."""
    Path("demo/msg").mkdir(parents=True)
    Path("demo/msg/Raw.msg").write_text("byte[2] data\n")
    recorder = topicctl.start("record", "raw", "-o", "out.mcap")
    publisher = topicctl.start(
        "pub", "raw", "{}", "--schema", "demo/msg/Raw", "--rate", 10, ready=None
    )
    topicctl("echo", "raw", "--count", 2)
    ros_hash = topicctl.json("type", "raw")["ros_hash"]
    publisher.stop()
    recorder.stop()
    schema = mcap_files.read_messages("out.mcap")[0][0]
    assert schema.data == b"byte[2] data\n"
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(schema.data.decode(), schema.name))
    assert store.hash_rihs01(schema.name) == ros_hash
