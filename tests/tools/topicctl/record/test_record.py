# SPDX-License-Identifier: MIT
"""topicctl record, with the kernel module. PyPI's mcap reads the recorded files."""

import fcntl
import json
import os
import pty
import random
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from recording import mcap_files
from recording.mcap_files import (
    SECOND_NS,
    read_counters,
    read_losses,
)
from recording.recorder_control import resume_and_stop, suspend_recorder
from waiting import wait_until


def test_new_topics_start_at_message_zero_and_log_times_are_monotonic(topicctl, peer):
    names = [f"t{i}" for i in range(20)]
    start_time = time.time_ns()
    recorder = topicctl.start("record", "-a", "-o", "out.mcap")
    suspend_recorder(recorder)
    peer(*(f"open {name}" for name in names))
    peer(*(f"count {name} 2 200 0" for name in names * 3), "end t0", "close t1")
    assert "recorded 120 messages, lost 0" in resume_and_stop(recorder, 0).stderr

    messages = mcap_files.read_messages("out.mcap")
    assert [channel.topic for _, channel, _ in messages[::2]] == names * 3
    assert read_counters("out.mcap") == {name: list(range(6)) for name in names}
    times = [start_time, *(message.log_time for *_, message in messages), time.time_ns()]
    assert times == sorted(times)


def test_names_patterns_and_history(topicctl, peer):
    peer("open map history=2", "count map 5 8 0", "open cam/old history=1", "count cam/old 2 8 0")
    selection = ["map", "map", "silent", "cam/left", "-e", "^cam/", "-x", "right"]
    recorder = topicctl.start("record", *selection, "-o", "out.mcap", "--json")
    for name in ("cam/left", "cam/right", "other"):
        peer(f"open {name}", f"count {name} 2 8 0")
    recorder.stop(number=signal.SIGTERM)
    assert read_counters("out.mcap") == {"map": [3, 4], "cam/old": [1], "cam/left": [0, 1]}
    assert "nothing was published on silent" in recorder.stderr
    assert json.loads(recorder.stdout)["messages"] == 5


def test_more_topic_names_than_the_listener_limit(topicctl, peer):
    recorder = topicctl.start("record", *(f"t{i}" for i in range(300)), "-o", "out.mcap")
    peer("open t299", "open other", "count t299 2 8 0", "count other 2 8 0")
    recorder.stop()
    assert read_counters("out.mcap") == {"t299": [0, 1]}


@pytest.mark.parametrize("selection", ["-a", "a"])
def test_replacement_topics_are_recorded(topicctl, peer, selection):
    recorder = topicctl.start("record", selection, "-o", "out.mcap")
    peer("open a type=Old", "count a 2 8 0", "close a", "open a type=Old", "count a 1 8 0")
    peer("close a", "open a type=New", "count a 2 8 0", "end a", "open a type=Old", "count a 1 8 0")
    recorder.stop()
    found = [
        (c.metadata["topicdev.type"], m.sequence)
        for _, c, m in mcap_files.read_messages("out.mcap")
    ]
    assert found == [("Old", 0), ("Old", 1), ("Old", 0), ("New", 0), ("New", 1), ("Old", 0)]


def test_topics_with_huge_messages_or_little_memory_are_recorded_from_the_start(topicctl, peer):
    recorder = topicctl.start("record", "named", "-e", "found", "-o", "out.mcap")
    limits = {"named": "max_size=8000000", "found1": "max_size=8000000"}
    limits["found2"] = "max_size=65536 ceiling=4000000"
    for name, limit in limits.items():
        peer(f"open {name} {limit}", f"count {name} 3 60000 0")
    recorder.stop()
    assert read_counters("out.mcap") == {name: [0, 1, 2] for name in limits}


def test_recorded_plus_lost_equals_published(topicctl, peer):
    recorder = topicctl.start("record", "a", "b", "--depth", "10", "-o", "out.mcap")
    suspend_recorder(recorder)
    peer("open a", "open b", "count a 50 8 0", "count b 5 8 0")
    recorder.process.send_signal(signal.SIGCONT)
    wait_until(lambda: topicctl("file", "cat", "out.mcap", status=1).stdout.count("\n") == 15)
    suspend_recorder(recorder)
    peer("count a 30 8 0")
    stderr = resume_and_stop(recorder, 1).stderr
    assert read_counters("out.mcap") == {"a": [*range(10), *range(50, 60)], "b": list(range(5))}
    assert read_losses("out.mcap") == {"a": 60}
    assert "record a: lost 60 messages, recorded 20" in stderr
    assert topicctl.json("file", "info", "out.mcap")["lost"] == 60


