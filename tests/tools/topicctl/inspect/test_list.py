# SPDX-License-Identifier: MIT
"""topicctl list."""

import pytest
from waiting import wait_until


def test_list_shows_endpoints_waiting_subscribers_and_domains(topicctl, domain):
    topicctl.start("pub", "b", "abc", "--type", "Word", "--latch")
    topicctl.start("echo", "b", "--active")
    topicctl.start("echo", "b")
    topicctl.start("echo", "a")
    keys = ("name", "type", "publishers", "subscribers", "passive", "waiting", "bytes")
    listed = [tuple(topic[key] for key in keys) for topic in topicctl.json("list", "-i", 0)]
    assert listed == [("a", "", 0, 0, 0, 1, 0), ("b", "Word", 1, 1, 1, 0, 3)]
    heading, a, b = topicctl("list", "-i", "1ms").stdout.splitlines()
    assert heading.split() == ["TOPIC", "TYPE", "PUBS", "SUBS", "HZ", "BANDWIDTH", "LAST"]
    assert a.endswith("1 waiting") and b.split()[:5] == ["b", "Word", "1", "1+1", "-"]
    assert topicctl("list", "b", "--names").stdout == "b\n"
    assert topicctl.json("list", "--domain", "elsewhere") == []
    assert topicctl.json("list", "b", "--names") == [{"name": "b", "domain": domain}]
    assert domain in topicctl("list", "-A", "-i", 0, env={"TOPIC_DOMAIN": "elsewhere"}).stdout


def test_list_measures_rates_without_subscribing(topicctl):
    topicctl.start("pub", "t", "1234", "--rate", 10, ready=None)

    def list_topics_at_10_hz():
        return [t for t in topicctl.json("list") if t["hz"] == pytest.approx(10, rel=0.05)]

    (topic,) = wait_until(list_topics_at_10_hz)
    assert topic["bytes_per_second"] == pytest.approx(4 * topic["hz"], abs=1)
    assert topic["subscribers"] == topic["passive"] == 0


def test_list_sorts_ten_thousand_topics(topicctl, start_helper):
    start_helper("many-topics", "t")
    rows = topicctl("list", "-i", 0).stdout.splitlines()[1:]
    assert [row.split()[0] for row in rows] == [f"t{i:05}" for i in range(10000)]
