# SPDX-License-Identifier: MIT
import pytest
from foxglove_viewers import ViewerProcess
from topicctl_fixtures import domain, topicctl

__all__ = ["domain", "topicctl"]


@pytest.fixture(scope="module")
def viewers():
    """One Node.js process for all tests, because it starts slowly in a guest."""
    process = ViewerProcess()
    yield process
    process.close()
