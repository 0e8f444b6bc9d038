# SPDX-License-Identifier: MIT
"""Simulated hosts for the DDS bridge. Each has its own network namespace and topicdev domain."""

import itertools
import json
import os
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from topicctl_fixtures import REPOSITORY_ROOT, BackgroundProcess
from waiting import wait_until

sys.path.append(str(REPOSITORY_ROOT / "tools/bench/dds"))
import network

BUILD = REPOSITORY_ROOT / os.environ.get("B", "build")
TOPICCTL = BUILD / "bin/topicctl"
BRIDGE = BUILD / "libexec/topicdev/topicctl-dds"
PROGRAMS = BUILD / "tests/tools/bridge-dds"
MSGS = Path(__file__).resolve().parent / "msgs"
READING = MSGS / "demo_msgs/msg/Reading.msg"
ECHO = MSGS / "demo_msgs/srv/Echo.srv"
STRING = MSGS / "std_msgs/msg/String.msg"

# Values of enum topicdev_clock
CLOCK_MONOTONIC, CLOCK_DEVICE = 2, 3

_dds_domains = itertools.cycle(range(1, 100))


class Program(BackgroundProcess):
    def get_lines(self):
        """Returns the complete lines of standard output."""
        return self.stdout.split("\n")[:-1]

    def send_line(self, *words):
        self.process.stdin.write(" ".join(map(str, words)).encode() + b"\n")
        self.process.stdin.flush()

    def execute(self, *words):
        """Sends one command to a peer, and waits until the peer has executed it."""
        before = self.get_lines().count("done")
        self.send_line(*words)
        self.wait_until(lambda: self.get_lines().count("done") > before, f"done after {words[0]}")
        return self

    def wait_until(self, condition, description):
        def check_condition():
            exited = self.process.poll() is not None
            value = condition()
            assert value or not exited, f"exited while waiting for {description}: {self.stderr}"
            return value

        return wait_until(check_condition, description)

    def close(self):
        self.process.stdin.close()
        self.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Bridge(Program):
    def get_stats(self, topic):
        """Returns the latest statistics of the topic, or zeros if none were printed yet."""
        latest = (line for line in reversed(self.get_lines()) if json.loads(line)["topic"] == topic)
        names = ("sent", "capped", "lost_out", "received", "lost_in", "duplicates")
        names += ("calls", "failed_calls")
        return dict.fromkeys(names, 0) | json.loads(next(latest, "{}"))

    def wait_for_counter(self, topic, name, minimum):
        self.wait_until(
            lambda: self.get_stats(topic)[name] >= minimum, f"{name} of {topic} >= {minimum}"
        )
        return self.get_stats(topic)


class Publisher(Program):
    def send(self, payload, source_time=0):
        return self.execute("send", payload.hex(), source_time)

    def send_series(self, first, count=1, size=16, interval_us=0):
        return self.execute("series", first, count, size, interval_us)

    def wait_for_subscribers(self, count=1):
        return self.execute("wait", count)


class Message(NamedTuple):
    source_time: int
    size: int
    number: int
    prefix: bytes


class Subscriber(Program):
    def get_messages(self):
        fields = (line.split(" ") for line in self.get_lines() if line != "end")
        return [Message(int(t), int(s), int(n), bytes.fromhex(h)) for t, s, n, h in fields]

    def wait_for_messages(self, count):
        """Waits for `count` messages, and returns all received messages."""
        self.wait_until(lambda: len(self.get_lines()) >= count, f"{count} messages")
        return self.get_messages()

    def wait_for_number(self, last):
        """Waits for the message numbered `last`, and returns all received numbers."""
        self.wait_until(
            lambda: f" {last} " in self.stdout and last in self.get_numbers(), f"number {last}"
        )
        return self.get_numbers()

    def get_numbers(self):
        return [message.number for message in self.get_messages()]


class Node(Program):
    """A simulated ROS 2 node."""

    def get_values(self, dds_topic):
        prefix = dds_topic + " "
        return [line.removeprefix(prefix) for line in self.get_lines() if line.startswith(prefix)]

    def wait_for_messages(self, dds_topic, count):
        self.wait_until(lambda: len(self.get_values(dds_topic)) >= count, f"{count} of {dds_topic}")
        return self.get_values(dds_topic)


class Client(Program):
    def start_call(self, payload, timeout_ms=0):
        return self.execute("call", timeout_ms, payload.hex())

    def get_outcomes(self):
        """Returns (errno, reply or server's error text) for each call that has ended."""
        fields = (line.split(" ") for line in self.get_lines() if line != "done")
        return [(int(error), bytes.fromhex(payload)) for error, payload in fields]

    def wait_for_outcomes(self, count):
        self.wait_until(lambda: len(self.get_outcomes()) >= count, f"{count} outcomes")
        return self.get_outcomes()

    def call(self, payload, timeout_ms=0):
        count = len(self.get_outcomes())
        return self.start_call(payload, timeout_ms).wait_for_outcomes(count + 1)[count]


