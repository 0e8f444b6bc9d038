# SPDX-License-Identifier: MIT
"""topicctl file cat decodes each form of schema that rosbag2 writes."""

import pytest
from mcap.writer import Writer

CDR_HEADER = b"\0\1\0\0"
IDL = f"{'=' * 80}\nIDL: a/msg/T\nmodule a {{ module msg {{ struct T {{ int8 x; }}; }}; }};\n"
ACTION = f"{'=' * 80}\nACTION: a/action/A\n---\n---\nPart part\n{'=' * 80}\nMSG: a/Part\nint8 x\n"
EVENT_INFO = {
    "event_type": 0,
    "stamp": {"sec": 0, "nanosec": 0},
    "client_gid": [0] * 16,
    "sequence_number": 0,
}


def write_message(schema, body):
    name, encoding, text = schema
    with open("in.mcap", "wb") as file:
        writer = Writer(file)
        writer.start()
        schema_id = writer.register_schema(name, encoding, text.encode())
        writer.add_message(writer.register_channel("t", "cdr", schema_id), 1, CDR_HEADER + body, 1)
        writer.finish()


@pytest.mark.parametrize(
    ("schema", "body", "expected"),
    [
        (("a/msg/T", "ros2idl", IDL), b"\7", {"x": 7}),
        (("std_msgs/msg/Empty", "ros2msg", ""), b"\0", {}),
        (
            ("a/srv/S_Event", "ros2msg", "int32 x\n---\nbool ok\n"),
            bytes(40) + b"\1\0\0\0\7\0\0\0" + bytes(4),
            {"info": EVENT_INFO, "request": [{"x": 7}], "response": []},
        ),
        (
            ("a/srv/S_Request", "unknown", f"{'=' * 80}\nSRV: a/srv/S\nint8 x\n---\n"),
            b"\7",
            {"x": 7},
        ),
        (
            ("a/action/A_FeedbackMessage", "ros2msg", ACTION),
            bytes(16) + b"\7",
            {"goal_id": {"uuid": [0] * 16}, "feedback": {"part": {"x": 7}}},
        ),
        (("std_msgs/msg/Int8", "", ""), b"\7", {"data": 7}),
    ],
    ids=["ros2idl", "empty", "service event", "service with a header", "action", "no definition"],
)
def test_a_ros_schema_is_decoded(topicctl, schema, body, expected):
    write_message(schema, body)
    assert topicctl.json("file", "cat", "--data", "in.mcap")["data"] == expected


def test_a_missing_nested_type_is_named(topicctl):
    write_message(("a/msg/T", "ros2msg", "geo/Point p\n"), b"\7")
    assert "unknown type 'geo/Point'" in topicctl("file", "cat", "in.mcap", status=1).stderr
