# SPDX-License-Identifier: MIT
"""Controls the program built from peer.c, which documents the commands."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

BUILD = Path(os.environ.get("TOPICDEV_BUILD", Path(__file__).resolve().parents[4] / "build"))


class ReceivedMessage(NamedTuple):
    publish_time: int
    source_time: int
    data: bytes


class Peer:
    def __init__(self):
        program = BUILD / "tests/tools/topicctl/recording/peer"
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True)

    def send(self, *commands):
        self.process.stdin.write("".join(f"{command}\n" for command in commands))
        self.process.stdin.flush()

    def read_response(self):
        lines = []
        while (line := self.process.stdout.readline()) != "ok\n":
            assert line, "the peer failed"
            lines.append(line.strip())
        return lines

    def __call__(self, *commands):
        self.send(*commands)
        return [line for _ in commands for line in self.read_response()]

    def publish(self, topic, *payloads):
        for payload in payloads:
            Path("payload").write_bytes(payload)
            self(f"file {topic} payload")

    def receive(self, topic, count):
        rows = (line.split(",") for line in self(f"receive {topic} {count}"))
        return [
            ReceivedMessage(int(time), int(source), bytes.fromhex(data))
            for time, source, data in rows
        ]

    def receive_payloads(self, topic, count):
        return [message.data for message in self.receive(topic, count)]

    def count_queued(self, topic):
        return int(self(f"queued {topic}")[0])

    def get_contract(self, topic):
        return dict(line.split("=") for line in self(f"describe {topic}"))

    def kill(self):
        self.process.kill()
        self.process.communicate()
