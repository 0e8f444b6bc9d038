# SPDX-License-Identifier: MIT
"""Service calls between two bridges, and between a bridge and ROS 2 clients and servers."""

import errno
import struct
from types import SimpleNamespace

import fixtures
import pytest

LARGE_TEXT = "x" * 100_000


def encode_echo(value, text):
    return struct.pack("<4sdI", b"\0\1\0\0", value, len(text) + 1) + text.encode() + b"\0"


def decode_echo(outcome):
    error, cdr = outcome
    assert not error, outcome
    value, length = struct.unpack_from("<dI", cdr, 4)
    return value, cdr[16 : 15 + length].decode()


@pytest.fixture(scope="module")
def running_hosts(namespaces, tmp_path_factory):
    with fixtures.create_hosts(namespaces, tmp_path_factory.mktemp("services")) as (a, b):
        options = ("--export", "a/*", "--export", "both", "--import", "both", "--both", "*")
        bridge_a = a.start_bridge(*options, ready=None)
        bridge_b = b.start_bridge(
            *("--import", "*", "--export", "both", "--msg-path", fixtures.MSGS, "--both", "*")
        )
        yield SimpleNamespace(a=a, b=b, bridge_a=bridge_a.wait_for("ready in"), bridge_b=bridge_b)
        bridge_a.stop()
        bridge_b.stop()


@pytest.fixture
def pair(running_hosts):
    """Host a exports a/*, and host b imports every service."""
    yield running_hosts
    print(running_hosts.bridge_a.stderr, running_hosts.bridge_b.stderr)
    running_hosts.a.kill_all(keep=[running_hosts.bridge_a])
    running_hosts.b.kill_all(keep=[running_hosts.bridge_b])


def test_each_outcome_is_forwarded_between_bridges(pair):
    pair.a.start_server("private")
    unexported = pair.b.start_client("private").start_call(b"x")
    client = pair.b.start_client("a/any-name").start_call(b"early")
    server = pair.a.start_server("a/any-name")
    assert client.wait_for_outcomes(1) == [(0, b"early")]
    assert unexported.get_outcomes() == []
    for payload in (b"", b"odd", LARGE_TEXT.encode()):
        assert client.call(payload) == (0, payload)
    assert client.call(b"fail") == (errno.EREMOTEIO, b"no path to the goal")
    client.start_call(b"swap").start_call(b"next")
    assert client.wait_for_outcomes(7)[5:] == [(0, b"next"), (0, b"swap")]
    assert client.call(b"hold", timeout_ms=3000)[0] == errno.ETIMEDOUT
    server.wait_for("request 1\nabandoned\n", "stdout")

    leaving = pair.b.start_client("a/any-name").start_call(b"hold")
    server.wait_for("abandoned\nrequest 0\n", "stdout")
    leaving.kill()
    server.wait_for("request 0\nabandoned\n", "stdout")

    client.start_call(b"hold")
    server.wait_for("request 0\nabandoned\nrequest 0\n", "stdout").kill()
    assert client.wait_for_outcomes(9)[8][0] == errno.ECONNRESET
    pair.b.wait_for_endpoints("a/any-name", "publishers", 0)
    assert client.call(b"none")[0] == errno.ECONNREFUSED
    pair.a.start_server("a/any-name")
    assert client.execute("wait").call(b"again") == (0, b"again")
    assert pair.bridge_b.wait_for_counter("a/any-name", "calls", 11)["failed_calls"] == 4


def test_types_are_forwarded_and_a_local_server_has_precedence(pair):
    request = encode_echo(1.5, "typed")
    remote = pair.a.start_server("both", fixtures.ECHO, "cdr")
    client = pair.b.start_client("both", fixtures.ECHO, "cdr")
    assert client.call(request) == (0, request)
    assert pair.b.describe("both")["schema"] == pair.a.describe("both")["schema"]
    local = pair.b.start_server("both", fixtures.ECHO, "cdr")
    pair.b.wait_for_endpoints("both", "publishers", 1)
    for _ in range(4):
        assert client.call(request) == (0, request)
    assert (len(remote.get_lines()), len(local.get_lines())) == (1, 4)


@pytest.mark.parametrize("vendor", ["cyclone", "fastdds"])
def test_a_ros_server_is_called(pair, vendor):
    service = f"ros/{vendor}"
    node = pair.a.start_node(vendor).execute("serve", service)
    client = pair.b.start_client(service, fixtures.ECHO, "cdr")
    assert decode_echo(client.call(encode_echo(1.25, "first"))) == (2.5, "first")
    # The replies that follow must not be attributed to the request that gets none.
    client.start_call(encode_echo(0, "hold"))
    assert decode_echo(client.call(encode_echo(2, "second"))) == (4, "second")
    assert decode_echo(client.call(encode_echo(3, LARGE_TEXT))) == (6, LARGE_TEXT)
    node.close()
    assert client.wait_for_outcomes(4)[3][0] == errno.ECONNRESET
    pair.b.wait_for_endpoints(service, "publishers", 0)


def test_ros_servers_with_different_formats_get_no_request(pair):
    nodes = [pair.a.start_node(v).execute("serve", "ros/mixed") for v in ("cyclone", "fastdds")]
    client = pair.b.start_client("ros/mixed", fixtures.ECHO, "cdr")
    pair.bridge_b.wait_for("ros/mixed: cannot be called: it has ROS 2 servers on both")
    assert client.call(encode_echo(1, "x"), timeout_ms=200)[0]
    assert [node.get_values("rq/ros/mixedRequest") for node in nodes] == [[], []]


@pytest.mark.parametrize("encoding", ["cdr", "struct"])
def test_a_cyclone_client_calls_a_local_server(pair, tmp_path, encoding):
    service, definition = f"a/{encoding}", tmp_path / "demo_msgs/srv/Echo.srv"
    bound = "<=15" if encoding == "struct" else ""
    definition.parent.mkdir(parents=True)
    definition.write_text(fixtures.ECHO.read_text().replace("string", f"string{bound}"))
    pair.a.start_server(service, definition, encoding)
    node = pair.b.start_node("cyclone").execute("client", service)
    for text in ("fail", "swap", "next"):
        node.execute("call", service, 1.5, text)
    assert node.wait_for_messages(f"rr/{service}Reply", 2) == ["1.5 next #103", "1.5 swap #102"]
    pair.bridge_a.wait_for(f"{service}: a ROS 2 client gets no reply: ")
    assert "no path to the goal" in pair.bridge_a.stderr


def test_a_request_of_fast_dds_is_reported_and_not_run(pair):
    server = pair.a.start_server("a/fast", fixtures.ECHO, "cdr")
    node = pair.b.start_node("fastdds").execute("client", "a/fast")
    pair.bridge_a.wait_until(
        lambda: (
            node.execute("call", "a/fast", 1, "x")
            and "a/fast: a ROS 2 client gets no reply: Cyclone DDS cannot" in pair.bridge_a.stderr
        ),
        "the warning",
    )
    assert server.get_lines() == []
