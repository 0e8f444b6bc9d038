# SPDX-License-Identifier: MIT
"""topicctl pub and play reach a program that uses the plain struct of the same .msg file."""

import os
import subprocess
from pathlib import Path

import pytest
from waiting import TIMEOUT_S, wait_until

POSE_MSG = Path(__file__).parents[4] / "libtopicdev/examples/typed/Pose.msg"
LISTENER = (
    Path(os.environ["TOPICDEV_BUILD"]).absolute() / "libtopicdev/examples/typed/struct_listener"
)
POSE_JSON = '{"state": 1, "position": {"x": 1.5}}'
EXPECTED_OUTPUT = "driving at 1.5, 0\n"


@pytest.fixture
def start_listener(topicctl):
    processes = []

    def start():
        processes.append(subprocess.Popen([LISTENER], stdout=subprocess.PIPE, text=True))
        wait_until(lambda: "waiting" in topicctl("list").stdout, "a waiting subscriber")
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("type_args", [[], ["--schema", POSE_MSG]], ids=["no_options", "cdr"])
def test_pub_reaches_a_waiting_struct_subscriber(topicctl, start_listener, type_args):
    listener = start_listener()
    topicctl("pub", "pose", POSE_JSON, "--close", *type_args)
    assert listener.communicate(timeout=TIMEOUT_S)[0] == EXPECTED_OUTPUT


def test_pub_with_a_cdr_schema_joins_a_struct_topic(topicctl, start_listener):
    listener = start_listener()
    topicctl("pub", "pose", POSE_JSON)
    topicctl("pub", "pose", POSE_JSON, "--close", "--schema", POSE_MSG)
    assert listener.communicate(timeout=TIMEOUT_S)[0] == 2 * EXPECTED_OUTPUT


def test_a_cdr_recording_reaches_a_struct_subscriber(topicctl, start_listener):
    recorder = topicctl.start("record", "pose", "-o", "pose.mcap")
    topicctl("pub", "pose", POSE_JSON, "--schema", POSE_MSG, "--wait-subscribers", 1, "--close")
    recorder.stop()

    listener = start_listener()
    topicctl("play", "pose.mcap")
    # play leaves the topic open, and the listener runs until the topic is closed.
    topicctl("pub", "pose", '{"state": 1, "position": {"y": 2}}', "--close")
    assert listener.communicate(timeout=TIMEOUT_S)[0] == EXPECTED_OUTPUT + "driving at 0, 2\n"
