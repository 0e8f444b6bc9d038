# SPDX-License-Identifier: MIT
"""Services and queue groups in list, info, graph, monitor, type and wait."""

import json
import signal
import subprocess

from waiting import wait_until


def list_edges(topicctl):
    dot = topicctl("graph").stdout.encode()
    layout = subprocess.run(["dot", "-Tjson"], input=dot, check=True, capture_output=True)
    graph = json.loads(layout.stdout)
    shapes = [vertex.get("shape", "oval") for vertex in graph["objects"]]
    return sorted(
        (shapes[e["tail"]], shapes[e["head"]], e.get("label", "")) for e in graph["edges"]
    )


def test_queued_calls_are_counted_once(topicctl, start_endpoint):
    client = start_endpoint("client", "s", calls=3)
    (waiting,) = topicctl.json("list", "-i", 0)
    assert (waiting["service"], waiting["exists"], waiting["queued_calls"]) == (True, False, 3)
    servers = [start_endpoint("server", "s", idle=1) for _ in range(2)]
    topicctl("wait", "s", "--servers", 2, "--clients", 1)

    heading, row = topicctl("list", "-i", 0).stdout.splitlines()
    assert heading.split() == ["SERVICE", "TYPE", "SERVERS", "CLIENTS", "HZ", "QUEUED", "LAST"]
    assert row.split() == ["s", "-", "2", "1", "-", "3", "-"]
    assert topicctl("list", "--topics", "--names").stdout == ""
    info = topicctl.json("info", "s")
    assert [e["role"] for e in info["endpoints"]] == ["server", "server", "client"]
    assert info["queued_calls"] == info["endpoints"][2]["pending_calls"] == 3
    client_row = topicctl("info", "s").stdout.split("CLIENT")[1].splitlines()[1].split()
    assert client_row[1:] == [str(client.process.pid), "root", "3", "3", "0", "attached"]
    (sample,) = topicctl.json_lines("monitor", "-n", 1, "-i", "50ms")
    assert sample["queued_calls"] == 3 and sample["lag_ns"] > 0
    assert list_edges(topicctl) == [*2 * [("hexagon", "oval", "")], ("oval", "hexagon", "")]

    for server in servers:
        server.stop(status=None)
    assert "with 0 servers and 1 client" in topicctl("wait", "s", "-t", 0, status=1).stderr


def test_type_shows_both_types_of_a_service(topicctl, start_divide_server):
    start_divide_server()
    schema = topicctl("type", "divide", "--schema").stdout
    assert schema == "float64 dividend\nfloat64 divisor\n---\nfloat64 quotient\n"
    assert topicctl("type", "divide", "--reply").stdout == "demo/srv/Divide_Response\n"
    described = topicctl.json("type", "divide")
    assert (described["type"], described["request"]["fixed_size"]) == ("demo/srv/Divide", 16)
    assert "demo/srv/Divide_Request (struct)" in topicctl("info", "divide").stdout


def test_a_group_has_the_totals_and_its_members_are_not_counted_twice(topicctl, start_endpoint):
    options = {"queue_group": "workers", "depth": 2, "idle": 1}
    members = [start_endpoint("subscriber", "t", **options) for _ in range(2)]
    pub = topicctl.start(
        "pub", "t", "--lines", "--patience", 0, ready=None, stdin=subprocess.PIPE, bufsize=0
    )
    pub.process.stdin.write(5 * b"x\n")
    pub.wait_for("is rejecting")
    members[0].process.send_signal(signal.SIGUSR1)

    def list_subscribers():
        return [e for e in topicctl.json("info", "t")["endpoints"] if e["role"] != "publisher"]

    wait_until(lambda: sum(e["received"] for e in list_subscribers()) == 2 * 2)
    # The member that takes this message is told of the group's losses.
    pub.process.stdin.write(b"x\n")
    wait_until(lambda: sum(e["received"] for e in list_subscribers()) == 2 * 3)
    assert [e["rejected"] for e in list_subscribers() if "rejected" in e] == [3]
    (listed,) = topicctl.json("list", "-i", 0)
    assert (listed["subscribers"], listed["queue_groups"]) == (2, 1)
    assert topicctl.json_lines("monitor", "-n", 1, "-i", "50ms")[0]["lost"] == 3
    group_row = topicctl("info", "t").stdout.split("\nGROUP")[1].splitlines()[1].split()
    assert group_row == ["workers", "2", "reject-newest", "0/2", "-", "3", "3", "attached"]
    assert list_edges(topicctl) == [
        ("box", "diamond", "3 lost"),
        *2 * [("diamond", "oval", "")],
        ("oval", "box", ""),
    ]
