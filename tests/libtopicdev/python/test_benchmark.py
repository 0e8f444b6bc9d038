# SPDX-License-Identifier: MIT
"""The receivers of the Python benchmark detect lost and corrupted messages."""

from functools import partial
from importlib import import_module
from pathlib import Path

import pytest

STREAM_JOB = {"subscribers": 1, "burst": 8}
FRAME_JOB = {"subscribers": 2, "size": 8192, "loan": 1}


@pytest.fixture
def benchmark_api(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "tools/bench")
    workloads = import_module("python_workloads")
    monkeypatch.setattr(workloads, "MEASURE_NS", 0)
    return workloads.measure_run, import_module("python_transports").TopicdevSender


def test_a_lost_message_fails_the_run(benchmark_api, monkeypatch):
    measure_run, sender_class = benchmark_api
    assert min(measure_run(STREAM_JOB, "topicdev")) > 0
    publish = sender_class.publish_messages
    monkeypatch.setattr(
        sender_class, "publish_messages", lambda self, messages: publish(self, messages[1:])
    )
    with pytest.raises(ChildProcessError):
        measure_run(STREAM_JOB, "topicdev")


def test_a_corrupted_frame_fails_the_run(benchmark_api, monkeypatch):
    measure_run, sender_class = benchmark_api
    assert min(measure_run(FRAME_JOB, "topicdev")) > 0
    loan = sender_class.loan_frame

    def loan_corrupted_frame(self):
        frame, commit = loan(self)

        def corrupt_and_commit():
            frame[4000] ^= 1
            commit()

        return frame, corrupt_and_commit

    monkeypatch.setattr(sender_class, "loan_frame", loan_corrupted_frame)
    with pytest.raises(ChildProcessError):
        measure_run(FRAME_JOB, "topicdev")


@pytest.mark.parametrize("message", ["Imu", "PointCloud2"])
def test_a_wrong_typed_value_fails_the_run(benchmark_api, monkeypatch, message):
    measure_run, _ = benchmark_api
    typed = import_module("python_typed")
    get_factories = partial(typed.get_typed_factories, message)
    assert min(measure_run({"subscribers": 1}, "topicdev", get_factories)) > 0
    monkeypatch.setattr(typed, "LAST_NUMBER", 0)
    with pytest.raises(ChildProcessError):
        measure_run({"subscribers": 1}, "topicdev", get_factories)
