# SPDX-License-Identifier: MIT
"""Nodes: subscriptions, timers, fusions and synchronizers."""

import os
import signal

import pytest
from concurrency import run_in_child, start_blocking_call, start_thread
from waiting import TIMEOUT_S, wait_until

import topicdev
from topicdev import Input, Publisher, Subscriber


def spin_until(node, condition):
    wait_until(lambda: node.spin_once(0.01) >= 0 and condition())


def test_callbacks_report_losses_messages_and_the_end_in_order(node, pub):
    events = []
    node.subscribe(
        "t",
        lambda msg: events.append(bytes(msg)),
        on_lost=events.append,
        on_end=node.stop,
        depth=2,
        policy="drop-oldest",
    )
    pub.publish_batch([b"a", b"b", b"c"])
    pub.close_topic()
    node.spin()
    assert events == [1, b"b", b"c"]


def test_on_peer_reports_joined_left_and_died(node):
    changes = []
    node.advertise("t", on_peer=lambda *change: changes.append(change))
    with Subscriber("t"):
        spin_until(node, lambda: changes)
    spin_until(node, lambda: len(changes) == 2)
    exit_code = run_in_child(lambda: (Subscriber("t"), os.kill(os.getpid(), signal.SIGKILL)))
    spin_until(node, lambda: len(changes) == 4)
    assert exit_code == -signal.SIGKILL
    assert changes == [("joined", 1), ("left", 0), ("joined", 1), ("died", 0)]


def test_a_subscription_follows_a_restart_with_another_type(node):
    values = []
    node.subscribe("t", lambda msg: values.append(msg.value))
    for message_type, value in [(topicdev.TEXT, "[1]"), (topicdev.JSON, [1])]:
        with Publisher("t", type=message_type) as pub:
            spin_until(node, lambda: pub.describe().subscribers)
            pub.publish(value)
            pub.close_topic()
        spin_until(node, lambda value=value: value in values)


def test_a_callback_may_keep_every_message(node, pub):
    retained = []
    node.subscribe("t", retained.append, depth=100)
    pub.publish_batch(bytes([n]) * 4096 for n in range(100))
    spin_until(node, lambda: len(retained) == 100)
    node.close()
    assert [msg.data[-1] for msg in retained] == list(range(100))


def test_an_exception_propagates_from_spin_and_leaves_messages_queued(node, pub):
    subscription = node.subscribe("t", lambda msg: 1 / 0)
    pub.publish_batch([b"a", b"b"])
    with pytest.raises(ZeroDivisionError):
        node.spin()
    assert not node.ok() and subscription.subscriber.status().queued == 1


def test_a_refusal_is_reported_and_the_node_keeps_running(node, capfd):
    errors, payloads = [], []
    node.subscribe("a", lambda msg: payloads.append(bytes(msg)), type="Imu", on_error=errors.append)
    node.subscribe("b", lambda msg: payloads.append(bytes(msg)), type="Imu")
    with Publisher("a", type="Frame"):
        spin_until(node, lambda: errors)
    assert "Frame" in str(errors[0])
    with Publisher("b", type="Frame"):
        spin_until(node, lambda: "Frame" in capfd.readouterr().err)
    with Publisher("a", type="Imu") as pub_a, Publisher("b", type="Imu") as pub_b:
        pub_a.publish(b"a")
        pub_b.publish(b"b")
        spin_until(node, lambda: len(payloads) == 2)
    assert node.ok() and len(errors) == 1 and sorted(payloads) == [b"a", b"b"]


def test_timers_and_deadlines(node):
    events = []
    timer = node.timer(0.001, lambda: (events.append("tick"), timer.remove()))
    node.subscribe("t", print, deadline=0.001, on_deadline=lambda: events.append("deadline"))
    spin_until(node, lambda: "tick" in events and events.count("deadline") > 2)
    assert events.count("tick") == 1
    for callbacks in [{"on_tick": 1}, {"on_tick": print, "on_missed": 1}]:
        with pytest.raises(TypeError, match="callable"):
            node.timer(1, **callbacks)


