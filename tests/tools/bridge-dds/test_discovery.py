# SPDX-License-Identifier: MIT
"""ROS 2's discovery variables, and what ROS 2 discovers about the bridge."""

import fixtures
from test_ros import decode_string, encode_string

# The hash that ROS 2 generates for std_msgs/msg/String.
STRING_HASH = "RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18"

# The start of the GUIDs of Cyclone DDS, which distinguishes the bridge from a Fast DDS node.
CYCLONE = "0110"

RANGE = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
LOCALHOST_ONLY = {"ROS_LOCALHOST_ONLY": "1"}


def configure_cyclone(multicast, peer=None):
    """Returns the configuration of rmw_cyclonedds from Iron on."""
    peers = f'<Peers><Peer address="{peer}"/></Peers>' if peer else ""
    return {
        "CYCLONEDDS_URI": f"<General><AllowMulticast>{multicast}</AllowMulticast></General>"
        f"<Discovery><ParticipantIndex>auto</ParticipantIndex>{peers}</Discovery>"
    }


JAZZY_NODES = [("cyclone", configure_cyclone("false", "localhost")), ("fastdds", RANGE)]
HUMBLE_INTERFACES = '<Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces>'
HUMBLE_NODES = [
    ("cyclone", {"CYCLONEDDS_URI": f"<General>{HUMBLE_INTERFACES}</General>"}),
    ("fastdds", LOCALHOST_ONLY),
]


def start_operator(host, vendor, variables, name):
    """Starts a node that reads the topic "state", and sends its name on the topic "command"."""
    node = host.start_node(vendor, variables).execute("sub", "rt/state", "String transient-local")
    node.execute("pub", "rt/command", "String transient-local")
    return node.execute("send", "rt/command", name)


def start_robot(host, variables):
    publisher = host.start_publisher("state", msg=fixtures.STRING, encoding="cdr", history=1)
    publisher.send(encode_string("secret"))
    subscriber = host.start_subscriber("command", history=1)
    return host.start_bridge("--out", "state", "--in", "command", variables=variables), subscriber


def check_only_local_nodes_are_admitted(hosts, variables, local_nodes, remote_variables=None):
    host, other = hosts
    remote = start_operator(other, "cyclone", remote_variables, "remote")
    names = [str(index) for index in range(len(local_nodes))]
    nodes = [start_operator(host, *local_nodes[0], names[0])]
    _, subscriber = start_robot(host, variables)
    late_remote = start_operator(other, "cyclone", remote_variables, "remote")
    nodes += [start_operator(host, *local_nodes[int(name)], name) for name in names[1:]]
    for node in nodes:
        assert node.wait_for_messages("rt/state", 1)[0] == "secret"
    assert sorted(map(decode_string, subscriber.wait_for_messages(len(names)))) == names
    assert remote.get_values("rt/state") == late_remote.get_values("rt/state") == []


def test_the_localhost_range_admits_only_local_nodes(hosts):
    check_only_local_nodes_are_admitted(hosts, RANGE, JAZZY_NODES)


def check_node_and_type_hashes(hosts, gid_size):
    host, other = hosts
    host.start_bridge("--out", "up", "--in", "down", "--node", "/robot/bridge", ready=None)
    node = other.start_node("fastdds").execute("graph", "ros_discovery_info", gid_size)
    node.execute("pub", "rt/down", f"String typehash={STRING_HASH};")
    publisher = host.start_publisher("up", msg=fixtures.STRING, encoding="cdr")
    host.start_subscriber("down")

    def wait_for_announcement(prefix):
        """Returns the GID and the user data."""
        lines = node.wait_until(
            lambda: [line for line in node.get_values(prefix) if line.startswith(CYCLONE)], prefix
        )
        guid, user_data = lines[0].split(" ")
        return guid.ljust(2 * gid_size, "0"), user_data

    def wait_for_node(*endpoints):
        expected = " ".join(("/robot bridge", participant, *endpoints))
        node.wait_until(lambda: node.get_values("ros_discovery_info")[-1:] == [expected], expected)

    participant, participant_data = wait_for_announcement("participant")
    reader, reader_data = wait_for_announcement("endpoint rt/down")
    writer, writer_data = wait_for_announcement("endpoint rt/up")
    assert participant_data == "enclave=/;"
    assert reader_data == writer_data == f"topicdev=bridge;typehash={STRING_HASH};"
    wait_for_node(f"reader:{reader}", f"writer:{writer}")
    publisher.close()
    wait_for_node(f"reader:{reader}")


def test_the_bridge_is_a_node_whose_endpoints_have_type_hashes(hosts):
    check_node_and_type_hashes(hosts, gid_size=16)
