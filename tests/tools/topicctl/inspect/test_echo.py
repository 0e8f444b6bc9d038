# SPDX-License-Identifier: MIT
"""topicctl echo. The formatting of payloads is tested in ../render."""

import fcntl
import os
import signal
import subprocess

from waiting import wait_until


def test_watcher_reports_losses_without_failing_the_publisher(topicctl, suspend_process):
    echo = suspend_process(
        topicctl.start("echo", "t", "--depth", 2, "--policy", "drop-oldest", "--json")
    )
    topicctl("pub", "t", "--lines", "--close", input="\n".join("0123456789"))
    echo.stop(number=signal.SIGCONT)
    assert [(m["data"], m["lost"]) for m in echo.json_lines()] == [("8", 8), ("9", 0)]
    assert "lost 8 messages before sequence 8" in echo.stderr


def test_echo_follows_publishers_and_reports_missed_ones(
    topicctl, suspend_process, start_line_publisher
):
    echo = topicctl.start("echo", "t")
    topicctl("pub", "t", "one")
    echo.wait_for("one", "stdout")
    suspend_process(echo)
    topicctl("pub", "t", "two")
    topicctl("pub", "t", "missed")
    write = start_line_publisher("t")
    write(b"early\n")
    wait_until(lambda: topicctl.json("info", "t")["messages"])
    echo.process.send_signal(signal.SIGCONT)
    topicctl("wait", "t", "--subscribers", 1)
    write(b"late\n")
    echo.wait_for("late", "stdout").stop(status=1)
    assert echo.stdout == "one\ntwo\nlate\n"
    assert "lost all messages of 1 publisher that" in echo.stderr
    assert "lost 1 message before sequence 1" in echo.stderr


def test_echo_exits_after_a_write_error(topicctl):
    with open("/dev/full", "w") as full:
        echo = topicctl.start("echo", "t", stdout=full)
    topicctl("pub", "t", "x", stderr=subprocess.DEVNULL)
    assert "No space left" in echo.wait(1).stderr


def test_echo_rejects_conflicting_options(topicctl):
    assert "cannot be combined with" in topicctl("echo", "t", "--raw", "--json", status=2).stderr


def test_echo_reports_a_refusal_once_and_receives_the_next_topic(topicctl):
    echo = topicctl.start("echo", "/t", "--type", "Right", "--active")
    topicctl("pub", "t", "oops", "--type", "Wrong", status=1)
    echo.wait_for("waiting for a compatible topic")
    topicctl("pub", "t", "first", "--type", "Right", "--close")
    assert echo.wait().stdout == "first\n"
    assert echo.stderr.count("Wrong") == 1 and "lost" not in echo.stderr


def test_echo_reports_trailing_losses_when_the_publisher_exits(topicctl, suspend_process):
    echo = suspend_process(topicctl.start("echo", "t", "--depth", 2))
    topicctl("pub", "t", "x", "--count", 5, "--patience", 0)
    echo.process.send_signal(signal.SIGCONT)
    echo.wait_for("lost 3 messages at the end").stop(status=1)
    assert "printed 2 and lost 3 in total" in echo.stderr


def test_echo_prints_the_history_of_every_publisher(topicctl):
    for value in ("a", "b"):
        topicctl.start("pub", "t", value, "--latch", "--multi-publisher")
    assert topicctl("echo", "t", "--history", 1, "--count", 2).stdout == "a\nb\n"


def test_sigterm_ends_commands_whose_output_pipe_is_full(topicctl):
    read_fd, write_fd = os.pipe()
    os.write(write_fd, bytes(fcntl.fcntl(write_fd, fcntl.F_GETPIPE_SZ)))
    echo = topicctl.start("echo", "t", stdout=write_fd)
    hz = topicctl.start("hz", "t", stdout=write_fd)
    args = ["--count", 3, "--rate", 100, "--latch"]
    topicctl.start("pub", "t", "1234", *args)
    for command in (echo, hz):
        command.process.terminate()
    assert "the last 15 bytes (3 lines) could not be written" in echo.wait(1).stderr
    assert "could not be written" in hz.wait(1).stderr
    os.close(read_fd)
    os.close(write_fd)