def test_synchronizer_waits_while_kept_messages_reach_max_held(node):
    sets, payload = [], bytes(8192)
    camera, imu = node.advertise("camera"), node.advertise("imu")
    synchronizer = node.synchronize(
        [Input("camera", max_held=2), "imu"], lambda *msgs: sets.append(msgs), tolerance=0.005
    )
    for time_ms in 10, 40, 70, 100:
        camera.publish(payload, source_time_ns=time_ms * 10**6)
    for time_ms in 41, 71, 101:
        imu.publish(b"", source_time_ns=time_ms * 10**6)
    spin_until(node, lambda: len(sets) == 2)
    assert [msg.source_time_ns // 10**6 for msgs in sets for msg in msgs] == [40, 41, 70, 71]
    sets.clear()
    spin_until(node, lambda: sets)
    synchronizer.remove()
    assert bytes(sets[0][0]) == payload
    assert synchronizer.get_input_stats() == [(3, 1, 0, 0, 0, 0, 0), (3, 0, 0, 0, 0, 0, 0)]
    with pytest.raises(TypeError, match="list of topics"):
        node.synchronize("imu", print)


def test_fusion_pairs_with_the_latest_and_decodes(node):
    events = []
    camera, imu = (node.advertise(name, type=topicdev.TEXT) for name in ("camera", "imu"))
    fusion = node.fuse(
        ["camera", Input("imu", type=topicdev.TEXT, max_age=TIMEOUT_S)],
        lambda *messages: events.append([msg.value for msg in messages]),
        on_stale=events.append,
    )
    camera.publish("too early")
    imu.publish_batch(["old", "new"])
    camera.publish("frame")
    spin_until(node, lambda: len(events) == 2)
    assert events == [1, ["frame", "new"]]
    assert fusion.get_skip_count() == 1
    node.close()
    assert fusion.get_skip_count() == 1


def test_fused_messages_are_read_in_place_and_may_be_kept(node):
    retained = []
    camera, lidar = (node.advertise(name) for name in ("camera", "lidar"))
    fusion = node.fuse(["camera", "lidar"], lambda *messages: retained.append(messages))
    for n in range(40):
        if n % 2 == 0:
            lidar.publish(bytes([n]) * 5000)
        camera.publish(bytes([n]) * 5000)
    spin_until(node, lambda: len(retained) == 40)
    assert [msg.in_place for msg in retained[0] + retained[-1]] == [True, True, False, False]
    fusion.remove()
    assert camera.publish(b"x" * 5000).matched == lidar.publish(b"x" * 5000).matched == 0
    assert [(a.data[-1], b.data[-1]) for a, b in retained] == [(n, n & ~1) for n in range(40)]
    with pytest.raises(OSError, match="2 to 8"):
        node.fuse(["camera"] * 9, print)


def test_fusion_reports_losses_and_the_end(node):
    events = []
    camera, imu = (node.advertise(name) for name in ("camera", "imu"))
    node.fuse(
        [Input("camera", depth=1), "imu"],
        lambda frame, _: events.append(bytes(frame)),
        on_lost=events.append,
        on_end=lambda: events.append("end"),
    )
    imu.publish(b"")
    camera.publish_batch([b"a", b"b", b"c"])
    camera.close_topic()
    spin_until(node, lambda: "end" in events)
    assert events == [b"a", 2, "end"]


def test_a_node_names_and_closes_what_it_opens(node):
    pub = node.advertise("t")
    node.subscribe("t", lambda msg: node.close())
    assert [status.node for status in topicdev.endpoints("t")] == ["tester"] * 2
    pub.publish_batch([b"a", b"b"])
    node.spin()
    assert pub.closed and topicdev.topics() == []


def test_several_threads_spin_and_each_task_stays_in_order(node, pub):
    received = [[], []]
    for sequences in received:
        node.subscribe(
            "t", lambda msg, sequences=sequences: sequences.append(msg.sequence), policy="block"
        )
    futures = [start_thread(node.spin), start_blocking_call(node.spin)]
    for _ in range(300):
        pub.publish(b"")
    wait_until(lambda: sum(map(len, received)) == 600)
    node.close()
    assert [future.result(TIMEOUT_S) for future in futures] == [None, None]
    assert received == [list(range(300))] * 2


def test_sigterm_stops_a_node_with_stop_on_signal():
    def run_node():
        with topicdev.Node("stoppable", stop_on_signal=True) as node:
            timer = node.timer(0.001, lambda: (timer.remove(), signal.raise_signal(signal.SIGTERM)))
            node.spin()

    assert run_in_child(run_node) == 0


def test_fusion_reports_peers_and_deadlines_of_the_first_input(node):
    events = []
    node.fuse(
        ["camera", "imu"],
        print,
        on_peer=lambda *change: events.append(change),
        deadline=0.001,
        on_deadline=lambda: events.append("deadline"),
    )
    with Publisher("camera"):
        spin_until(node, lambda: {("joined", 1), "deadline"} <= set(events))


def test_endpoint_options_override_the_node_defaults(domain):
    with topicdev.Node("owner", domain=f"{domain}-node") as node:
        default_pub = node.advertise("t", domain=None)
        other_pub = node.advertise("t", domain=domain, node="other")
        assert (default_pub.describe().domain, default_pub.status().node) == (node.domain, "owner")
        assert (other_pub.describe().domain, other_pub.status().node) == (domain, "other")

        following, ending = node.subscribe("t", print), node.subscribe("t", print, follow=False)
        default_pub.close_topic()
        spin_until(node, lambda: following.subscriber.status().state == "waiting")
        assert ending.subscriber.status().state == "closed"


def test_a_failed_subscribe_leaves_no_subscriber_open(node):
    with pytest.raises(OSError, match="deadline") as caught:
        node.subscribe("t", print, on_deadline=print)
    assert caught.tb and topicdev.topics() == []
