# SPDX-License-Identifier: MIT
"""topicctl play --lockstep, into the programs of lockstep_node.c, and the errors of play."""

import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from mcap.writer import Writer
from recording.mcap_files import EPOCH_NS, SECOND_NS, write_file
from waiting import wait_until

MS_NS = SECOND_NS // 1000

# Both sides of the diamond read "in". The two loops differ only in their command lines.
PIPELINE = [
    ("node", "L", "in", "left"),
    ("loop", "R", "in", "right"),
    ("loop", "Q", "in"),
    ("sink", "S", "in"),
    ("rate", "T", "in"),
    ("external", "E", "in"),
    ("loop-poll", "P", "left"),
]
PIPELINE_SUBSCRIBER_COUNT = len(PIPELINE) + 6


@pytest.fixture
def start_node(topicctl):
    program = Path(topicctl.path).parents[1] / "tests/tools/topicctl/play/lockstep_node"
    return lambda *args, **options: topicctl.start(*args, executable=program, **options)


def start_python_node(topicctl, mode):
    script = Path(__file__).with_name("lockstep_node.py")
    # Python finds its libraries through argv[0], which would be topicctl.
    return topicctl.start(sys.executable, script, mode, executable="/usr/bin/env", ready=None)


def write_input(count=4, topics=("in", "unread")):
    """Writes one message a second on each topic."""
    messages = [(t, EPOCH_NS + i * SECOND_NS, b"%d" % i) for i in range(count) for t in topics]
    return write_file("in.mcap", messages)


def take_log():
    """Returns (time in ms, program, event, payload, publish time in ms) tuples."""
    rows = [line.split() for line in Path("log").read_text().splitlines()]
    Path("log").unlink()
    return [
        ((int(now) - EPOCH_NS) / MS_NS, name, event, data, (int(published) - EPOCH_NS) / MS_NS)
        for now, name, event, data, published in rows
    ]


def select_events(log, name, event):
    return [(row[0], row[3]) for row in log if row[1:3] == (name, event)]


def select_times(log, name, event):
    return [time for time, _ in select_events(log, name, event)]


def test_a_diamond_with_timers_gives_one_result_in_any_start_order(topicctl, start_node):
    args = ("play", write_input(), "--lockstep", "--close", "--timeout", "2min", "--json")
    logs = []
    for run in range(4):
        if run % 2:
            player = topicctl.start(*args, "-w", PIPELINE_SUBSCRIBER_COUNT, ready=None)
            player.wait_for("waiting for")
        nodes = [start_node(*node) for node in random.Random(run).sample(PIPELINE, len(PIPELINE))]
        if not run % 2:
            player = topicctl.start(*args, ready=None)
        (summary,) = player.wait().json_lines()
        assert [topic.get("skipped") for topic in summary["topics"]] == [None, 4]
        for node in nodes:
            node.stop(status=None, number=signal.SIGKILL)
        # A cycle or a real-time tick may be in progress when the session begins.
        logs.append([row for row in take_log() if row[0] or row[3] != "-"])

    log = logs[0]
    assert logs == [log] * len(logs)
    assert [row[0] for row in log] == sorted(row[0] for row in log)
    assert select_events(log, "S", "message") == [
        (1000 * i, f"{i}{suffix}") for i in range(4) for suffix in ("L", "R", "")
    ]
    assert select_events(log, "S", "fused") == [(1000 * i, f"{i}R") for i in range(4)]
    assert select_events(log, "S", "synchronized") == [(1000 * i, f"{i}R") for i in range(4)]
    assert select_events(log, "P", "message") == [(1000 * i, f"{i}L") for i in range(4)]
    assert select_events(log, "E", "message") == [(1000 * i, f"{i}") for i in range(4)]
    assert select_times(log, "S", "tick") == list(range(250, 3001, 250))
    assert select_times(log, "S", "deadline") == [700, 1700, 2700]
    assert select_times(log, "Q", "timeout") == [600, 1600, 2600]
    assert select_times(log, "S", "end") == [3000]
    assert [(row[0], row[4]) for row in log if row[1:3] == ("T", "message")] == [
        (400, 0),
        (1200, 1000),
        (2400, 2000),
    ]


def test_a_node_that_stops_fails_the_replay_if_it_misses_messages(topicctl, start_node):
    start_node("node", "N", "in", "out")
    start_node("stop", "last", "out")
    topicctl("play", write_input(1), "--lockstep", "--timeout", "2min")

    start_node("stop", "early", "out")
    start_python_node(topicctl, "raise")
    args = ("play", write_input(3), "--lockstep", "--timeout", "2min", "-w", 4)
    errors = topicctl(*args, status=1).stderr.splitlines()
    assert len([line for line in errors if "missed 2 messages" in line]) == 2, errors
    assert any("'raise'" in line for line in errors)


def test_a_blocked_publisher_gives_its_turn_to_the_subscriber(topicctl, start_node):
    start_node("burst", "B", "in", "out")
    start_node("loop-block", "R", "out")
    topicctl("play", write_input(2), "--lockstep", "--timeout", "2min")
    assert select_events(take_log(), "R", "message") == [(0, "0B")] * 5 + [(1000, "1B")] * 5


def test_the_clock_continues_when_the_recording_loops(topicctl, start_node):
    start_node("node", "N", "in")
    player = topicctl.start(
        "play", write_input(2, ["in"]), "--lockstep", "--loop", "--timeout=2min"
    )
    wait_until(lambda: Path("log").read_text().count("\n") >= 5)
    player.stop()
    assert select_events(take_log(), "N", "message")[:5] == [
        (1000 * i, str(i % 2)) for i in range(5)
    ]


