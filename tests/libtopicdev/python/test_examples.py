# SPDX-License-Identifier: MIT
"""The example programs that docs/python.md quotes."""

import re
import runpy
import subprocess
from pathlib import Path

import pytest
from waiting import TIMEOUT_S

ROOT = Path(__file__).parents[3]
EXAMPLES = ROOT / "libtopicdev/examples/python"
EXPECTED_OUTPUT = {
    "coroutines": "one\ntwo\nthree\n",
    "discovery": "imu/left Imu 2\nimu/left [b'a', b'b']\n",
    "dmabufs": "640 307200 0\nTrue\n",
    "frames": "[255 128   0] True\n",
    "image": "camera (1080, 1920, 3) [255 128   0]\ncamera (1080, 1920, 3) [0 0 9]\n",
    "node": "{'count': 1}\n{'count': 2}\n{'count': 3}\n",
    "protobuf": "google.protobuf.Duration 90\n",
    "queue_group": "left right 2\n",
    "service": "0.25\nthe divisor is 0\n",
    "service_coroutines": "['ONE', 'TWO']\n",
    "service_node": "6\n",
    "structs": "map 1.5 1.5\n",
}


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in EXAMPLES.glob("*.py")} - {"talker", "listener"})
)
def test_an_example_prints_the_expected_output(name, capsys):
    if name == "dmabufs" and not Path("/dev/dma_heap/system").exists():
        pytest.skip("the kernel has no system dma-heap")
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    assert capsys.readouterr().out == EXPECTED_OUTPUT[name]


def test_the_listener_receives_from_the_talker(capsys):
    with subprocess.Popen(["python3", EXAMPLES / "talker.py"]) as talker:
        runpy.run_path(str(EXAMPLES / "listener.py"))
        assert talker.wait(TIMEOUT_S) == 0
    assert capsys.readouterr().out == "0 hello 0\n1 hello 1\n2 hello 2\n"


def test_the_manual_quotes_only_these_examples():
    sources = [path.read_text() for path in EXAMPLES.glob("*.py")]
    quotes = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert (
        quotes and [text for text in quotes if not any(text in source for source in sources)] == []
    )
