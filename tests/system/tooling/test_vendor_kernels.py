# SPDX-License-Identifier: MIT
"""The module builds against kernel headers with backports, as vendors ship them.

Patched copies of Debian's headers go in an overlay directory that is first on the include path.
"""

import re
import shutil
import subprocess

import pytest

# A backport is a header, a pattern that matches once in that header, and the replacement.
FINAL_ENDIF = r"(?=#endif[^\n]*\s*\Z)"
VM_FLAGS_MOD = (
    "linux/mm.h",
    FINAL_ENDIF,
    "void vm_flags_mod(struct vm_area_struct *vma, vm_flags_t set, vm_flags_t clear);\n",
)
HRTIMER_SETUP = (
    "linux/hrtimer.h",
    FINAL_ENDIF,
    (
        "void hrtimer_setup(struct hrtimer *timer, enum hrtimer_restart (*)(struct hrtimer *),\n"
        "                   clockid_t clock_id, enum hrtimer_mode mode);\n"
    ),
)
HRTIMER_SETUP_MACRO = (
    "linux/hrtimer.h",
    FINAL_ENDIF,
    "#define hrtimer_setup(t, f, clock, mode) (hrtimer_init(t, clock, mode), (t)->function = f)\n",
)
ONE_ARGUMENT_ASSIGN_STR = (
    "trace/stages/stage6_event_callback.h",
    r"#define __assign_str\(dst, src\).*\n.*",
    '#define __assign_str(dst) strcpy(__get_str(dst), "")',
)
SYNTAX_ERROR = ("linux/mm.h", FINAL_ENDIF, "#error this header is broken\n")

# The users of vm_flags_mod(), the tracepoints and hrtimer_setup().
OBJECTS = ["mmap.o", "main.o", "samples/topic_imu.o"]


@pytest.fixture
def build_objects(root, get_kernel_dir, tmp_path):
    """Returns a function that compiles OBJECTS in tmp_path/kmod against patched headers."""

    def build(kernel, backports):
        kernel_dir = get_kernel_dir(kernel)
        [include_dir] = kernel_dir.glob("usr/src/*-common/include")
        overlay = tmp_path / "overlay"
        for header, pattern, replacement in backports:
            text, count = re.subn(pattern, replacement, (include_dir / header).read_text())
            assert count == 1
            (overlay / header).parent.mkdir(parents=True, exist_ok=True)
            (overlay / header).write_text(text)
        for directory in ("kmod", "uapi"):
            shutil.copytree(root / directory, tmp_path / directory)
        command = ["make", "-C", kernel_dir / "build", f"M={tmp_path}/kmod", "TOPICDEV_EXTRAS=y"]
        command += [f"CC=gcc-12 -I{overlay}", "KCFLAGS=-Werror", *OBJECTS]
        return subprocess.run(command, capture_output=True, text=True)

    return build


@pytest.mark.parametrize(
    ("kernel", "backports", "expected_features"),
    [
        pytest.param("6.1", [], set(), id="6.1-unpatched"),
        pytest.param(
            "6.1",
            [VM_FLAGS_MOD, HRTIMER_SETUP, ONE_ARGUMENT_ASSIGN_STR],
            {"VM_FLAGS_MOD", "HRTIMER_SETUP"},
            id="6.1-all-backports",
        ),
        pytest.param(
            "6.12",
            [HRTIMER_SETUP_MACRO],
            {"VM_FLAGS_MOD", "HRTIMER_SETUP"},
            id="6.12-hrtimer_setup-as-a-macro",
        ),
    ],
)
def test_backports_are_detected(build_objects, tmp_path, kernel, backports, expected_features):
    result = build_objects(kernel, backports)
    assert result.returncode == 0, result.stderr
    assert all((tmp_path / "kmod" / name).exists() for name in OBJECTS)
    features = re.findall(r"TOPIC_HAVE_(\w+)", (tmp_path / "kmod/topic_features.h").read_text())
    assert set(features) == expected_features | {"INT_ACTIVE_MEMCG_EXPORT"}


def test_a_broken_header_fails_the_probe(build_objects, tmp_path):
    result = build_objects("6.1", [SYNTAX_ERROR])
    assert result.returncode != 0
    assert "this header is broken" in result.stderr
    assert not (tmp_path / "kmod/topic_features.h").exists()


def test_the_module_never_tests_the_kernel_version(root):
    sources = root.glob("kmod/**/*.[ch]")
    assert [path.name for path in sources if "LINUX_VERSION" in path.read_text()] == []
