# SPDX-License-Identifier: MIT
"""Runs publish_cost.c in a guest that counts instructions."""

import os
import subprocess
from pathlib import Path

VM = Path(__file__).resolve().parents[3] / "tools/vm"
PROGRAM = Path(os.environ["TOPICDEV_BUILD"]) / "tests/kmod/cost/publish_cost"


def test_a_publish_does_bounded_work_for_each_subscriber():
    subprocess.run([VM, "--no-build", "--icount", "--", PROGRAM], check=True)
