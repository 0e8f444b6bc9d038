# SPDX-License-Identifier: MIT
"""tools/vm runs a command transparently, and fails if the guest's kernel reports a fault."""

import functools
import os
import pty
import random
import shutil
import subprocess

import pytest

GUEST_FAILED = 125


@pytest.fixture
def run_vm(root):
    def run(*arguments, stdin=b"", cwd=None):
        command = [root / "tools/vm", "--no-build", *arguments]
        return subprocess.run(command, input=stdin, cwd=cwd, capture_output=True)

    return run


@pytest.fixture(scope="module")
def faulty_module(root, get_kernel_dir, tmp_path_factory):
    @functools.cache
    def build(kernel):
        directory = tmp_path_factory.mktemp("faulty")
        shutil.copytree(root / "tests/system/tooling/faulty", directory, dirs_exist_ok=True)
        make = ["make", "-C", get_kernel_dir(kernel) / "build", f"M={directory}", "CC=gcc-12"]
        subprocess.run([*make, "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules"], check=True)
        return directory

    return build


def test_streams_and_status_pass_unchanged(run_vm):
    data = random.Random(1).randbytes(1 << 20)
    script = r"cat /dev/stdin; printf '\0\r\nerr' >/dev/stderr; exit 42"
    result = run_vm("--no-module", "sh", "-c", script, stdin=data)
    assert (result.returncode, result.stderr) == (42, b"\0\r\nerr")
    assert result.stdout == data


def test_arguments_and_directories_may_contain_any_character(run_vm, tmp_path):
    cwd, shared = tmp_path / "it's, $here", tmp_path / 'a "shared", directory'
    cwd.mkdir()
    shared.mkdir()
    words = ["", "a b", "it's", '"$(id)"', "new\nline", "*", "\\", "--share=é"]
    script = r'! touch file 2>/dev/null && printf "%s\0" "$PWD" "$@" >"$0/arguments"'
    result = run_vm("--no-module", "--share", shared, "sh", "-c", script, shared, *words, cwd=cwd)
    assert result.returncode == 0, result.stderr
    assert (shared / "arguments").read_text().split("\0")[:-1] == [str(cwd), *words]


def test_guest_is_ready_for_the_tests(run_vm):
    script = b"""
        stat -c '%a %U:%G' /dev/topic
        grep -o tsc /sys/devices/system/clocksource/*/current_clocksource
        modprobe vivid && ls /dev/video0
        ip link add left type veth peer name right && unshare --user echo namespaces
        sleep 1000 </dev/topic &
    """
    result = run_vm(stdin=script)
    assert result.returncode == 0, result.stderr
    assert result.stdout == b"660 root:topic\ntsc\n/dev/video0\nnamespaces\n"


def test_a_terminal_gets_an_interactive_shell(root):
    master_fd, slave_fd = pty.openpty()
    command = [root / "tools/vm", "--no-build", "--no-module", "--timeout=600"]
    with subprocess.Popen(command, stdin=slave_fd, stdout=slave_fd) as guest:
        os.close(slave_fd)
        while b"#" not in os.read(master_fd, 4096):
            pass
        os.write(master_fd, b"[[ -t 1 && $- == *m* ]] && exit 7; exit 1\n")
    os.close(master_fd)
    assert guest.returncode == 7


def test_a_hang_fails(run_vm):
    result = run_vm("--no-module", "--timeout=20", "sleep", "1000")
    assert result.returncode == GUEST_FAILED
    assert b"the guest hung" in result.stderr


def test_guest_exit_without_a_result_fails(run_vm):
    result = run_vm("--no-module", "sh", "-c", "echo b >/proc/sysrq-trigger")
    assert result.returncode == GUEST_FAILED
    assert b"without a result" in result.stderr


@pytest.mark.parametrize(
    ("kernel", "fault", "report"),
    [
        ("6.12", "warning", b"WARNING: CPU"),
        ("6.12", "pinned", b"faulty could not be unloaded"),
        ("debug", "use-after-free", b"BUG: KASAN"),
        ("debug", "lock-order", b"circular locking"),
        ("debug", "leak", b"unreferenced object"),
    ],
)
def test_a_kernel_fault_fails(run_vm, faulty_module, kernel, fault, report):
    command = ["insmod", "faulty.ko", f"fault={fault}"]
    result = run_vm("--no-module", "--kernel", kernel, *command, cwd=faulty_module(kernel))
    assert result.returncode == GUEST_FAILED
    assert report in result.stderr


@pytest.mark.parametrize(
    "arguments", [["--kernel=2.6"], ["--kernel"], ["--timeout=soon"], ["--share=/none"], ["--what"]]
)
def test_invalid_options_are_usage_errors(run_vm, arguments):
    result = run_vm(*arguments)
    assert (result.returncode, result.stdout) == (2, b"")
    assert result.stderr.startswith(b"vm: ")
