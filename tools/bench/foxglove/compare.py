# SPDX-License-Identifier: MIT
"""Compares the Foxglove bridge with foxglove-sdk's server. Prints a row for "make bench".

On both paths a Python program sends the same CDR bytes to one viewer on loopback, in bursts. Each
burst starts when the viewer has received the previous one, so neither server drops a message. The
viewer only counts bytes, so that its speed does not hide the difference between the servers.
"""

import importlib
import json
import os
import socket
import statistics
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import counting_viewer
from counting_viewer import END_MARKER, TIMEOUT_S

BUILD = Path(__file__).resolve().parents[3] / os.environ.get("B", "build")
PEERS_DIRECTORY = BUILD / "tools/bench/foxglove/peers"
sys.path[1:1] = [str(BUILD / "python"), str(PEERS_DIRECTORY)]

import topicdev  # noqa: E402

DEFINITIONS = Path(__file__).resolve().parents[1] / "typed/msg"
TARGET_RATIO = 2
# The CDR header, and a std_msgs/Header with the frame "map"
HEADER = b"\0\1\0\0" + struct.pack("<iII4s", 1, 2, 4, b"map")
FIELDS_SIZE = 44  # the bytes of an image message before its pixels
IMAGE_SIZE = 1920 * 1080 * 3


@dataclass(frozen=True)
class Workload:
    type_name: str
    payload: bytes
    burst_sizes: dict[str, int]  # by the suffix of the result's name
    burst_count: int


@dataclass(frozen=True)
class Server:
    send: Callable[[bytes], object]
    get_cpu_ns: Callable[[], int]  # of the sending program and the server


