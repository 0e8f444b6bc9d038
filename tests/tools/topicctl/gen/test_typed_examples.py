# SPDX-License-Identifier: MIT
"""The talkers and listeners of docs/types.md, which use the output of topicctl gen."""

import os
import subprocess
from pathlib import Path

from waiting import TIMEOUT_S

EXAMPLES = Path(os.environ.get("TOPICDEV_BUILD", "build")).absolute() / "libtopicdev/examples/typed"


def run_example(topicctl, encoding, topic):
    """Returns the listener's output lines, and the first message as topicctl echo decodes it."""
    echo = topicctl.start("echo", topic, "--count", "1", "--json")
    with subprocess.Popen([EXAMPLES / f"{encoding}_talker"]) as talker:
        try:
            output = subprocess.check_output([EXAMPLES / f"{encoding}_listener"], timeout=TIMEOUT_S)
            assert talker.wait(TIMEOUT_S) == 0
        finally:
            talker.kill()
    return output.decode().splitlines(), echo.wait().json_lines()[0]["data"]


def test_plain_struct(topicctl):
    lines, decoded = run_example(topicctl, "struct", "pose")
    assert lines == ["driving at 0.5, 0", "driving at 1, 0", "driving at 1.5, 0"]
    assert decoded == {"state": 1, "frame": "map", "position": {"x": 0.5, "y": 0}, "heading": 0}


def test_protobuf(topicctl):
    lines, decoded = run_example(topicctl, "protobuf", "status")
    assert lines == ["cycle 1: 2 cells", "cycle 2: 2 cells", "cycle 3: 2 cells"]
    assert decoded == {"name": "rover", "cycle": 1, "cell_volts": [4.1, 3.9]}
