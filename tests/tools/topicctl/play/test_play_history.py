# SPDX-License-Identifier: MIT
"""A late subscriber of a played topic gets the history of each recorded publisher."""

import time

from mcap.writer import Writer
from recording import mcap_files
from recording.mcap_files import SECOND_NS, write_file


def play_to_late_subscriber(topicctl, peer, message_count, *args):
    """Subscribes to tf after `message_count` messages were played, and returns its history."""
    # A message in the distant future keeps the player's publishers open.
    write_file("future.mcap", [("future", time.time_ns() + 3600 * SECOND_NS, b"")])
    peer("subscribe tf 64")
    player = topicctl.start("play", "future.mcap", *args, "--force")
    peer.receive("tf", message_count)
    peer("unsubscribe tf", "subscribe tf 64 1")
    history = peer.receive_payloads("tf", peer.count_queued("tf"))
    peer("unsubscribe tf")
    player.stop()
    return history


def write_publishers(path, channel_metadata):
    """Writes one message for each item of `channel_metadata`, with its index as the payload."""
    with open(path, "wb") as file:
        writer = Writer(file)
        writer.start()
        for index, metadata in enumerate(channel_metadata):
            writer.add_message(
                writer.register_channel("/tf", "text", 0, metadata), 1, b"%d" % index, 1
            )
        writer.finish()
    return path


def test_restarting_publisher_does_not_displace_a_running_one(topicctl, peer):
    open_command = "open tf history=1 multi_publisher=1"
    recorder = topicctl.start("record", "-a", "-o", "out.mcap")
    peer(open_command)
    peer.publish("tf", b"running")
    restarts = [b"restart %d" % i for i in range(40)]
    for payload in restarts:
        peer(open_command)
        peer.publish("tf", payload)
        peer("close tf")
    peer(open_command, "end tf", "open last", "count last 1 8 0", "end last")
    recorder.stop()
    tuples = mcap_files.read_tuples("out.mcap")
    expected = [b"running", *restarts[-33:]]
    assert play_to_late_subscriber(topicctl, peer, 41, "out.mcap") == expected

    start = ["--start", f"{tuples[-1][1] - tuples[0][1]}ns"]
    assert play_to_late_subscriber(topicctl, peer, 34, "out.mcap", *start) == expected
    topicctl("file", "filter", "out.mcap", "-o", "cut.mcap", *start)
    assert play_to_late_subscriber(topicctl, peer, 34, "cut.mcap") == expected


def test_publishers_of_successive_topics_are_kept_apart(topicctl, peer):
    recorder = topicctl.start("record", "tf", "-o", "out.mcap")
    for payload in (b"arm", b"leg"):
        peer("open tf history=1 multi_publisher=1")
        peer.publish("tf", payload)
        peer("close tf")
    recorder.stop()
    assert play_to_late_subscriber(topicctl, peer, 2, "out.mcap") == [b"arm", b"leg"]


def test_each_latching_publisher_of_a_ros1_bag_has_a_history(topicctl, peer):
    path = write_publishers("in.mcap", [{"latching": "1", "callerid": name} for name in "ab"])
    assert play_to_late_subscriber(topicctl, peer, 2, path) == [b"0", b"1"]


def test_more_publishers_than_fit_under_the_ceiling_are_played(topicctl):
    contract = {"format": 1, "history": 4, "multi_publisher": 1, "max_size": 65536}
    contract["ceiling"] = 4 << 20
    channel_metadata = [
        {f"topicdev.{key}": str(value) for key, value in (contract | {"publisher": i}).items()}
        for i in range(30)
    ]
    assert topicctl.json("play", write_publishers("in.mcap", channel_metadata))["messages"] == 30
