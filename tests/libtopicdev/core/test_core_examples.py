# SPDX-License-Identifier: MIT
"""Runs the core library's examples, and the demo."""

import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["TOPICDEV_BUILD"])
EXAMPLES = BUILD / "libtopicdev/examples"


def test_talker_and_listener():
    with subprocess.Popen([EXAMPLES / "talker"]) as talker:
        assert subprocess.check_output([EXAMPLES / "listener"], timeout=60) == b"hello\n"
    assert talker.returncode == 0


def test_service_examples():
    def run_example(name, *arguments):
        command = [EXAMPLES / "services" / name, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        return result.returncode, result.stdout + result.stderr

    with subprocess.Popen([EXAMPLES / "services/server"]) as server:
        try:
            assert run_example("client", "1", "4") == (0, "0.25\n")
            error = "client: the server of 'divide' reported an error: the divisor is 0\n"
            assert run_example("client", "1", "0") == (1, error)
        finally:
            server.terminate()
    assert run_example("callbacks") == (0, "left: LEFT\nright: RIGHT\n")
    assert run_example("queue_group") == (0, "detectors received 40 jobs\n")


def test_dmabuf_example():
    if not Path("/dev/dma_heap/system").exists():
        pytest.skip("the kernel has no system dma-heap")
    output = subprocess.check_output([EXAMPLES / "dmabuf"], text=True, timeout=60)
    assert output.splitlines() == [
        f"frame {number}: buffer {number % 4}, brightness {10 * number}" for number in range(6)
    ]


def test_demo():
    output = subprocess.check_output(["tools/demo"], env={**os.environ, "B": str(BUILD)}, text=True)
    assert output.splitlines()[1:8] == [
        "published frame 101: matched=2 delivered=2 rejected=0",
        "published frame 102: matched=2 delivered=2 rejected=0",
        "planner got frame 101",
        "planner got frame 102",
        "planner: received=2 lost=0 overwritten=0",
        "preview got frame 102",
        "preview: received=1 lost=1 overwritten=1",
    ]
    assert "planner: offered=40 received=40 queued=0 rejected=0 overwritten=0" in output
    assert "the camera went on; the preview was killed" in output
    assert "The counts add up" in output
    assert "planner: offered=5 received=5" in output.partition("with user pointers")[2]
    assert output.count("exposure: rgb8 (360, 640, 3) mean=") == 3
