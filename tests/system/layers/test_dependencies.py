# SPDX-License-Identifier: MIT
"""Checks the include graph of the library and the tools. See tests/kmod/test_layers.py for kmod."""

import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
TOOL_LIBRARIES = ROOT / "tools/lib"
SOURCES = sorted(
    path
    for tree in ("libtopicdev/include", "libtopicdev/src", "libtopicdev/bindings", "tools")
    for path in (ROOT / tree).rglob("*")
    if path.suffix in {".c", ".h", ".cc", ".hpp"}
)
PUBLIC_INCLUDE_PATH = ["libtopicdev/include", "libtopicdev/bindings/cxx"]
PRIVATE_INCLUDE_PATH = ["libtopicdev/src", "tools/lib", "tools/topicctl", "tools/bench", "tools"]
GENERATED_HEADERS = {"cyclone_types.h", "Image.h", "Imu.h", "MediaBuffer.h", "PointCloud2.h"}

INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])(.+?)[>"]', re.MULTILINE)
COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(\\.|[^"\\])*"|'(\\.|[^'\\])'""", re.DOTALL)
STANDARD_OUTPUT = re.compile(
    r"\b(?:stdout|stderr|STDOUT_FILENO|STDERR_FILENO|cout|cerr|clog)\b"
    r"|\b(?:v?printf|puts|putchar|perror|v?warnx?|v?errx?)\("
)


def list_includes(source):
    """Yields the files of this repository that source includes."""
    for delimiter, name in INCLUDE.findall(source.read_text()):
        directories = [ROOT / directory for directory in PUBLIC_INCLUDE_PATH]
        if delimiter == '"':
            directories = [source.parent, *map(ROOT.joinpath, PRIVATE_INCLUDE_PATH), *directories]
        matches = [directory / name for directory in directories if (directory / name).is_file()]
        if matches:
            yield matches[0].resolve()
        elif delimiter == '"' and name not in GENERATED_HEADERS:
            pytest.fail(f"cannot resolve {name}, which {source} includes")


def find_cycle(get_node):
    """Returns a cycle in the include graph whose nodes are get_node(file), or an empty list."""
    graph = {}
    for source in SOURCES:
        node = get_node(source.relative_to(ROOT))
        included = {get_node(header.relative_to(ROOT)) for header in list_includes(source)}
        graph.setdefault(node, set()).update(included - {node})
    assert any(graph.values())
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return [str(node) for node in reversed(error.args[1])]
    return []


@pytest.fixture
def tool_library_sources():
    sources = [source for source in SOURCES if source.is_relative_to(TOOL_LIBRARIES)]
    assert sources
    return sources


def test_directories_have_no_include_cycle():
    cycle = find_cycle(lambda path: path.parent)
    assert not cycle, " includes ".join(cycle)


def test_modules_have_no_include_cycle():
    """A module is NAME.c together with NAME.h in the same directory."""
    cycle = find_cycle(lambda path: path.with_suffix(""))
    assert not cycle, " includes ".join(cycle)


def test_tool_libraries_include_no_other_part_of_tools(tool_library_sources):
    violations = [
        f"{source} includes {header}"
        for source in tool_library_sources
        for header in list_includes(source)
        if header.is_relative_to(ROOT / "tools") and not header.is_relative_to(TOOL_LIBRARIES)
    ]
    assert violations == []


def test_tool_libraries_do_not_use_stdout_or_stderr(tool_library_sources):
    violations = [
        f"{source} uses {name}"
        for source in tool_library_sources
        for name in STANDARD_OUTPUT.findall(COMMENT_OR_LITERAL.sub(" ", source.read_text()))
    ]
    assert violations == []
