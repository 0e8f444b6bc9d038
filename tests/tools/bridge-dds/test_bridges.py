# SPDX-License-Identifier: MIT
"""Two topicdev hosts, connected only by two bridges."""

import itertools
import random
import signal
import time
from types import SimpleNamespace

import fixtures
import pytest
from waiting import wait_until

FRAME_SIZE = 1920 * 1080 * 3


@pytest.fixture(scope="module")
def running_hosts(namespaces, tmp_path_factory):
    with fixtures.create_hosts(namespaces, tmp_path_factory.mktemp("pair")) as (a, b):
        bridge_a = a.start_bridge(
            *("--out", "a/*", "--out", "only_out", "--in", "backwards", "--both", "both/*"),
            *("--rate", "a/capped=5", "--best-effort", "a/lossy_a*", "--depth", 2048),
            ready=None,
            # A time namespace must not affect any time that the bridge forwards.
            wrapper=("unshare", "--time", "--monotonic=100000"),
        )
        bridge_b = b.start_bridge(
            *("--in", "a/*", "--in", "only_in", "--out", "backwards", "--both", "both/*"),
            *("--best-effort", "a/lossy_b", "--queue-size", "32MiB"),
        )
        yield SimpleNamespace(a=a, b=b, bridge_a=bridge_a.wait_for("ready in"), bridge_b=bridge_b)
        bridge_a.stop()
        bridge_b.stop()


@pytest.fixture
def pair(running_hosts):
    """Two hosts whose bridges are already running."""
    yield running_hosts
    print(running_hosts.bridge_a.stderr, running_hosts.bridge_b.stderr)
    running_hosts.a.kill_all(keep=[running_hosts.bridge_a])
    running_hosts.b.kill_all(keep=[running_hosts.bridge_b])


def open_endpoints(pair, topic, **contract):
    subscriber = pair.b.start_subscriber(topic)
    return pair.a.start_publisher(topic, **contract).wait_for_subscribers(), subscriber


def test_messages_arrive_exactly_with_their_source_times(pair):
    publisher, subscriber = open_endpoints(pair, "a/exact")
    generator = random.Random(7)
    sent = [(generator.randbytes(size), 1 + generator.getrandbits(63)) for size in (0, 1, 2, 3, 81)]
    for payload, source_time in sent:
        publisher.send(payload, source_time)
    before = time.time_ns()
    publisher.send(b"no time")
    after = time.time_ns()

    *timed, untimed = subscriber.wait_for_messages(len(sent) + 1)
    assert [(message.prefix, message.source_time) for message in timed] == sent
    assert before <= untimed.source_time <= after


def test_pub_reaches_echo(pair):
    echo = pair.b.start_topicctl("echo", "a/chat", "--count", 2)
    for text in ("one", "two"):
        pair.a.start_topicctl("pub", "a/chat", text, "--wait-subscribers", 1).wait()
    assert echo.wait().get_lines() == ["one", "two"]


def test_a_burst_arrives_complete_and_in_order(pair):
    publisher, subscriber = open_endpoints(pair, "a/burst")
    publisher.send_series(0, 1000, size=64).send_series(1000, 500, size=301)
    assert subscriber.wait_for_number(1499) == list(range(1500))
    assert pair.bridge_a.wait_for_counter("a/burst", "sent", 1500)["lost_out"] == 0
    assert pair.bridge_b.wait_for_counter("a/burst", "received", 1500)["lost_in"] == 0


def test_frames_of_six_megabytes(pair):
    publisher, subscriber = open_endpoints(pair, "a/frames")
    publisher.send_series(0, 2, size=FRAME_SIZE)
    assert [(m.number, m.size) for m in subscriber.wait_for_messages(2)] == [
        (0, FRAME_SIZE),
        (1, FRAME_SIZE),
    ]


