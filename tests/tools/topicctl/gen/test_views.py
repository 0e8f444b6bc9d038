# SPDX-License-Identifier: MIT
"""The generated views and values compile, and agree with rosbags and Fast CDR on random values.

Set ROS2_INTERFACES to a directory of ROS 2 packages to test its .msg files too.
"""

import os
import random
import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[3]
LIBRARY = Path(os.environ["TOPICDEV_BUILD"]).absolute() / "lib/libtopicdev.a"
FLAGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror", "-I."]
FLAGS += [f"-I{ROOT}/libtopicdev/include", f"-I{ROOT}/libtopicdev/bindings/cxx"]
OWN_DEFINITIONS = HERE / "definitions"
DIRECTORIES = [OWN_DEFINITIONS, *map(Path, filter(None, [os.environ.get("ROS2_INTERFACES")]))]
VALUES_PER_TYPE = 10


def generate_headers(topicctl, directory):
    """Writes a header for each definition, and types.h. Returns the types' descriptions."""
    descriptions, includes, entries = [], [], []
    for index, path in enumerate(sorted(directory.glob("*/msg/*.msg"))):
        arguments = ["gen", path, "--encoding", "cdr", "-I", directory]
        header = topicctl(*arguments).stdout
        Path(f"{index}.h").write_text(header)
        prefix = re.search(r"topicdev_type (\w+)_type ", header)[1]
        namespace, name = re.search(r"(\S+) \{\n.*topicdev_type_of\(const (\w+)", header).groups()
        includes.append(f'#include "{index}.h"\n')
        entries.append(f"X({prefix}, {namespace}::{name})")
        descriptions.append(topicctl.json(*arguments))
    assert descriptions
    Path("types.h").write_text(f"{''.join(includes)}#define FOR_EACH_TYPE(X) {' '.join(entries)}\n")
    return descriptions


def make_primitive(rng, kind, string_bound):
    if kind == "string":
        return "".join(
            rng.choices("abc é"[: 4 if string_bound else 5], k=rng.randint(0, string_bound or 9))
        )
    if kind == "bool":
        return rng.random() < 0.5
    if kind.startswith("float"):
        return rng.randint(-(2**20), 2**20) / 64
    if kind in ("byte", "char"):
        return rng.randint(0, 127)
    return rng.randint(int(np.iinfo(kind).min), int(np.iinfo(kind).max))


def make_value(rng, store, node_type, details):
    if node_type == Nodetype.BASE:
        return make_primitive(rng, *details)
    if node_type == Nodetype.NAME:
        fields = store.fielddefs[details][1]
        # rosbags gives a type without fields one placeholder, which topicdev writes as zero.
        if [name for name, _ in fields] == ["structure_needs_at_least_one_member"]:
            return store.types[details](0)
        return store.types[details](*(make_value(rng, store, *field) for _, field in fields))
    item, length = details
    count = length if node_type == Nodetype.ARRAY else rng.randint(0, min(length or 3, 3))
    items = [make_value(rng, store, *item) for _ in range(count)]
    if item[0] == Nodetype.BASE and item[1][0] != "string":
        return np.array(items, dtype={"byte": "uint8", "char": "uint8"}.get(item[1][0], item[1][0]))
    return items


def make_input(rng, description):
    """Returns the input of round_trip.cc for one type."""
    name, schema = description["schema_name"], description["schema"]
    # rosbags has no wstring, and renames fields that are Python keywords to names that may clash.
    if re.search(r"^\s*(wstring|int8 class_)", schema, re.MULTILINE):
        return struct.pack("=I", 0)
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(schema, name))
    data = struct.pack("=I", VALUES_PER_TYPE)
    for index in range(VALUES_PER_TYPE):
        value = make_value(rng, store, Nodetype.NAME, name)
        for options in ({"little_endian": bool(index % 2)}, {}):
            cdr = bytes(store.serialize_cdr(value, name, **options))
            data += struct.pack("=I", len(cdr)) + cdr
    return data


@pytest.mark.parametrize("directory", DIRECTORIES, ids=lambda directory: directory.name)
def test_random_values_agree_with_rosbags_and_fast_cdr(topicctl, directory):
    descriptions = generate_headers(topicctl, directory)
    rng = random.Random(0)
    data = b"".join(make_input(rng, description) for description in descriptions)
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run(["gcc", "-std=c11", *FLAGS, "-fsyntax-only", "-xc", "types.h"], check=True)
    command = ["g++", "-std=c++23", *FLAGS, *(sanitizers if directory == OWN_DEFINITIONS else [])]
    command += [HERE / "round_trip.cc", LIBRARY, "-lfastcdr", "-luring"]
    subprocess.run(command, check=True)

    result = subprocess.run(["./a.out"], input=data, capture_output=True)

    names = result.stdout.decode().split()
    assert result.returncode == 0, f"{names[-1:]}: {result.stderr.decode()}"
    assert names == [description["type"] for description in descriptions]


def test_long_schema_compiles_with_pedantic_warnings(topicctl):
    Path("Long.msg").write_text("".join(f"int8 field_number_{index}\n" for index in range(250)))
    topicctl("gen", "Long.msg", "-o", "long.h")

    subprocess.run(["gcc", "-std=c11", *FLAGS, "-fsyntax-only", "-xc", "long.h"], check=True)


@pytest.mark.parametrize(
    "compiler",
    ["clang++-22 -xc++ -std=c++23", "g++ -xc++ -std=c++11", "gcc-12 -xc -std=gnu11 -O2"],
)
def test_headers_compile_beside_conflicting_macros(topicctl, compiler):
    generate_headers(topicctl, OWN_DEFINITIONS)
    Path("main.c").write_text(
        '#define Label 1\n#include <sys/stat.h>\n#include "types.h"\n#include "types.h"\n'
        "int main(void) { return Label - 1; }\n"
    )

    subprocess.run([*compiler.split(), *FLAGS, "-fsyntax-only", "main.c"], check=True)
