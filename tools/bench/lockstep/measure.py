# SPDX-License-Identifier: MIT
"""Measures the messages a second of `topicctl play --lockstep` through chains of nodes."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from mcap.writer import Writer

NODE_COUNTS = (1, 3)
PAYLOAD = bytes(64)
INTERVAL_NS = 1_000_000


def write_recording(path: Path, message_count: int) -> None:
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        channel = writer.register_channel("stage0", "raw", 0)
        for index in range(1, message_count + 1):
            writer.add_message(channel, index * INTERVAL_NS, PAYLOAD, index * INTERVAL_NS)
        writer.finish()  # type: ignore[no-untyped-call]


def measure_rate(arguments: argparse.Namespace, recording: Path, node_count: int) -> float:
    """Returns the messages a second at the last of `node_count` nodes."""
    nodes = [
        subprocess.Popen([arguments.relay, f"stage{i}", f"stage{i + 1}"], stdout=subprocess.PIPE)
        for i in range(node_count)
    ]
    try:
        options = ["--lockstep", "--close", "--wait-subscribers", str(node_count)]
        subprocess.run([arguments.topicctl, "play", recording, *options], check=True)
        outputs = [node.communicate()[0] for node in nodes]
    finally:
        for node in nodes:
            node.kill()
    message_count, duration_ns = map(int, outputs[-1].split())
    if message_count != arguments.messages:
        raise SystemExit(f"the last node got {message_count} of {arguments.messages} messages")
    return (message_count - 1) * 1e9 / duration_ns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topicctl")
    parser.add_argument("relay")
    parser.add_argument("--messages", type=int, default=20_000, help="at least 2")
    arguments = parser.parse_args()
    os.environ["TOPIC_DOMAIN"] = f"bench-{os.getpid()}"
    with tempfile.TemporaryDirectory() as directory:
        recording = Path(directory, "input.mcap")
        write_recording(recording, arguments.messages)
        for node_count in NODE_COUNTS:
            rate = measure_rate(arguments, recording, node_count)
            print(
                f"nodes: {node_count}  messages/s: {rate:.0f}  ns/message: {1e9 / rate:.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
