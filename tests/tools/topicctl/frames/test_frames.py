# SPDX-License-Identifier: MIT
"""echo and record get the pixels of frames with dma-bufs."""

import os
import struct
import subprocess
from pathlib import Path

from recording.mcap_files import read_payloads
from waiting import TIMEOUT_S

PUBLISHER = Path(os.environ["TOPICDEV_BUILD"]) / "tests/tools/topicctl/frames/frame_publisher"
PIXELS = bytes(offset % 251 for offset in range(4 * 4096 - 3))


def test_echo_and_record_get_the_pixels(topicctl):
    recorder = topicctl.start("record", "-a", "-o", "out.mcap")
    image_echo = topicctl.start("echo", "image", "--once", "--json")
    raw_echo = topicctl.start("echo", "raw", "--once", "--raw")
    subprocess.run([PUBLISHER], check=True, timeout=TIMEOUT_S)

    assert image_echo.wait().json_lines()[0]["data"] == {"data": list(PIXELS), "width": 7}
    assert "dma-bufs" not in image_echo.stderr
    assert raw_echo.wait().stdout_bytes == b"meta" + PIXELS
    assert "'raw' has dma-bufs: each payload is the metadata (4 bytes" in raw_echo.stderr

    recorder.stop()
    assert read_payloads("out.mcap") == {
        "image": [b"\0\1\0\0" + struct.pack(f"<I{len(PIXELS)}s3xI", len(PIXELS), PIXELS, 7)],
        "info": [struct.pack("<I", 7) + PIXELS],
        "raw": [b"meta" + PIXELS],
    }
    assert recorder.stderr.count("has dma-bufs") == 2
