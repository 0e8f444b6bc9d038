# SPDX-License-Identifier: MIT
"""topicctl monitor, with tmux as its terminal."""

import os
import re
import subprocess

import pytest
from waiting import wait_until


class Terminal:
    def run_tmux(self, *args):
        argv = ["tmux", "-u", "-S", "tmux.socket", "-f", "/dev/null", *map(str, args)]
        environment = os.environ | {"LC_ALL": "C.UTF-8"}
        return subprocess.check_output(argv, env=environment, encoding="utf-8")

    def start(self, *argv):
        script = '"$@"; echo "exited with $?"; read -r _'
        self.run_tmux("new-session", "-d", "-x", 80, "-y", 24, "sh", "-c", script, "sh", *argv)

    def press_keys(self, *keys):
        self.run_tmux("send-keys", *keys)

    def resize(self, columns, lines):
        self.run_tmux("resize-window", "-x", columns, "-y", lines)

    def wait_for_screen(self, pattern, *flags):
        """Waits until the screen matches the regular expression, and returns the screen."""

        def capture_if_matching():
            screen = self.run_tmux("capture-pane", "-p", *flags)
            print(screen)
            return re.search(pattern, screen, re.MULTILINE) and screen

        return wait_until(capture_if_matching, repr(pattern))


@pytest.fixture
def terminal(topicctl):
    started = Terminal()
    yield started
    started.run_tmux("kill-server")


def test_rates_losses_sorting_and_filtering(topicctl, terminal, suspend_process):
    suspend_process(topicctl.start("echo", "scan", "--active", "--depth", 2))
    topicctl.start("pub", "scan", "x", "--rate", 20, ready=None)
    topicctl.start("pub", "mode\x1b[2J", "idle", "--latch", "--type", "Status")
    topicctl.start("echo", "absent")
    terminal.start(*topicctl.argv("monitor", "--interval", "200ms"))

    screen = terminal.wait_for_screen(
        r"^!scan +1 +1 +[\d.]+ +[▁-█ ]+ .*B/s ■■■■■ 100% +[\d.]+ m?s +\d+\n\n[^$]*q quit"
    )
    assert re.search(r"absent .* 1 waiting .*\n mode\\x1b\[2J .*\n!scan", screen)
    terminal.wait_for_screen(r"\x1b\[31m.*!scan", "-e")
    assert topicctl.json("info", "scan")["passive"] == 0

    terminal.press_keys("s")
    terminal.wait_for_screen(r"LOST\n.scan .*\n absent[^$]*sort: rate")
    terminal.press_keys("r")
    terminal.wait_for_screen(r"absent .*\n.scan")
    terminal.press_keys("/", "statux", "BSpace", "s", "Enter")
    terminal.wait_for_screen(r"LOST\n mode.*\n\n[^$]*filter: status")
    terminal.press_keys("Escape")
    terminal.wait_for_screen("absent")
    terminal.press_keys("/", "/scan", "Enter")
    terminal.wait_for_screen(r"LOST\n.scan .*\n\n[^$]*filter: /scan")
    terminal.press_keys("Space")
    terminal.wait_for_screen("PAUSED")
    terminal.press_keys("q")
    terminal.wait_for_screen("exited with 0")


def test_detail_page_shows_endpoints_and_latest_message(topicctl, terminal, start_line_publisher):
    topicctl.start("echo", "a")
    topicctl.start("echo", "b", "--active", "--name", "planner")
    write = start_line_publisher("b", "--history", 1, "--name", "driver")
    write(b"first\x1b[31m\n")
    terminal.start(*topicctl.argv("monitor", "--interval", "200ms"))
    terminal.wait_for_screen("^ b ")
    terminal.press_keys("Down", "Enter")
    terminal.wait_for_screen(r"^driver [^$]*^planner [^$]*LATEST MESSAGE.*\nfirst\\x1b\[31m$")
    write(b"second\n")
    terminal.wait_for_screen("^second$")
    terminal.press_keys("Left", "?")
    terminal.wait_for_screen("Keys and columns")
    wait_until(lambda: topicctl.json("info", "b")["passive"] == 0)


def test_resizing_and_scrolling(topicctl, terminal):
    for name in "abcd":
        topicctl.start("pub", name + "/日本語" * 12, "x", "--latch", "--type", "Kind")
    terminal.start(*topicctl.argv("monitor", "--interval", "1h"))
    assert "TYPE" not in terminal.wait_for_screen(r"^ TOPIC .{69}LOST\n a/日本語.*… +1 ")
    terminal.resize(160, 40)
    terminal.wait_for_screen(r"^ TOPIC .{149}LOST\n a(/日本語){12} +Kind")
    terminal.resize(40, 5)
    terminal.wait_for_screen(r"^ TOPIC .{29}LOST\n a.*\n b.*\n q quit")
    terminal.press_keys("End")
    terminal.wait_for_screen(r"LOST\n c.*\n d.*\n q quit")
    for size in ((2, 2), (1, 1), (12, 3), (80, 24)):
        terminal.resize(*size)
    terminal.wait_for_screen(r"^ TOPIC .{69}LOST\n a.*\n b.*\n c.*\n d.*\n{18} q quit")


def test_json_output_requires_no_terminal(topicctl, suspend_process):
    suspend_process(topicctl.start("echo", "t", "--active", "--depth", 4))
    topicctl.start("pub", "t", "x", "--count", 6, "--patience", 0, "--latch")
    samples = topicctl.json_lines("monitor", "--count", 2, "--interval", "10ms")
    assert [(s["name"], s["queue_fill"], s["lost"]) for s in samples] == 2 * [("t", 1, 2)]
    assert 0 < samples[0]["lag_ns"] < samples[1]["lag_ns"]
    (subscriber,) = [e for e in topicctl.json("info", "t")["endpoints"] if "lag_ns" in e]
    assert subscriber["lag_ns"] > samples[1]["lag_ns"]
    assert subscriber["oldest_queued_time"] <= samples[0]["last_publish_time"]
    assert re.search(r"QUEUE +LAG .*\n.* 4/4 +[\d.]+ m?s ", topicctl("info", "t").stdout)
    assert "requires a terminal" in topicctl("monitor", status=2).stderr


def test_a_service_shows_its_queued_calls_and_endpoints(topicctl, terminal, start_endpoint):
    start_endpoint("server", "s", idle=1)
    start_endpoint("client", "s", calls=3)
    terminal.start(*topicctl.argv("monitor", "--interval", "200ms"))
    terminal.wait_for_screen(r"^ s +.*1 +1 .* 3 calls +[\d.]+ m?s")
    terminal.press_keys("Enter")
    terminal.wait_for_screen(r"^SERVER [^$]*^CLIENT [^$]*Only the caller")
