# SPDX-License-Identifier: MIT
"""Checks that the library's files and directories have no include cycle and no call cycle."""

import os
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from describe_abi import ROOT, run

SOURCE_DIRECTORY = ROOT / "libtopicdev/src"
OBJECT_DIRECTORY = Path(os.environ["TOPICDEV_BUILD"]) / "libtopicdev/src"


def get_module_name(path):
    """Returns DIRECTORY/STEM, which a source file shares with its header and its object file."""
    return f"{path.parent.name}/{path.stem}"


def find_includes():
    for path in SOURCE_DIRECTORY.glob("*/*.[ch]"):
        for name in re.findall(r'#include "(.*)"', path.read_text()):
            header = SOURCE_DIRECTORY / name if "/" in name else path.with_name(name)
            yield get_module_name(path), get_module_name(header)


def find_calls():
    modules = [get_module_name(path) for path in SOURCE_DIRECTORY.glob("*/*.c")]
    objects = [OBJECT_DIRECTORY / f"{module}.o" for module in modules]
    table = run("nm", "--print-file-name", "--extern-only", *objects)
    symbols = re.findall(r"(\w+/\w+)\.o:\w* +(\w) (\w+)", table)
    definitions = {name: module for module, kind, name in symbols if kind != "U"}
    for module, kind, name in symbols:
        if kind == "U" and name in definitions:
            yield module, definitions[name]


@pytest.fixture(scope="module")
def dependencies():
    includes, calls = list(find_includes()), list(find_calls())
    assert includes
    assert calls
    return includes + calls


@pytest.mark.parametrize("get_node", [str, os.path.dirname], ids=["files", "directories"])
def test_there_is_no_cycle(dependencies, get_node):
    graph = defaultdict(set)
    for user, used in dependencies:
        graph[get_node(user)] |= {get_node(used)} - {get_node(user)}
    TopologicalSorter(graph).prepare()