def test_sizes_at_fragment_boundaries(pair):
    publisher, subscriber = open_endpoints(pair, "a/fragments")
    sizes = [
        size + offset for size in (64 << 10, 128 << 10) for offset in (-69, -68, -67, -1, 0, 1, 4)
    ]
    for number, size in enumerate(sizes):
        publisher.send_series(number, 1, size=size)
    assert [(m.number, m.size) for m in subscriber.wait_for_messages(len(sizes))] == list(
        enumerate(sizes)
    )


def test_contract_and_schema_are_preserved(pair):
    contract = {"history": 3, "mode": "0640", "multi": 1, "blocking": 1, "ceiling": 1 << 20}
    pair.a.start_publisher("a/typed", msg=fixtures.READING, encoding="struct", **contract)
    pair.b.start_subscriber("a/typed", msg=fixtures.READING, encoding="struct")
    pair.b.wait_for_endpoints("a/typed", "publishers", 1)
    original = pair.a.describe("a/typed")
    assert b"float64 value" in bytes.fromhex(original["schema"])
    assert pair.b.describe("a/typed") == original


def test_a_topic_is_forwarded_only_while_it_has_a_subscriber(pair):
    publisher = pair.a.start_publisher("a/on_demand").send_series(0, 5)
    subscriber = pair.b.start_subscriber("a/on_demand", passive=1)
    publisher.wait_for_subscribers().send_series(5)
    assert subscriber.wait_for_number(5) == [5]

    subscriber.kill()
    pair.a.wait_for_endpoints("a/on_demand", "subscribers", 0)
    assert pair.b.describe("a/on_demand") == {}
    assert pair.bridge_a.wait_for_counter("a/on_demand", "sent", 1)["sent"] == 1


def test_forwarding_requires_a_pattern_on_both_sides(pair):
    forbidden = [
        (pair.a, pair.b, "unnamed"),
        (pair.a, pair.b, "only_out"),
        (pair.a, pair.b, "only_in"),
        (pair.a, pair.b, "backwards"),
        (pair.b, pair.a, "a/backwards"),
    ]
    for source, target, topic in forbidden:
        source.start_publisher(topic, history=1).send_series(0)
        target.start_subscriber(topic)
    # Discovery is ordered, so once these topics arrive, the forbidden ones have been processed.
    for source, target, topic in ((pair.a, pair.b, "a/allowed"), (pair.b, pair.a, "both/allowed")):
        source.start_publisher(topic, history=1).send_series(0)
        assert target.start_subscriber(topic, history=1).wait_for_number(0) == [0]

    for source, target, topic in forbidden:
        assert source.describe(topic)["subscribers"] == "0"
        assert target.describe(topic) == {}


def test_history_reaches_only_the_subscribers_that_request_it(pair):
    publisher = pair.a.start_publisher("a/latched", history=2).send_series(0, 5)
    live_only = pair.b.start_subscriber("a/latched")
    pair.bridge_b.wait_for_counter("a/latched", "received", 2)
    first = pair.b.start_subscriber("a/latched", history=2)
    assert first.wait_for_number(4) == [3, 4]
    publisher.send_series(5)
    assert first.wait_for_number(5) == [3, 4, 5]
    assert live_only.wait_for_number(5) == [5]
    assert pair.b.start_subscriber("a/latched", history=2).wait_for_number(5) == [4, 5]


def test_publisher_exit_replacement_and_close_are_forwarded(pair):
    publisher, subscriber = open_endpoints(pair, "a/lifecycle", type="First")
    publisher.send_series(0).close()
    assert subscriber.wait_for_number(0) == [0]
    pair.b.wait_for_endpoints("a/lifecycle", "publishers", 0)

    publisher = pair.a.start_publisher(
        "a/lifecycle", type="Second", replace=1
    ).wait_for_subscribers()
    pair.b.wait_for_endpoints("a/lifecycle", "publishers", 1)
    pair.b.wait_for_endpoints("a/lifecycle", "subscribers", 1)
    assert pair.b.describe("a/lifecycle")["type"] == "Second"
    publisher.send_series(1).execute("close")
    assert subscriber.wait().get_numbers() == [0, 1]
    assert subscriber.get_lines()[-1] == "end"


