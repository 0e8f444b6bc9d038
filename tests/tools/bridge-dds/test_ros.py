# SPDX-License-Identifier: MIT
"""A bridge and typed DDS programs with ROS 2's names, on Cyclone DDS and on Fast DDS."""

import struct
from types import SimpleNamespace

import fixtures
import pytest
from waiting import wait_until

# demo_msgs/Reading as a plain struct, and as the peers write it.
READING_STRUCT = struct.pack("=B7xd16sI4h4x", 7, -2.5, b"left", 3, 1, -2, 300, 0)
READING_TEXT = "7 -2.5 left 1 -2 300"
LARGE_SIZE = 100_000


def encode_string(text):
    return struct.pack("<4sI", b"\0\1\0\0", len(text) + 1) + text.encode() + b"\0"


def decode_string(message):
    (length,) = struct.unpack_from("<I", message.prefix, 4)
    assert message.prefix[:2] == b"\0\1"
    assert 0 <= message.size - (8 + length) < 4
    return message.prefix[8 : 7 + length].decode()


@pytest.fixture(scope="module", params=["cyclone", "fastdds"])
def running_hosts(request, namespaces, tmp_path_factory):
    with fixtures.create_hosts(namespaces, tmp_path_factory.mktemp("ros")) as (host, other):
        bridge = host.start_bridge(
            *("--out", "out/*", "--in", "/in/*", "--both", "both", "--best-effort", "out/lossy*"),
            *("--latched", "out/mixed_latched"),
            *("--msg-path", fixtures.MSGS, "--struct", "in/struct"),
        )
        node = other.start_node(request.param)
        yield SimpleNamespace(
            host=host, other=other, bridge=bridge, node=node, vendor=request.param
        )
        bridge.stop()


@pytest.fixture
def ros(running_hosts):
    yield running_hosts
    print(running_hosts.bridge.stderr, running_hosts.node.stderr)
    running_hosts.host.kill_all(keep=[running_hosts.bridge])
    running_hosts.other.kill_all(keep=[running_hosts.node])


def start_string_publisher(ros, topic, **contract):
    return ros.host.start_publisher(topic, msg=fixtures.STRING, encoding="cdr", **contract)


def repeat_until(action, has_arrived):
    """A volatile reader may miss samples that are written before discovery has completed."""

    def attempt():
        action()
        return has_arrived()

    wait_until(attempt, "a first message")


def send_until_node_receives(ros, publisher, dds_topic, payload):
    publisher.wait_for_subscribers()
    repeat_until(lambda: publisher.send(payload), lambda: ros.node.get_values(dds_topic))


def send_until_subscriber_receives(ros, subscriber, dds_topic, value):
    ros.node.execute("wait", dds_topic)
    repeat_until(lambda: ros.node.execute("send", dds_topic, value), subscriber.get_messages)


def test_cdr_is_sent(ros):
    publisher = start_string_publisher(ros, "out/cdr")
    ros.node.execute("sub", "rt/out/cdr", "String")
    send_until_node_receives(ros, publisher, "rt/out/cdr", encode_string("hello"))
    texts = ["a", "ab", "abc", "abcd", "x" * LARGE_SIZE]
    for text in texts:
        publisher.send(encode_string(text))
    ros.node.wait_until(lambda: texts[-1] in ros.node.get_values("rt/out/cdr"), "the large string")
    assert [text for text in ros.node.get_values("rt/out/cdr") if text != "hello"] == texts


def test_a_struct_is_sent_as_cdr(ros):
    ros.node.execute("sub", "rt/out/struct", "Reading")
    publisher = ros.host.start_publisher("/out/struct", msg=fixtures.READING, encoding="struct")
    send_until_node_receives(ros, publisher, "rt/out/struct", READING_STRUCT)
    assert set(ros.node.get_values("rt/out/struct")) == {READING_TEXT}


def test_cdr_is_received_with_its_schema(ros):
    ros.node.execute("pub", "rt/in/cdr", "String")
    subscriber = ros.host.start_subscriber("in/cdr", msg=fixtures.STRING, encoding="cdr")
    send_until_subscriber_receives(ros, subscriber, "rt/in/cdr", "hello")
    ros.node.execute("send", "rt/in/cdr", "x" * LARGE_SIZE)
    subscriber.wait_until(
        lambda: subscriber.get_messages()[-1].size > LARGE_SIZE, "the large string"
    )
    *first, large = subscriber.get_messages()
    assert {decode_string(message) for message in first} == {"hello"}
    assert decode_string(large) == "x" * 120
    topic = ros.host.describe("in/cdr")
    assert (topic["type"], topic["encoding"]) == ("std_msgs/msg/String", "cdr")
    assert b"string data" in bytes.fromhex(topic["schema"])


def test_cdr_is_received_as_a_struct(ros):
    subscriber = ros.host.start_subscriber("in/struct", msg=fixtures.READING, encoding="struct")
    ros.node.execute("pub", "rt/in/struct", "Reading")
    send_until_subscriber_receives(ros, subscriber, "rt/in/struct", READING_TEXT)
    assert {message.prefix for message in subscriber.get_messages()} == {READING_STRUCT}


