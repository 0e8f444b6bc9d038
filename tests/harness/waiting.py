# SPDX-License-Identifier: MIT
"""Waiting for a condition, for all Python tests.

pytest_as_tap.py is started as a script, which puts this directory on sys.path.
"""

import time
from collections.abc import Callable

# Only a failing test waits this long. An emulated guest on a busy host needs most of it.
TIMEOUT_S = 120


def wait_until[T](
    condition: Callable[[], T], description: str = "the condition", timeout_s: float = TIMEOUT_S
) -> T:
    """Returns the first true result of condition(), or raises TimeoutError after timeout_s."""
    start = time.monotonic()
    while not (result := condition()):
        elapsed_s = time.monotonic() - start
        if elapsed_s > timeout_s:
            raise TimeoutError(f"timed out after {timeout_s} s waiting for {description}")
        # Under emulation, polling every 5 ms takes a whole CPU from the process under test.
        time.sleep(min(0.005 + elapsed_s / 8, 0.05))
    return result
