# SPDX-License-Identifier: MIT
import fixtures
import pytest


@pytest.fixture(scope="session")
def namespaces():
    if not fixtures.BRIDGE.exists():
        pytest.skip("built without Cyclone DDS")
    with fixtures.network.create_linked_namespaces() as names:
        yield names


@pytest.fixture
def hosts(namespaces, tmp_path):
    """Two hosts without any processes."""
    with fixtures.create_hosts(namespaces, tmp_path) as pair:
        yield pair
