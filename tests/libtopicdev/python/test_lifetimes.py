# SPDX-License-Identifier: MIT
"""The lifetimes of messages, views and handles, across close() and fork()."""

import contextlib
import errno
import gc
import os
import random
import sys

import pytest
from concurrency import run_in_child

import topicdev
from topicdev import ClosedError, Publisher, Subscriber

PAGE_SIZE = 4096


def create_page(number):
    return number.to_bytes(4, "little") * (PAGE_SIZE // 4)


def test_a_view_keeps_its_message_through_traffic_and_closing(pub, sub):
    pub.publish(create_page(1))
    view = sub.receive(0).data[4:]
    assert sub.status().held == 1
    for _ in range(50):
        pub.publish(create_page(2))
        sub.receive(0)
    sub.close()
    assert pub.publish(create_page(3)).matched == 0
    pub.close()
    assert view == create_page(1)[4:]


def test_a_view_does_not_keep_a_closed_subscribers_backlog(pub, sub):
    pub.publish_batch(map(create_page, range(10)))
    view = sub.receive(0).data
    sub.close()
    (status,) = [item for item in topicdev.endpoints("t") if item.role == "subscriber"]
    assert (status.queued, status.pinned_bytes, view) == (0, PAGE_SIZE, create_page(0))


def test_releasing_the_last_view_releases_the_message(pub, sub):
    pub.publish(create_page(1))
    view = sub.receive(0).data
    view.release()
    assert sub.status().held == 0


@pytest.mark.parametrize("policy", ["reject-newest", "block"])
def test_thousands_of_messages_can_be_retained(pub, policy):
    retained = []
    with Subscriber("t", depth=50, policy=policy) as sub:
        for first in range(0, 2000, 50):
            pub.publish_batch(map(create_page, range(first, first + 50)), timeout=0)
            retained += sub.receive_batch(timeout=0)
    assert [bytes(msg) for msg in retained] == list(map(create_page, range(2000)))


def test_retained_messages_leave_free_space_in_a_small_queue(pub):
    with Subscriber("t", max_bytes=4 * PAGE_SIZE) as sub:
        retained = []
        for number in range(20):
            assert pub.publish(create_page(number)).delivered == 1
            retained.append(sub.receive(0))


def test_a_remaining_view_of_a_loan_cannot_change_the_message(pub, sub):
    with pub.loan(PAGE_SIZE) as frame:
        frame[:] = create_page(1)
        remaining_view = frame[:4]
    remaining_view[:] = b"late"
    assert sub.receive(0).data == create_page(1)
    pub.close()
    assert remaining_view == b"late"


def test_every_use_after_close_raises(pub, sub, node):
    loan = pub.loan(PAGE_SIZE)
    watch, listener = topicdev.Watch(), topicdev.Listener()
    methods_by_handle = {
        pub: "describe status close_topic set_offered wait_subscribers loan publish publish_batch "
        "get_peers shutdown skip_stalled",
        sub: "describe status receive try_receive receive_batch receive_next arm shutdown __iter__ "
        "get_peers take_loss",
        node: "spin_once",
        watch: "receive",
        listener: "accept",
    }
    for handle, names in methods_by_handle.items():
        handle.close()
        handle.close()
        for name in [*names.split(), "fileno", "__enter__"]:
            with pytest.raises(ClosedError):
                getattr(handle, name)(*[b""] * name.startswith("publish"))
    loan.data[:] = create_page(1)
    with pytest.raises(ClosedError):
        loan.commit()


def test_an_argument_may_close_the_handle(pub):
    def generate_values():
        pub.close()
        yield b"a"

    with pytest.raises(ClosedError):
        pub.publish_batch(generate_values())


def test_a_child_keeps_views_but_no_handles(pub, sub):
    pub.publish(create_page(1))
    view = sub.receive(0).data

    def check_child():
        assert view == create_page(1)
        for call in (sub.try_receive, lambda: pub.publish(b"")):
            with pytest.raises(OSError, match="forked") as caught:
                call()
            assert caught.value.errno == errno.EBADF
        view.release()
        sub.close()
        pub.close()

    assert run_in_child(check_child) == 0
    assert pub.publish(b"").delivered == 1 and view == create_page(1)


def run_random_operations(rng, step_count):
    """Opens, uses, closes and drops objects at random, and checks every remaining view."""
    pub, sub, views = Publisher("t", multi_publisher=True), Subscriber("t"), []
    for number in range(step_count):
        with contextlib.suppress(ClosedError, TimeoutError):
            match rng.randrange(12):
                case 0:
                    rng.choice([pub, sub]).close()
                case 1:
                    pub = Publisher("t", multi_publisher=True)
                case 2:
                    sub = Subscriber("t")
                case 3:
                    del views[rng.randrange(len(views) + 1) :]
                case 4 | 5:
                    with pub.loan(PAGE_SIZE) as frame:
                        frame[:] = create_page(number)
                case 6 | 7:
                    pub.publish(create_page(number)[: rng.choice([8, PAGE_SIZE])])
                case _:
                    views += [(msg.data, bytes(msg)) for msg in sub.receive_batch(timeout=0)]
        assert all(bytes(view) == copy for view, copy in views)


def test_random_use_corrupts_and_leaks_nothing():
    def measure_usage():
        sys._clear_type_cache()
        gc.collect()
        return len(os.listdir("/proc/self/fd")), sys.getallocatedblocks()

    run_random_operations(random.Random(1), 300)
    fd_count, block_count = measure_usage()
    run_random_operations(random.Random(2), 1000)
    final_fd_count, final_block_count = measure_usage()
    assert final_fd_count <= fd_count and final_block_count < block_count + 30
    assert topicdev.topics() == []
