# SPDX-License-Identifier: MIT
"""Serves a service in one thread, and calls it from another."""

import threading
from pathlib import Path

import topicdev

Divide = topicdev.load_srv(Path(__file__).parent / "../services/demo/srv/Divide.srv")


def serve(server: topicdev.Server) -> None:
    for request in server:
        if request.value.divisor == 0:
            request.reply_error("the divisor is 0")
        else:
            request.reply(Divide.Response(quotient=request.value.dividend / request.value.divisor))


with topicdev.Server("divide", type=Divide) as server, topicdev.Client("divide") as client:
    threading.Thread(target=serve, args=[server]).start()

    reply = client.call(Divide.Request(dividend=1, divisor=4), timeout=10.0)
    print(reply.value.quotient)
    try:
        client.call({"dividend": 1, "divisor": 0}, timeout=10.0)
    except topicdev.ServerError as error:
        print(error.text)
