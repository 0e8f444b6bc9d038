# SPDX-License-Identifier: MIT
"""Each test causes a problem, applies the fix that doctor prints, and expects no problem."""

import signal

import pytest
from doctor.findings import NOBODY_ID, apply_fix, run_doctor, wait_for_finding, wait_until_healthy

SMALL_POOL = {"ceiling": 1 << 20, "max_size": 4096}


def resume(endpoint):
    endpoint.process.send_signal(signal.SIGUSR1)


@pytest.mark.parametrize(
    ("options", "fix", "fixed_options"),
    [
        (
            ({}, {"policy": "block"}),
            "Set allow_blocking",
            ({"allow_blocking": 1}, {"policy": "block"}),
        ),
        (({}, {"owner": "nobody"}), "belongs to root", ({}, {"owner": "root"})),
        (
            (SMALL_POOL, {"depth": 4096}),
            "Reduce the subscriber's depth",
            (SMALL_POOL, {"depth": 4}),
        ),
    ],
)
def test_refused_subscriber(topicctl, start_endpoint, options, fix, fixed_options):
    for topic, (publisher, subscriber) in {"t": options, "fixed": fixed_options}.items():
        start_endpoint("subscriber", topic, idle=int(topic == "t"), **subscriber)
        start_endpoint("publisher", topic, **publisher)
    assert fix in run_doctor(topicctl, "t")["refused"]["fix"]
    wait_until_healthy(topicctl, "fixed")


def test_missing_withheld_and_unsubscribed_endpoints(topicctl, start_endpoint):
    subscriber = start_endpoint("subscriber", "t", disabled=1)
    assert "Start the publisher" in run_doctor(topicctl, "t")["no-publisher"]["fix"]
    publisher = start_endpoint("publisher", "t", disabled=1)
    findings = run_doctor(topicctl, "t")
    assert "topicdev_set_offered()" in findings["withheld"]["fix"]
    assert "topicdev_set_subscribed()" in findings["unsubscribed"]["fix"]
    resume(publisher)
    resume(subscriber)
    wait_until_healthy(topicctl, "t")


def test_silent_publisher(topicctl, start_endpoint):
    publisher = start_endpoint("publisher", "t", idle=1)
    assert "silent" in run_doctor(topicctl, "t")
    resume(publisher)
    wait_until_healthy(topicctl, "t")


@pytest.mark.parametrize("group", [{}, {"queue_group": "workers"}])
def test_unreleased_messages(topicctl, start_endpoint, group):
    for topic, holds in (("t", 1), ("fixed", 0)):
        start_endpoint("subscriber", topic, max_held=2, holds=holds, **group)
        topicctl.start("pub", topic, 10000 * "x", "--count", 3, "--latch")
    assert "topicdev_release()" in wait_for_finding(topicctl, "t", "held")["fix"]
    wait_until_healthy(topicctl, "fixed")


@pytest.mark.parametrize("role", ["publisher", "server"])
def test_mode(topicctl, start_endpoint, public_topicctl, role):
    member = {"user": NOBODY_ID, "extra_groups": ["topic"], "executable": public_topicctl}
    start_endpoint(role, "t", mode="0600")
    assert (
        f"the {role}'s group or mode option" in run_doctor(topicctl, "t", **member)["mode"]["fix"]
    )
    start_endpoint(role, "fixed", mode="0644")
    wait_until_healthy(topicctl, "fixed", **member)


def test_queue_group(topicctl, start_endpoint, suspend_process):
    suspend_process(start_endpoint("subscriber", "t", queue_group="workers", depth=2))
    other = start_endpoint("subscriber", "t", queue_group="workers", depth=3, idle=1)
    topicctl.start("pub", "t", "x", "--count", 2, "--latch")
    findings = run_doctor(topicctl, "t")
    assert "group 'workers' is full" in findings["queue-full"]["message"]
    assert "the same depth" in findings["refused"]["fix"]
    other.stop(status=None)
    start_endpoint("subscriber", "t", queue_group="workers", depth=2)
    apply_fix(findings["member-stopped"])
    wait_until_healthy(topicctl, "t")


def test_calls_that_get_no_reply(topicctl, start_endpoint, suspend_process):
    client = start_endpoint("client", "s", calls=2, idle=1)
    assert "Start a server" in run_doctor(topicctl, "s")["no-server"]["fix"]
    server = start_endpoint("server", "s", idle=1)
    queued = wait_for_finding(topicctl, "s", "calls-queued")
    assert "2 queued" in queued["message"] and "topicdev_server_receive()" in queued["fix"]
    suspend_process(server)
    apply_fix(run_doctor(topicctl, "s")["server-stopped"])
    resume(server)
    assert "topicdev_client_receive()" in wait_for_finding(topicctl, "s", "lag")["fix"]
    resume(client)
    wait_until_healthy(topicctl, "s")


def test_withheld_service(topicctl, start_endpoint):
    server = start_endpoint("server", "s", disabled=1)
    assert "topicdev_server_set_offered()" in run_doctor(topicctl, "s")["withheld"]["fix"]
    resume(server)
    wait_until_healthy(topicctl, "s")


def test_clients_and_subscribers_that_are_refused(topicctl, start_endpoint, start_divide_server):
    client = start_endpoint("client", "divide", request="float64 dividend\n", idle=1)
    start_divide_server()
    refused = run_doctor(topicctl, "divide")["refused"]
    assert "field 'divisor'" in refused["message"] and "the same definition" in refused["fix"]
    client.stop(status=None)
    start_endpoint("client", "divide", request="float64 dividend\nfloat64 divisor\n")
    run_doctor(topicctl, "divide", status=0)

    for name, reader, writer in (("s", "subscriber", "server"), ("t", "client", "publisher")):
        start_endpoint(reader, name, idle=1)
        start_endpoint(writer, name)
        assert "either a topic or a service" in run_doctor(topicctl, name)["refused"]["fix"]


@pytest.mark.parametrize(("writer", "reader"), [("publisher", "subscriber"), ("server", "client")])
def test_misspelled_name(topicctl, start_endpoint, writer, reader):
    start_endpoint(writer, "gripper")
    start_endpoint(reader, "griper")
    finding = run_doctor(topicctl, "griper")["near-name"]
    assert f"the same name for the {writer} and the {reader}" in finding["fix"]
    suggested_name = finding["message"].split("'")[1]
    start_endpoint(reader, suggested_name)
    wait_until_healthy(topicctl, suggested_name)
