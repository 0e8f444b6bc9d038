# SPDX-License-Identifier: MIT
"""topicctl play, with the kernel module, mostly on files that PyPI's mcap wrote."""

import fcntl
import json
import os
import pty
import random
import re
import shlex
import signal
import subprocess
import termios
import time
from pathlib import Path

import pytest
from recording import mcap_files
from recording.mcap_files import (
    EPOCH_NS,
    SECOND_NS,
    write_file,
)
from waiting import TIMEOUT_S, wait_until

MS_NS = SECOND_NS // 1000


def make_messages(count, interval, topics="a"):
    return [(topics[i % len(topics)], EPOCH_NS + i * interval, b"%d" % i) for i in range(count)]


def play_and_count(topicctl, *args, **run_options):
    topics = topicctl.json("play", *args, **run_options)["topics"]
    return {topic["topic"]: topic["messages"] for topic in topics}


@pytest.mark.parametrize(("interval", "rate"), [(50 * MS_NS, 1), (3600 * SECOND_NS, 72_000)])
def test_source_times_are_preserved_and_rate_scales_delays(topicctl, peer, interval, rate):
    messages = make_messages(8, interval)
    peer("subscribe a 16")
    topicctl("play", "-f", write_file("in.mcap", messages), "--rate", rate, "--start", "1ns")
    received = peer.receive("a", 7)
    assert [("a", m.source_time, m.data) for m in received] == messages[1:]


@pytest.mark.parametrize("rate", [0.5, 4])
def test_no_message_is_published_early(topicctl, peer, rate):
    peer("subscribe a 16")
    write_file("in.mcap", make_messages(6, int(50 * MS_NS * rate)))
    player = topicctl.start("play", "in.mcap", "--rate", rate, "--paused", stdin=subprocess.PIPE)
    start = time.monotonic_ns()
    player.process.communicate(b" ")
    for i, message in enumerate(peer.receive("a", 6)):
        assert message.publish_time - start >= i * 50 * MS_NS


def test_topic_selection_time_range_and_remapping(topicctl, peer):
    write_file("in.mcap", make_messages(40, SECOND_NS, "abcd"))
    peer("subscribe x 16")
    options = ["-e", "[abc]", "-x", "b", "--start", "10", "--end", "20", "-m", "a:=x", "--fast"]
    assert play_and_count(topicctl, "in.mcap", *options) == {"x": 3, "c": 3}
    assert peer.receive_payloads("x", 3) == [b"12", b"16", b"20"]


def test_loop_repeats_until_interrupted(topicctl, peer):
    peer("subscribe a 4")
    player = topicctl.start(
        "play", write_file("in.mcap", make_messages(3, MS_NS)), "--loop", "--fast"
    )
    assert peer.receive_payloads("a", 8) == [b"0", b"1", b"2", b"0", b"1", b"2", b"0", b"1"]
    player.stop()


def test_waiting_for_subscribers(topicctl, peer):
    write_file("in.mcap", make_messages(4, MS_NS, "ab"))
    player = topicctl.start("play", "in.mcap", "-w", "1", ready="waiting for 1 subscriber on a")
    peer("subscribe a 4")
    player.wait_for("on b")
    peer("subscribe b 4")
    player.wait()
    assert peer.receive_payloads("a", 2) + peer.receive_payloads("b", 2) == [b"0", b"2", b"1", b"3"]


def test_fast_waits_for_a_full_queue_and_timed_playback_reports_rejections(topicctl, peer):
    messages = [("a", EPOCH_NS, i.to_bytes(8, "little") * (1 + i % 2 * 999)) for i in range(100)]
    write_file("in.mcap", messages)
    peer("subscribe a 3")
    player = topicctl.start("play", "in.mcap", "--fast")
    assert peer.receive_payloads("a", 100) == [data[:8] for *_, data in messages]
    player.wait()
    assert "full queues rejected 97 messages" in topicctl("play", "in.mcap").stderr