def test_an_unreadable_topic_is_reported(topicctl, peer):
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        topicctl.path = shutil.copy(topicctl.path, directory)
        user = {"user": 65534, "group": os.stat("/dev/topic").st_gid}
        recorder = topicctl.start("record", "-a", "-o", f"{directory}/out.mcap", **user)
        peer("open secret mode=0600", "open public", "count secret 1 8 0", "count public 1 8 0")
        assert "record secret: " in recorder.stop(1).stderr
        assert read_counters(f"{directory}/out.mcap") == {"public": [0]}
        ((name, entries),) = mcap_files.read_metadata(f"{directory}/out.mcap")
    assert (name, list(entries)) == ("topicdev.unreadable", ["secret"])


@pytest.mark.parametrize(
    ("options", "count", "expect_loss"),
    [([], "1500 1000 1000", False), (["--buffer", "1M", "--depth", "8"], "200 50000 0", True)],
    ids=["one second at 1 kHz", "more than the buffer"],
)
def test_stalled_disk_does_not_block_the_publisher(topicctl, peer, options, count, expect_loss):
    os.mkfifo("disk")
    with open(os.open("disk", os.O_RDONLY | os.O_NONBLOCK), "rb") as disk:
        fcntl.fcntl(disk, fcntl.F_SETPIPE_SZ, 4096)
        os.set_blocking(disk.fileno(), True)
        recorder = topicctl.start("record", "a", "-c", "none", "-o", "disk", *options)
        peer("open a", f"count a {count}")
        recorder.process.send_signal(signal.SIGINT)
        Path("out.mcap").write_bytes(disk.read())
    recorder.wait(int(expect_loss))
    recorded, lost = read_counters("out.mcap")["a"], read_losses("out.mcap")["a"]
    assert len(recorded) + lost == int(count.split()[0])
    assert recorded == sorted(set(recorded))
    assert bool(lost) == expect_loss


def test_small_messages_between_frames_use_little_buffer_space(topicctl, peer):
    def is_queue_empty():
        return not any(end.get("queued") for end in topicctl.json("info", "a")["endpoints"])

    os.mkfifo("disk")
    with open(os.open("disk", os.O_RDONLY | os.O_NONBLOCK), "rb") as disk:
        os.set_blocking(disk.fileno(), True)
        recorder = topicctl.start("record", "a", "-c", "none", "-o", "disk", "--buffer", "20MiB")
        peer("open a")
        for _ in range(8):
            peer("count a 1 8 0", f"count a 1 {(2 << 20) - 56} 0")
            wait_until(is_queue_empty, "the recorder to empty its queue")
        recorder.process.send_signal(signal.SIGINT)
        Path("out.mcap").write_bytes(disk.read())
    recorder.wait()
    assert read_counters("out.mcap") == {"a": list(range(16))}


def test_file_is_recoverable_after_sigkill(topicctl, peer):
    recorder = topicctl.start("record", "a", "-o", "out.mcap")
    peer("open a", "count a 10 8 0")
    wait_until(lambda: topicctl("file", "cat", "out.mcap", status=1).stdout.count("\n") == 10)
    recorder.stop(-signal.SIGKILL, signal.SIGKILL)
    topicctl("file", "recover", "out.mcap", "-o", "saved.mcap")
    assert read_counters("saved.mcap") == {"a": list(range(10))}


def test_chunks_are_flushed_periodically(topicctl, peer):
    def measure_longest_chunk():
        recorder = topicctl.start("record", "a", "-o", "out.mcap", "--force")
        peer("count a 35 8 20")
        recorder.stop()
        chunks = mcap_files.read_summary("out.mcap").chunk_indexes
        return max(chunk.message_end_time - chunk.message_start_time for chunk in chunks)

    # A busy machine can delay a flush, so retry until one recording passes.
    peer("open a")
    wait_until(lambda: measure_longest_chunk() < 0.75 * SECOND_NS, "a recording with short chunks")


def test_full_disk_leaves_a_valid_file_with_loss_counts(topicctl, peer):
    os.mkdir("disk")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2500k", "small", "disk"], check=True)
    try:
        recorder = topicctl.start("record", "a", "-c", "none", "-o", "disk/out.mcap")
        suspend_recorder(recorder)
        peer("open a", "count a 100 50000 0")
        stderr = recorder.stop(1, signal.SIGCONT).stderr
        recorded, lost = read_counters("disk/out.mcap")["a"], read_losses("disk/out.mcap")["a"]
    finally:
        subprocess.run(["umount", "-l", "disk"], check=True)
    assert "write disk/out.mcap: No space left on device" in stderr
    assert recorded == list(range(100 - lost))
    assert 0 < lost < 100


