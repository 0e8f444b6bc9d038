# SPDX-License-Identifier: MIT
"""Publishing and receiving."""

import errno
import os
import random
import select
import time

import pytest
from concurrency import start_blocking_call, start_thread
from waiting import TIMEOUT_S

import topicdev
from topicdev import Listener, Peers, Publisher, QoS, Subscriber


def drain_queue(sub):
    return [bytes(msg.data) for msg in iter(sub.try_receive, None)]


def test_a_message_arrives_with_its_header(pub, sub):
    assert not select.select([sub], [], [], 0)[0]
    start_ns = time.monotonic_ns()
    result = pub.publish(b"hello", source_time_ns=7)
    assert (result.matched, result.delivered, result.rejected) == (1, 1, 0)
    assert select.select([sub], [], [], 0)[0]
    msg = sub.receive(timeout=1.0)
    assert type(msg.data) is memoryview and msg.data.readonly and msg.data == b"hello"
    assert (msg.sequence, msg.lost, msg.source_time_ns, msg.publisher) == (0, 0, 7, pub.status().id)
    assert start_ns <= msg.publish_time_ns <= time.monotonic_ns()


def test_any_size_and_buffer_arrives_intact(pub, sub):
    rng = random.Random(1)
    for size in [0, 1, 96, 97, 4096, 1 << 20, *(rng.randrange(600) for _ in range(40))]:
        data = rng.randbytes(size)
        pub.publish(rng.choice([bytes, bytearray, memoryview])(data))
        msg = sub.receive(0)
        assert msg.tobytes() == bytes(msg) == data
    pub.publish(memoryview(b"a.b.c")[::2])
    assert drain_queue(sub) == [b"abc"]


def test_a_retained_result_is_not_reused(pub):
    assert [result.sequence for result in [pub.publish(b"") for _ in range(3)]] == [0, 1, 2]


@pytest.mark.parametrize(
    ("policy", "expected", "counter"),
    [
        ("reject-newest", [b"0", b"1"], "rejected"),
        ("drop-oldest", [b"3", b"4"], "dropped"),
        ("keep-latest", [b"4"], "overwritten"),
    ],
)
def test_every_loss_is_counted(pub, policy, expected, counter):
    with Subscriber("t", depth=2, policy=policy) as sub:
        pub.publish_batch(b"%d" % n for n in range(5))
        status = sub.status()
        assert (status.offered, status.queued, getattr(status, counter)) == (
            5,
            len(expected),
            5 - len(expected),
        )
        messages = sub.receive_batch()
        assert list(map(bytes, messages)) == expected
        pub.publish(b"last")
        assert sum(msg.lost for msg in [*messages, sub.receive(0)]) == 5 - len(expected)


def test_the_stream_drains_and_then_ends(pub, sub):
    for timeout in (0, 0.001):
        with pytest.raises(TimeoutError):
            sub.receive(timeout)
    pub.publish_batch([b"a", b"b"])
    pub.close_topic()
    assert [bytes(msg) for msg in sub] == [b"a", b"b"]
    with pytest.raises(EOFError):
        sub.receive()
    with pytest.raises(BrokenPipeError):
        pub.publish(b"c")


def test_a_loan_is_published_only_if_its_block_does_not_raise(pub, sub):
    with pytest.raises(KeyError), pub.loan(5000):
        raise KeyError
    assert sub.try_receive() is None and pub.status().held == 0
    with pub.loan(5000) as frame:
        frame[:4] = b"abcd"
    with pytest.raises(ValueError, match="released"):
        frame[0] = 0
    msg = sub.receive(0)
    assert (msg.data[:4], msg.size, msg.in_place) == (b"abcd", 5000, True)


def test_loans_are_committed_in_any_order_and_in_part(pub, sub):
    first, second = pub.loan(100), pub.loan(100)
    first.data[:1], second.data[:2] = b"1", b"22"
    with pytest.raises(ValueError, match="101 bytes"):
        second.commit(101)
    assert second.commit(2).delivered == first.commit(1).delivered == 1
    assert drain_queue(sub) == [b"22", b"1"]
    with pytest.raises(ValueError, match="committed"):
        first.commit()


def test_a_failed_batch_reports_the_published_count(pub):
    with Subscriber("t", depth=2, policy="block") as sub:
        with pytest.raises(TimeoutError) as caught:
            pub.publish_batch([b"a", b"b", b"c"], timeout=0.001)
        assert caught.value.published == 2
        assert len(sub.receive_batch(1)) == len(sub.receive_batch()) == 1
        with pytest.raises(TypeError) as caught:
            pub.publish_batch([b"a", 1])
        assert caught.value.published == 0 and sub.try_receive() is None