def test_keys_on_a_terminal_step_pause_and_quit(topicctl, peer):
    def set_controlling_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    peer("subscribe a 4")
    write_file("in.mcap", make_messages(5, 3600 * SECOND_NS))
    master_fd, slave_fd = pty.openpty()
    settings = termios.tcgetattr(slave_fd)
    terminal_options = {"stdin": slave_fd, "stderr": slave_fd, "start_new_session": True}
    player = topicctl.start(
        "play",
        "in.mcap",
        "--json",
        ready=None,
        preexec_fn=set_controlling_terminal,
        **terminal_options,
    )
    assert peer.receive_payloads("a", 1) == [b"0"]
    for expected in (b"1", b"2"):
        os.write(master_fd, b"s")
        assert peer.receive_payloads("a", 1) == [expected]
    for key, status in ((b"+", b"paused   2h00m00s of 4h00m00s  at 2x"), (b" ", b"playing  2h")):
        os.write(master_fd, key)
        output = b""
        while status not in output:
            output += os.read(master_fd, 4096)
    os.write(master_fd, b"q")
    assert json.loads(player.wait().stdout)["messages"] == 3
    assert termios.tcgetattr(slave_fd) == settings
    os.close(master_fd)
    os.close(slave_fd)


@pytest.mark.parametrize(
    "channel_metadata",
    [
        {"topicdev.format": "1", "topicdev.history": "2"},
        {"offered_qos_profiles": "- history: 1\n  depth: 2\n  reliability: 1\n  durability: 1"},
    ],
    ids=["topicctl", "rosbag2"],
)
def test_latched_values_are_restored_after_a_seek(topicctl, peer, channel_metadata):
    maps = [("map", EPOCH_NS + t * SECOND_NS, b"m%d" % t) for t in (0, 1, 499, 600)]
    write_file(
        "in.mcap",
        maps + make_messages(7, 100 * SECOND_NS),
        {"map": channel_metadata},
        chunk_size=50,
    )
    peer("subscribe map 8")
    assert play_and_count(topicctl, "in.mcap", "--start", "500", "--fast") == {"map": 3, "a": 2}
    assert peer.receive_payloads("map", 3) == [b"m1", b"m499", b"m600"]


def test_a_rosbag2_topic_with_several_publishers_gets_all_their_values(topicctl):
    qos = {"offered_qos_profiles": "- depth: 1\n  durability: transient_local\n" * 2}
    write_file(
        "in.mcap", [*make_messages(3, MS_NS, "s"), ("a", EPOCH_NS + 9 * SECOND_NS, b"")], {"s": qos}
    )
    assert play_and_count(topicctl, "in.mcap", "--start", "9") == {"s": 3, "a": 1}


def test_each_publishers_latched_value_survives_a_split_and_a_seek(topicctl, peer):
    def read_tf_payloads(*args):
        lines = topicctl.json_lines("file", "cat", "--data", "-t", "tf", *args)
        return [line["data"] for line in lines]

    recorder = topicctl.start("record", "-a", "-o", "out.mcap", "-c", "none", "--split-size", "40K")
    open_command = "open tf encoding=text history=1 multi_publisher=1"
    for payloads in ([b"arm"], [b"old leg", b"leg"]):
        peer(open_command)
        peer.publish("tf", *payloads)
    peer("close tf", "open a", "count a 12 9000 0", "close a")
    peer("open other history=1", "count other 1 30000 0", "count other 1 30000 0", "end other")
    assert "later parts omit the largest" in recorder.stop().stderr
    parts = sorted(Path().glob("out_*.mcap"))
    assert len(parts) > 3
    assert all(part.stat().st_size <= 40 << 10 for part in parts)

    assert mcap_files.read_payloads(parts[-1])["tf"] == [b"arm", b"leg"]
    assert read_tf_payloads(*parts) == ["arm", "old leg", "leg"]
    topicctl("file", "recover", parts[1], "-o", "saved.mcap")
    assert read_tf_payloads("saved.mcap") == ["arm", "leg"]
    assert read_tf_payloads(parts[0], "saved.mcap") == ["arm", "old leg", "leg"]

    start = mcap_files.read_tuples(parts[2])[-1][1] - mcap_files.read_tuples(parts[0])[0][1]
    peer("subscribe x 8")
    seek = ["--start", f"{start}ns", "--remap", "tf=x", "--fast", "--force"]
    assert play_and_count(topicctl, *parts, *seek)["x"] == 2
    assert peer.receive_payloads("x", 2) == [b"arm", b"leg"]


def test_domain_with_publishers_is_refused(topicctl, peer, domain):
    write_file("in.mcap", make_messages(2, MS_NS))
    peer("open wheels")
    stderr = topicctl("play", "in.mcap", status=1).stderr
    assert "wheels has a publisher" in stderr
    assert "--domain" in stderr
    assert play_and_count(topicctl, "in.mcap", "--domain", f"{domain}-replay") == {"a": 2}
    assert play_and_count(topicctl, "in.mcap", "--force") == {"a": 2}


