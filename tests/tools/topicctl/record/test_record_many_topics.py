# SPDX-License-Identifier: MIT
"""topicctl record -a on hundreds and thousands of topics, all of one user."""

import json
import resource
import signal

import pytest
from recording import mcap_files
from recording.mcap_files import (
    read_counters,
    read_losses,
)
from recording.recorder_control import suspend_recorder

MIB = 1 << 20
FINISH_TIMEOUT_S = 200
LISTENER_BACKLOG = 4096


@pytest.fixture(autouse=True)
def raise_file_limit():
    """Applies to the peer too, which starts later and has a descriptor for each topic."""
    original = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (16384, max(16384, original[1])))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, original)


def create_topics(peer, topic_count, message_count):
    """Publishes on each topic as soon as it is created. Returns the names."""
    names = [f"t{i}" for i in range(topic_count)]
    peer(*(line for n in names for line in (f"open {n}", f"count {n} {message_count} 200 0")))
    return names


def finish_recording(recorder, status=0):
    recorder.process.send_signal(signal.SIGINT)
    recorder.process.send_signal(signal.SIGCONT)
    recorder.process.wait(FINISH_TIMEOUT_S)
    return recorder.wait(status)


def test_suspended_recorder_does_not_affect_other_subscribers(topicctl, peer):
    recorder = topicctl.start("record", "-a", "-c", "none", "-o", "out.mcap", "--json")
    suspend_recorder(recorder)
    names = create_topics(peer, 300, 1600)
    pool_bytes = sum(topic["pool_bytes"] for topic in topicctl.json("list"))
    print(f"300 * 1600 messages of 200 bytes take {pool_bytes // MIB} MiB")
    assert 300 * 1600 * 200 <= pool_bytes <= 2 * 300 * 1600 * 200

    peer(*(f"subscribe {name} 0" for name in names))
    peer(*(f"count {name} 20 200 0" for name in names))
    for name in names:
        received = [int.from_bytes(data[:8], "little") for data in peer.receive_payloads(name, 20)]
        assert received == list(range(1600, 1620))
    # An explicit depth with an explicit max_size reserves memory, or fails with ENOSPC.
    peer("open new max_size=1000000", "subscribe new 32", "count new 32 1000000 0")
    assert len(peer.receive("new", 32)) == 32

    summary = json.loads(finish_recording(recorder, None).stdout)
    print(f"recorded {summary['messages']} and lost {summary['lost']}")
    assert summary["messages"] + summary["lost"] == 300 * 1620 + 32
    assert summary["messages"] == mcap_files.read_summary("out.mcap").statistics.message_count


def test_3000_new_topics_are_all_published_and_recorded(topicctl, peer):
    recorder = topicctl.start("record", "-a", "-o", "out.mcap")
    names = create_topics(peer, 3000, 1)
    finish_recording(recorder)
    assert read_counters("out.mcap") == {name: [0] for name in names}


def test_300_topics_at_once_lose_no_first_message(topicctl, peer):
    recorder = topicctl.start("record", "-a", "-o", "out.mcap")
    suspend_recorder(recorder)
    names = create_topics(peer, 300, 2)
    finish_recording(recorder)
    assert read_counters("out.mcap") == {name: [0, 1] for name in names}


def test_topics_beyond_the_backlog_are_counted(topicctl, peer):
    recorder = topicctl.start("record", "-a", "--depth", "4", "-o", "out.mcap")
    suspend_recorder(recorder)
    names = create_topics(peer, LISTENER_BACKLOG + 7, 1)
    assert "too many topics were created at once" in finish_recording(recorder, 1).stderr
    assert read_counters("out.mcap") == {name: [0] for name in names[:LISTENER_BACKLOG]}
    assert read_losses("out.mcap") == dict.fromkeys(names[LISTENER_BACKLOG:], 1)
