# SPDX-License-Identifier: MIT
"""tests/run counts results correctly, and reports every abnormal exit as a failure."""

import os
import subprocess
import sys

import pytest


@pytest.fixture
def run_test_file(root, tmp_path):
    """Returns a function that writes and runs one test file, and returns the summary line."""

    def run(name, text, *options):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
        command = [sys.executable, root / "tests/run", *options, "--on", "host", tmp_path / name]
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        total = result.stdout.splitlines()[-1]
        assert result.returncode == (0 if ", 0 failed" in total else 1)
        return total

    return run


@pytest.mark.parametrize(
    ("script", "total"),
    [
        (r"printf '1..2\nok 1\nok 2'", "2 passed, 0 failed"),
        (r"printf 'ok 1 \377\r\n# not ok\n1..1\r\n'", "1 passed, 0 failed"),
        (r"printf '1..2\nok 1\nnot ok 2\n'; exit 1", "1 passed, 1 failed"),
        (r"printf '1..1\nnot ok 1\n'", "0 passed, 1 failed"),
        (r"printf '1..2\nok 1\nok 2 # SKIP no camera\n'", "1 passed, 0 failed, 1 skipped"),
        (r"printf '1..0 # SKIP no camera\n'; exit 4", "0 passed, 0 failed, 1 skipped"),
        (r"printf '1..0\n'", "0 passed, 1 failed"),
        (r"printf 'ok 1\n'", "1 passed, 1 failed"),
        (r"printf '1..2\nok 1\n'", "1 passed, 1 failed"),
        (r"printf '1..1\nok 1\n'; exit 3", "1 passed, 1 failed"),
        (r"printf '1..1\nok 1\n'; kill -KILL $$", "1 passed, 1 failed"),
        ("true", "0 passed, 1 failed"),
    ],
)
def test_tap_program(run_test_file, script, total):
    assert run_test_file("a program's name", f"#!/bin/sh\n{script}\n") == total


def test_timeout_fails(run_test_file):
    assert run_test_file("slow", "#!/bin/sh\nsleep 1000\n", "--timeout=1") == "0 passed, 1 failed"


@pytest.mark.parametrize(
    ("source", "total"),
    [
        (
            "def test_a(): pass\ndef test_b(): assert 0\ndef test_c(): pytest.skip('reason')",
            "1 passed, 1 failed, 1 skipped",
        ),
        ("@pytest.mark.parametrize('x', ['# SKIP'])\ndef test_a(x): pass", "1 passed, 0 failed"),
        ("@pytest.fixture\ndef f(): yield; assert 0\ndef test_a(f): pass", "1 passed, 1 failed"),
        ("pytest.skip('reason', allow_module_level=True)", "0 passed, 0 failed, 1 skipped"),
        ("def test_a(): import os; os._exit(0)", "0 passed, 1 failed"),
        ("import no_such_module", "0 passed, 1 failed"),
        ("", "0 passed, 1 failed"),
    ],
)
def test_pytest_file(run_test_file, source, total):
    assert run_test_file("test_example.py", f"import pytest\n{source}\n") == total


def test_jobs_run_in_parallel(run_test_file, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    other = tmp_path / "other"
    other.write_text(f"#!/bin/sh\nprintf '1..1\\nok 1\\n' | tee {tmp_path}/fifo\n")
    other.chmod(0o755)
    options = ["--jobs=2", "--timeout=60", "--on", "host", other]
    assert (
        run_test_file("one", f"#!/bin/sh\ncat {tmp_path}/fifo\n", *options) == "2 passed, 0 failed"
    )


@pytest.mark.parametrize(
    ("has_conftest", "second_name", "process_count"),
    [(True, "test_b.py", 1), (False, "test_b.py", 2), (True, "test_a.py", 2)],
)
def test_directories_under_one_conftest_share_a_process(
    root, tmp_path, has_conftest, second_name, process_count
):
    if has_conftest:
        (tmp_path / "conftest.py").touch()
    pid_file = tmp_path / "pids"
    tests = [tmp_path / "first/test_a.py", tmp_path / "second" / second_name]
    for test in tests:
        test.parent.mkdir()
        test.write_text(
            "import os\n"
            "def test_record_pid():\n"
            f"    with open('{pid_file}', 'a') as file: print(os.getpid(), file=file)\n"
        )
    output = subprocess.check_output([sys.executable, root / "tests/run", "--on", "host", *tests])
    assert output.endswith(b"\n2 passed, 0 failed\n")
    assert len(set(pid_file.read_text().split())) == process_count
