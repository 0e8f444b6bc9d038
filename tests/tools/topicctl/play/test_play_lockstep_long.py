# SPDX-License-Identifier: MIT
"""topicctl play --lockstep into several Python programs, which start slowly in a guest."""

from pathlib import Path

from play.test_play_lockstep import (
    select_events,
    select_times,
    start_node,
    start_python_node,
    take_log,
    write_input,
)
from recording.mcap_files import EPOCH_NS, SECOND_NS, read_messages

__all__ = ["start_node"]


def test_bindings_services_groups_and_the_recorder_follow_the_session(topicctl, start_node):
    recorder = topicctl.start("record", "left", "-o", "out.mcap")
    start_node("server", "V", "in", "left")
    start_node("client", "C", "in")
    for mode, name in (
        ("group", "G2"),
        ("group", "G1"),
        ("loop-group", "H2"),
        ("loop-group", "H1"),
    ):
        start_node(mode, name, "in")
    # Of the subscribers, the recorder has 1, the C programs 6, Python 6 and C++ 1.
    args = ("play", write_input(3), "--lockstep", "--timeout", "2min", "-w", 14)
    player = topicctl.start(*args, ready="waiting for")
    for mode in ("spin", "rate", "asyncio"):
        start_python_node(topicctl, mode)
    program = Path(topicctl.path).parents[1] / "tests/tools/topicctl/play/lockstep_cxx_node"
    topicctl.start(executable=program, ready=None)
    player.wait()

    log = take_log()
    inputs = [(1000 * i, f"{i}") for i in range(3)]
    outputs = [(1000 * i, f"{i}V") for i in range(3)]
    assert [row[0] for row in log] == sorted(row[0] for row in log)
    for name in ("spin", "asyncio", "cxx"):
        assert select_events(log, name, "message") == inputs, name
        assert select_times(log, name, "tick") == [750, 1500], name
    assert select_events(log, "spin", "synchronized") == outputs
    assert select_events(log, "asyncio", "iterated") == outputs
    assert select_times(log, "rate", "message")[:2] == [400, 1200]
    assert [time for time in select_times(log, "cxx", "cycle") if time] == [800, 1600]
    assert select_events(log, "C", "reply") == inputs
    assert select_times(log, "V", "request") == [0, 1000, 2000]
    for first, second in (("G1", "G2"), ("H1", "H2")):
        assert select_events(log, first, "message") == inputs
        assert select_events(log, second, "message") == []
    assert "wall clock" not in recorder.stop().stderr
    assert [message.log_time for _, _, message in read_messages("out.mcap")] == [
        EPOCH_NS + i * SECOND_NS for i in range(3)
    ]