def test_each_topic_that_cannot_be_opened_is_named_and_the_others_play(topicctl, peer):
    write_file("in.mcap", make_messages(3, MS_NS, "abc"))
    peer("subscribe a 4", "open b encoding=json", "open c")
    stderr = topicctl("play", "in.mcap", "--force", status=1).stderr
    assert "play b: " in stderr
    assert "play c: " in stderr
    assert stderr.count("1 message could not be played") == 2
    assert peer.receive_payloads("a", 1) == [b"0"]


def test_truncated_file_plays_its_intact_chunks(topicctl):
    original = Path(write_file("in.mcap", make_messages(30, MS_NS), chunk_size=200)).read_bytes()
    truncated_chunk = mcap_files.read_summary("in.mcap").chunk_indexes[3]
    Path("in.mcap").write_bytes(original[: truncated_chunk.chunk_start_offset + 60])
    assert play_and_count(topicctl, "in.mcap", status=1) == {
        "a": (truncated_chunk.message_start_time - EPOCH_NS) // MS_NS
    }


def test_record_play_record_round_trip(topicctl, peer):
    def read_contents(path):
        return [
            (c.topic, c.metadata, m.publish_time, m.data)
            for _, c, m in mcap_files.read_messages(path)
        ]

    rng = random.Random(4)
    recorder = topicctl.start("record", "-a", "-o", "one.mcap", "--split-size", "100K")
    peer("open a", "open b type=Blob max_size=2000000 history=2 mode=0640", "open c type=Old")
    for size in (0, 1, 80, 81, 4096, 1_500_000, 7):
        peer.publish("a", rng.randbytes(size % 5000))
        peer.publish("b", rng.randbytes(size))
    peer("count c 2 8 0", "close c", "open c type=New", "count c 2 8 0")
    peer("count a 500 24 0", "close a", "close b", "close c")
    recorder.stop()

    parts = sorted(Path().glob("one_*.mcap"))
    assert len(parts) > 1
    recorder = topicctl.start("record", "-a", "--depth", "16", "-o", "two.mcap")
    topicctl("play", *parts, "--fast")
    recorder.stop(number=signal.SIGTERM)
    assert len(read_contents("two.mcap")) == 518
    topicctl("file", "filter", *parts, "-o", "one.mcap")
    assert read_contents("two.mcap") == read_contents("one.mcap")


def test_the_commands_in_the_manual_work(topicctl, peer):
    manual = (Path(__file__).parents[4] / "docs/recording.md").read_text()
    record, *others = map(shlex.split, re.findall(r"\| `topicctl (.*)` \|", manual))
    recorder = topicctl.start(*record)
    peer("open imu", "open camera/left", "count imu 1 8 0", "count camera/left 1 8 0")
    peer("close imu", "close camera/left", "subscribe imu 4")
    recorder.stop()
    assert list(mcap_files.read_payloads("run.mcap")) == ["imu"]

    write_file("long.mcap", [("imu", EPOCH_NS + t * SECOND_NS, b"") for t in (0, 330, 400)])
    for command in others:
        if "--start" in command:
            os.replace("long.mcap", "run.mcap")
        topicctl(*command)
    assert len(mcap_files.read_messages("cut.mcap")) == 1
    assert len(mcap_files.read_messages("saved.mcap")) == 3


def test_leading_slash_is_ignored_in_channels_and_remaps(topicctl, peer):
    write_file("in.mcap", make_messages(4, MS_NS, ["/a", "a", "/b", "c"]))
    peer("subscribe a 4")
    remaps = ["-m", "b=/x", "-m", "/c:=y"]
    assert play_and_count(topicctl, "in.mcap", *remaps) == {"a": 2, "x": 1, "y": 1}
    assert peer.receive_payloads("a", 2) == [b"0", b"1"]


def test_fast_play_waits_for_a_subscriber_to_drain_a_replaced_topic(topicctl, peer):
    recorder = topicctl.start("record", "a", "-o", "out.mcap")
    for max_size in (1000, 2000, 3000):
        peer(f"open a max_size={max_size}")
        peer.publish("a", b"%d" % max_size)
        peer("close a")
    recorder.stop()

    peer("subscribe a 8")
    player = subprocess.Popen(topicctl.argv("play", "out.mcap", "--fast"))
    wait_until(lambda: peer.count_queued("a"))
    # Longer than play waits for the subscribers of both replacements without --fast.
    with pytest.raises(subprocess.TimeoutExpired):
        player.wait(timeout=2.5)
    assert peer.receive_payloads("a", 3) == [b"1000", b"2000", b"3000"]
    assert player.wait(timeout=TIMEOUT_S) == 0
