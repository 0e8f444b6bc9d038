# SPDX-License-Identifier: MIT
"""topicctl bridge serial, with the test as the device: on a pseudo-terminal, pipes and TCP."""

import ctypes
import fcntl
import os
import random
import select
import signal
import socket
import struct
import subprocess
import termios
import time
import zlib
from pathlib import Path

import pytest
from waiting import TIMEOUT_S, wait_until


def compute_crc8(data):
    crc = 0xFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x8C if crc & 1 else 0)
    return bytes([crc])


def make_packet(name, time_us, payload):
    key = zlib.crc32(name.encode()) ^ 0xFFFFFFFF
    fields = [(0x5A, 1), (len(payload), 3), (key, 4), (time_us, 6), (1, 1)]
    header = b"".join(value.to_bytes(size, "little") for value, size in fields)
    body = header + compute_crc8(header) + payload
    return body + compute_crc8(body)


def read_exactly(fd, size):
    data = b""
    while len(data) < size:
        assert select.select([fd], [], [], TIMEOUT_S)[0]
        part = os.read(fd, size - len(data))
        assert part
        data += part
    return data


def read_packet(fd):
    header = read_exactly(fd, 16)
    return header + read_exactly(fd, int.from_bytes(header[1:4], "little") + 1)


class Endpoint:
    """A publisher or a subscriber with default options, in this process to avoid a slow exec."""

    def __init__(self, role, topic):
        self.library, self.role = ctypes.CDLL("libtopicdev.so.1"), role
        self.handle = ctypes.c_void_p()
        open_function = self.library[f"topicdev_{role}_open"]
        assert open_function(ctypes.byref(self.handle), topic.encode(), None) == 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.library[f"topicdev_{self.role}_close"](self.handle)

    def publish(self, data, source_time_ns=0):
        buffer = ctypes.create_string_buffer(data)
        outgoing = struct.pack("PNQP", ctypes.addressof(buffer), len(data), source_time_ns, 0)
        count, timeout = ctypes.c_size_t(1), ctypes.c_int64(0)
        assert self.library.topicdev_publish_batch(self.handle, outgoing, count, timeout, None) == 1

    def wait_for_subscriber(self):
        timeout = ctypes.c_int64(TIMEOUT_S * 10**9)
        assert self.library.topicdev_wait_subscribers(self.handle, 1, timeout) >= 0

    def receive(self):
        """Returns the source time and the payload."""
        message, layout = ctypes.c_void_p(), struct.Struct("PNQQQQ")
        timeout = ctypes.c_int64(TIMEOUT_S * 10**9)
        assert self.library.topicdev_receive(self.handle, ctypes.byref(message), timeout) == 1
        data, size, *_, source_time_ns = layout.unpack(ctypes.string_at(message, layout.size))
        payload = ctypes.string_at(data, size)
        self.library.topicdev_release(message)
        return source_time_ns, payload


class Terminal:
    """A pseudo-terminal behind a symbolic link, like the one that udev creates for a USB device."""

    name = "device"

    def plug(self):
        self.fd, terminal_fd = os.openpty()
        Path(self.name).symlink_to(os.ttyname(terminal_fd))
        os.close(terminal_fd)

    def accept(self):
        return self.fd

    def unplug(self):
        Path(self.name).unlink()
        os.close(self.fd)


class Server:
    """A TCP server whose port stays bound while unplugged, so that no other process takes it."""

    def __init__(self):
        self.bind(0)
        self.port = self.listener.getsockname()[1]
        self.name = f"tcp:127.0.0.1:{self.port}"

    def bind(self, port):
        self.listener = socket.socket()
        self.listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.listener.settimeout(TIMEOUT_S)
        self.listener.bind(("127.0.0.1", port))

    def plug(self):
        self.listener.listen()

    def accept(self):
        self.fd = self.listener.accept()[0].detach()
        return self.fd

    def unplug(self):
        self.listener.close()
        self.bind(self.port)
        os.close(self.fd)


