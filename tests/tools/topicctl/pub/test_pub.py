# SPDX-License-Identifier: MIT
"""topicctl pub."""

import os
import random
import signal
import time
from pathlib import Path

import pytest


def make_numbered_lines(count):
    return "".join(f"{n}\n" for n in range(count))


@pytest.mark.parametrize("echo_args", [[], ["--policy", "block", "--depth", 50]])
def test_pipeline_loses_no_messages(run_pipeline, echo_args):
    text = make_numbered_lines(20000)
    assert run_pipeline(echo_args, ["--lines"], input=text).stdout == text


def test_raw_lines_of_any_size_arrive_unchanged(run_pipeline):
    rng = random.Random(6)
    sizes = [rng.choice([0, 1, 80, 81, 4096, 70000]) for _ in range(60)]
    lines = [rng.randbytes(size).replace(b"\n", b"\r") for size in sizes] + [b"no newline"]
    data = b"\n".join(lines)
    echo = run_pipeline(["--json", "--hex"], ["--lines", "--raw"], input=data, text=False)
    assert [bytes.fromhex(message["hex"]) for message in echo.json_lines()] == lines


def test_file_is_published_as_one_message(run_pipeline):
    payload = random.Random(1).randbytes(1 << 20)
    Path("frame").write_bytes(payload)
    echo = run_pipeline(["--raw"], ["--file", "frame", "--count", 2])
    assert echo.stdout_bytes == 2 * payload


def test_json_lines_accept_bom_and_crlf_and_stop_at_invalid_json(topicctl):
    echo = topicctl.start("echo", "t", "--count", 2)
    data = b'\xef\xbb\xbf{"a": 1}\r\n \r\n[2]\r\n{oops\r\n3\r\n'
    pub = topicctl("pub", "t", "--lines", "--encoding", "json", input=data, text=False, status=1)
    assert b"standard input, line 4: " in pub.stderr
    assert echo.wait().stdout == '{"a":1}\n[2]\n'


def test_stalled_subscriber_is_reported_and_both_commands_fail(topicctl, suspend_process):
    echo = suspend_process(topicctl.start("echo", "t", "--active", "--depth", 3, "--name", "slow"))
    args = ["--lines", "--close", "--patience", "50ms", "--json"]
    pub = topicctl("pub", "t", *args, input=make_numbered_lines(10), status=1)
    assert '"published":10,"rejected":7' in pub.stdout
    assert f"'slow' (pid {echo.process.pid}) has rejected 7" in pub.stderr
    echo.stop(status=1, number=signal.SIGCONT)
    assert echo.stdout == make_numbered_lines(3)
    assert "lost 7 messages at the end" in echo.stderr


def test_pub_waits_for_a_blocking_subscriber_until_the_timeout(topicctl, suspend_process):
    suspend_process(topicctl.start("echo", "t", "--policy", "block", "--depth", 2))
    pub = topicctl("pub", "t", "x", "--count", 5, "--timeout", "100ms", "--json", status=1)
    assert '"published":2,"rejected":0' in pub.stdout
    assert "publish message 3 on 't'" in pub.stderr


def test_wait_subscribers_counts_watchers(topicctl):
    pub = topicctl.start("pub", "t", "hello", "--wait-subscribers", 1, ready=None)
    topicctl("wait", "t")
    assert topicctl("echo", "t", "--count", 1).stdout == "hello\n"
    pub.wait()
    assert "timed out" in topicctl("pub", "t", "x", "-w", 1, "-t", "10ms", status=1).stderr
    assert "nobody is subscribed" in topicctl("pub", "t", "x").stderr


def test_latched_value_reaches_subscribers_that_request_history(topicctl):
    pub = topicctl.start("pub", "t", "idle", "--latch")
    assert topicctl("echo", "t", "--history", 1, "--count", 1).stdout == "idle\n"
    assert "no message on 't'" in topicctl("echo", "t", "--timeout", "50ms", status=1).stderr
    pub.stop()
    assert topicctl.json("list") == []


