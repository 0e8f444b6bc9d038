# SPDX-License-Identifier: MIT
"""Scenarios that wait for DDS leases to expire, or start many bridges."""

import errno
import itertools
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import fixtures
import pytest
import test_discovery as discovery
from test_bridges import FRAME_SIZE
from test_ros import decode_string, encode_string
from waiting import wait_until


def test_ten_restarts_cause_no_duplicates_or_loops(hosts):
    fixtures.check_bridge_restarts(hosts, times=10)


def test_a_long_outage_is_counted_and_history_is_not_repeated(hosts):
    a, b = hosts
    a.start_bridge("--out", "t")
    bridge_b = b.start_bridge("--in", "t")
    publisher = a.start_publisher("t", history=2).send_series(0)
    passive_subscriber = b.start_subscriber("t", passive=1, history=2)
    passive_subscriber.wait_for_number(0)

    def publish_during_outage(first, count):
        b.set_link("down")
        try:
            a.wait_for_endpoints("t", "subscribers", 0)
            b.wait_for_endpoints("t", "publishers", 0)
            publisher.send_series(first, count)
        finally:
            b.set_link("up")
        return passive_subscriber.wait_for_number(first + count - 1)

    assert publish_during_outage(1, 1) == [0, 1]
    assert publish_during_outage(2, 10) == [0, 1, 10, 11]
    assert b.start_subscriber("t", history=2).wait_for_number(11) == [10, 11]
    stats = bridge_b.stop().get_stats("t")
    assert (stats["duplicates"], stats["lost_in"]) == (1, 8)


def test_a_lease_expiry_on_the_receiver_only_causes_no_duplicates(hosts):
    """The sender keeps its stream, and retransmits the unacknowledged samples."""
    a, b = hosts
    a.start_bridge("--out", "t")
    b.start_bridge("--in", "t")
    subscriber = b.start_subscriber("t")
    publisher = a.start_publisher("t").wait_for_subscribers().send_series(0)
    subscriber.wait_for_number(0)
    with ExitStack() as outage:
        with b.drop_packets():
            publisher.send_series(1)
            subscriber.wait_for_number(1)
            outage.enter_context(a.drop_packets())
        b.wait_for_endpoints("t", "publishers", 0)
    publisher.send_series(2)
    assert subscriber.wait_for_number(2) == [0, 1, 2]


def test_a_killed_bridge_closes_its_proxy_publisher(hosts):
    a, b = hosts
    bridge_a = a.start_bridge("--out", "t")
    b.start_bridge("--in", "t")
    a.start_publisher("t")
    b.start_subscriber("t")
    b.wait_for_endpoints("t", "publishers", 1)
    bridge_a.kill()
    b.wait_for_endpoints("t", "publishers", 0)


def test_a_stopped_host_causes_no_loss_for_another(hosts, tmp_path):
    a, b = hosts
    c = fixtures.Host(b.namespace, b.environment["ROS_DOMAIN_ID"], tmp_path)
    try:
        a.start_bridge("--out", "t")
        b.start_bridge("--in", "t")
        stopped_bridge = c.start_bridge("--in", "t")
        healthy = b.start_subscriber("t")
        c.start_subscriber("t")
        publisher = a.start_publisher("t").wait_for_subscribers(2)
        stopped_bridge.process.send_signal(signal.SIGSTOP)
        publisher.send_series(0, 200, size=8192)
        assert healthy.wait_for_number(199) == list(range(200))
    finally:
        c.kill_all()


def test_the_bandwidth_limit_is_enforced(hosts):
    a, b = hosts
    a.start_bridge("--out", "t", "--bandwidth", "100000")
    b.start_bridge("--in", "t")
    subscriber = b.start_subscriber("t")
    publisher = a.start_publisher("t").wait_for_subscribers()
    start = time.monotonic()
    publisher.send_series(0, 21, size=10_000)
    assert subscriber.wait_for_number(20) == list(range(21))
    assert time.monotonic() - start > 1.9


