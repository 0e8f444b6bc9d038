# SPDX-License-Identifier: MIT
"""A library and a module of different versions either interoperate or report the mismatch.

A newer version is simulated by building the current sources with a modified ABI header.
"""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
HEADER = (ROOT / "uapi/linux/topic.h").read_text()
NEWER_VERSION = (r"(#define TOPIC_ABI_VERSION) \d+", r"\1 99")
LONGER_ARGUMENTS = (r"(struct topic_(?:create|subscribe|publish) \{[^}]*)", r"\1__u64 extension;\n")
UNKNOWN_IOCTL = (r"(#define TOPIC_IOC_CREATE \w+\(TOPIC_IOC_MAGIC), \w+", r"\1, 0xfe")
ABI_1_RING_OFFSET = (r"(#define TOPIC_MMAP_RING) \w+", r"\1 0ULL")
EXCHANGE_MESSAGE = "./listener & ./talker && wait $!"


def build_with_modified_header(directory, changes, *arguments):
    header = HEADER
    for pattern, replacement in changes:
        header, count = re.subn(pattern, replacement, header)
        assert count
    (directory / "modified.h").write_text(header)
    # The header is included first, so its include guard excludes the unmodified one.
    flags = [f"{name}=-include {directory}/modified.h" for name in ("CPPFLAGS", "KCPPFLAGS")]
    subprocess.run(["make", "-sC", ROOT, f"B={directory}", *flags, *arguments], check=True)


def run_in_guest(directory, script):
    command = [ROOT / "tools/vm", "--no-build", "--share", directory, "--", "sh", "-c", script]
    return subprocess.run(
        command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


@pytest.fixture
def programs(tmp_path):
    """A directory with two examples, built against the current shared library."""
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "topicdev"], text=True)
    for name in ("talker", "listener"):
        source = ROOT / f"libtopicdev/examples/{name}.c"
        subprocess.run(["cc", "-o", tmp_path / name, source, *flags.split()], check=True)
    return tmp_path


def run_with_modified_library(programs, change, script):
    library = programs / "lib/libtopicdev.so"
    build_with_modified_header(programs, [NEWER_VERSION, change], "CFLAGS=-O0", library)
    select_library = (
        f"export LD_LIBRARY_PATH={library.parent}; ldd talker | grep -q {library} || exit 9"
    )
    return run_in_guest(programs, f"{select_library}; {script}")


def test_newer_library_works_without_new_features(programs):
    result = run_with_modified_library(programs, LONGER_ARGUMENTS, EXCHANGE_MESSAGE)
    assert (result.returncode, result.stdout) == (0, "hello\n"), result.stderr


def test_newer_library_reports_that_the_module_is_too_old(programs):
    result = run_with_modified_library(programs, UNKNOWN_IOCTL, "./talker")
    assert result.returncode == 1
    assert "module is older than this library: upgrade and reload it" in result.stderr


def test_a_library_with_the_ring_of_abi_version_1_cannot_subscribe(programs):
    result = run_with_modified_library(programs, ABI_1_RING_OFFSET, "./listener")
    assert (result.returncode, result.stdout) == (1, "")
    assert "cannot map the queue for 'chatter'" in result.stderr


def test_newer_module_supports_the_current_library(programs):
    build_with_modified_header(programs, [NEWER_VERSION], "module", "KERNEL=6.12")
    load = "rmmod topicdev && insmod kmod/6.12/topicdev.ko && chgrp topic /dev/topic"
    result = run_in_guest(programs, f"{load} && topicctl doctor && {{ {EXCHANGE_MESSAGE}; }}")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "ABI 99" in result.stdout
    assert result.stdout.endswith("hello\n")
