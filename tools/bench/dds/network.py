# SPDX-License-Identifier: MIT
"""Two network namespaces that are connected only to each other, by a veth pair.

The benchmark and the tests run every DDS process in one, so no traffic leaves the machine.
"""

import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager


def run_ip(*args: str) -> None:
    subprocess.run(["ip", *args], check=True)


def wait_for_link(namespace: str) -> None:
    """Fast DDS ignores a device until its operational state is UP."""
    deadline = time.monotonic() + 60
    while b"state UP" not in subprocess.check_output(
        ["ip", "-n", namespace, "link", "show", "wire"]
    ):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the link in {namespace} did not come up")
        time.sleep(0.05)


@contextmanager
def create_linked_namespaces() -> Iterator[tuple[str, str]]:
    """Yields the two names. The network device in each namespace is called "wire"."""
    left, right = (f"topicdev-{uuid.uuid4().hex[:8]}" for _ in range(2))
    run_ip("netns", "add", left)
    run_ip("netns", "add", right)
    try:
        run_ip("-n", left, "link", "add", "wire", "type", "veth", "peer", "wire", "netns", right)
        for number, name in enumerate((left, right), 1):
            setup = f"address add 192.0.2.{number}/24 dev wire\nlink set lo up\nlink set wire up\n"
            subprocess.run(["ip", "-n", name, "-batch", "-"], input=setup, text=True, check=True)
        wait_for_link(left)
        wait_for_link(right)
        yield left, right
    finally:
        run_ip("netns", "delete", left)
        run_ip("netns", "delete", right)
