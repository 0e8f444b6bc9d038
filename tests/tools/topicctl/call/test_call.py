# SPDX-License-Identifier: MIT
"""topicctl call."""

import json
from pathlib import Path

from waiting import wait_until


def test_encodes_the_request_and_decodes_the_reply(topicctl, start_divide_server):
    early = topicctl.start("call", "divide", "{dividend: 1, divisor: 4}", ready="waiting for")
    start_divide_server()
    assert early.wait().stdout == "quotient: 0.25\n---\n"
    ros_form = topicctl("call", "/divide", "demo/srv/Divide", "{dividend: 1, divisor: 4}")
    assert ros_form.stdout == early.stdout
    value = '\ufeff{"dividend": 3, "divisor": 2}\r\n'
    options = ["--stdin", "--field", "quotient", "-n", 2, "-r", "100Hz"]
    replies = topicctl.json_lines("call", "divide", "demo/Divide", *options, input=value)
    assert [(reply["outcome"], reply["data"]) for reply in replies] == 2 * [("reply", 1.5)]

    assert "'x'" in topicctl("call", "divide", "{x: 1}", status=1).stderr
    mismatch = topicctl("call", "divide", "demo/srv/Add", status=1).stderr
    assert "has the type 'demo/srv/Divide', not 'demo/srv/Add'" in mismatch
    assert topicctl.json("info", "divide")["messages"] == 4


def test_an_untyped_service_gets_the_bytes(topicctl, start_endpoint):
    start_endpoint("server", "mirror")
    assert topicctl("call", "mirror", "a/B").stdout == "a/B\n"
    payload = bytes(range(256)) * 4096
    Path("request").write_bytes(payload)
    assert topicctl("call", "mirror", "--raw", "-f", "request", text=False).stdout == payload


def test_each_other_outcome_has_a_message_and_fails(topicctl, start_divide_server, start_endpoint):
    def get_failure(*args):
        result = topicctl("call", "--json", *args, status=1)
        return json.loads(result.stdout)["outcome"], result.stderr

    outcome, error = get_failure("divide", "-t", "20ms")
    assert outcome == "not-taken" and "timed out waiting for a server" in error
    start_endpoint("server", "idle", idle=1)
    outcome, error = get_failure("idle", "-t", "20ms")
    assert outcome == "not-taken" and "the request has not run" in error

    server = start_divide_server()
    outcome, error = get_failure("divide")
    assert outcome == "server-error" and "the divisor is" in error and "\x1b" not in error
    interrupted = topicctl.start("call", "divide", "{divisor: -2}", "--json", ready=None)
    server.wait_for("holding")
    assert interrupted.stop(status=1).json_lines()[0]["outcome"] == "cancelled"

    def has_timed_out():
        """On a loaded machine, the timeout can expire before the server takes the request."""
        outcome, error = get_failure("divide", "{divisor: -2}", "-t", "200ms")
        return outcome == "timeout" and "the request may have run" in error

    wait_until(has_timed_out)
    outcome, error = get_failure("divide", "{divisor: -1}")
    assert outcome == "abandoned" and "the request may have run" in error


def test_the_wrong_kind_of_name_says_which_command_to_use(topicctl, start_endpoint):
    start_endpoint("server", "s")
    for args in (["echo", "s"], ["hz", "/s"], ["pub", "s", "x"]):
        assert "use 'topicctl call'" in topicctl(*args, status=1).stderr
    start_endpoint("publisher", "t")
    assert "use 'topicctl pub'" in topicctl("call", "t", status=1).stderr
