# SPDX-License-Identifier: MIT
"""Runs the programs in libtopicdev/examples/cpp and cdr, and checks their output."""

import os
import subprocess
from pathlib import Path

import pytest
from waiting import TIMEOUT_S

EXPECTED_LINES = {
    "cdr/value": ["laser: door", "roof: 0.5"],
    "cdr/view": [
        "laser: 2 ranges, the second is 2.5",
        "door at 2.5",
        "laser: 10000 ranges, the second is 0.5",
    ],
    "cpp/basics": ["pose 1.5, 2.5", "frame 7 ends in 255"],
    "cpp/batch": ["3 readings: 1 2 3", "2 readings: 4 5"],
    "cpp/discovery": ["arm/log: 1 publisher", "arm/log: motor started"],
    "cpp/dmabufs": ["640 columns in 307200 bytes", "buffer 0 is idle"],
    "cpp/node": ["0.5 m/s", "1 m/s", "1.5 m/s"],
    "cpp/service": ["0.25", "the divisor is 0", "1.5", "job 1, job 2"],
    "cpp/timeouts": [
        "command 2 was not sent",
        "command 1",
        "no command for 10 ms",
        "end of stream",
    ],
}


@pytest.mark.parametrize("name", EXPECTED_LINES)
def test_example_prints_expected_lines(name):
    if name == "cpp/dmabufs" and not Path("/dev/dma_heap/system").exists():
        pytest.skip("the kernel has no system dma-heap")
    output = subprocess.check_output(
        Path(os.environ["TOPICDEV_BUILD"], "libtopicdev/examples", name),
        env={**os.environ, "TOPIC_DOMAIN": f"cxx-example-{Path(name).name}"},
        text=True,
        timeout=TIMEOUT_S,
    )

    assert output.splitlines() == EXPECTED_LINES[name]