def test_ingress_queue_overflow_is_counted_once(hosts):
    a, b = hosts
    bridge_a = a.start_bridge("--out", "t")
    bridge_b = b.start_bridge("--in", "t", "--queue-size", "64KiB", "--best-effort", "t")
    # A best-effort stream has no flow control, and only the local contract allows blocking.
    b.start_publisher("t", blocking=1, multi=1)
    slow = b.start_subscriber("t", blocking=1, depth=2)
    publisher = a.start_publisher("t", multi=1).wait_for_subscribers()
    b.wait_for_endpoints("t", "publishers", 2)
    slow.process.send_signal(signal.SIGSTOP)
    publisher.send_series(0, 50, size=10_000, interval_us=20_000)
    bridge_a.wait_for_counter("t", "sent", 50)
    bridge_b.wait_for_counter("t", "lost_in", 1)
    slow.process.send_signal(signal.SIGCONT)
    bridge_b.wait_until(
        lambda: len(slow.get_messages()) + bridge_b.get_stats("t")["lost_in"] == 50, "the backlog"
    )
    publisher.send_series(50)
    assert len(slow.wait_for_number(50)) + bridge_b.stop().get_stats("t")["lost_in"] == 51


def test_egress_queue_overflow_keeps_the_newest(hosts):
    a, b = hosts
    bridge_a = a.start_bridge("--out", "t", "--queue-size", "1MiB", "--bandwidth", "1MiB")
    b.start_bridge("--in", "t")
    subscriber = b.start_subscriber("t")
    a.start_publisher("t").wait_for_subscribers().send_series(
        0, 100, size=256 << 10, interval_us=10_000
    )
    numbers = subscriber.wait_for_number(99)
    assert numbers[-2:] == [98, 99]
    assert len(numbers) + bridge_a.stop().get_stats("t")["lost_out"] == 100


def test_a_topic_with_a_small_ceiling_is_forwarded(hosts):
    a, b = hosts
    a.start_bridge("--out", "t")
    b.start_bridge("--in", "t")
    subscriber = b.start_subscriber("t", max_bytes=8192)
    publisher = a.start_publisher("t", max_size=4096, ceiling=1 << 20)
    publisher.wait_for_subscribers().send_series(0, size=4096)
    assert subscriber.wait_for_number(0) == [0]


@pytest.mark.parametrize("vendor", ["cyclone", "fastdds"])
def test_restarts_do_not_repeat_the_history_of_ros(hosts, vendor):
    host, other = hosts
    node = other.start_node(vendor).execute("pub", "rt/map", "String transient-local")
    subscriber = host.start_subscriber("map", history=10)
    for iteration in range(3):
        node.execute("send", "rt/map", iteration)
        bridge = host.start_bridge("--in", "map", "--ros-history", 10)
        subscriber.wait_for_messages(iteration + 1)
        bridge.kill()
    assert [decode_string(message) for message in subscriber.get_messages()] == ["0", "1", "2"]
    assert host.describe("map")["type"] == "std_msgs/msg/String"


@pytest.mark.parametrize("vendor", ["cyclone", "fastdds"])
def test_ten_restarts_repeat_nothing_to_ros(hosts, vendor):
    host, other = hosts
    node = other.start_node(vendor).execute("sub", "rt/t", "String")
    publisher = host.start_publisher("t", msg=fixtures.STRING, encoding="cdr", history=10)
    numbers = itertools.count()

    def send_until_node_receives():
        first = next(numbers)

        def has_arrived():
            publisher.send(encode_string(str(next(numbers))))
            return any(int(text) > first for text in node.get_values("rt/t"))

        wait_until(has_arrived, "a message")

    for _ in range(11):
        bridge = host.start_bridge("--both", "t")
        send_until_node_receives()
        bridge.kill()
    assert len(node.get_values("rt/t")) == len(set(node.get_values("rt/t")))


