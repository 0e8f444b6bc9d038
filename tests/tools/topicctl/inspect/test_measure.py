# SPDX-License-Identifier: MIT
"""topicctl hz, bw and delay."""

import itertools
import json
import subprocess

import pytest
from waiting import TIMEOUT_S


def test_hz_and_bw_match_the_publish_times(topicctl):
    readers = [topicctl.start(name, "t", "--json") for name in ("echo", "hz", "bw")]
    readers.append(topicctl.start("hz", "t", "--window", 5))
    topicctl("pub", "t", "12345", "--rate", 100, "--count", 20, "--close")
    echo, hz, bw, text = (reader.wait() for reader in readers)
    times = [message["publish_time"] for message in echo.json_lines()]
    intervals = [b - a for a, b in itertools.pairwise(times)]
    rate = 19e9 / (times[-1] - times[0])
    assert rate < 200
    last = hz.json_lines()[-1]
    assert last["hz"] == pytest.approx(rate)
    assert (last["min_ns"], last["max_ns"], last["window"]) == (min(intervals), max(intervals), 20)
    assert bw.json_lines()[-1]["bytes_per_second"] == pytest.approx(5 * rate, abs=1)
    assert text.stdout.splitlines()[-1].startswith(f"{4e9 / sum(intervals[-4:]):.3f} Hz")


def test_delay_measures_from_publish_time_or_source_time(topicctl, start_helper):
    start_helper("source-times", "t")
    one_report = ["--count", 1, "--interval", "100ms"]
    assert topicctl.json("delay", "t", "--from", "source", *one_report)["min_ns"] > 1e9
    assert 0 < topicctl.json("delay", "t", *one_report)["min_ns"] < 1e9
    assert "too few messages" in topicctl("hz", "quiet", "--timeout", "10ms", status=1).stderr


def test_delay_uses_the_clock_of_the_topic_in_a_time_namespace(topicctl):
    def run_in_time_namespace(*args):
        argv = ["unshare", "--time", "--monotonic", "86400", *topicctl.argv(*args, "--json")]
        return json.loads(subprocess.check_output(argv, timeout=TIMEOUT_S))

    for clock in ("unix", "monotonic", "device"):
        topicctl.start("pub", clock, "x", "--rate", 20, "--clock", clock, ready=None)
    one_report = ["--count", 1, "--interval", "10ms"]
    for topic, origin in [("unix", "publish"), ("unix", "source"), ("monotonic", "wall-source")]:
        report = run_in_time_namespace("delay", topic, "--from", origin, *one_report)
        assert 0 < report["min_ns"] < TIMEOUT_S * 1e9
    assert "device clock" in topicctl("delay", "device", "--from", "source", status=1).stderr


def test_delay_explains_an_implausible_result(topicctl, start_helper):
    one_report = ["--from", "source", "--count", 1, "--interval", "100ms", "--json"]
    start_helper("misstated-clock", "t")
    result = topicctl("delay", "t", *one_report)
    assert 1e9 < json.loads(result.stdout)["min_ns"] < 60e9
    assert result.stderr.count("set the publisher's clock option to monotonic") == 1
    start_helper("unknown-epoch", "u")
    assert "is implausible: 'u' states the unix" in topicctl("delay", "u", *one_report).stderr
