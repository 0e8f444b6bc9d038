# SPDX-License-Identifier: MIT
"""Runs the pipelines of docs/gstreamer.md together, with the kernel's test camera."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from topicctl_fixtures import REPOSITORY_ROOT, BackgroundProcess

PLUGIN_DIRECTORY = Path(os.environ["TOPICDEV_BUILD"]).resolve() / "lib/gstreamer-1.0"
SYSTEM_PLUGINS = ("coreelements", "video4linux2", "videoconvertscale", "jpeg", "avi")


def test_the_manual_s_pipelines(tmp_path):
    # Scanning all installed plugins would take a minute in an emulated guest.
    system_directory = next(Path("/usr/lib").glob("*/gstreamer-1.0"))
    plugins = tmp_path / "plugins"
    plugins.mkdir()
    for name in SYSTEM_PLUGINS:
        (plugins / f"libgst{name}.so").symlink_to(system_directory / f"libgst{name}.so")
    environment = os.environ | {
        "GST_PLUGIN_SYSTEM_PATH": str(plugins),
        "GST_PLUGIN_PATH": str(PLUGIN_DIRECTORY),
        "GST_REGISTRY": str(tmp_path / "registry"),
        "GST_REGISTRY_FORK": "no",
        "TOPIC_DOMAIN": f"gstreamer-{os.getpid()}",
    }
    subprocess.run(["modprobe", "vivid", "n_devs=1", "node_types=1"], check=True)
    manual = (REPOSITORY_ROOT / "docs/gstreamer.md").read_text()
    commands = re.findall(r"^gst-launch-1\.0 .*", manual, re.MULTILINE)

    pipelines = [
        BackgroundProcess(
            shlex.split(command), tmp_path / str(index), cwd=tmp_path, env=environment
        )
        for index, command in enumerate(commands)
    ]
    try:
        pipelines[-1].wait()
        for pipeline in pipelines[:-1]:
            pipeline.stop()
    finally:
        for pipeline in pipelines:
            pipeline.process.kill()
    assert (tmp_path / "front.avi").read_bytes().count(b"JFIF") == 3