def create_workload(name: str) -> Workload:
    if name == "imu":
        payload = HEADER + struct.pack("<37d", *range(37))
        return Workload("Imu", payload, {"": 256, ", one at a time": 1}, 40)
    fields = struct.pack("<III5sB2xII", 1080, 1920, 5, b"rgb8", 0, 1920 * 3, IMAGE_SIZE)
    return Workload("Image", HEADER + fields + bytes(range(256)) * (IMAGE_SIZE // 256), {"": 2}, 5)


def get_process_cpu_ns(pid: int) -> int:
    """Uses the clock ID that clock_getcpuclockid() returns, which Python does not wrap."""
    return time.clock_gettime_ns(~pid << 3 | 2)


class ViewerProcess(subprocess.Popen[str]):
    """Runs counting_viewer.py, which exits when its standard input is closed."""

    def __init__(self) -> None:
        super().__init__(
            [sys.executable, counting_viewer.__file__],
            env=os.environ | {"PYTHONPATH": str(PEERS_DIRECTORY)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def read_burst_size(self) -> int:
        assert self.stdout
        return int(self.stdout.readline())

    def connect_viewer(self, protocol: str, port: int) -> None:
        print(protocol, port, file=self.stdin, flush=True)
        self.read_burst_size()


def commit_loan(publisher: topicdev.Publisher, payload: bytes) -> None:
    """Writes only the fields, as if a camera had written the pixels, like the `frame` case."""
    loan = publisher.loan(len(payload))
    loan.data[:FIELDS_SIZE] = payload[:FIELDS_SIZE]
    loan.data[-len(END_MARKER) :] = payload[-len(END_MARKER) :]
    loan.commit()


@contextmanager
def start_bridge(
    viewers: ViewerProcess, message_type: topicdev.Type, *, uses_loans: bool
) -> Iterator[Server]:
    domain = f"foxglove-bench-{os.getpid()}-{uses_loans}"
    # An emulated guest can take longer than the default delay to send one burst.
    options = ["--json", "--port=0", f"--domain={domain}", f"--max-delay={TIMEOUT_S}"]
    command = [f"{BUILD}/bin/topicctl", "bridge", "foxglove", *options]
    with (
        topicdev.Publisher("bench", domain=domain, type=message_type) as publisher,
        subprocess.Popen(command, stdout=subprocess.PIPE) as bridge,
    ):
        assert bridge.stdout
        try:
            viewers.connect_viewer("websocket", json.loads(bridge.stdout.readline())["port"])
            yield Server(
                partial(commit_loan, publisher) if uses_loans else publisher.publish,
                lambda: time.process_time_ns() + get_process_cpu_ns(bridge.pid),
            )
        finally:
            bridge.terminate()


@contextmanager
def start_sdk_server(viewers: ViewerProcess, message_type: topicdev.Type) -> Iterator[Server]:
    foxglove = importlib.import_module("foxglove")
    schema = foxglove.Schema(name=message_type.name, encoding="ros2msg", data=message_type.schema)
    server = foxglove.start_server(port=0)
    try:
        with closing(foxglove.Channel("bench", schema=schema, message_encoding="cdr")) as channel:
            viewers.connect_viewer("websocket", server.port)
            # base.log() omits the type checks of the Python wrapper.
            yield Server(channel.base.log, time.process_time_ns)
    finally:
        server.stop()


@contextmanager
def start_plain_socket(viewers: ViewerProcess) -> Iterator[Server]:
    """The floor for large messages: the program writes to the viewer's socket, with no protocol."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        viewers.connect_viewer("tcp", listener.getsockname()[1])
        with listener.accept()[0] as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            yield Server(connection.sendall, time.process_time_ns)


def select_servers(
    viewers: ViewerProcess, workload: Workload
) -> dict[str, AbstractContextManager[Server]]:
    message_type = topicdev.load_msg(DEFINITIONS / f"{workload.type_name}.msg")
    is_image = workload.type_name == "Image"
    servers: dict[str, AbstractContextManager[Server]] = {
        "topicdev": start_bridge(viewers, message_type, uses_loans=is_image),
        "foxglove-sdk": start_sdk_server(viewers, message_type),
    }
    if is_image:
        servers["topicdev without loans"] = start_bridge(viewers, message_type, uses_loans=False)
        servers["floor"] = start_plain_socket(viewers)
    return servers


def measure_run(
    server: Server, viewers: ViewerProcess, workload: Workload, burst_size: int
) -> tuple[float, float]:
    """Returns the elapsed and the CPU nanoseconds per message."""
    send, payload = server.send, workload.payload
    last_payload = payload[: -len(END_MARKER)] + END_MARKER
    start_ns, start_cpu_ns = time.monotonic_ns(), server.get_cpu_ns()
    for _ in range(workload.burst_count):
        for _ in range(burst_size - 1):
            send(payload)
        send(last_payload)
        if (size := viewers.read_burst_size()) < burst_size * len(payload):
            sys.exit(f"the viewer received only {size} bytes of {burst_size} messages")
    count = workload.burst_count * burst_size
    return (time.monotonic_ns() - start_ns) / count, (server.get_cpu_ns() - start_cpu_ns) / count


def compare_servers(workload: Workload) -> None:
    runs: dict[str, list[tuple[float, float]]] = {}
    with ViewerProcess() as viewers, ExitStack() as stack:
        servers = {
            name: stack.enter_context(server)
            for name, server in select_servers(viewers, workload).items()
        }
        # The runs are interleaved, so that a change in load affects all. The first is a warm-up.
        for _ in range(1 + int(os.environ.get("RUNS") or 5)):
            for suffix, burst_size in workload.burst_sizes.items():
                for name, server in servers.items():
                    result = measure_run(server, viewers, workload, burst_size)
                    runs.setdefault(name + suffix, []).append(result)
    results = {
        name: {
            "median_ns": statistics.median(elapsed_ns for elapsed_ns, _ in samples[1:]),
            "sender_cpu_ns": statistics.median(cpu_ns for _, cpu_ns in samples[1:]),
        }
        for name, samples in runs.items()
    }
    row: dict[str, object] = {
        "ratio": results["foxglove-sdk"]["median_ns"] / results["topicdev"]["median_ns"],
        "against": "foxglove-sdk",
        "target": TARGET_RATIO,
        "unit": "message",
        "results": results,
    }
    if "floor" in results:
        row["of_floor"] = results["topicdev"]["median_ns"] / results["floor"]["median_ns"]
    print(json.dumps(row))


if __name__ == "__main__":
    compare_servers(create_workload(sys.argv[1]))
