# SPDX-License-Identifier: MIT
"""dkms.conf builds the module from a checkout for the requested kernel. Nothing is installed."""

import os
import re
import shutil
import subprocess

import pytest

# As root, DKMS writes a signing key to /var/lib regardless of its directory options.
HIDE_VAR_LIB = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /var/lib && exec "$@"', "-"]


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_builds_for_the_named_kernel(kernel, root, get_kernel_dir, tmp_path):
    subprocess.run([root / "tools/setup", "dkms"], check=True)
    header = (root / "libtopicdev/include/topicdev/base.h").read_text()
    version = ".".join(re.findall(r"#define TOPICDEV_VERSION_\w+ (\d+)", header))
    release = (get_kernel_dir(kernel) / "release").read_text().strip()
    shutil.copytree(root, tmp_path / "checkout", ignore=shutil.ignore_patterns(".git", "build"))

    def run_dkms(*arguments):
        command = ["/usr/sbin/dkms", *arguments]
        for tree in ("dkmstree", "sourcetree", "installtree"):
            (tmp_path / tree).mkdir(exist_ok=True)
            command += [f"--{tree}", tmp_path / tree]
        status = subprocess.call(HIDE_VAR_LIB + command if os.geteuid() == 0 else command)
        assert status == 0, [log.read_text() for log in tmp_path.rglob("make.log")]

    run_dkms("add", tmp_path / "checkout")
    headers = get_kernel_dir(kernel) / "build"
    run_dkms("build", f"topicdev/{version}", "-k", release, "--kernelsourcedir", headers)

    [module] = (tmp_path / "dkmstree/topicdev" / version / release).rglob("*.ko*")
    vermagic = subprocess.check_output(["/sbin/modinfo", "-F", "vermagic", module], text=True)
    assert module.name.startswith("topicdev.ko")
    assert vermagic.split()[0] == release

    # The sample's dkms.conf compiles it with the saved compat.h, which needs the probed header.
    api = module.parents[1] / "api"
    sample = shutil.copytree(root / "kmod/samples", tmp_path / "sample")
    make = ["make", "-C", headers, f"M={sample}", "CC=gcc-12", f"KCPPFLAGS=-I{api}"]
    make += [f"CFLAGS_topic_imu.o=--include={api}/compat.h", "topic_imu.o"]
    subprocess.run(make, check=True)


def test_build_is_limited_to_linux_5_10_and_later(root):
    pattern = re.search(r'BUILD_EXCLUSIVE_KERNEL="(.*)"', (root / "dkms.conf").read_text())[1]
    older = ["4.19.0-27-amd64", "5.4.0-150-generic", "5.9.16"]
    later = [
        "5.10.216-tegra",
        "5.15.148-tegra",
        "6.0.12",
        "6.12.25+rpt-rpi-2712",
        "7.3.11",
        "10.0.1",
    ]
    assert [release for release in older + later if re.match(pattern, release)] == later
