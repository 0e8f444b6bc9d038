# SPDX-License-Identifier: MIT
"""topicctl and the Python package work in an arm64 guest."""

import subprocess
from pathlib import Path

VM = Path(__file__).resolve().parents[3] / "tools/vm"
PROGRAM = """
import platform, subprocess, sys, topicdev
with topicdev.Subscriber("greeting") as subscriber:
    subprocess.run(["topicctl", "pub", "greeting", sys.stdin.read()], check=True)
    print(platform.machine(), bytes(subscriber.receive().data).decode())
sys.exit(3)
"""


def test_python_receives_a_message_from_topicctl():
    command = [VM, "--kernel", "arm64", "--", "python3", "-c", PROGRAM]
    result = subprocess.run(command, input="hello", stdout=subprocess.PIPE, text=True)
    assert (result.returncode, result.stdout) == (3, "aarch64 hello\n")
