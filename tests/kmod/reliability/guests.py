# SPDX-License-Identifier: MIT
"""Paths and helpers for the long runs of docs/reliability.md."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = Path(os.environ["TOPICDEV_BUILD"]) / "tests/kmod"


def run_in_guest(kernel, *command):
    guest = [ROOT / "tools/vm", "--no-build", "--kernel", kernel, "--timeout=0"]
    subprocess.run([*guest, "--", *command], check=True)
