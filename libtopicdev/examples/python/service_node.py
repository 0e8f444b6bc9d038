# SPDX-License-Identifier: MIT
"""Serves and calls a service with the callbacks of a node."""

import topicdev

with topicdev.Node("adder") as node:

    def print_sum(call: topicdev.Call) -> None:
        print(call.result().value)
        node.stop()

    node.serve("sum", lambda request: sum(request.value), type=topicdev.JSON)
    client = node.connect("sum", type=topicdev.JSON)
    client.start_call([1, 2, 3], timeout=10.0, on_done=print_sum)
    node.spin()
