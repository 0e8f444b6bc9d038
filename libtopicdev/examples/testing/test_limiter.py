# SPDX-License-Identifier: MIT
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

import topicdev

TIMEOUT_S = 60


@pytest.fixture
def limiter(topicdev_domain: str) -> Iterator[None]:
    with subprocess.Popen([Path(__file__).parent / "build/limiter"]) as process:
        yield
        process.kill()


@pytest.mark.usefixtures("limiter")
@pytest.mark.parametrize(("requested", "expected"), [(0.5, 0.5), (-9, -2)])
def test_speed_is_limited(requested: float, expected: float) -> None:
    with topicdev.Subscriber("speed/limited") as sub, topicdev.Publisher("speed/requested") as pub:
        pub.wait_subscribers(timeout=TIMEOUT_S)
        pub.publish(struct.pack("d", requested))
        assert struct.unpack("d", sub.receive(TIMEOUT_S).data) == (expected,)