def test_history_is_sent_as_transient_local(ros):
    publisher = start_string_publisher(ros, "out/latched", history=2)
    for text in ("one", "two", "three"):
        publisher.send(encode_string(text))
    ros.node.execute("sub", "rt/out/latched", "String transient-local")
    assert ros.node.wait_for_messages("rt/out/latched", 2) == ["two", "three"]


def test_transient_local_is_received_as_history(ros):
    ros.node.execute("pub", "rt/in/latched", "String transient-local")
    ros.node.execute("send", "rt/in/latched", "kept")
    for _ in range(2):
        late = ros.host.start_subscriber("/in/latched", history=1)
        assert [decode_string(message) for message in late.wait_for_messages(1)] == ["kept"]


def test_the_history_of_ros_is_complete_and_reaches_only_subscribers_that_request_it(ros):
    """Fast DDS does not announce the publisher's depth, which is 10."""
    ros.node.execute("pub", "rt/in/commands", "String transient-local")
    for number in range(5):
        ros.node.execute("send", "rt/in/commands", number)
    live_only = ros.host.start_subscriber("in/commands")
    ros.bridge.wait_for_counter("in/commands", "received", 5)
    late = ros.host.start_subscriber("in/commands", history=10)
    ros.node.execute("send", "rt/in/commands", 5)
    assert "".join(map(decode_string, late.wait_for_messages(6))) == "012345"
    assert decode_string(live_only.wait_for_messages(1)[0]) == "5"


def test_a_late_volatile_ros_subscriber_gets_no_history(ros):
    publisher = start_string_publisher(ros, "out/commands", history=5)
    ros.node.execute("sub", "rt/out/commands", "String")
    send_until_node_receives(ros, publisher, "rt/out/commands", encode_string("old"))
    late = ros.other.start_node(ros.vendor).execute("sub", "rt/out/commands", "String")
    repeat_until(
        lambda: publisher.send(encode_string("new")), lambda: late.get_values("rt/out/commands")
    )
    assert set(late.get_values("rt/out/commands")) == {"new"}


@pytest.mark.parametrize("topic", ["out/mixed", "out/mixed_latched"])
def test_history_is_withheld_from_ros_while_it_would_reach_a_volatile_subscriber(ros, topic):
    publisher = start_string_publisher(ros, topic, history=5).send(encode_string("old"))
    volatile = ros.other.start_node(ros.vendor).execute("sub", f"rt/{topic}", "String")
    publisher.wait_for_subscribers()
    ros.node.execute("sub", f"rt/{topic}", "String transient-local")
    if topic == "out/mixed":
        ros.bridge.wait_for(f"{topic}: a transient-local ROS 2 subscriber gets only the history")
        volatile.close()
        assert volatile.get_values(f"rt/{topic}") == []
    assert ros.node.wait_for_messages(f"rt/{topic}", 1) == ["old"]


def test_network_losses_from_ros_are_counted(ros):
    ros.node.execute("pub", "rt/in/gaps", "String best-effort")
    subscriber = ros.host.start_subscriber("in/gaps")
    send_until_subscriber_receives(ros, subscriber, "rt/in/gaps", "first")
    with ros.other.drop_packets():
        for _ in range(3):
            ros.node.execute("send", "rt/in/gaps", "lost")
    ros.node.execute("send", "rt/in/gaps", "last")
    assert ros.bridge.wait_for_counter("in/gaps", "lost_in", 1)["lost_in"] == 3


def test_the_buffer_channels_of_rmw_fastrtps_are_not_topics(ros):
    channels = ("out/image/_buf_cpu", "out/image/_buf/abcdef0123456789abcdef0123456789")
    for topic in (*channels, "out/image"):
        ros.node.execute("sub", f"rt/{topic}", "String")
    wait_until(lambda: "out/image" in ros.host.list_topics(), "the bridge's subscriber")
    assert not set(channels) & set(ros.host.list_topics())


def test_another_definition_of_the_type_is_reported(ros):
    other_hash = f"String typehash=RIHS01_{'0' * 64};"
    start_string_publisher(ros, "out/hashed")
    ros.host.start_subscriber("in/hashed")
    ros.node.execute("sub", "rt/out/hashed", other_hash).execute("pub", "rt/in/hashed", other_hash)
    ros.bridge.wait_for("out/hashed: type hash mismatch: a ROS 2 subscriber has another definition")
    ros.bridge.wait_for("in/hashed: type hash mismatch: a ROS 2 publisher has another definition")


def test_each_publisher_has_its_own_history_in_ros(ros):
    quiet, busy = (start_string_publisher(ros, "out/static", multi=1, history=1) for _ in range(2))
    quiet.send(encode_string("quiet"))
    busy.send(encode_string("busy"))
    ros.node.execute("sub", "rt/out/static", "String transient-local")
    ros.node.wait_for_messages("rt/out/static", 2)
    # The second reader is served only from the histories of the DDS writers.
    ros.node.execute("sub", "rt/out/static", "String transient-local")
    values = ros.node.wait_for_messages("rt/out/static", 4)
    assert sorted(values) == ["busy", "busy", "quiet", "quiet"]


