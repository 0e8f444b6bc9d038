# SPDX-License-Identifier: MIT
"""make install creates a tree that programs can build against, and make uninstall removes it."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
CONSUMER = ROOT / "tests/system/install/consumer"
PREFIX = "opt/my robot"
CHECKOUT_PATHS = ["LD_LIBRARY_PATH", "MAKEFLAGS", "PKG_CONFIG_PATH", "PYTHONPATH"]


def run_command(*command, **variables):
    environment = {name: os.environ[name] for name in os.environ.keys() - CHECKOUT_PATHS}
    return subprocess.check_output(command, text=True, env=environment | variables, umask=0o077)


def run_make(goal, destdir, prefix=f"/{PREFIX}"):
    build = os.environ.get("B", "build")
    run_command("make", "-sC", ROOT, goal, f"B={build}", f"DESTDIR={destdir}", f"PREFIX={prefix}")


def list_files(directory):
    return {path for path in directory.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def destdir(tmp_path_factory):
    directory = tmp_path_factory.mktemp("destdir")
    run_make("install", directory)
    return directory


@pytest.fixture
def prefix(destdir):
    return destdir / PREFIX


def test_all_files_are_under_the_prefix_and_world_readable(destdir, prefix):
    assert list_files(destdir) == list_files(prefix)
    assert [path for path in destdir.rglob("*") if path.stat().st_mode & 0o026 != 0o004] == []
    assert [path for path in list_files(destdir) if bytes(destdir) in path.read_bytes()] == []


def test_pkg_config(destdir, prefix, tmp_path):
    search_paths = {
        "PKG_CONFIG_LIBDIR": f"{prefix}/lib/pkgconfig",
        "PKG_CONFIG_SYSROOT_DIR": destdir,
    }
    flags = shlex.split(run_command("pkg-config", "--cflags", "--libs", "topicdev", **search_paths))
    run_command("cc", "-o", tmp_path / "main", CONSUMER / "main.c", *flags)
    assert run_command(tmp_path / "main", LD_LIBRARY_PATH=prefix / "lib") == "durable\n"
    run_command(
        "c++", "-std=c++23", "-E", "-o", "/dev/null", prefix / "include/topicdev.hpp", *flags
    )


def test_cmake(prefix, tmp_path):
    run_command("cmake", "-S", CONSUMER, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run_command("cmake", "--build", tmp_path)
    assert run_command(tmp_path / "shared") == run_command(tmp_path / "static") == "durable\n"
    assert "libtopicdev" not in run_command("ldd", tmp_path / "static")


def test_python(prefix):
    (package,) = prefix.glob("lib/python3*/site-packages/topicdev")
    program = "import topicdev._native as native; print(native.__file__)"
    assert str(package) in run_command("python3", "-Bc", program, PYTHONPATH=package.parent)


def test_topicctl_finds_its_protobuf_plug_in(prefix, tmp_path):
    (tmp_path / "a.proto").write_text('syntax = "proto3"; message M {}')
    run_command("protoc", f"-I{tmp_path}", f"-o{tmp_path}/a.desc", "a.proto")
    assert "m_type" in run_command(
        prefix / "bin/topicctl", "gen", "--protobuf", "M", tmp_path / "a.desc"
    )


def test_units_start_the_installed_program(prefix):
    units = list(prefix.glob("lib/systemd/system/*.service"))
    assert units
    assert all(f'ExecStart="/{PREFIX}/bin/topicctl" ' in unit.read_text() for unit in units)


def test_each_exported_function_has_a_man_page_that_declares_it(prefix):
    symbols = run_command("nm", "--dynamic", "--defined-only", prefix / "lib/libtopicdev.so")
    functions = re.findall(r" T (\w+)", symbols)
    assert functions
    for function in functions:
        page = (prefix / f"share/man/man3/{function}.3").read_text()
        assert f"{function}(" in page
    text = run_command("man", "-M", prefix / "share/man", "topicdev_last_error", MANWIDTH="200")
    assert "the calling thread's last failed call" in text


def test_versions_agree(prefix):
    (source,) = prefix.glob("src/topicdev-*")
    version = source.name.removeprefix("topicdev-")
    assert f'PACKAGE_VERSION="{version}"' in (source / "dkms.conf").read_text()
    assert f'MODULE_VERSION("{version}")' in (source / "kmod/main.c").read_text()
    assert (ROOT / "debian/changelog").read_text().startswith(f"topicdev ({version})")


def test_uninstall_removes_only_the_installed_files(tmp_path):
    run_make("install", tmp_path, "/usr")
    shared = {path.parent for path in list_files(tmp_path) if "topicdev" not in str(path.parent)}
    other_files = {directory / "other_file" for directory in shared}
    for other_file in other_files:
        other_file.touch()
    run_make("uninstall", tmp_path, "/usr")
    assert list_files(tmp_path) == other_files
    assert list(tmp_path.rglob("topic*")) == []


@pytest.mark.parametrize(
    ("invalid_prefix", "message"), [("here", "be an absolute"), ("/a&b", "not contain &")]
)
def test_an_invalid_prefix_is_refused(invalid_prefix, message, tmp_path, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        run_make("uninstall", tmp_path, invalid_prefix)
    assert f"PREFIX must {message}" in capfd.readouterr().err


def test_leftovers_of_a_failed_package_build_do_not_break_make(tmp_path):
    staged = tmp_path / "deb/source/debian"
    (staged / "modules-load.d").mkdir(parents=True)
    (staged / "other.d").write_text("$(error not of this build)\n")
    run_command("make", "-sC", ROOT, "clean", f"B={tmp_path}")
    assert not tmp_path.exists()
