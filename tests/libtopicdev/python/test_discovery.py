# SPDX-License-Identifier: MIT
"""Listings, watches and listeners."""

import asyncio
import os

import pytest
from concurrency import start_blocking_call
from waiting import TIMEOUT_S

import topicdev
from topicdev import Publisher


def test_listings_show_topics_and_their_endpoints(pub, sub, domain):
    pub.publish(b"abc")
    with Publisher("t", domain=f"{domain}-other"), topicdev.Subscriber("absent"):
        assert sorted((t.name, bool(t.id)) for t in topicdev.topics()) == [
            ("absent", False),
            ("t", True),
        ]
        domains = {topic.domain for topic in topicdev.topics("t", all_domains=True)}
    assert domains >= {domain, f"{domain}-other"}
    topic = topicdev.describe("t")
    assert (topic.publishers, topic.subscribers, topic.messages, topic.bytes) == (1, 1, 1, 3)
    roles = {status.role: status.pid for status in topicdev.endpoints("t")}
    assert roles == {"publisher": os.getpid(), "subscriber": os.getpid()}
    assert topicdev.limits().max_size >= topic.max_size
    with pytest.raises(FileNotFoundError, match="absent"):
        topicdev.describe("absent")


def test_a_name_with_invalid_utf_8_round_trips():
    with Publisher("t", name="caf\udce9") as pub:
        assert pub.status().name == "caf\udce9"


def test_watch_and_wait_topic_report_a_new_topic():
    with topicdev.Watch("new") as watch:
        future = start_blocking_call(lambda: topicdev.wait_topic("new"))
        with Publisher("new"):
            future.result(TIMEOUT_S)
        kinds = [watch.receive(TIMEOUT_S).kind for _ in range(4)]
    assert kinds == ["created", "joined", "left", "ended"]


def test_a_listener_receives_a_topic_from_its_first_message():
    with topicdev.Listener("imu/", depth=3) as listener:
        with Publisher("other"), Publisher("imu/left", type=topicdev.TEXT) as pub:
            pub.publish("first")
            with asyncio.run(listener.accept_async(TIMEOUT_S)) as sub:
                assert (sub.topic, sub.status().depth) == ("imu/left", 3)
                assert sub.receive(0).value == "first"
        with pytest.raises(TimeoutError):
            listener.accept(0)
