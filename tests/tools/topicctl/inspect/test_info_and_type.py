# SPDX-License-Identifier: MIT
"""topicctl info and topicctl type."""

from pathlib import Path

from waiting import wait_until


def test_info_lists_subscribers_that_hold_memory(topicctl, start_helper):
    holder = start_helper("hold-messages", "t")
    assert "no publisher has created it" in topicctl("info", "t").stdout
    topicctl.start("echo", "t", "--active", "--name", "releasing")
    topicctl.start("pub", "t", 10000 * "x", "--count", 3, "--latch")

    def list_pool_holders():
        subscribers = [e for e in topicctl.json("info", "t")["endpoints"] if "held" in e]
        return [(e["name"], e["held"], e["queued"]) for e in subscribers if e["pinned_bytes"]]

    wait_until(lambda: list_pool_holders() == [("holder", 2, 1)])
    text = topicctl("info", "t").stdout
    (row,) = text.split("POOL-HOLDER")[1].splitlines()[1:]
    assert row.split()[:2] == ["holder", str(holder.process.pid)] and row.endswith("2/2")
    assert "one publisher, history 1" in text and "3 messages" in text
    assert "there is no topic 'u'" in topicctl("info", "u", status=1).stderr


def test_type_prints_name_and_schema(topicctl):
    Path("Speed.msg").write_text("float32 value\n")
    args = ["--schema", "Speed.msg", "--type", "car/msg/Speed", "--encoding", "struct"]
    topicctl.start("pub", "t", "{}", *args, "--latch")
    assert topicctl("type", "t").stdout == "car/msg/Speed\n"
    assert topicctl("type", "t", "--schema").stdout.strip() == "float32 value"
    described = topicctl.json("type", "t")
    assert (described["encoding"], described["fixed_size"]) == ("struct", 4)


def test_listings_show_the_clock_and_weak_subscribers(topicctl, start_helper):
    start_helper("weak-subscriber", "t")
    topicctl.start("echo", "t")
    topicctl.start("pub", "/t", "x", "--clock", "monotonic", "--latch")
    info, (listed,) = topicctl.json("info", "/t"), topicctl.json("list", "/t", "-i", 0)
    for topic in (info, listed):
        assert (topic["name"], topic["clock"], topic["weak"]) == ("t", "monotonic", 1)
    assert sorted(e["weak"] for e in info["endpoints"] if "weak" in e) == [False, True]
    text = topicctl("info", "t").stdout
    assert "monotonic" in text and "attached (weak)" in text
