# SPDX-License-Identifier: MIT
"""Fixtures for the tests of topicctl's commands."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from recording.peer import Peer
from topicctl_fixtures import domain, topicctl
from waiting import wait_until

__all__ = ["domain", "topicctl"]


@pytest.fixture
def peer(topicctl):
    """A publisher and subscriber for the recording tests, in topicctl's directory."""
    started = Peer()
    yield started
    started.kill()


@pytest.fixture
def start_helper(topicctl):
    """start_helper(mode, topic) starts endpoint_helper.c, and returns when it is ready."""
    program = Path(topicctl.path).parents[1] / "tests/tools/topicctl/endpoint_helper"
    return lambda *args: topicctl.start(*args, executable=program)


@pytest.fixture
def public_topicctl(topicctl):
    """The path of a copy of topicctl that other users can execute."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        yield shutil.copy(topicctl.path, directory)


@pytest.fixture
def start_endpoint(topicctl):
    """start_endpoint(role, name, **options) starts configured_endpoint.c."""
    program = Path(topicctl.path).parents[1] / "tests/tools/topicctl/configured_endpoint"

    def start(role, name, **options):
        arguments = (f"{key}={value}" for key, value in options.items())
        return topicctl.start(role, name, *arguments, executable=program)

    return start


@pytest.fixture
def start_divide_server(start_endpoint):
    """Returns a function that starts a server of demo/srv/Divide under the name "divide"."""
    return lambda: start_endpoint("server", "divide", request="float64 dividend\nfloat64 divisor\n")


@pytest.fixture
def suspend_process():
    """suspend_process(started) stops a background process until it receives SIGCONT."""

    def suspend(started):
        started.process.send_signal(signal.SIGSTOP)
        stat = Path(f"/proc/{started.process.pid}/stat")
        wait_until(lambda: ") T " in stat.read_text())
        return started

    return suspend


@pytest.fixture
def start_line_publisher(topicctl):
    """Starts `pub TOPIC ... --lines`, and returns a function that writes to its input."""

    def start(topic, *args):
        pub = topicctl.start(
            "pub", topic, *args, "--lines", ready=None, stdin=subprocess.PIPE, bufsize=0
        )
        topicctl("wait", topic, "--publishers", 1)
        return pub.process.stdin.write

    return start


@pytest.fixture
def run_pipeline(topicctl):
    """Runs `pub` and `echo` on one topic until both exit, and returns the echo process."""

    def run(echo_args, pub_args, **run_options):
        echo = topicctl.start("echo", "t", *echo_args)
        topicctl("pub", "t", "--close", "--patience", "2min", *pub_args, **run_options)
        return echo.wait()

    return run
