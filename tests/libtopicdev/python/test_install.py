# SPDX-License-Identifier: MIT
"""pip installs the package in a new virtual environment, where it has no other dependency."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
SEARCH_PATH_VARIABLES = ["PYTHONPATH", "LD_LIBRARY_PATH"]
PROGRAM = """
import pathlib, sys, topicdev
package = pathlib.Path(topicdev.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
Point = topicdev.parse_msg("Point", "int32 x")
with topicdev.Publisher("t", type=Point) as pub, topicdev.Subscriber("t") as sub:
    pub.publish(Point(x=7))
    print(sub.receive().value)
"""


def run_command(*command, **options):
    return subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL, **options)


@pytest.mark.parametrize("source", ["checkout", "sdist", "wheel", "git"])
def test_pip_install(source, tmp_path, monkeypatch):
    for name in SEARCH_PATH_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    target = tmp_path / "checkout"
    shutil.copytree(ROOT, target, ignore=shutil.ignore_patterns("build", ".*", "*.egg-info"))
    python = tmp_path / "venv/bin/python3"
    run_command(sys.executable, "-m", "venv", python.parents[1])
    if source == "sdist":
        run_command(sys.executable, "setup.py", "--quiet", "sdist", cwd=target)
        (target,) = target.glob("dist/*.tar.gz")
    elif source == "wheel":
        run_command(python, "-m", "pip", "wheel", "--no-cache-dir", "--wheel-dir", tmp_path, target)
        shutil.rmtree(target)
        (target,) = tmp_path.glob("topicdev-*.whl")
    elif source == "git":
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
            run_command(*git, *arguments, cwd=target)
        target = f"git+{target.as_uri()}"
    run_command(python, "-m", "pip", "install", "--no-cache-dir", target)

    unset_options = [f"--unset={name}" for name in SEARCH_PATH_VARIABLES]
    guest_command = [ROOT / "tools/vm", "--no-build", "--share", tmp_path, "--"]
    assert (
        run_command(*guest_command, "env", *unset_options, python, "-c", PROGRAM) == "Point(x=7)\n"
    )