@pytest.mark.parametrize(
    ("mode", "expected"), [("die", "died: exit status 3"), ("hang", "did not finish within")]
)
def test_a_node_that_dies_or_hangs_is_named(topicctl, start_node, mode, expected):
    node = start_node(mode, "faulty", "in")
    timeout = "2s" if mode == "hang" else "2min"
    stderr = topicctl("play", write_input(), "--lockstep", "--timeout", timeout, status=1).stderr
    assert expected in stderr
    assert "'faulty'" in stderr
    assert f"pid {node.process.pid}" in stderr


def test_nodes_return_to_real_time_when_the_player_is_killed(topicctl, start_node):
    args = ("play", write_input(topics=["in"]), "--lockstep", "--paused", "-w", 8)
    args += ("--timeout", "2min")
    player = topicctl.start(*args, ready="waiting for", stdin=subprocess.PIPE)
    sink, rate = start_node("sink", "S", "in"), start_node("rate", "T", "in")
    assert "already has a lockstep session" in topicctl(*args, "--force", status=1).stderr
    player.wait_for("ready").process.stdin.write(b"s")
    player.process.stdin.flush()
    wait_until(lambda: "deadline" in Path("log").read_text())
    assert select_times(take_log(), "S", "deadline") == [700]
    assert "real time" not in sink.stderr + rate.stderr
    player.stop(-signal.SIGKILL, signal.SIGKILL)
    player.process.stdin.close()
    sink.wait_for("tick in real time").wait_for("deadline in real time")
    rate.wait_for("cycle in real time")
    topicctl("pub", "in", "live")
    rate.wait_for("message in real time")


def test_a_session_does_not_control_another_user(topicctl, start_node):
    sink = start_node("sink", "S", "in")
    with open(write_input(), "rb") as file:
        Path("in.mcap").chmod(0o644)
        path = f"/proc/self/fd/{file.fileno()}"
        options = {"user": 12345, "pass_fds": [file.fileno()]}
        options["group"] = Path("/dev/topic").stat().st_gid
        topicctl("play", path, "--lockstep", "-w", 0, **options)
    sink.wait_for("message in real time")
    assert take_log() == []


def test_the_guard_accepts_outputs_of_nodes_but_not_a_robot(topicctl, start_node):
    write_input(2, ["in", "out"])
    start_node("node", "N", "in", "out")
    start_node("node", "M", "out", "other")
    assert "out: not played" in topicctl("play", "in.mcap", "--lockstep").stderr
    assert select_events(take_log(), "M", "message") == [(0, "0N"), (1000, "1N")]

    topicctl.start("pub", "lidar", "scan", "--rate", 10, ready=None)
    topicctl("wait", "lidar", "--publishers", 1)
    assert "lidar has a publisher" in topicctl("play", "in.mcap", "--lockstep", status=1).stderr


@pytest.mark.parametrize("mode", ["--fast", "--lockstep"])
def test_a_refused_subscriber_is_named(topicctl, start_node, mode):
    start_node("loop-typed", "R", "in")
    stderr = topicctl(
        "play", write_input(1, ["in"]), mode, "-w", int(mode == "--fast"), status=1
    ).stderr
    assert "the subscriber 'loop'" in stderr


@pytest.mark.parametrize("mode", ["--fast", "--lockstep"])
def test_each_version_of_a_type_plays_in_its_turn(topicctl, start_node, mode):
    with open("in.mcap", "wb") as file:
        writer = Writer(file)
        writer.start()
        for version in range(2):
            schema = writer.register_schema("a/msg/X", "ros2msg", b"uint8 field%d" % version)
            channel = writer.register_channel("in", "cdr", schema)
            for time in range(2):
                writer.add_message(channel, EPOCH_NS + 2 * version + time, b"data", 0)
        writer.finish()
    node = start_node("loop", "R", "in")
    assert topicctl.json("play", "in.mcap", mode, "--close")["messages"] == 4
    assert (
        node.wait().stderr.count("message in real time")
        + len(select_events(take_log(), "R", "message"))
        == 4
    )


def test_a_topic_or_message_that_fails_does_not_stop_the_others(topicctl):
    long_name = "x" * 300
    messages = [(long_name, b"a"), ("small", b"too large"), ("small", b"ok"), ("other", b"b")]
    write_file(
        "in.mcap",
        [(topic, EPOCH_NS + i, data) for i, (topic, data) in enumerate(messages)],
        {"small": {"topicdev.format": "1", "topicdev.max_size": "4"}},
    )
    result = topicctl.json("play", "in.mcap", "--fast", status=1)
    assert {t["topic"]: (t["messages"], t.get("failed")) for t in result["topics"]} == {
        long_name: (0, 1),
        "small": (1, 1),
        "other": (1, None),
    }


def test_options_without_an_effect_are_refused(topicctl):
    write_input()
    for options in ("--lockstep --fast", "--lockstep --rate 2", "--timeout 1", "-m in=a -m in=b"):
        topicctl("play", "in.mcap", *options.split(), status=2)
    assert "--lockstep" in topicctl("play", "in.mcap", "--clock", status=2).stderr
    stderr = topicctl("play", "in.mcap", "-t", "in", "-m", "unread=a", status=1).stderr
    assert "not selected" in stderr