def test_each_ros_publisher_has_its_own_history(ros):
    for text in ("first", "second"):
        ros.node.execute("pub", "rt/in/static", "String transient-local")
        ros.node.execute("send", "rt/in/static", text)
    ros.host.start_subscriber("in/static", history=1).wait_for_messages(2)
    late = ros.host.start_subscriber("in/static", history=1)
    assert sorted(map(decode_string, late.wait_for_messages(2))) == ["first", "second"]


def test_best_effort_in_both_directions(ros):
    ros.node.execute("sub", "rt/out/lossy", "String best-effort")
    send_until_node_receives(
        ros, start_string_publisher(ros, "out/lossy"), "rt/out/lossy", encode_string("out")
    )
    assert ros.node.get_values("rt/out/lossy")[0] == "out"

    ros.node.execute("pub", "rt/in/lossy", "String best-effort")
    subscriber = ros.host.start_subscriber("in/lossy")
    send_until_subscriber_receives(ros, subscriber, "rt/in/lossy", "in")
    assert decode_string(subscriber.get_messages()[0]) == "in"


def test_messages_from_ros_are_not_sent_back(ros):
    subscriber = ros.host.start_subscriber("both")
    publisher = start_string_publisher(ros, "both", multi=1)
    ros.node.execute("pub", "rt/both", "String transient-local").execute("sub", "rt/both", "String")
    send_until_node_receives(
        ros, publisher.wait_for_subscribers(2), "rt/both", encode_string("first")
    )
    ros.node.execute("send", "rt/both", "remote")
    subscriber.wait_until(
        lambda: "remote" in map(decode_string, subscriber.get_messages()), "the remote message"
    )
    publisher.send(encode_string("local"))
    ros.node.wait_until(lambda: "local" in ros.node.get_values("rt/both"), "the local message")
    # The node receives its own message once, directly from its own writer.
    for texts in (ros.node.get_values("rt/both"), map(decode_string, subscriber.get_messages())):
        assert [text for text in texts if text != "first"] == ["remote", "local"]


@pytest.mark.parametrize(
    ("topic", "subscription", "warning"),
    [
        ("out/lossy2", "String", "QoS mismatch: a ROS 2 subscriber is reliable"),
        ("out/volatile", "String transient-local", "QoS mismatch: a ROS 2 subscriber is transient"),
        (
            "out/deadline",
            "String deadline",
            "QoS mismatch: the bridge cannot satisfy a DDS subscriber",
        ),
        ("out/other", "Reading", "type mismatch: a ROS 2 subscriber requires demo_msgs::msg::dds_"),
    ],
    ids=["reliability", "durability", "deadline", "type"],
)
def test_a_mismatch_is_reported(ros, topic, subscription, warning):
    start_string_publisher(ros, topic)
    ros.node.execute("sub", f"rt/{topic}", subscription)
    ros.bridge.wait_for(f"{topic}: {warning}")


def test_messages_for_an_incompatible_subscriber_are_not_kept_for_the_next(ros):
    publisher = start_string_publisher(ros, "out/stale")
    ros.node.execute("sub", "rt/out/stale", "String deadline")
    publisher.wait_for_subscribers().send(encode_string("stale"))
    ros.bridge.wait_for_counter("out/stale", "lost_out", 1)
    ros.node.execute("sub", "rt/out/stale", "String")
    send_until_node_receives(ros, publisher, "rt/out/stale", encode_string("fresh"))
    assert set(ros.node.get_values("rt/out/stale")) == {"fresh"}


def test_an_incomplete_history_is_reported(ros):
    publisher = start_string_publisher(ros, "out/short", history=2).send(encode_string("early"))
    ros.node.execute("sub", "rt/out/short", "String")
    publisher.wait_for_subscribers().send(encode_string("late"))
    ros.bridge.wait_for_counter("out/short", "sent", 1)
    ros.node.execute("sub", "rt/out/short", "String transient-local")
    ros.bridge.wait_for("out/short: a transient-local ROS 2 subscriber gets only the history since")
    assert set(ros.node.wait_for_messages("rt/out/short", 1)) == {"late"}


def test_unsupported_encodings_and_invalid_cdr_are_reported(ros):
    ros.host.start_publisher("out/text", encoding="text")
    ros.node.execute("sub", "rt/out/text", "String").execute("sub", "rt/out/broken", "String")
    ros.bridge.wait_for("out/text: has no ROS 2 type: its encoding is 'text'")
    start_string_publisher(ros, "out/broken").wait_for_subscribers().send(b"no header")
    ros.bridge.wait_for("out/broken: a message does not start with a CDR header")
    assert ros.bridge.wait_for_counter("out/broken", "lost_out", 1)["sent"] == 0
