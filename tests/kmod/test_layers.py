# SPDX-License-Identifier: MIT
"""The module's files form layers: each includes only files that Kbuild lists before it."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

KMOD = Path(__file__).parents[2] / "kmod"
GENERATED_HEADER = "topic_features"
ORDER = re.findall(r"(\w+)\.o", "".join(re.findall(r"topicdev-y.*", (KMOD / "Kbuild").read_text())))


def read_dependencies():
    """Return the names that each file includes, with NAME.c and NAME.h as one."""
    dependencies = {}
    for path in KMOD.glob("*.[ch]"):
        included = set(re.findall(r'#include "(\w+)\.h"', path.read_text()))
        dependencies.setdefault(path.stem, set()).update(included - {path.stem, GENERATED_HEADER})
    return dependencies


def test_every_source_is_built():
    assert sorted(ORDER) == sorted(path.stem for path in KMOD.glob("*.c"))


def test_each_file_uses_only_lower_layers():
    dependencies = read_dependencies()
    reachable = {}
    for name in TopologicalSorter(dependencies).static_order():
        reachable[name] = dependencies[name].union(*map(reachable.get, dependencies[name]))
    for index, name in enumerate(ORDER):
        assert reachable[name] & set(ORDER[index:]) == set(), name
