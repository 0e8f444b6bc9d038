# SPDX-License-Identifier: MIT
"""Fixtures for the tests of the Python package."""

import pytest

import topicdev


@pytest.fixture(autouse=True)
def domain(request, monkeypatch):
    """Gives each test its own domain, so that topic names cannot collide."""
    name = f"py-{abs(hash(request.node.nodeid))}"
    monkeypatch.setenv("TOPIC_DOMAIN", name)
    return name


@pytest.fixture
def pub(domain):
    with topicdev.Publisher("t", max_size=1 << 20, allow_blocking=True) as publisher:
        yield publisher


@pytest.fixture
def sub(pub):
    with topicdev.Subscriber("t") as subscriber:
        yield subscriber


@pytest.fixture
def node(domain):
    with topicdev.Node("tester") as test_node:
        yield test_node
