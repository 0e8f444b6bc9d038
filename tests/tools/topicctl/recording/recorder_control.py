# SPDX-License-Identifier: MIT
"""Suspends and resumes a background `topicctl record`, to make its queues fill up."""

import signal
from pathlib import Path

from waiting import wait_until


def suspend_recorder(recorder):
    recorder.process.send_signal(signal.SIGSTOP)
    status = Path(f"/proc/{recorder.process.pid}/status")
    wait_until(lambda: "State:\tT" in status.read_text(), "the recorder to be suspended")


def resume_and_stop(recorder, status):
    recorder.process.send_signal(signal.SIGINT)
    return recorder.stop(status, signal.SIGCONT)
