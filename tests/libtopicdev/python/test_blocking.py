# SPDX-License-Identifier: MIT
"""Blocking calls with threads, signals and asyncio."""

import asyncio
import signal
import threading
import time
from datetime import timedelta

import pytest
from concurrency import start_blocking_call, start_thread, wait_until_blocked
from waiting import TIMEOUT_S

import topicdev
from topicdev import ClosedError, Subscriber

CLOSABLE_CALLS = ["receive", "publish", "commit", "subscribers", "watch", "accept"]


@pytest.fixture
def blocking_call(request, pub, node):
    """A handle, and a function that blocks on that handle indefinitely."""
    with (
        Subscriber("t", depth=1, policy="block"),
        Subscriber("idle") as sub,
        topicdev.Watch("none") as watch,
        topicdev.Listener("none") as listener,
    ):
        pub.publish(b"fills the queue")
        yield {
            "receive": (sub, sub.receive),
            "publish": (pub, lambda: pub.publish(b"")),
            "commit": (pub, lambda: pub.loan(1).commit()),
            "subscribers": (pub, lambda: pub.wait_subscribers(2)),
            "watch": (watch, watch.receive),
            "accept": (listener, listener.accept),
            "spin": (node, node.spin),
            "topic": (None, lambda: topicdev.wait_topic("none")),
            "rate": (None, topicdev.Rate(1e-4).sleep),
        }[request.param]


def send_signal_when_blocked(signal_number):
    """Signals the main thread when it blocks, which requires that it has released the GIL."""
    main_thread = threading.main_thread()
    start_thread(
        lambda: (
            wait_until_blocked(main_thread),
            signal.pthread_kill(main_thread.ident, signal_number),
        )
    )


@pytest.fixture
def set_signal_handler():
    original_handlers = {
        signal_number: signal.getsignal(signal_number)
        for signal_number in (signal.SIGINT, signal.SIGUSR1)
    }
    yield signal.signal
    for signal_number, handler in original_handlers.items():
        signal.signal(signal_number, handler)


@pytest.mark.parametrize("blocking_call", [*CLOSABLE_CALLS, "spin", "topic", "rate"], indirect=True)
def test_ctrl_c_interrupts(blocking_call, set_signal_handler):
    _, call = blocking_call
    # A shell starts its background jobs with SIGINT ignored.
    set_signal_handler(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        send_signal_when_blocked(signal.SIGINT)
        call()


@pytest.mark.parametrize("blocking_call", CLOSABLE_CALLS, indirect=True)
def test_closing_wakes_a_waiting_thread(blocking_call):
    handle, call = blocking_call
    future = start_blocking_call(call)
    handle.close()
    assert isinstance(future.exception(TIMEOUT_S), ClosedError)


def test_a_wait_resumes_after_a_signal_handler(pub, sub, set_signal_handler):
    set_signal_handler(signal.SIGUSR1, lambda *_: pub.publish(b"from the handler"))
    send_signal_when_blocked(signal.SIGUSR1)
    assert sub.receive(timedelta(seconds=TIMEOUT_S)).data == b"from the handler"


def test_a_second_receiver_is_refused(pub, sub):
    first = start_blocking_call(sub.receive)
    with pytest.raises(RuntimeError, match="another thread"):
        sub.receive(0)
    pub.publish(b"a")
    assert first.result(TIMEOUT_S).data == b"a"


def test_receive_next_ignores_earlier_messages(pub):
    with Subscriber("t", one_shot=True) as sub:
        pub.publish(b"old")
        future = start_blocking_call(sub.receive_next)
        pub.publish(b"new")
        assert future.result(TIMEOUT_S).data == b"new"


def test_a_rate_keeps_its_schedule_and_counts_overruns():
    rate = topicdev.Rate(1000)
    first_deadline_ns = rate.deadline_ns
    rate.sleep()
    assert time.monotonic_ns() >= first_deadline_ns
    time.sleep(0.005)
    assert 4 <= rate.sleep() <= rate.overruns
    assert (rate.deadline_ns - first_deadline_ns) % 1_000_000 == 0
    with pytest.raises(ValueError):
        topicdev.Rate(0)


def test_a_rate_can_be_created_from_a_period():
    rate = topicdev.Rate.from_period(timedelta(milliseconds=3))
    assert rate.period_ns == rate.deadline_ns - rate.cycle_start_ns == 3_000_000
    with pytest.raises(ValueError, match="period"):
        topicdev.Rate.from_period(0)


def run_coroutine(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, TIMEOUT_S))


async def start_task(coroutine):
    task = asyncio.ensure_future(coroutine)
    await asyncio.sleep(0)
    return task


def test_a_cancelled_receive_consumes_no_message(pub, sub):
    async def main():
        with pytest.raises(TimeoutError):
            await sub.receive_async(0.001)
        cancelled, *others = [await start_task(sub.receive_async()) for _ in range(3)]
        pub.publish_batch([b"a", b"b"])
        cancelled.cancel()
        return sorted(map(bytes, await asyncio.gather(*others)))

    assert run_coroutine(main()) == [b"a", b"b"]


def test_closing_wakes_coroutines(pub):
    async def main():
        with Subscriber("t", depth=1, policy="block"):
            pub.publish(b"fills the queue")
            idle_sub, watch = Subscriber("idle"), topicdev.Watch("none")
            coroutines = [idle_sub.receive_async(), watch.receive_async(), pub.publish_async(b"")]
            tasks = [await start_task(coroutine) for coroutine in coroutines]
            for handle in (idle_sub, watch, pub):
                handle.close()
            return await asyncio.gather(*tasks, return_exceptions=True)

    assert list(map(type, run_coroutine(main()))) == [ClosedError] * 3


def test_a_busy_stream_lets_other_coroutines_run(pub, sub):
    async def main():
        asyncio.get_running_loop().call_soon(pub.close_topic)
        pub.publish(b"")
        with pytest.raises(BrokenPipeError):
            async for msg in sub:
                assert msg.sequence < 1000
                pub.publish(b"")

    run_coroutine(main())


def test_a_node_spins_in_an_event_loop(pub, node):
    async def main():
        node.subscribe("t", lambda msg: node.stop())
        spin_task = await start_task(node.spin_async())
        assert node.ok()
        pub.publish(b"")
        await spin_task

    run_coroutine(main())
