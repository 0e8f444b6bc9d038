# SPDX-License-Identifier: MIT
"""An ordinary user runs the installed topicdev-vm, on a project outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
EXAMPLE = ROOT / "libtopicdev/examples/testing"
MANUAL_PAGE = (ROOT / "docs/testing-nodes.md").read_text()
# If root runs the tests, the user is one that has no entry in /etc/passwd, as in many containers.
USER_ID = os.geteuid() or 54321
IDENTITY = {} if os.geteuid() else {"user": USER_ID, "group": USER_ID, "extra_groups": []}
GUEST_FAILED = 125

DOMAIN_TESTS = """
import os, subprocess, pytest

domains = {"outer"}

@pytest.mark.parametrize("repetition", range(2))
def test_domain_is_new_and_inherited(topicdev_domain, repetition):
    assert topicdev_domain not in domains
    domains.add(topicdev_domain)
    assert subprocess.getoutput("printenv TOPIC_DOMAIN") == topicdev_domain

def test_domain_is_restored():
    assert os.environ["TOPIC_DOMAIN"] == "outer"
"""


def copy_kernel(cache):
    """Avoids a download, which tests/system/install/debian tests."""
    subprocess.run([ROOT / "tools/setup", "6.12"], check=True)
    source = subprocess.check_output([ROOT / "tools/setup", "--where", "6.12"], text=True).strip()
    copy = cache / "kernel-6.12"
    cache.mkdir(parents=True)
    subprocess.run(["cp", "-a", source, copy], check=True)
    makefile = copy / "build/Makefile"
    makefile.write_text(makefile.read_text().replace(source, str(copy)))


def copy_pytest(site_packages):
    """The user may have no access to the environment that runs this test."""
    names = ["pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py.py"]
    sources = [Path(pytest.__file__).parents[1] / name for name in names]
    subprocess.run(["cp", "-a", *sources, site_packages], check=True)


@pytest.fixture(scope="module")
def home():
    """The user's home directory, with an installation in .local and the example project."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        directory = Path(name)
        make = ["make", "-sC", ROOT, "install", f"B={os.environ.get('B', 'build')}"]
        make += [f"PREFIX={directory}/.local", f"PYTHONDIR={directory}/python"]
        subprocess.run(make, env=os.environ | {"MAKEFLAGS": ""}, check=True)
        copy_pytest(directory / "python")
        copy_kernel(directory / ".cache/topicdev")
        shutil.copytree(EXAMPLE, directory / "my project")
        subprocess.run(["chown", "-R", str(USER_ID), directory], check=True)
        yield directory


@pytest.fixture
def run_as_user(home):
    def run(*command, cwd=home / "my project", stdin="", **variables):
        python_directory = Path(sys.executable).resolve().parent
        cmake_directory = Path(shutil.which("cmake")).parent
        environment = {
            "HOME": home,
            "PATH": f"{home}/.local/bin:{python_directory}:{cmake_directory}:/usr/local/bin:/bin",
            "PYTHONPATH": home / "python",
        }
        return subprocess.run(
            command,
            input=stdin,
            cwd=cwd,
            env=environment | variables,
            capture_output=True,
            text=True,
            **IDENTITY,
        )

    return run


def test_the_manuals_commands_test_the_example(run_as_user, home):
    (home / "my project/test_domain.py").write_text(DOMAIN_TESTS)
    script = re.search(r"```sh\n(.*?)```", MANUAL_PAGE, re.DOTALL)[1]
    result = run_as_user("sh", "-ec", script, TOPIC_DOMAIN="outer")
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"100% tests passed.* out of 2\n", result.stdout)
    assert 'failures="0" skipped="0" tests="5"' in (home / "my project/report.xml").read_text()


def test_the_manual_quotes_the_example():
    blocks = dict(re.findall(r"```(python|cmake)\n(.*?)```", MANUAL_PAGE, re.DOTALL))
    assert blocks["python"] in (EXAMPLE / "test_limiter.py").read_text()
    assert blocks["cmake"] in (EXAMPLE / "CMakeLists.txt").read_text()


def test_the_guest_has_the_callers_identity_environment_and_files(run_as_user, home):
    script = r"""
        id -u; nproc; printenv TEXT; cat /dev/stdin "$0"; topicctl list --json >list.json
        echo changed >"$0"; touch ~/file 2>/dev/null || echo read-only >/dev/stderr; exit 42
    """
    with tempfile.NamedTemporaryFile("w", dir="/tmp") as file:
        print("host file", file=file, flush=True)
        os.chown(file.name, USER_ID, -1)
        command = ["topicdev-vm", "--cpus=1", "--memory=1G", "--", "sh", "-ec", script, file.name]
        result = run_as_user(*command, stdin="input\n", TEXT="it's\n$two lines")
        assert Path(file.name).read_text() == "host file\n"
    assert result.returncode == 42, result.stderr
    assert result.stdout == f"{USER_ID}\n1\nit's\n$two lines\ninput\nhost file\n"
    assert result.stderr.endswith("read-only\n")
    assert (home / "my project/list.json").stat().st_uid == USER_ID


@pytest.mark.parametrize(
    ("arguments", "variables", "status", "message"),
    [
        (["--kernel=debug"], {}, 2, "--kernel must be"),
        (["--no-build"], {}, 2, "unknown option --no-build"),
        (["--root=no"], {}, 2, "unknown option --root=no"),
        (["--cpus=0"], {}, 2, "--cpus must be"),
        (["--memory=4"], {}, 2, "--memory must be"),
        (["--share=/"], {}, 2, "cannot share '/'"),
        (["--log=/proc/log"], {}, 2, "cannot write to '/proc/log'"),
        ([], {"XDG_CACHE_HOME": "/proc"}, GUEST_FAILED, "cannot write to /proc/topicdev"),
        ([], {"XDG_CACHE_HOME": "/proc/a b"}, GUEST_FAILED, "do not support the characters"),
    ],
)
def test_an_error_names_its_cause(run_as_user, arguments, variables, status, message):
    result = run_as_user("topicdev-vm", *arguments, "true", **variables)
    assert (result.returncode, result.stdout) == (status, "")
    assert result.stderr.startswith("topicdev-vm: ")
    assert message in result.stderr