@pytest.mark.parametrize("vendor", ["cyclone", "fastdds"])
def test_frames_of_six_megabytes_to_and_from_ros(hosts, vendor):
    host, other = hosts
    text = "x" * FRAME_SIZE
    host.start_bridge("--out", "up", "--in", "down")
    publisher = host.start_publisher("up", msg=fixtures.STRING, encoding="cdr", history=1)
    publisher.send(encode_string(text))
    node = other.start_node(vendor).execute("sub", "rt/up", "String transient-local")
    assert node.wait_for_messages("rt/up", 1) == [text]
    node.execute("pub", "rt/down", "String transient-local").execute("send", "rt/down", text)
    (message,) = host.start_subscriber("down", history=1).wait_for_messages(1)
    assert decode_string(message) == text[:120]
    assert message.size >= len(encode_string(text))


GOVERNANCE = """<dds><domain_access_rules><domain_rule>
<domains><id_range><min>0</min><max>230</max></id_range></domains>
<allow_unauthenticated_participants>false</allow_unauthenticated_participants>
<enable_join_access_control>true</enable_join_access_control>
<discovery_protection_kind>ENCRYPT</discovery_protection_kind>
<liveliness_protection_kind>ENCRYPT</liveliness_protection_kind>
<rtps_protection_kind>SIGN</rtps_protection_kind>
<topic_access_rules><topic_rule><topic_expression>*</topic_expression>
<enable_discovery_protection>true</enable_discovery_protection>
<enable_liveliness_protection>true</enable_liveliness_protection>
<enable_read_access_control>true</enable_read_access_control>
<enable_write_access_control>true</enable_write_access_control>
<metadata_protection_kind>ENCRYPT</metadata_protection_kind>
<data_protection_kind>ENCRYPT</data_protection_kind>
</topic_rule></topic_access_rules></domain_rule></domain_access_rules></dds>"""

GRANT = "<topics><topic>topicdev/t</topic></topics><partitions><partition>topicdev_*</partition>"
PERMISSIONS = f"""<dds><permissions><grant name="bridge"><subject_name>CN=bridge</subject_name>
<validity><not_before>2020-01-01T00:00:00</not_before><not_after>2200-01-01T00:00:00</not_after>
</validity><allow_rule><domains><id_range><min>0</min><max>230</max></id_range></domains>
<publish>{GRANT}</partitions></publish><subscribe>{GRANT}</partitions></subscribe>
</allow_rule><default>DENY</default></grant></permissions></dds>"""

SECURITY = """<CycloneDDS><Domain id="any"><Security>
<Authentication>
<Library path="{plugins}/libdds_security_auth.so"
 initFunction="init_authentication" finalizeFunction="finalize_authentication"/>
<IdentityCA>file:{key_directory}/ca.pem</IdentityCA>
<IdentityCertificate>file:{key_directory}/bridge.pem</IdentityCertificate>
<PrivateKey>file:{key_directory}/bridge.key</PrivateKey>
</Authentication>
<AccessControl>
<Library path="{plugins}/libdds_security_ac.so"
 initFunction="init_access_control" finalizeFunction="finalize_access_control"/>
<PermissionsCA>file:{key_directory}/ca.pem</PermissionsCA>
<Governance>file:{key_directory}/governance.p7s</Governance>
<Permissions>file:{key_directory}/permissions.p7s</Permissions>
</AccessControl>
<Cryptographic>
<Library path="{plugins}/libdds_security_crypto.so"
 initFunction="init_crypto" finalizeFunction="finalize_crypto"/>
</Cryptographic>
</Security></Domain></CycloneDDS>"""