@pytest.mark.parametrize("device_class", [Terminal, Server])
def test_both_directions_with_noise_and_reconnection(topicctl, device_class):
    rng = random.Random(1)
    device = device_class()
    routes = ["--in", "raw=mcu/raw", "--in", "level:4", "--out", "cmd=motor/speed:2"]
    bridge = topicctl.start("bridge", "serial", device.name, "--json", *routes)
    assert f"waiting for {device.name}" in bridge.stderr
    with (
        Endpoint("subscriber", "mcu/raw") as raw,
        Endpoint("subscriber", "level") as level,
        Endpoint("publisher", "motor/speed") as speed,
    ):
        for connection in (1, 2):
            speed.publish(b"no")  # discarded, because the device is not connected yet
            device.plug()
            fd = device.accept()
            wait_until(lambda count=connection: bridge.stderr.count("connected") == count)

            # All byte values are is_forwarded, including terminal control characters.
            for time_us in range(1, 21):
                payload = bytes(range(256)) if time_us == 1 else rng.randbytes(time_us)
                noise = rng.randbytes(time_us) + b"\x5a"
                os.write(fd, noise + make_packet("raw", time_us, payload))
                assert raw.receive() == (time_us * 1000, payload)
            invalid = make_packet("level", 1, b"12345") + make_packet("other", 1, b"1")
            os.write(
                fd,
                invalid
                + make_packet("raw", 1, bytes(200))[:30]
                + make_packet("level", 2**48 - 1, b"1234"),
            )
            assert level.receive() == ((2**48 - 1) * 1000, b"1234")

            speed.publish(b"too long")
            speed.publish(b"\r\n", source_time_ns=7000)
            assert read_packet(fd) == make_packet("cmd", 7, b"\r\n")
            before = time.monotonic_ns() // 1000
            speed.publish(b"\x11\x13", source_time_ns=time.time_ns())
            sent = read_packet(fd)
            time_us = int.from_bytes(sent[8:14], "little")
            assert before <= time_us <= time.monotonic_ns() // 1000
            assert sent == make_packet("cmd", time_us, b"\x11\x13")

            device.unplug()
            wait_until(lambda count=connection: bridge.stderr.count("lost") == count)
    assert bridge.stop().json_lines()[-1] == {
        "received": 42,
        "sent": 4,
        "connections": 2,
        "damaged": 2,
        "unknown_key": 2,
        "wrong_length": 2,
        "wrong_version": 0,
        "noise_bytes": 460,
        "unpublished": 0,
        "unsent": 2,
        "unsent_wrong_length": 2,
    }
    assert bridge.stderr.count("level: the payload has 5 bytes, expected 4") == 1
    assert bridge.stderr.count("motor/speed: the payload has 8 bytes, expected 2") == 1


def test_a_stalled_device_stalls_no_publisher_and_gets_the_newest(topicctl):
    device = Terminal()
    device.plug()
    options = ["--out", "bulk", "--depth", "4", "--baud", "9600", "--json"]
    bridge = topicctl.start("bridge", "serial", device.name, *options)
    assert termios.tcgetattr(device.fd)[3] & termios.ECHO == 0
    with Path(device.name).open("rb") as second, pytest.raises(BlockingIOError):
        fcntl.flock(second, fcntl.LOCK_EX | fcntl.LOCK_NB)

    count, numbers = 300, []
    with Endpoint("publisher", "bulk") as publisher:
        for number in range(count):
            publisher.publish(struct.pack("<I4000x", number))
        while numbers[-1:] != [count - 1]:
            numbers.append(struct.unpack_from("<I", read_packet(device.fd), 16)[0])
    stats = bridge.stop().json_lines()[-1]
    device.unplug()
    assert numbers == sorted(set(numbers))
    assert stats["sent"] == len(numbers) == count - stats["unsent"] < count


def test_a_publisher_that_restarts_during_a_backlog_loses_nothing(topicctl):
    device = Terminal()
    device.plug()
    bridge = topicctl.start("bridge", "serial", device.name, "--out", "/cmd", "--json")
    for first in (0, 50):
        with Endpoint("publisher", "cmd") as publisher:
            publisher.wait_for_subscriber()
            for number in range(first, first + 50):
                publisher.publish(struct.pack("<I4000x", number))
    numbers = [struct.unpack_from("<I", read_packet(device.fd), 16)[0] for _ in range(100)]
    assert numbers == list(range(100))
    assert bridge.stop().json_lines()[-1]["unsent"] == 0
    device.unplug()


def test_a_local_publisher_displaces_the_bridge_until_it_exits(topicctl):
    bridge = topicctl.start("bridge", "serial", "-", "--in", "a", stdin=subprocess.PIPE, bufsize=0)
    assert topicctl.json("info", "a")["clock"] == "device"
    with Endpoint("publisher", "a"):
        bridge.process.stdin.write(make_packet("a", 1, b"dropped"))
        bridge.wait_for("cannot publish a")
    topicctl("wait", "a", "--publishers", 1)
    with Endpoint("subscriber", "a") as subscriber:
        bridge.process.stdin.write(make_packet("a", 2, b"resumed"))
        assert subscriber.receive() == (2000, b"resumed")