def test_a_leading_slash_does_not_change_the_topic(pair):
    subscriber = pair.b.start_subscriber("a/slash")
    pair.a.start_publisher("/a/slash").wait_for_subscribers().send_series(0)
    assert subscriber.wait_for_number(0) == [0]


def test_monotonic_source_times_become_unix_times(pair):
    publisher, subscriber = open_endpoints(pair, "a/monotonic", clock=fixtures.CLOCK_MONOTONIC)
    before, source_time, after = time.time_ns(), time.monotonic_ns(), time.time_ns()
    publisher.send(b"x", source_time)
    assert before <= subscriber.wait_for_messages(1)[0].source_time <= after
    assert pair.b.describe("a/monotonic")["clock"] == "unix"


def test_device_times_are_unchanged(pair):
    publisher, subscriber = open_endpoints(pair, "a/device", clock=fixtures.CLOCK_DEVICE)
    publisher.send(b"x", 1234).send(b"no time")
    assert [message.source_time for message in subscriber.wait_for_messages(2)] == [1234, 0]
    assert pair.b.describe("a/device")["clock"] == "device"


def test_a_restart_with_another_contract_loses_nothing_behind_a_backlog(pair):
    publisher, subscriber = open_endpoints(pair, "a/restart", max_size=8192)
    publisher.send_series(0)
    subscriber.wait_for_number(0)
    with pair.a.drop_packets():
        publisher.send_series(1, 200, size=8192).close()
        assert pair.a.describe("a/restart") == {}
        restarted = pair.a.start_publisher("a/restart", max_size=16384)
        restarted.wait_for_subscribers().send_series(201)
    assert subscriber.wait_for_number(201) == list(range(202))
    assert pair.bridge_a.wait_for_counter("a/restart", "sent", 202)["lost_out"] == 0
    assert pair.bridge_b.wait_for_counter("a/restart", "received", 202)["lost_in"] == 0


def test_a_local_publisher_displaces_the_proxy_until_it_exits(pair):
    remote, subscriber = open_endpoints(pair, "a/displaced")
    remote.send_series(0)
    subscriber.wait_for_number(0)
    local = pair.b.start_publisher("a/displaced")
    local.wait_for_subscribers().send_series(1)
    pair.bridge_b.wait_for("a/displaced: cannot publish")
    local.close()
    pair.b.wait_for_endpoints("a/displaced", "publishers", 1)
    remote.send_series(2)
    assert subscriber.wait_for_number(2) == [0, 1, 2]


def test_each_publisher_keeps_its_own_history(pair):
    topic = "a/static"
    quiet, busy = (pair.a.start_publisher(topic, multi=1, history=1) for _ in range(2))
    quiet.send_series(0)
    busy.send_series(1, 5, size=70_000)
    assert pair.b.start_subscriber(topic, history=1).wait_for_number(5) == [0, 5]
    assert pair.b.start_subscriber(topic, history=1).wait_for_number(5) == [0, 5]
    assert pair.bridge_b.wait_for_counter(topic, "received", 2)["lost_in"] == 0
    busy.close()
    pair.b.wait_for_endpoints(topic, "publishers", 1)

    # A local publisher with another contract replaces the topic, and the proxy restores its value.
    pair.b.start_publisher(topic, multi=1, history=2).send_series(9)
    late = pair.b.start_subscriber(topic, history=1)
    assert sorted(message.number for message in late.wait_for_messages(2)) == [0, 9]


def test_a_refused_subscriber_gets_the_next_compatible_topic(pair):
    subscriber = pair.b.start_subscriber("a/refusal", type="Expected")
    stray = pair.a.start_publisher("a/refusal", type="Other")
    subscriber.wait_for("refused")
    stray.close()
    pair.a.start_publisher("a/refusal", type="Expected").wait_for_subscribers().send_series(0)
    assert subscriber.wait_for_number(0) == [0]
    assert subscriber.stderr.count("refused") == 1