def make_secure_config(key_directory):
    def run_openssl(line, **run):
        subprocess.run(["openssl", *line.split()], cwd=key_directory, check=True, text=True, **run)

    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    run_openssl(f"{request} -subj /CN=authority -keyout ca.key -out ca.pem")
    run_openssl(
        f"{request} -subj /CN=bridge -keyout bridge.key -out bridge.pem -CA ca.pem -CAkey ca.key"
    )
    for name, text in (("governance", GOVERNANCE), ("permissions", PERMISSIONS)):
        run_openssl(f"smime -sign -text -signer ca.pem -inkey ca.key -out {name}.p7s", input=text)
    plugins = next(Path("/usr/lib").glob("*/libddsc*/libdds_security_auth.so")).parent
    config = key_directory / "cyclone.xml"
    config.write_text(SECURITY.format(plugins=plugins, key_directory=key_directory))
    return config


def test_security_settings_are_passed_through(hosts, tmp_path):
    a, b = hosts
    config = make_secure_config(tmp_path)
    a.start_bridge("--out", "*", "--config", config)
    a.start_publisher("t", history=1).send_series(0)
    unauthorized_host = fixtures.Host(b.namespace, b.environment["ROS_DOMAIN_ID"], tmp_path)
    try:
        unauthorized_host.start_bridge("--in", "t")
        unauthorized_subscriber = unauthorized_host.start_subscriber("t", history=1)
        bridge_b = b.start_bridge("--in", "*", "--config", config)
        assert b.start_subscriber("t", history=1).wait_for_number(0) == [0]
        assert unauthorized_subscriber.get_messages() == []
        assert a.describe("t")["subscribers"] == "1"
    finally:
        unauthorized_host.kill_all()
    b.start_subscriber("ungranted")
    bridge_b.wait_for("ungranted: cannot use the DDS topic topicdev/ungranted")


def test_a_call_ends_when_the_link_fails_and_is_never_repeated(hosts):
    """The request arrives, but neither its acknowledgement nor its reply returns."""
    a, b = hosts
    a.start_bridge("--export", "s")
    b.start_bridge("--import", "s")
    server, client = a.start_server("s"), b.start_client("s")
    assert client.call(b"first") == (0, b"first")
    with a.drop_packets():
        assert client.call(b"once")[0] == errno.ECONNRESET
    assert client.execute("wait").call(b"again") == (0, b"again")

    # Now only the serving host's lease of the other expires.
    client.start_call(b"hold")
    server.wait_until(lambda: len(server.get_lines()) == 4, "the held request")
    with b.drop_packets():
        server.wait_for("abandoned", "stdout")
    assert client.wait_for_outcomes(4)[3][0] == errno.ECONNRESET
    assert client.execute("wait").call(b"last") == (0, b"last")
    assert server.stdout.count("request") == 5


def test_localhost_only_admits_local_nodes_of_every_release_and_no_static_peer(hosts):
    discovery.check_only_local_nodes_are_admitted(
        hosts,
        discovery.LOCALHOST_ONLY | {"ROS_STATIC_PEERS": "192.0.2.2"},
        discovery.JAZZY_NODES + discovery.HUMBLE_NODES,
        discovery.configure_cyclone("true", "192.0.2.1"),
    )


def test_a_static_peer_is_reached_without_multicast_unless_discovery_is_off(hosts, tmp_path):
    host, other = hosts
    peers = {"ROS_STATIC_PEERS": " 192.0.2.2 ;"}
    isolated = fixtures.Host(host.namespace, host.environment["ROS_DOMAIN_ID"], tmp_path)
    node = discovery.start_operator(other, *discovery.JAZZY_NODES[0], "remote")
    try:
        bridge, unreached = discovery.start_robot(
            isolated, peers | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"}
        )
        _, subscriber = discovery.start_robot(host, discovery.RANGE | peers)
        assert decode_string(subscriber.wait_for_messages(1)[0]) == "remote"
        assert node.wait_for_messages("rt/state", 1) == ["secret"]
        assert unreached.get_messages() == []
        assert "ROS_STATIC_PEERS is ignored" in bridge.stderr
    finally:
        isolated.kill_all()


def test_the_bridge_is_a_node_in_the_format_of_humble(hosts):
    discovery.check_node_and_type_hashes(hosts, gid_size=24)