def test_topics_are_sent_round_robin_and_a_stop_drains_the_backlog(topicctl):
    routes = ["--out", "busy", "--out", "idle", "--out", "rare"]
    bridge = topicctl.start("bridge", "serial", "-", *routes)
    with Endpoint("publisher", "busy") as busy, Endpoint("publisher", "rare") as rare:
        bridge.process.send_signal(signal.SIGSTOP)
        os.waitpid(bridge.process.pid, os.WUNTRACED)
        for time_us in range(1, 6):
            busy.publish(bytes(2000), source_time_ns=time_us * 1000)
        for time_us in (1, 2):
            rare.publish(bytes(2000), source_time_ns=time_us * 1000)
        bridge.process.send_signal(signal.SIGINT)
        bridge.stop(number=signal.SIGCONT)
    order = [("busy", 1), ("rare", 1), ("busy", 2), ("rare", 2), *(("busy", n) for n in (3, 4, 5))]
    assert bridge.stdout_bytes == b"".join(make_packet(*each, bytes(2000)) for each in order)


def test_typed_routes_over_standard_input_and_output(topicctl):
    Path("Level.msg").write_text("int16 millimetres\n")
    routes = ["--in", "level:Level.msg", "--out", "goal:Level.msg"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    bridge = topicctl.start("bridge", "serial", "-", *routes, **pipes)
    echo = topicctl.start("echo", "level", "--count", "1", "--json")
    bridge.process.stdin.write(make_packet("level", 5, struct.pack("<h", -300)))
    assert '{"millimetres":-300}' in echo.wait().stdout

    # Other bridges publish the goal: first with another type, then with the expected type.
    Path("Other.msg").write_text("int16 inches\n")
    other = topicctl.start("bridge", "serial", "-", "--in", "goal:Other.msg", **pipes)
    bridge.wait_for("not sending goal")
    other.process.communicate()
    matching = topicctl.start("bridge", "serial", "-", "--in", "goal:Level.msg", **pipes)
    output = bridge.process.stdout

    def is_forwarded():
        matching.process.stdin.write(make_packet("goal", 1, b"ok"))
        return select.select([output], [], [], 0.1)[0]

    wait_until(is_forwarded)
    assert read_packet(output.fileno()) == make_packet("goal", 1, b"ok")
    matching.process.communicate()
    bridge.process.communicate()
    assert "-: 1 received" in bridge.wait(status=1).stderr


def test_a_named_pipe_outlives_its_writers_and_a_file_ends(topicctl):
    os.mkfifo("pipe")
    Path("capture").write_bytes(make_packet("a", 3, b"file") + make_packet("a", 4, b"cut")[:-1])
    with Endpoint("subscriber", "a") as subscriber:
        bridge = topicctl.start("bridge", "serial", "pipe", "--in", "a")
        for time_us in (1, 2):
            Path("pipe").write_bytes(make_packet("a", time_us, b""))
            assert subscriber.receive() == (time_us * 1000, b"")
        bridge.stop()
        done = topicctl("bridge", "serial", "capture", "--in", "a")
        assert subscriber.receive() == (3000, b"file")
    assert "1 received, 0 sent, 1 damaged" in done.stderr


def test_a_larger_fixed_size_does_not_raise_max_size(topicctl):
    Path("capture").write_bytes(make_packet("a", 1, b"large") + make_packet("a", 2, b"fits"))
    with Endpoint("subscriber", "a") as subscriber:
        done = topicctl(
            "bridge", "serial", "capture", "--in", "a", "--in", "b:64", "--max-size", "4"
        )
        assert subscriber.receive() == (2000, b"fits")
    assert "rejected a packet of a: the payload has 5 bytes, expected at most 4" in done.stderr
    assert "1 received, 0 sent, 1 " in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("x --in plumless --out buckeroo", 2, "'plumless' and 'buckeroo' have the same packet key"),
        ("x --in a=t --out b=t", 2, "the topic 't' has an --in route"),
        ("x --in a=/t --out b=t", 2, "the topic 't' has an --in route"),
        ("x --in a:many", 2, "neither a .msg file nor a size"),
        ("tcp:127.0.0.1 --in a", 1, "expected tcp:HOST:PORT"),
        ("x --in a --depth 5", 2, "--depth requires --out"),
        ("x --in a:4 --max-size 8", 2, "--max-size requires a route without SIZE"),
        ("x --in a:4 --include .", 2, "--include requires a route that has a FILE.msg"),
        ("- --in a --baud 9600", 1, "--baud applies only to a tty"),
        ("/dev/null --in a", 1, "not a serial line"),
    ],
)
def test_invalid_arguments_are_reported(topicctl, arguments, status, message):
    assert message in topicctl("bridge", "serial", *arguments.split(), status=status).stderr
