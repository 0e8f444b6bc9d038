# SPDX-License-Identifier: MIT
"""Publishes from a timer and receives in a callback, on one node."""

import itertools

import topicdev

with topicdev.Node("counter") as node:
    counter = itertools.count(1)
    pub = node.advertise("count", type=topicdev.JSON)

    def print_count(msg: topicdev.Message) -> None:
        print(msg.value)
        if msg.value["count"] == 3:
            node.stop()

    node.subscribe("count", print_count)
    node.timer(0.01, lambda: pub.publish({"count": next(counter)}))
    node.spin()