def test_losses_after_the_last_message_are_counted(pair):
    topic = "a/lossy_a_end"
    publisher, subscriber = open_endpoints(pair, topic)
    pair.b.wait_for_endpoints(topic, "publishers", 1)
    publisher.send_series(0)
    subscriber.wait_for_number(0)
    with pair.a.drop_packets():
        publisher.send_series(1, 5)
        pair.bridge_a.wait_for_counter(topic, "sent", 6)
    publisher.close()
    assert pair.bridge_b.wait_for_counter(topic, "lost_in", 1)["lost_in"] == 5


def test_a_conflict_with_a_local_topic_is_reported(pair):
    pair.b.start_publisher("a/conflict", type="Local")
    publisher, _ = open_endpoints(pair, "a/conflict", type="Remote")
    publisher.send_series(0, 3)
    pair.bridge_b.wait_for("a/conflict: cannot publish")
    assert pair.bridge_b.wait_for_counter("a/conflict", "lost_in", 3)["received"] == 0


def test_an_invalid_ros_name_is_reported_and_still_forwarded(pair):
    topic = "a/front-camera_2.é"
    publisher, subscriber = open_endpoints(pair, topic, msg=fixtures.STRING, encoding="cdr")
    publisher.send_series(0)
    assert subscriber.wait_for_number(0) == [0]
    pair.bridge_a.wait_for(f"{topic}: has no ROS 2 name")


def test_bidirectional_forwarding_does_not_loop(pair):
    hosts = (pair.a, pair.b)
    subscribers = [host.start_subscriber("both/chat") for host in hosts]
    publishers = [host.start_publisher("both/chat", multi=1) for host in hosts]
    for number in range(4):
        publishers[number % 2].wait_for_subscribers(2).send_series(number)
        for subscriber in subscribers:
            assert subscriber.wait_for_number(number) == list(range(number + 1))
    assert pair.bridge_a.wait_for_counter("both/chat", "received", 2)["lost_in"] == 0


def test_a_rate_limit_sends_the_newest_message(pair):
    publisher, subscriber = open_endpoints(pair, "a/capped")
    start = time.monotonic()
    publisher.send_series(0, 100, interval_us=5000)
    numbers = subscriber.wait_for_number(99)
    assert numbers == sorted(set(numbers))
    assert len(numbers) <= 1 + 5 * (time.monotonic() - start)
    stats = pair.bridge_a.wait_for_counter("a/capped", "sent", len(numbers))
    assert (stats["capped"], stats["lost_out"]) == (100 - len(numbers), 0)
    assert pair.bridge_b.wait_for_counter("a/capped", "received", len(numbers))["lost_in"] == 0


@pytest.mark.parametrize("topic", ["a/lossy_a", "a/lossy_b"])
def test_best_effort_on_either_side_counts_losses_without_retransmitting(pair, topic):
    publisher, subscriber = open_endpoints(pair, topic)
    pair.b.wait_for_endpoints(topic, "publishers", 1)
    publisher.send_series(0)
    subscriber.wait_for_number(0)
    with pair.a.drop_packets():
        publisher.send_series(1, 5)
        pair.bridge_a.wait_for_counter(topic, "sent", 6)
    publisher.send_series(6)
    assert subscriber.wait_for_number(6) == [0, 6]
    assert pair.bridge_b.wait_for_counter(topic, "received", 2)["lost_in"] == 5


def test_a_short_outage_loses_no_message(pair):
    publisher, subscriber = open_endpoints(pair, "a/outage")
    publisher.send_series(0)
    subscriber.wait_for_number(0)
    with pair.a.drop_packets():
        publisher.send_series(1, 50)
        pair.bridge_a.wait_for_counter("a/outage", "sent", 51)
        assert subscriber.get_numbers() == [0]
    assert subscriber.wait_for_number(50) == list(range(51))


