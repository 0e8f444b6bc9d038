# SPDX-License-Identifier: MIT
"""topicctl bridge foxglove, against the client library of the viewers."""

import base64
import contextlib
import json
import os
import signal
import socket
import struct
import time
import zlib
from pathlib import Path

from waiting import TIMEOUT_S, wait_until

import topicdev

READING = """\
uint8 level
string<=7 unit
int16[<=3] samples
builtin_interfaces/Time stamp
float64[2] range
"""
READING_VALUE = {
    "level": 3,
    "unit": "m/s",
    "samples": [-1, 2],
    "stamp": {"sec": 4, "nanosec": 5},
    "range": [0.5, -8.25],
}
FRAME_SIZE = 1 << 20


def start_bridge(topicctl, *options, **popen_options):
    bridge = topicctl.start("bridge", "foxglove", "--json", "--port", 0, *options, **popen_options)
    return bridge, bridge.json_lines()[0]["url"]


def set_private_host_name():
    os.unshare(os.CLONE_NEWUTS)
    socket.sethostname("rover")


def list_subscribers(topic):
    return [endpoint for endpoint in topicdev.endpoints(topic) if endpoint.name == "foxglove"]


def make_frame(index, size=FRAME_SIZE):
    """Returns a payload, and the value that viewers.cjs reports for it."""
    data = (struct.pack("<I", index) + bytes(range(247))) * (size // 251) + bytes(size % 251)
    return data, {"data": {"size": size, "crc32": zlib.crc32(data)}}


@contextlib.contextmanager
def suspend_process(process):
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    yield
    process.send_signal(signal.SIGCONT)


def test_viewers_decode_each_encoding_and_get_latched_values(topicctl, viewers):
    json_schema = b'{"type":"object"}'
    descriptors = bytes(range(256)) + b"x"
    # Three fragments, the last of one byte, with the 8 bytes of the CDR wrapper.
    frame, frame_value = make_frame(0, (256 << 10) - 7)
    reading = {"type": "demo/msg/Reading", "schema": READING}
    cases = {
        "struct": (reading | {"encoding": "struct"}, READING_VALUE, READING_VALUE),
        "cdr": (reading | {"encoding": "cdr"}, READING_VALUE, READING_VALUE),
        "text": ({"type": topicdev.TEXT}, 'grüß "\n', {"data": 'grüß "\n'}),
        "empty text": ({"type": topicdev.TEXT}, "", {"data": ""}),
        "json": ({"type": "J", "schema": ("json", "J", json_schema)}, b'{"a":[1]}', {"a": [1]}),
        "json without schema": ({"type": "K", "encoding": "json"}, b'{"b":2}', {"b": 2}),
        "protobuf": (
            {"type": "P", "schema": ("protobuf", "a.P", descriptors)},
            b"\x08\x01",
            [8, 1],
        ),
        "untyped": ({}, b"\x00\xff", {"data": [0, 255]}),
        "empty": ({}, b"", {"data": []}),
        "large": ({}, frame, frame_value),
        "cdr without schema": ({"type": "C", "encoding": "cdr"}, b"\x01", {"data": [1]}),
        'quote"\\é': ({"type": "O", "encoding": "own"}, b"\x02", {"data": [2]}),
    }
    with contextlib.ExitStack() as stack:
        start_ns = time.time_ns()
        for topic, (options, value, _) in cases.items():
            stack.enter_context(topicdev.Publisher(topic, history=1, **options)).publish(value)
        end_ns = time.time_ns()
        bridge, url = start_bridge(topicctl)
        assert f"ready: listening on {url}" in bridge.stderr and url.startswith("ws://127.0.0.1:")

        # The second viewer gets the latched values too, and the first does not get them again.
        first = viewers.connect(url).subscribe(*cases)
        first.wait_for_events("message", len(cases))
        second = viewers.connect(url, ["foxglove.sdk.v1"]).subscribe(*cases)
        second.wait_for_events("message", len(cases))
        for viewer in (first, second):
            assert {topic: viewer.get_values(topic) for topic in cases} == {
                topic: [expected] for topic, (_, _, expected) in cases.items()
            }
            assert viewer.get_events("status") == []
        # The tolerance covers preemption between the bridge's reads of two clocks.
        for message in first.get_events("message"):
            assert start_ns - 10**10 < int(message["timestamp"]) < end_ns + 10**10

        channels = first.channels
        for topic, expected in {
            "struct": ("cdr", "ros2msg", "demo/msg/Reading"),
            "text": ("cdr", "ros2msg", "std_msgs/msg/String"),
            "untyped": ("cdr", "ros2msg", "topicdev/msg/Bytes"),
            "json": ("json", "jsonschema", "J"),
            "protobuf": ("protobuf", "protobuf", "a.P"),
        }.items():
            keys = ("encoding", "schemaEncoding", "schemaName")
            assert tuple(channels[topic][key] for key in keys) == expected
        assert channels["json"]["schema"].encode() == json_schema
        assert base64.b64decode(channels["protobuf"]["schema"], validate=True) == descriptors
        bridge.stop()


def test_the_bridge_subscribes_passively_and_only_for_a_viewer(topicctl, viewers):
    bridge, url = start_bridge(topicctl)
    viewer = viewers.connect(url)
    with topicdev.Publisher("t", type=topicdev.TEXT) as publisher:
        viewer.wait_for_channel("t")
        assert list_subscribers("t") == []
        viewer.subscribe("t")
        assert [subscriber.passive for subscriber in list_subscribers("t")] == [True]
        for index in range(300):
            assert publisher.publish(str(index)).matched == 0
        assert viewer.wait_for_values("t", 300) == [{"data": str(index)} for index in range(300)]

        viewer.run("unsubscribe", "t")
        viewer.synchronize()
        assert list_subscribers("t") == []
        viewer.subscribe("t").run("terminate")
        wait_until(lambda: not list_subscribers("t"))
    bridge.stop(number=signal.SIGTERM)


def test_topics_appear_vanish_and_change_their_type(topicctl, viewers):
    bridge, url = start_bridge(topicctl)
    viewer = viewers.connect(url)
    publisher = topicdev.Publisher("t", type=topicdev.TEXT)
    viewer.subscribe("t")
    # The bridge sees the last message, the end, and the successor's message all at once.
    with suspend_process(bridge.process):
        publisher.publish("last")
        publisher.close()
        publisher = topicdev.Publisher("t", type="J", encoding="json", history=1)
        publisher.publish(b'{"first":1}')
    viewer.wait_for_events("advertise", 2)
    kinds = [kind for kind, _ in viewer.events if kind != "pong"]
    assert kinds == ["serverInfo", "advertise", "message", "unadvertise", "advertise"]
    assert viewer.subscribe("t").wait_for_values("t", 2) == [{"data": "last"}, {"first": 1}]

    publisher.close_topic()
    publisher.close()
    viewer.wait_for(lambda: not viewer.channels, "the unadvertise")
    viewer.run("unsubscribe", "t")
    viewer.synchronize()
    assert list_subscribers("t") == [] and viewer.get_events("status") == []

    # More events than a watch can queue
    ended = topicdev.Publisher("ended")
    viewer.wait_for_channel("ended")
    with topicdev.Watch() as watch, suspend_process(bridge.process):
        for _ in range(300):
            topicdev.Publisher("short").close()
        ended.close()
        publisher = topicdev.Publisher("created")
        while watch.receive(0).kind != "overflow":
            pass
    viewer.wait_for(lambda: list(viewer.channels) == ["created"], "the new list")
    publisher.close()
    bridge.stop()


def test_a_stalled_viewer_gets_the_newest_message_and_delays_nobody(topicctl, viewers):
    frame_count = 24
    bridge, url = start_bridge(topicctl, "--max-delay", "1ms")
    with topicdev.Publisher("camera") as publisher:
        stalled, leaving, fast = (viewers.connect(url).subscribe("camera") for _ in range(3))
        stalled.pause()
        leaving.pause()
        values = []
        for index in range(frame_count):
            frame, value = make_frame(index)
            publisher.publish(frame)
            values.append(value)
            assert fast.wait_for_values("camera", index + 1) == values
        assert fast.get_events("status") == []
        subscribers = list_subscribers("camera")
        assert sum(bool(subscriber.queued) for subscriber in subscribers) == 2
        assert max(subscriber.queued for subscriber in subscribers) <= 4
        status = Path(f"/proc/{bridge.process.pid}/status").read_text()
        assert int(status.split("RssAnon:")[1].split()[0]) < 12 << 10

        stalled.run("resume")
        stalled.wait_for(lambda: values[-1] in stalled.get_values("camera"), "the newest frame")
        indexes = [values.index(value) for value in stalled.get_values("camera")]
        assert indexes == sorted(set(indexes)) and len(indexes) < frame_count / 2
        assert "'camera' were skipped" in stalled.wait_for_events("status")[0]["message"]
        stalled.run("terminate")
        bridge.wait_for(f"missed {frame_count - len(indexes)} messages of 'camera'")

        # The message that is partly sent outlives its subscription.
        leaving.run("unsubscribe", "camera")
        leaving.run("resume")
        leaving.run("send", "{}")
        leaving.wait_for(
            lambda: any(status["level"] == 2 for status in leaving.get_events("status")), "an error"
        )
        assert all(value in values for value in leaving.wait_for_values("camera"))
    bridge.stop()


def test_skipping_spares_small_backlogs_and_other_publishers_latched_values(topicctl, viewers):
    bridge, url = start_bridge(topicctl, "--max-delay", "0")
    with contextlib.ExitStack() as stack:
        frames = [make_frame(index) for index in range(4)]
        for frame, _ in frames:
            options = {"history": 1, "multi_publisher": True}
            stack.enter_context(topicdev.Publisher("maps", **options)).publish(frame)
        log = stack.enter_context(topicdev.Publisher("log", type=topicdev.TEXT, history=20))
        lines = [f"{index:100}" for index in range(20)]
        for line in lines:
            log.publish(line)
        viewer = viewers.connect(url).subscribe("maps", "log")
        assert viewer.wait_for_values("maps", 4) == [value for _, value in frames]
        assert viewer.wait_for_values("log", 20) == [{"data": line} for line in lines]
    bridge.stop()


def test_origin_host_and_subprotocol_are_checked(topicctl, viewers):
    options = ["--allow-origin", "https://team.example", "--allow-host", "robot.example"]
    bridge, url = start_bridge(topicctl, *options, preexec_fn=set_private_host_name)
    for headers in [
        {"Host": "rover:8765"},
        {"Host": "rover.local"},
        {"Origin": "https://app.foxglove.dev"},
        {"Origin": "file://", "Host": "localhost:8765"},
        {"Origin": "http://localhost:8080", "Host": "[::1]:8765"},
        {"Origin": "https://team.example", "Host": "Robot.example"},
    ]:
        viewers.connect(url, **headers).run("terminate")
    for header, value in [
        ("Origin", "null"),
        ("Origin", "https://other.example"),
        ("Origin", "https://app.foxglove.dev.example"),
        ("Origin", "http://localhost.example"),
        ("Origin", "http://localhost:80@other.example"),
        ("Origin", "http://team.example"),
        ("Host", "other.example:8765"),
        ("Host", "127.0.0.1.example"),
        ("Host", "rover.example"),
    ]:
        assert "403" in viewers.try_connect(url, **{header: value}).wait_for_events("error")[0]
        assert f"'{value}' is not allowed; see --allow-{header.lower()}" in bridge.stderr
    for protocols in ([], ["other"]):
        assert "400" in viewers.try_connect(url, protocols).wait_for_events("error")[0]
    assert viewers.try_connect(url, ["http", "foxglove.sdk.v1"]).wait_for_events("error")
    bridge.stop()

    bridge, url = start_bridge(topicctl, "--allow-origin", "*", "--allow-host", "*")
    viewers.connect(url, Origin="null", Host="other.example")
    bridge.stop()


def test_restricted_topics_are_served_only_on_request(topicctl, viewers):
    with topicdev.Publisher("secret", mode=0o640), topicdev.Publisher("public"):
        bridge, url = start_bridge(topicctl)
        viewer = viewers.connect(url)
        viewer.wait_for_channel("public")
        assert list(viewer.channels) == ["public"]
        assert "'secret' has the mode 0640" in bridge.stderr
        _, url = start_bridge(topicctl, "--include-restricted")
        viewers.connect(url).wait_for_channel("secret")


def test_invalid_requests_and_messages_are_reported(topicctl, viewers):
    bridge, url = start_bridge(topicctl)
    options = {"type": "demo/msg/Reading", "schema": READING, "encoding": "struct"}
    with topicdev.Publisher("t", **options) as publisher, topicdev.Publisher("u"):
        viewer = viewers.connect(url).subscribe("t")
        assert viewer.get_events("serverInfo")[0]["capabilities"] == []

        def format_subscribe(subscription_id, channel_id):
            item = {"id": subscription_id, "channelId": channel_id}
            return json.dumps({"op": "subscribe", "subscriptions": [item]})

        requests = {
            "": "JSON",
            "{": "JSON",
            "[]": "'op'",
            '{"op":"setParameters"}': "read-only",
            '{"op":"unsubscribe","subscriptionIds":["0"]}': "'subscriptionIds' must be",
            format_subscribe(-1, 1): "'subscriptions' must be",
            format_subscribe(1, 1 << 32): "'subscriptions' must be",
            format_subscribe(1, 99): "channel 99 does not exist",
            format_subscribe(1, viewer.channels["t"]["id"]): "already subscribed",
            format_subscribe(0, viewer.wait_for_channel("u")["id"]): "ID is in use",
        }
        for request in requests:
            viewer.run("send", request)
        viewer.run("publish", "command")
        viewer.wait_for_events("status", len(requests) + 2)
        publisher.publish(b"\xff" * publisher.describe().type.size)
        publisher.publish(READING_VALUE)
        assert viewer.wait_for_values("t") == [READING_VALUE]
        causes = [*requests.values(), "read-only", "read-only", "invalid messages of 't'"]
        for status, cause in zip(viewer.get_events("status"), causes, strict=True):
            assert status["level"] == 2 and cause in status["message"]
        assert sorted(topic.name for topic in topicdev.topics()) == ["t", "u"]

        request = '{"op":"unsubscribe","subscriptionIds":[0]}'.rjust(65536)
        viewer.run("send", request[:40000], False)
        viewer.run("send", request[40000:])
        viewer.synchronize()
        assert list_subscribers("t") == []
        viewer.run("send", request + " ")
        bridge.wait_for("a request exceeds the limit of 64 KiB")
        assert viewer.wait_for_events("close") == [1009]
    bridge.stop()


def test_viewers_and_connections_are_limited(topicctl, viewers):
    bridge, url = start_bridge(topicctl, "--max-viewers", 1)
    address = ("127.0.0.1", bridge.json_lines()[0]["port"])
    descriptor_directory = Path(f"/proc/{bridge.process.pid}/fd")
    idle_count = len(os.listdir(descriptor_directory))

    def wait_until_idle():
        wait_until(lambda: len(os.listdir(descriptor_directory)) == idle_count)

    first = viewers.connect(url)
    assert "503" in viewers.try_connect(url).wait_for_events("error")[0]
    assert "see --max-viewers" in bridge.stderr
    first.run("terminate")
    wait_until_idle()

    with contextlib.ExitStack() as stack:
        request = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
        with suspend_process(bridge.process):
            *_, last, excess = (
                stack.enter_context(socket.create_connection(address, TIMEOUT_S)) for _ in range(66)
            )
            last.sendall(request)
            excess.sendall(request)
        assert last.recv(100).startswith(b"HTTP/1.1 400")
        with contextlib.suppress(ConnectionResetError):
            assert excess.recv(100) == b""
    wait_until_idle()
    viewers.connect(url)

    error = topicctl("bridge", "foxglove", "--port", address[1], status=1).stderr
    assert "Address already in use; choose another port with --port" in error
    bridge.stop()


def test_the_examples_run_and_invalid_options_are_refused(topicctl):
    help_text = topicctl("bridge", "foxglove", "--help").stdout.split("Examples:")[1]
    examples = [line.split()[1:] for line in help_text.splitlines() if "topicctl bridge" in line]
    for example, port in zip(examples, (8765, 9000), strict=True):
        bridge = topicctl.start(*example).stop()
        assert bridge.stderr == f"topicctl: ready: listening on ws://127.0.0.1:{port}\n"
    assert start_bridge(topicctl, "--address", "::1")[1].startswith("ws://[::1]:")
    for option, value in [
        ("--address", "robot"),
        ("--allow-origin", "https://team.example/"),
        ("--allow-host", "robot:80"),
    ]:
        error = topicctl("bridge", "foxglove", option, value, status=2).stderr
        assert option in error and f"'{value}'" in error
