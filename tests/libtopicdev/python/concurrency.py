# SPDX-License-Identifier: MIT
"""Helpers that run a function in another thread or process."""

import os
import threading
import traceback
from concurrent.futures import Future
from pathlib import Path

from waiting import wait_until


def wait_until_blocked(thread):
    """Waits until `thread` sleeps in a system call, other than for the GIL or another lock."""
    task_directory = Path(f"/proc/self/task/{thread.native_id}")

    def is_blocked():
        wait_channel = (task_directory / "wchan").read_text()
        if wait_channel == "0" or "futex" in wait_channel:
            return False
        return ") S " in (task_directory / "stat").read_text()

    wait_until(is_blocked, f"{thread.name} to block")


def start_thread(function):
    """Returns a Future for the result of function(). Its attribute `thread` is the new thread."""
    future = Future()

    def run_function():
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    future.thread = threading.Thread(target=run_function, daemon=True)
    future.thread.start()
    return future


def start_blocking_call(function):
    """As start_thread(), but returns only when function() has blocked."""
    future = start_thread(function)
    wait_until_blocked(future.thread)
    return future


def run_in_child(function):
    """Calls function() in a forked child, and returns the exit code of the child."""
    pid = os.fork()
    if not pid:
        try:
            function()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
