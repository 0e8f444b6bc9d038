# SPDX-License-Identifier: MIT
"""Viewers that only count bytes. Each input line, "websocket PORT" or "tcp PORT", starts one.

They share one process, because Python starts slowly in a guest. Only one is active at a time.
"""

import importlib
import json
import os
import socket
import sys
import threading

TIMEOUT_S = 120
# The last bytes of a burst's last message. In both types they are data that may have any value.
END_MARKER = b"BURSTEND"


def subscribe_viewer(port: int) -> socket.socket:
    """Returns the socket of a viewer whose subscription the server has handled."""
    websocket = importlib.import_module("websocket")
    viewer = websocket.create_connection(
        f"ws://127.0.0.1:{port}", TIMEOUT_S, subprotocols=["foxglove.sdk.v1"]
    )
    while (message := json.loads(viewer.recv()))["op"] != "advertise":
        pass
    subscriptions = [{"id": 0, "channelId": message["channels"][0]["id"]}]
    # The server answers the second, duplicate request with a status.
    for _ in range(2):
        viewer.send(json.dumps({"op": "subscribe", "subscriptions": subscriptions}))
    while json.loads(viewer.recv())["op"] != "status":
        pass
    connection = socket.socket(fileno=viewer.sock.detach())
    connection.setblocking(True)
    return connection


def count_bursts(connection: socket.socket) -> None:
    """Prints 0 when it is ready, and then the size in bytes of each burst."""
    buffer = memoryview(bytearray(256 << 10))
    size, tail = 0, b""
    with connection:
        os.write(1, b"0\n")
        while count := connection.recv_into(buffer):
            size += count
            tail = (tail + buffer[max(count - len(END_MARKER), 0) : count])[-len(END_MARKER) :]
            if tail == END_MARKER:
                os.write(1, b"%d\n" % size)
                size = 0


def main() -> None:
    for protocol, port in map(str.split, sys.stdin):
        if protocol == "websocket":
            connection = subscribe_viewer(int(port))
        else:
            connection = socket.create_connection(("127.0.0.1", int(port)))
        threading.Thread(target=count_bursts, args=[connection], daemon=True).start()


if __name__ == "__main__":
    main()
