# SPDX-License-Identifier: MIT
"""The Python programs of the lockstep tests: lockstep_node.py MODE, which also names the node.

They append to the file "log" in the format of lockstep_node.c.
"""

import sys

import topicdev

# Smaller times are from the real monotonic clock.
MIN_SESSION_TIME_NS = 10**18
MODE = sys.argv[1]


def log_event(event, message=None):
    now_ns = topicdev.get_time_ns("monotonic")
    if now_ns >= MIN_SESSION_TIME_NS:
        data = bytes(message.data).decode() if message else "-"
        with open("log", "a") as file:
            print(now_ns, MODE, event, data, now_ns, file=file)


def raise_error(message):
    raise RuntimeError("the callback failed")


async def read_left_topic():
    with topicdev.Subscriber("left") as subscriber:
        async for message in subscriber:
            log_event("iterated", message)


async def run_coroutines(node):
    await asyncio.gather(node.spin_async(), read_left_topic())


with topicdev.Node(MODE) as node:
    node.subscribe("in", raise_error if MODE == "raise" else lambda m: log_event("message", m))
    if MODE == "rate":
        rate = topicdev.Rate(2.5)
        while node.ok():
            node.spin_once(0)
            rate.sleep()
    node.timer(0.75, lambda: log_event("tick"))
    if MODE == "asyncio":
        import asyncio

        asyncio.run(run_coroutines(node))
    if MODE == "spin":
        node.synchronize(["in", "left"], lambda _, left: log_event("synchronized", left))
    node.spin()
