# SPDX-License-Identifier: MIT
"""Source times through record and play, on each clock, and steps of the wall clock."""

import os
import time
from pathlib import Path

import pytest
from recording import mcap_files
from recording.mcap_files import SECOND_NS

HOUR_NS = 3600 * SECOND_NS
CLONE_NEWTIME = 0x80  # os defines it only if Python was built with recent headers

pytestmark = pytest.mark.skipif(
    "TOPICDEV_KERNEL" not in os.environ, reason="clocks are changed only in a guest"
)


def enter_time_namespace():
    os.unshare(CLONE_NEWTIME)
    Path("/proc/self/timens_offsets").write_text("monotonic 500000 0")
    os.setns(os.open("/proc/self/ns/time_for_children", os.O_RDONLY))


@pytest.mark.parametrize(
    ("preexec_fn", "options"),
    [(None, []), (enter_time_namespace, ["--native"])],
    ids=["host", "namespace"],
)
def test_source_times_are_stored_as_unix_time_and_played_unchanged(
    topicctl, peer, preexec_fn, options
):
    start_time = time.time_ns()
    recorder = topicctl.start("record", "-a", "-o", "out.mcap", *options, preexec_fn=preexec_fn)
    source_times = {
        "unix": [time.time_ns()],
        "monotonic": [time.monotonic_ns()],
        # The device restarts after two messages, and one message has no source time.
        "device": [HOUR_NS, HOUR_NS + 7, 0, 5],
    }
    for clock, times in source_times.items():
        peer(
            f"open {clock} clock={clock}", *(f"stamp {clock} {t}" for t in times), f"close {clock}"
        )
    recorder.stop()
    end_time = time.time_ns()

    messages = mcap_files.read_messages("out.mcap")
    assert len(messages) == 6
    for _, channel, message in messages:
        assert start_time < message.log_time < end_time
        assert start_time < message.publish_time < end_time
        needs_format_2 = not options or "topicdev.clock_offset" in channel.metadata
        assert channel.metadata["topicdev.format"] == ("2" if needs_format_2 else "1")

    peer(*(f"subscribe {clock} 8" for clock in source_times))
    topicctl("play", "out.mcap", "--fast", preexec_fn=preexec_fn)
    for clock, times in source_times.items():
        assert [message.source_time for message in peer.receive(clock, len(times))] == times
        assert peer.get_contract(clock)["clock"] == clock
    assert (
        "two different clocks" in topicctl("play", "out.mcap", "-m", "unix=device", status=1).stderr
    )


def test_device_clock_that_keeps_jumping_uses_a_bounded_number_of_channels(topicctl, peer):
    times = [i * HOUR_NS for i in range(1, 101)]
    recorder = topicctl.start("record", "a", "-o", "out.mcap")
    peer("open a clock=device", *(f"stamp a {t}" for t in times), "close a")
    recorder.stop()
    assert len(mcap_files.read_summary("out.mcap").channels) == 65
    peer("subscribe a 100")
    topicctl("play", "out.mcap", "--fast")
    assert [message.source_time for message in peer.receive("a", 100)] == times


def test_wall_clock_step_is_reported_and_does_not_affect_log_times(topicctl, peer):
    recorder = topicctl.start("record", "a", "-o", "out.mcap")
    peer("open a", "count a 1 8 0")
    time.clock_settime_ns(time.CLOCK_REALTIME, time.time_ns() - HOUR_NS)
    try:
        recorder.wait_for("the wall clock was set back by")
        peer("count a 1 8 0")
        recorder.stop()
    finally:
        time.clock_settime_ns(time.CLOCK_REALTIME, time.time_ns() + HOUR_NS)
    first, second = (log_time for _, log_time, _ in mcap_files.read_tuples("out.mcap"))
    assert 0 < second - first < 600 * SECOND_NS
    ((name, entries),) = mcap_files.read_metadata("out.mcap")
    assert name == "topicdev.clock_step"
    assert abs(int(entries["step_ns"]) + HOUR_NS) < 60 * SECOND_NS
    assert first < int(entries["log_time"]) < second
    assert "Clock step: back by" in topicctl("file", "info", "out.mcap").stdout
