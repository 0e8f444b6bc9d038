# SPDX-License-Identifier: MIT
"""topicctl graph."""

import json
import subprocess

UNSAFE_NAME = 'a"b\\N&lt;\x1b[2J\n'
ESCAPED_NAME = r'a"b\N&lt;\x1b[2J\n'


def test_graphviz_parses_the_graph_and_names_are_escaped(topicctl, start_helper):
    start_helper("private", UNSAFE_NAME)
    topicctl.start("echo", UNSAFE_NAME, "--active", "--name", UNSAFE_NAME)
    topicctl.start("echo", UNSAFE_NAME, "--name", "watcher")
    topicctl.start("echo", "absent", "--name", "early")
    dot = topicctl("graph").stdout
    layout = subprocess.run(["dot", "-Tjson"], input=dot.encode(), check=True, capture_output=True)
    graph = json.loads(layout.stdout)
    names = [next(op["text"] for op in v["_ldraw_"] if "text" in op) for v in graph["objects"]]
    edges = {(names[e["tail"]], names[e["head"]], e.get("label", "")) for e in graph["edges"]}
    assert edges == {
        ("private_node", ESCAPED_NAME, ""),
        (ESCAPED_NAME, ESCAPED_NAME, ""),
        ("absent", "early", "waiting"),
    }
    assert [topic["name"] for topic in topicctl.json("graph")] == [UNSAFE_NAME, "absent"]
    for args in (["list", "-i", 0], ["info", UNSAFE_NAME], ["doctor", UNSAFE_NAME]):
        output = topicctl(*args, status=None).stdout
        assert ESCAPED_NAME in output and "\x1b" not in output