def test_a_stopped_blocking_subscriber_stalls_only_its_own_topic(pair):
    slow = pair.b.start_subscriber("a/blocked", blocking=1, depth=2)
    publisher = pair.a.start_publisher("a/blocked", blocking=1).wait_for_subscribers()
    slow.process.send_signal(signal.SIGSTOP)
    publisher.send_series(0, 20)
    pair.bridge_a.wait_for_counter("a/blocked", "sent", 20)
    other, subscriber = open_endpoints(pair, "a/unblocked")
    other.send_series(0)
    assert subscriber.wait_for_number(0) == [0]
    slow.process.send_signal(signal.SIGCONT)
    assert slow.wait_for_number(19) == list(range(20))


def test_a_blocking_subscriber_loses_nothing_and_blocks_the_remote_publisher(hosts):
    """The blocking subscriber joins a running stream, and its backlog exceeds every queue."""
    a, b = hosts
    bridge_a = a.start_bridge("--out", "*", "--depth", 4, ready=None)
    bridge_b = b.start_bridge("--in", "*", "--queue-size", "16KiB")
    publisher, other = a.start_publisher("t", blocking=1), b.start_subscriber("t")
    publisher.wait_for_subscribers().send_series(0)
    other.wait_for_number(0)
    slow = b.start_subscriber("t", blocking=1, depth=2)
    wait_until(lambda: a.describe("t")["blockers"] == "1", "the bridge's blocking subscriber")
    slow.process.send_signal(signal.SIGSTOP)
    numbers = itertools.count(1)

    def is_publisher_blocked():
        number = next(numbers)
        return "blocked" in publisher.execute("try", number, 2000).stdout and number

    last = wait_until(is_publisher_blocked, "a publish that would wait") + 99
    publisher.send_line("series", last - 99, 100, 2000, 0)
    slow.process.send_signal(signal.SIGCONT)
    assert slow.wait_for_number(last) == list(range(1, last + 1))
    assert other.wait_for_number(last) == list(range(last + 1))
    slow.kill()
    wait_until(lambda: a.describe("t")["blockers"] == "0", "the bridge to stop blocking")
    publisher.send_series(last + 1)
    assert other.wait_for_number(last + 1) == list(range(last + 2))
    assert bridge_a.stop().get_stats("t")["lost_out"] == 0
    assert bridge_b.stop().get_stats("t")["lost_in"] == 0


@pytest.mark.parametrize(("topic", "blocking"), [("a/lossy_a_blocking", 1), ("a/plain", 0)])
def test_a_blocking_subscriber_is_refused_if_the_stream_can_lose_messages(pair, topic, blocking):
    refused = pair.b.start_subscriber(topic, blocking=1)
    publisher, subscriber = open_endpoints(pair, topic, blocking=blocking)
    refused.wait_for("refused")
    publisher.send_series(0)
    assert subscriber.wait_for_number(0) == [0]


def test_a_failed_link_never_stalls_the_publisher_and_losses_are_counted(hosts):
    """The applications start first, then the receiving bridge, then the sending bridge."""
    a, b = hosts
    publisher, subscriber = a.start_publisher("t"), b.start_subscriber("t")
    bridge_b = b.start_bridge("--in", "t")
    bridge_a = a.start_bridge("--out", "t", "--depth", 16)
    publisher.wait_for_subscribers().send_series(0)
    subscriber.wait_for_number(0)

    b.set_link("down")
    try:
        publisher.send_series(1, 300, size=8192)
        bridge_a.wait_for_counter("t", "lost_out", 1)
    finally:
        b.set_link("up")
    numbers = subscriber.wait_for_number(300)

    assert numbers == sorted(set(numbers))
    assert numbers[-16:] == list(range(285, 301))
    lost = 301 - len(numbers)
    assert bridge_a.stop().get_stats("t")["lost_out"] == lost
    assert bridge_b.stop().get_stats("t")["lost_in"] == lost
    assert "t: lost" in bridge_a.stderr


def test_bridge_restarts_cause_no_duplicates_or_loops(hosts):
    fixtures.check_bridge_restarts(hosts, times=2)