class Host:
    def __init__(self, namespace, dds_domain, output_directory):
        self.namespace = namespace
        self.namespace_path = f"/run/netns/{namespace}"
        self.domain = f"host-{uuid.uuid4().hex[:8]}"
        inherited = {name: value for name, value in os.environ.items() if "ROS_" not in name}
        self.environment = inherited | {
            "TOPIC_DOMAIN": self.domain,
            "ROS_DOMAIN_ID": str(dds_domain),
            "CYCLONEDDS_URI": "",
            "AMENT_PREFIX_PATH": "",
        }
        self.processes = []
        self._output_directory = output_directory

    def _start(self, kind, *argv, ready="ready", variables=None):
        environment = self.environment | (variables or {})
        stem = self._output_directory / uuid.uuid4().hex
        program = kind([*map(str, argv)], stem, stdin=subprocess.PIPE, env=environment)
        self.processes.append(program)
        return program.wait_for(ready) if ready else program

    def _start_in_network(self, kind, *argv, **options):
        return self._start(kind, "nsenter", f"--net={self.namespace_path}", *argv, **options)

    def start_bridge(self, *options, stats="200ms", ready="ready in", wrapper=(), variables=None):
        command = (*wrapper, TOPICCTL, "bridge", "dds", "--json", "--stats", stats, *options)
        return self._start_in_network(Bridge, *command, ready=ready, variables=variables)

    def start_topicctl(self, *arguments):
        return self._start(Program, TOPICCTL, *arguments, ready=None)

    def start_node(self, vendor, variables=None):
        return self._start_in_network(Node, PROGRAMS / f"{vendor}_peer", variables=variables)

    def _start_peer(self, kind, role, topic, settings, **options):
        words = (f"{name}={value}" for name, value in settings.items())
        return self._start(kind, PROGRAMS / "local_peer", role, topic, *words, **options)

    def start_publisher(self, topic, **settings):
        return self._start_peer(Publisher, "pub", topic, settings)

    def start_subscriber(self, topic, **settings):
        return self._start_peer(Subscriber, "sub", topic, settings)

    def start_server(self, service, *srv_and_encoding):
        return self._start(Program, PROGRAMS / "service_peer", "server", service, *srv_and_encoding)

    def start_client(self, service, *srv_and_encoding):
        return self._start(Client, PROGRAMS / "service_peer", "client", service, *srv_and_encoding)

    def describe(self, topic):
        """Returns the topic's properties, or {} if the topic does not exist."""
        lines = self._start_peer(Program, "describe", topic, {}, ready=None).wait().get_lines()
        return dict(line.split("=", 1) for line in lines)

    def list_topics(self):
        return self._start_peer(Program, "list", "", {}, ready=None).wait().get_lines()

    def wait_for_endpoints(self, topic, role, count):
        """Waits until the topic has `count` of `role`: "publishers" or "subscribers"."""
        wait_until(lambda: int(self.describe(topic).get(role, 0)) == count, f"{count} {role}")

    def set_link(self, state):
        network.run_ip("-n", self.namespace, "link", "set", "wire", state)

    @contextmanager
    def drop_packets(self):
        """Drops every outgoing packet. A link that is down would queue some packets instead."""
        tc = ["tc", "-n", self.namespace, "qdisc"]
        subprocess.run([*tc, "add", "dev", "wire", "root", "pfifo", "limit", "0"], check=True)
        try:
            yield
        finally:
            subprocess.run([*tc, "delete", "dev", "wire", "root"], check=True)

    def kill_all(self, keep=()):
        for program in self.processes:
            if program not in keep:
                program.kill()
                program.process.stdin.close()
        self.processes = [program for program in self.processes if program in keep]


@contextmanager
def create_hosts(namespaces, output_directory):
    """Yields two hosts in a new DDS domain, and finally kills their processes."""
    dds_domain = next(_dds_domains)
    hosts = [Host(namespace, dds_domain, output_directory) for namespace in namespaces]
    try:
        yield hosts
    finally:
        for host in hosts:
            # pytest shows this output if the test fails.
            for program in host.processes:
                if isinstance(program, Bridge | Node):
                    print(f"{host.domain}: {program.stderr}")
            host.kill_all()


def check_bridge_restarts(hosts, times):
    """Both hosts publish on one topic with history, while their bridges are killed in iteration."""
    subscribers = [host.start_subscriber("t", history=64) for host in hosts]
    publishers = [host.start_publisher("t", multi=1, history=64) for host in hosts]
    bridges = [host.start_bridge("--both", "t") for host in hosts]
    numbers = itertools.count()

    def publish_next(publisher):
        number = next(numbers)
        publisher.send_series(number)
        return number

    def expect_all_through(last):
        for subscriber in subscribers:
            assert sorted(subscriber.wait_for_number(last)) == list(range(last + 1))

    for publisher in publishers:
        expect_all_through(publish_next(publisher))
    for iteration in range(times):
        side = iteration % 2
        bridges[side].kill()
        # This message is forwarded after the restart as history, with all earlier messages.
        missed = publish_next(publishers[side])
        bridges[side] = hosts[side].start_bridge("--both", "t")
        expect_all_through(missed)
        expect_all_through(publish_next(publishers[1 - side]))
    # A message that was forwarded back to its origin would arrive before these.
    for publisher in publishers:
        expect_all_through(publish_next(publisher))
    for bridge in bridges:
        assert bridge.stop().get_stats("t")["duplicates"] > 0
