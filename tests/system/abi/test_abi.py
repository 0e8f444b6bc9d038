# SPDX-License-Identifier: MIT
"""Checks the layouts, constants and exported symbols against pinned.txt and the version script."""

import os
import re
from pathlib import Path

import pytest
from describe_abi import (
    INCLUDE_DIRECTORY,
    PINNED_PATH,
    ROOT,
    describe_abi,
    find_broken_facts,
    list_exports,
)

LIBRARY = Path(os.environ["TOPICDEV_BUILD"]) / "lib/libtopicdev.so"
PINNED = PINNED_PATH.read_text().splitlines()
VERSION_SCRIPT = (ROOT / "libtopicdev/topicdev.map").read_text()
RELEASED_SYMBOL_COUNTS = {"TOPICDEV_1.0": 103}


@pytest.fixture(scope="module")
def current_facts():
    return describe_abi(LIBRARY)


def parse_version_script():
    nodes = re.findall(r"^(\S+) \{\nglobal:(.*?)^(?:local:|\})", VERSION_SCRIPT, re.M | re.S)
    return {node: re.findall(r"(\S+);", symbols) for node, symbols in nodes}


def test_no_pinned_fact_has_changed(current_facts):
    assert find_broken_facts(LIBRARY, PINNED, current_facts) == []


def test_every_new_fact_is_pinned(current_facts):
    assert sorted(set(current_facts) - set(PINNED)) == [], "run 'make pin-abi'"


def test_version_script_lists_exactly_the_declared_functions():
    headers = "".join(path.read_text() for path in INCLUDE_DIRECTORY.glob("topicdev/*.h"))
    declared = set(re.findall(r"^TOPICDEV_API\s[^(;]*?(\w+)\(", headers, re.MULTILINE))
    assert {name for names in parse_version_script().values() for name in names} == declared


def test_library_exports_exactly_the_symbols_of_the_version_script():
    listed = {f"{name}@{node}" for node, names in parse_version_script().items() for name in names}
    assert {symbol.replace("@@", "@") for symbol in list_exports(LIBRARY)} == listed


@pytest.mark.parametrize(("node", "symbol_count"), RELEASED_SYMBOL_COUNTS.items())
def test_released_version_nodes_gain_no_symbols(node, symbol_count):
    assert len(parse_version_script()[node]) == symbol_count
