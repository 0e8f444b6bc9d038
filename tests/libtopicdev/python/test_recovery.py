# SPDX-License-Identifier: MIT
"""Refusals, publisher restarts, and losses at the end of a stream."""

import asyncio
import errno

import pytest
from concurrency import start_blocking_call
from waiting import TIMEOUT_S

import topicdev
from topicdev import Publisher, Subscriber

# Each function returns a list with at least one message.
RECEIVE_FUNCTIONS = {
    "receive": lambda sub: [sub.receive(TIMEOUT_S)],
    "try_receive": lambda sub: [sub.try_receive()],
    "receive_batch": lambda sub: sub.receive_batch(1000, TIMEOUT_S),
    "next": lambda sub: [next(sub)],
    "anext": lambda sub: [asyncio.run(sub.__anext__())],
}


@pytest.fixture(params=RECEIVE_FUNCTIONS)
def receive(request):
    return RECEIVE_FUNCTIONS[request.param]


def test_a_refusal_raises_once_and_delivery_continues(receive):
    with Subscriber("t", type="Twist") as sub:
        Publisher("t", type=topicdev.TEXT).close()
        with Publisher("t", type="Twist") as pub:
            pub.publish(b"first")
            with pytest.raises(OSError) as caught:
                receive(sub)
            assert caught.value.errno == errno.EPROTOTYPE
            assert [(msg.sequence, bytes(msg)) for msg in receive(sub)] == [(0, b"first")]


def test_losses_at_the_end_raise_once_with_their_count(pub, receive):
    with Subscriber("t", depth=3) as sub:
        pub.publish_batch([b""] * 10)
        pub.close_topic()
        messages = []
        with pytest.raises(OSError, match=r"\b7\b") as caught:
            while True:
                messages += receive(sub)
        assert (len(messages), caught.value.errno, caught.value.lost) == (3, errno.EOVERFLOW, 7)
        with pytest.raises((EOFError, StopIteration, StopAsyncIteration)):
            receive(sub)


def test_a_blocked_receive_raises_the_count_of_final_losses(pub):
    with Subscriber("t", depth=1) as sub:
        pub.publish_batch([b""] * 3)
        sub.receive(0)
        future = start_blocking_call(sub.receive)
        pub.close_topic()
        assert future.exception(TIMEOUT_S).lost == 2


def test_take_loss_reports_each_loss_once(pub):
    with Subscriber("t", depth=1) as sub:
        pub.publish_batch([b""] * 3)
        sub.receive(0)
        assert (sub.take_loss(), sub.take_loss()) == (2, 0)
        pub.close_topic()
        assert list(sub) == []


def test_a_refusal_at_the_end_of_a_batch_is_raised_by_the_next_call():
    with Subscriber("t", type="Twist") as sub:
        with Publisher("t", type="Twist") as pub:
            pub.publish(b"old")
        with Publisher("t", type="Other", replace=True):
            assert list(map(bytes, sub.receive_batch(timeout=0))) == [b"old"]
            with pytest.raises(OSError, match="Other"):
                sub.receive_batch(timeout=0)
            assert sub.try_receive() is None


def test_messages_are_decoded_with_the_schema_of_their_own_topic():
    Old, New = topicdev.parse_msg("T", "int32 a"), topicdev.parse_msg("T", "float64 b")
    with Subscriber("t", type="T") as sub:
        with Publisher("t", type=Old) as pub:
            pub.publish(Old(a=1))
        with Publisher("t", type=New) as pub:
            old_message = sub.receive(0)
            assert sub.try_receive() is None
            pub.publish(New(b=2.5))
            assert (sub.receive(0).value, old_message.value) == (New(b=2.5), Old(a=1))


def test_a_weak_subscriber_is_counted_but_does_not_keep_the_topic():
    with Subscriber("t", weak=True) as sub:
        with Publisher("t") as pub:
            assert pub.publish(b"a").delivered == 1 and sub.status().weak
        with pytest.raises(FileNotFoundError):
            topicdev.describe("t")


def test_a_weak_publisher_does_not_prevent_another_from_starting():
    with (
        Publisher("t", weak=True) as weak_pub,
        Publisher("t", type="Twist"),
        pytest.raises(BrokenPipeError),
    ):
        weak_pub.publish(b"")
