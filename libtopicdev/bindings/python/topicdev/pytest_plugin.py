# SPDX-License-Identifier: MIT
"""Fixtures for testing nodes. pytest loads this plugin wherever the package is installed."""

import uuid

import pytest


@pytest.fixture
def topicdev_domain(monkeypatch: pytest.MonkeyPatch) -> str:
    """Gives the test a new domain, and returns its name.

    The fixture sets TOPIC_DOMAIN until the test ends, so child processes use the domain too. The
    name is random, and so differs between parallel workers and between runs.
    """
    name = f"test-{uuid.uuid4().hex}"
    monkeypatch.setenv("TOPIC_DOMAIN", name)
    return name
