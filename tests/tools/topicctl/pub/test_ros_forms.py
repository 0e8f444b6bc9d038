# SPDX-License-Identifier: MIT
"""The forms and options of `ros2 topic pub` and `ros2 topic echo`."""

import csv
import signal
import time
from pathlib import Path

import pytest

TYPE = "demo_msgs/msg/Goal"
VALUES = """{header: {frame_id: 'a,"b'}, x: 0.5, ids: [1, 2, 3]}"""


@pytest.fixture(autouse=True)
def definitions(topicctl):
    """Writes the definitions in the working directory, which the topicctl fixture sets."""
    for path, text in [
        ("std_msgs/msg/Header.msg", "builtin_interfaces/Time stamp\nstring frame_id\n"),
        (f"{TYPE}.msg", "std_msgs/Header header\nfloat64 x\nint32[] ids\n"),
    ]:
        Path(path).parent.mkdir(parents=True)
        Path(path).write_text(text)


def test_times_waits_for_a_subscriber_and_stamps_each_message(topicctl):
    args = ["-t", 3, "-r", "50Hz", "-p", 2, "--node-name", "teleop", "--close"]
    pub = topicctl.start("pub", "/t", "demo_msgs/Goal", "{header: auto, x: 1}", *args, ready="-w 0")
    assert topicctl.json("info", "t")["endpoints"][0]["node"] == "teleop"
    start_ns = time.time_ns()
    messages = topicctl.json_lines("echo", "/t", "demo_msgs/Goal")
    stamps = [m["data"]["header"]["stamp"] for m in messages]
    times = [stamp["sec"] * 10**9 + stamp["nanosec"] for stamp in stamps]
    assert start_ns < times[0] < times[1] < times[2] < time.time_ns() and len(times) == 3
    assert [line[:15] for line in pub.wait().stdout.splitlines()] == ["publishing #2: "]


def test_type_without_values_repeats_the_default_message(topicctl):
    topicctl.start("pub", "t", TYPE, ready=None)
    assert topicctl("echo", "t", "--field", "x", "-n", 2).stdout == "0\n0\n"


def test_echo_formats(topicctl):
    latched = ["--qos-durability", "transient_local"]
    topicctl.start(
        "pub", "-1", "-w", 0, "t", TYPE, VALUES, *latched, "--keep-alive", "1h", ready=None
    )

    def echo(*args):
        return topicctl("echo", "t", "--once", *latched, *args).stdout

    assert list(csv.reader([echo("--csv")])) == [["0", "0", 'a,"b', "0.5", "1", "2", "3"]]
    assert echo("--no-arr", "--no-str").endswith(
        '  frame_id: "<string, length: 4>"\nx: 0.5\nids: "<array, length: 3>"\n---\n'
    )
    assert echo("--no-arr", "--field", "ids.[2]") == "3\n"
    assert echo("-l", 2, "--flow-style").endswith(
        '"frame_id":"a,... 2 more"},"x":0.5,"ids":[1,2,"... 1 more"]}\n---\n'
    )


def test_yaml_file_publishes_each_document_of_echo(topicctl, run_pipeline):
    Path("in.yaml").write_bytes(
        b"\xef\xbb\xbf# goals\r\n---\r\nx: 1\r\nids:\r\n- 7\r\n---\r\n\r\n--- {x: 2}\r\n...\r\nx: 3"
    )
    first = run_pipeline(["-f"], ["--yaml-file", "in.yaml", "--type", TYPE]).stdout
    assert [line for line in first.splitlines() if line[0] == "x"] == ["x: 1", "x: 2", "x: 3"]
    assert run_pipeline([], ["--yaml-file", "-", "--type", TYPE], input=first).stdout == first
    args = ["--yaml-file", "-", "--type", TYPE]
    failure = topicctl("pub", "t", *args, input="x: 1\n---\ny: 2\n", status=1)
    assert "document 2: field 'y'" in failure.stderr


def test_best_effort_losses_are_not_failures(topicctl, suspend_process):
    sensor = suspend_process(topicctl.start("echo", "t", "--qos-profile", "sensor_data"))
    args = ["--active", "--qos-depth", 2, "--no-lost-messages"]
    quiet = suspend_process(topicctl.start("echo", "t", *args))
    args = ["--lines", "--close", "--qos-reliability", "best_effort"]
    topicctl("pub", "t", *args, input="\n".join("1234567"))
    assert sensor.stop(number=signal.SIGCONT).stdout.split() == list("34567")
    assert quiet.stop(number=signal.SIGCONT).stdout == "1\n2\n" and "lost" not in quiet.stderr


def test_a_common_type_needs_no_definition(topicctl):
    topicctl.start("pub", "t", "geometry_msgs/msg/Pose", "{position: {x: 0.5}}", ready=None)
    pose = topicctl.json_lines("echo", "t", "--once")[0]["data"]
    assert (pose["position"]["x"], pose["orientation"]["w"]) == (0.5, 1)


def test_a_type_without_a_definition_is_refused(topicctl):
    error = topicctl("pub", "t", "--type", "absent_msgs/msg/Twist", "{}", status=1).stderr
    assert "find the type 'absent_msgs/msg/Twist'" in error and "--schema" in error


def test_waiting_pub_takes_the_type_of_a_later_subscriber(topicctl, start_helper, suspend_process):
    pub = topicctl.start("pub", "t", "{x: 1}", "-w", 1, ready="to use its type")
    suspend_process(pub)
    subscriber = start_helper("typed", "t")
    pub.stop(number=signal.SIGCONT)
    subscriber.wait_for("received 8 bytes")


def test_waiting_pub_reaches_a_later_recorder(topicctl):
    pub = topicctl.start("pub", "t", '{"x": 1}', "-w", 1, ready="to use its type")
    recorder = topicctl.start("record", "t", "-o", "t.mcap")
    pub.wait()
    recorder.stop()
    assert len(topicctl.json_lines("file", "cat", "t.mcap")) == 1