def test_existing_file_is_overwritten_only_with_force(topicctl):
    for existing, options in (("out.mcap", []), ("out_002.mcap", ["--split-size", "1M"])):
        Path(existing).write_text("existing data")
        stderr = topicctl("record", "-a", "-o", "out.mcap", *options, status=1).stderr
        assert f"create {existing}: the file exists" in stderr
        assert Path(existing).read_text() == "existing data"
    topicctl("record", "a", "-o", "out.mcap", "--force", "--duration", "1ms")
    assert read_counters("out.mcap") == {}


def test_force_removes_every_part_of_an_older_recording(topicctl):
    for number in (1, 999, 1000, 1500):
        Path(f"out_{number:03}.mcap").touch()
    topicctl("record", "a", "-o", "out.mcap", "--force", "--split-size", "1M", "--duration", "1ms")
    assert sorted(os.listdir()) == ["metadata.yaml", "out_000.mcap"]


def test_splitting_by_size(topicctl, peer):
    payloads = [random.Random(i).randbytes(5000) for i in range(40)]
    recorder = topicctl.start("record", "a", "-c", "lz4", "-o", "out.mcap", "--split-size", "50kB")
    peer("open a")
    peer.publish("a", *payloads)
    recorder.stop()
    parts = sorted(Path().glob("out_*.mcap"))
    assert len(parts) > 4
    assert all(part.stat().st_size <= 50_000 for part in parts)
    assert [data for part in parts for data in mcap_files.read_payloads(part)["a"]] == payloads


def test_splitting_by_time(topicctl, peer):
    recorder = topicctl.start("record", "a", "-o", "out.mcap", "--split-time", "100ms")
    peer("open a")
    for _ in range(4):
        peer("count a 10 8 200")
        time.sleep(0.1)
    recorder.stop()
    parts = sorted(Path().glob("out_*.mcap"))
    assert read_counters(*parts) == {"a": list(range(40))}
    times = [[log_time for _, log_time, _ in mcap_files.read_tuples(part)] for part in parts]
    periods = [{(t - times[0][0]) // (SECOND_NS // 10) for t in part} for part in times]
    assert all(len(period) == 1 for period in periods)
    assert len(set.union(*periods)) == len(parts) > 2


def test_terminal_status_line_and_default_file_name(topicctl, peer):
    peer("open a history=3", "count a 3 8 0")
    master_fd, slave_fd = pty.openpty()
    recorder = topicctl.start("record", "a", ready=None, stderr=slave_fd)
    os.close(slave_fd)
    output = b""
    while b"1 topics  3 messages" not in output:
        output += os.read(master_fd, 4096)
    recorder.stop()
    os.close(master_fd)
    assert read_counters(*Path().glob("topics_2*_*.mcap")) == {"a": [0, 1, 2]}


def test_leading_slash_is_ignored_in_names_and_patterns(topicctl, peer):
    selection = ["/odom", "odom", "chatter", "-e", "^/camera/", "-x", "^/camera/right"]
    recorder = topicctl.start("record", *selection, "-o", "out.mcap")
    for name in ("odom", "/chatter", "camera/left", "camera/right"):
        peer(f"open {name}", f"count {name} 1 8 0")
    assert "nothing was published" not in recorder.stop().stderr
    assert read_counters("out.mcap") == {"odom": [0], "chatter": [0], "camera/left": [0]}


def test_publisher_restarts_with_other_settings_and_nothing_is_lost(topicctl, peer):
    recorder = topicctl.start("record", "a", "-o", "out.mcap")
    suspend_recorder(recorder)
    for max_size in (1000, 2000, 1000):
        peer(f"open a max_size={max_size} replace=0", "count a 2 200 0", "close a")
    assert topicctl.json("list") == []
    resume_and_stop(recorder, 0)
    assert read_counters("out.mcap") == {"a": [0, 1] * 3}


@pytest.mark.parametrize("command", ["close", "end"])
def test_losses_at_the_end_of_a_stream_are_counted(topicctl, peer, command):
    recorder = topicctl.start("record", "a", "--depth", "10", "-o", "out.mcap")
    suspend_recorder(recorder)
    peer("open a", "count a 50 8 0", f"{command} a")
    resume_and_stop(recorder, 1)
    assert mcap_files.read_metadata("out.mcap") == [("topicdev.lost", {"a": "40"})]


def test_sigterm_ends_a_recording_to_a_full_pipe(topicctl, peer):
    recorder = topicctl.start("record", "a", "-c", "none", "-o", "-", stdout=subprocess.PIPE)
    peer("open a", "count a 3 100000 0")
    stderr = recorder.stop(1, signal.SIGTERM).stderr
    recorder.process.stdout.close()
    assert "write -: the output is not being read" in stderr
    assert "record a: lost 3 messages, recorded 0" in stderr