def test_pub_uses_the_schema_of_an_existing_topic(topicctl):
    Path("Speed.msg").write_text("int16 value\n")
    echo = topicctl.start("echo", "t", "--active", "--json")
    topicctl("pub", "t", "{}", "--schema", "Speed.msg")
    topicctl("pub", "t", '{"value": -3}')
    assert "valeu" in topicctl("pub", "t", '{"valeu": 1}', status=1).stderr
    topicctl("pub", "t", "?", "--raw", "--close")
    first, second, undecodable = echo.wait().json_lines()
    assert (first["data"], second["data"], undecodable["hex"]) == (
        {"value": 0},
        {"value": -3},
        "3f",
    )
    assert "message 2 is shown as hex" in echo.stderr


def test_pub_finds_nested_types_in_include_and_ament_paths(topicctl):
    for directory, name in [("far/geo/msg", "Point"), ("ros/share/std/msg", "Mark")]:
        Path(directory).mkdir(parents=True)
        Path(directory, f"{name}.msg").write_text("int8 x 4\n")
    Path("Goal.msg").write_text("geo/Point p\nstd/Mark m\n")
    echo = topicctl.start("echo", "t", "--active", "--json")
    environment = os.environ | {"AMENT_PREFIX_PATH": "ros"}
    topicctl("pub", "t", "{}", "--schema", "Goal.msg", "-I", "far", "--close", env=environment)
    assert [line["data"] for line in echo.wait().json_lines()] == [{"p": {"x": 4}, "m": {"x": 4}}]


def test_lines_option_rejects_multiline_json(topicctl):
    result = topicctl("pub", "t", "--encoding", "json", "--lines", input='{\n"a": 1}', status=1)
    assert (
        "line 1: invalid JSON: unexpected end of input; --lines requires one message per line"
        in result.stderr
    )


def test_invalid_input_is_rejected(topicctl):
    assert "No such file" in topicctl("pub", "t", "--file", "absent", status=1).stderr
    assert "cannot be combined with" in topicctl("pub", "t", "x", "--lines", status=2).stderr
    Path("Speed.msg").write_text("int16 value\n")
    args = ["--raw", "--schema", "Speed.msg", "--encoding", "struct", "--lines"]
    oversized = topicctl("pub", "t", *args, "--file", "/dev/zero", status=1)
    assert "message 1 is longer than the limit of 2 bytes" in oversized.stderr


def test_source_times_are_unix_time_by_default(run_pipeline):
    start_ns = time.time_ns()
    (message,) = run_pipeline(["--json"], ["x"]).json_lines()
    assert message["clock"] == "unix" and start_ns < message["source_time"] < time.time_ns()


def test_pub_does_not_prevent_another_publisher_from_starting(topicctl, start_helper):
    topicctl.start("echo", "t", "--active")
    pub = topicctl.start("pub", "t", "oops", "--latch")
    start_helper("private", "t")
    assert "no longer latched" in pub.wait(1).stderr
    assert topicctl.json("info", "t")["mode"] == "0600"


def test_pub_does_not_replace_a_topic_that_has_no_publisher(topicctl, start_helper):
    topicctl.start("echo", "t", "--active")
    publisher = start_helper("private", "t")
    topicctl("wait", "t", "--subscribers", 1)
    publisher.stop(status=None)
    topicctl("pub", "t", "x")
    assert topicctl.json("info", "t")["mode"] == "0600"


def test_several_stalled_subscribers_are_each_reported_once(topicctl, suspend_process):
    for depth in (2, 4):
        suspend_process(topicctl.start("echo", "t", "--depth", depth, "--name", f"slow{depth}"))
    pub = topicctl("pub", "t", "x", "--count", 9, "--patience", "200ms", "--timeout", "1ms")
    assert pub.stderr.count("'slow2'") == pub.stderr.count("'slow4'") == 1
