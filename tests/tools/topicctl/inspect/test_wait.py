# SPDX-License-Identifier: MIT
"""topicctl wait."""


def test_wait_exits_when_the_endpoint_counts_are_reached(topicctl):
    topicctl.start("echo", "t")
    topicctl.start("pub", "t2", "x", "--latch")
    assert "no such topic" in topicctl("wait", "t", "--timeout", "20ms", status=1).stderr
    waiter = topicctl.start("wait", "t", "--subscribers", 2, ready=None)
    topicctl.start("pub", "t", "x", "--latch")
    timed_out = topicctl("wait", "t", "--subscribers", 2, "--timeout", 0, status=1)
    assert "with 1 publisher and 1 subscriber" in timed_out.stderr
    assert waiter.process.poll() is None
    topicctl.start("echo", "t")
    waiter.wait()
