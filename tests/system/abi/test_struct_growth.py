# SPDX-License-Identifier: MIT
"""Extends a copy of struct topicdev_qos by the procedure in docs/library.md.

The library here consists only of the QoS functions, which need no kernel module.
"""

import shutil
import subprocess

import pytest
from describe_abi import INCLUDE_DIRECTORY, ROOT, describe_abi, find_broken_facts

FUNCTIONS = ["topicdev_qos_preset", "topicdev_qos_publisher", "topicdev_qos_subscriber"]
SYMBOLS = "".join(f"{function}; " for function in FUNCTIONS)
OLD_NODE = f"TOPICDEV_1.0 {{ global: {SYMBOLS} local: *; }};"
NEW_NODE = f"TOPICDEV_NEXT {{ global: {SYMBOLS} }} TOPICDEV_1.0;"

# The functions of the old node. They convert the old layout, and give the new member its default.
COMPAT_SOURCE = """
#include <topicdev/qos.h>

struct old_qos { uint32_t depth; bool keep_all, reliable, durable; };

#define EXTEND(old) \\
	((old) ? &(struct topicdev_qos){ old->depth, old->keep_all, old->reliable, old->durable } : \\
		NULL)

__attribute__((symver("topicdev_qos_publisher@TOPICDEV_1.0")))
int old_qos_publisher(const struct old_qos *qos, struct topicdev_publisher_options *options)
{
	return topicdev_qos_publisher(EXTEND(qos), options);
}

__attribute__((symver("topicdev_qos_subscriber@TOPICDEV_1.0")))
int old_qos_subscriber(const struct old_qos *qos, struct topicdev_subscriber_options *options)
{
	return topicdev_qos_subscriber(EXTEND(qos), options);
}

__attribute__((symver("topicdev_qos_preset@TOPICDEV_1.0")))
const void *old_qos_preset(const char *name)
{
	return topicdev_qos_preset(name);
}
"""

# The struct is followed by a nonzero value, which a library must not read as the new member.
PROGRAM_SOURCE = """
#include <stdio.h>
#include <topicdev/qos.h>

int main(void)
{
	struct { struct topicdev_qos qos; uint32_t next; } memory = { { .depth = 5 }, 99 };
	struct topicdev_subscriber_options options = {};

#ifdef MAX_HELD
	memory.qos.max_held = MAX_HELD;
#endif
	if (topicdev_qos_subscriber(&memory.qos, &options))
		return 1;
	printf("depth=%u max_held=%u", options.depth, options.max_held);
}
"""


def replace_once(path, old, new):
    text = path.read_text()
    assert text.count(old) == 1
    path.write_text(text.replace(old, new))


class Release:
    """A copy of the headers and of qos.c, and the library that is built from them."""

    def __init__(self, directory):
        self.directory = directory
        self.include = shutil.copytree(INCLUDE_DIRECTORY, directory / "include")
        self.source = directory / "qos.c"
        self.library = directory / "libtopicdev.so"
        shutil.copy(ROOT / "libtopicdev/src/core/qos.c", self.source)

    def compile(self, source_text, *arguments):
        includes = [f"-I{path}" for path in (self.include, ROOT / "uapi", ROOT / "libtopicdev/src")]
        command = ["gcc", *includes, "-xc", "-", "-xnone", *arguments]
        subprocess.run(command, input=source_text, text=True, check=True)

    def add_member(self):
        replace_once(self.include / "topicdev/qos.h", "\n};", "\n\tuint32_t max_held;\n};")
        policy = "options->policy = get_policy(qos);"
        replace_once(self.source, policy, f"{policy} options->max_held = qos->max_held;")

    def build_library(self, version_script, compat_source=""):
        script = self.directory / "topicdev.map"
        script.write_text(version_script)
        sources = [self.source, ROOT / "libtopicdev/src/base/error.c"]
        options = ["-shared", "-fPIC", f"-Wl,--version-script,{script}"]
        self.compile(compat_source, *sources, *options, "-o", self.library)

    def build_program(self, *options):
        program = self.directory / "program"
        self.compile(PROGRAM_SOURCE, *options, f"-L{self.directory}", "-ltopicdev", "-o", program)
        return program

    def run_program(self, program):
        environment = {"LD_LIBRARY_PATH": str(self.directory)}
        return subprocess.check_output([program], env=environment, text=True)

    def describe(self):
        return describe_abi(self.library, self.include)


@pytest.fixture(scope="module")
def old_release(tmp_path_factory):
    release = Release(tmp_path_factory.mktemp("old"))
    release.build_library(OLD_NODE)
    return release


@pytest.fixture
def new_release(tmp_path):
    release = Release(tmp_path)
    release.add_member()
    return release


def test_new_symbol_versions_serve_old_and_new_programs(old_release, new_release):
    default_versions = "".join(
        f'__asm__(".symver {name}, {name}@@@TOPICDEV_NEXT");\n' for name in FUNCTIONS
    )
    new_release.source.write_text(new_release.source.read_text() + default_versions)
    new_release.build_library(OLD_NODE + NEW_NODE, COMPAT_SOURCE)

    assert new_release.run_program(old_release.build_program()) == "depth=5 max_held=0"
    new_program = new_release.build_program("-DMAX_HELD=3")
    assert new_release.run_program(new_program) == "depth=5 max_held=3"
    pinned = old_release.describe()
    assert find_broken_facts(new_release.library, pinned, new_release.describe()) == []


def test_growth_without_new_symbol_versions_fails_the_abi_check(old_release, new_release):
    new_release.build_library(OLD_NODE)

    assert new_release.run_program(old_release.build_program()) == "depth=5 max_held=99"
    pinned = old_release.describe()
    assert find_broken_facts(new_release.library, pinned, new_release.describe()) == [
        f"{function}@TOPICDEV_1.0: struct topicdev_qos has size 8" for function in FUNCTIONS
    ]