def test_threads_lose_nothing_on_a_reliable_topic():
    qos = QoS(depth=4, reliable=True)
    with Publisher("t", qos=qos) as pub, Subscriber("t", qos=qos) as sub:
        senders = [
            start_thread(lambda tag=tag: [pub.publish(bytes([tag, n])) for n in range(100)])
            for tag in range(3)
        ]
        received = [bytes(sub.receive(TIMEOUT_S)) for _ in range(300)]
        for tag, sender in enumerate(senders):
            sender.result(TIMEOUT_S)
            assert [n for sender_tag, n in received if sender_tag == tag] == list(range(100))


def test_options_set_the_topic_contract():
    options = {"history": 2, "multi_publisher": True, "group": os.getgid(), "mode": 0o660}
    with Publisher("t", type="Frame", **options) as pub, Publisher("t") as second:
        topic = second.describe()
        assert {name: getattr(topic, name) for name in options} == options
        pub.publish_batch([b"a", b"b", b"c"])
        with Subscriber("t", history=2, type="Frame") as late_sub:
            assert drain_queue(late_sub) == [b"b", b"c"]


def test_set_subscribed_arm_and_set_offered_control_delivery(pub, sub):
    with Subscriber("t", one_shot=True) as one_shot_sub:
        sub.set_subscribed(False)
        pub.publish(b"not delivered")
        sub.set_subscribed(True)
        one_shot_sub.arm()
        pub.publish_batch([b"a", b"b"])
        assert (drain_queue(sub), drain_queue(one_shot_sub)) == ([b"a", b"b"], [b"a"])
    pub.set_offered(False)
    with pytest.raises(OSError, match="not offering"):
        pub.publish(b"")


def test_kernel_errors_have_an_errno_and_a_message():
    with Publisher("t", type="Frame", max_size=100) as pub:
        for call, expected_errno, pattern in [
            (lambda: Publisher("t"), errno.EBUSY, "multi_publisher"),
            (lambda: Subscriber("t", type="Imu"), errno.EPROTOTYPE, "Imu.*Frame|Frame.*Imu"),
            (lambda: Subscriber("t", policy="block"), errno.EPERM, "block"),
            (lambda: pub.publish(bytes(101)), errno.EMSGSIZE, "101 bytes"),
            (lambda: pub.loan(1 << 70), errno.EMSGSIZE, "max_size"),
            (lambda: Publisher("x" * 300), errno.ENAMETOOLONG, "limit"),
        ]:
            with pytest.raises(OSError, match=pattern) as caught:
                call()
            assert caught.value.errno == expected_errno


def test_an_error_names_the_invalid_argument(pub, sub):
    for call, exception_class, pattern in [
        (lambda: Subscriber("t", deep=1), TypeError, "deep"),
        (lambda: Subscriber("t", depth=-1), ValueError, "depth"),
        (lambda: Subscriber("t", depth=1 << 32), ValueError, "depth"),
        (lambda: Subscriber("t", depth="4"), TypeError, "depth"),
        (lambda: Subscriber("t", policy="newest"), ValueError, "newest"),
        (lambda: Subscriber("t", qos="best"), ValueError, "sensor"),
        (lambda: Subscriber("t\0x"), ValueError, "null"),
        (lambda: sub.receive(-1), ValueError, "duration"),
        (lambda: sub.receive(float("nan")), ValueError, "duration"),
        (lambda: sub.receive(wait=1), TypeError, "wait"),
        (lambda: sub.receive_batch(0), ValueError, "count"),
        (lambda: pub.publish("text"), TypeError, "bytes-like, not str"),
        (lambda: pub.publish_batch("text"), TypeError, "not one str"),
        (lambda: Publisher("u", clock="gps"), ValueError, "gps"),
        (lambda: Listener(type="Imu"), TypeError, "any type"),
        (pub.publish, TypeError, "value"),
        (lambda: pub.loan(-1), ValueError, "negative"),
        (pub.loan, TypeError, "size"),
    ]:
        with pytest.raises(exception_class, match=pattern):
            call()


@pytest.mark.parametrize("size", [8, 324, 4096])
def test_a_burst_makes_no_system_call(pub, sub, size):
    for number in range(16):
        if number == 15:
            pub.status()  # revokes the current credit, so the next publish gets a full one
        pub.publish(bytes(size))
        assert drain_queue(sub) == [bytes(size)]

    # Make every system call on the two descriptors fail. The mappings keep the endpoints open.
    directory = os.open("/", os.O_RDONLY)
    os.dup2(directory, pub.fileno())
    os.dup2(directory, sub.fileno())
    os.close(directory)
    payloads = [bytes([number]) * size for number in range(10)]
    assert [pub.publish(payload).delivered for payload in payloads] == [1] * 10
    assert drain_queue(sub) == payloads


def test_a_batch_delivers_its_source_times(pub, sub):
    pub.publish_batch([b"a", bytes(5000), b"c"], source_times_ns=iter([7, 0, 2**64 - 1]))
    assert [msg.source_time_ns for msg in sub.receive_batch()] == [7, 0, 2**64 - 1]
    for source_times_ns, exception_class in [
        ([1], ValueError),
        ([1, 2, 3], ValueError),
        ([1, 2.5], TypeError),
        ([1, -1], OverflowError),
        (1, TypeError),
    ]:
        with pytest.raises(exception_class) as caught:
            pub.publish_batch([b"a", b"b"], source_times_ns=source_times_ns)
        assert caught.value.published == 0
    assert sub.try_receive() is None


def test_get_peers_counts_the_other_side_and_clears_pollpri(pub, sub):
    def has_peer_change():
        return bool(select.select([], [], [pub], 0)[2])

    assert pub.get_peers() == sub.get_peers() == Peers(present=1, joined=1, left=0, died=0)
    assert not has_peer_change()
    Subscriber("t").close()
    assert has_peer_change()
    assert pub.get_peers() == Peers(present=1, joined=2, left=1, died=0)
    assert not has_peer_change()
    pub.close()
    assert sub.get_peers() == Peers(present=0, joined=1, left=1, died=0)


def test_publisher_shutdown_wakes_a_blocked_publish_and_keeps_the_topic(pub):
    with Subscriber("t", depth=1, policy="block") as sub:
        pub.publish(b"first")
        future = start_blocking_call(lambda: pub.publish(b"blocked"))
        pub.shutdown()
        assert isinstance(future.exception(TIMEOUT_S), BrokenPipeError)
        assert not pub.closed and pub.status().state == "shut-down"
        assert drain_queue(sub) == [b"first"]
        with Publisher("t") as next_pub:
            next_pub.publish(b"second")
        assert drain_queue(sub) == [b"second"]


def test_fair_share_accepts_a_depth_that_does_not_fit():
    with Publisher("t", max_size=1 << 20, ceiling=32 << 20):
        with pytest.raises(OSError) as caught:
            Subscriber("t", depth=1000)
        assert caught.value.errno == errno.ENOSPC
        with Subscriber("t", depth=1000, max_bytes=topicdev.FAIR_SHARE) as sub:
            assert sub.status().max_bytes == 4 << 20


def test_mode_0_is_not_the_default_mode():
    with Publisher("none", mode=0) as private_pub, Publisher("default", mode=None) as default_pub:
        assert (private_pub.describe().mode, default_pub.describe().mode) == (0, 0o644)


def test_leading_slashes_are_ignored(node):
    with Subscriber("//odom") as sub, Publisher("/odom") as pub:
        pub.publish(b"a")
        assert drain_queue(sub) == [b"a"]
        subscription = node.subscribe("/odom", print)
        assert sub.topic == pub.topic == subscription.subscriber.topic == "odom"
        assert [topic.name for topic in topicdev.topics("/od")] == ["odom"]


def test_a_topic_has_a_clock_and_times_convert_between_clocks(pub):
    with Publisher("camera", clock="monotonic") as camera:
        assert (pub.describe().clock, camera.describe().clock) == ("unix", "monotonic")
    start_ns = time.time_ns()
    monotonic_ns = topicdev.get_time_ns("monotonic")
    unix_ns = topicdev.convert_time(monotonic_ns, "monotonic", "unix")
    assert start_ns <= topicdev.get_time_ns() <= time.time_ns()
    assert start_ns - 10**9 < unix_ns < time.time_ns() + 10**9
    assert topicdev.convert_time(unix_ns, "unix", "monotonic") == monotonic_ns
    assert topicdev.convert_time(unix_ns, "device", "unix") == 0


def test_wait_rejecting_waits_until_skip_stalled():
    with Publisher("t", wait_rejecting=True) as pub, Subscriber("t", depth=1) as sub:
        pub.publish(b"a")
        with pytest.raises(TimeoutError):
            pub.publish(b"b", timeout=0)
        assert sub.status().full
        pub.skip_stalled()
        assert pub.publish(b"b", timeout=0).rejected == 1


def test_wait_active_waits_for_any_policy():
    with Publisher("t", wait_active=True) as pub, Subscriber("t", qos="latest"):
        pub.publish(b"a")
        with pytest.raises(TimeoutError):
            pub.publish(b"b", timeout=0)
