# SPDX-License-Identifier: MIT
"""topicctl doctor. Faults are simulated in a mount namespace that hides or replaces files."""

import grp
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from doctor.findings import NOBODY_ID, apply_fix, index_by_check, run_doctor, wait_for_finding
from waiting import wait_until

HIDE_MODULE_SCRIPT = "mount -t tmpfs none /dev; touch /dev/null; mount -t tmpfs none /sys/module"
ENFORCE_SIGNATURES_SCRIPT = (
    "mkdir -p /sys/module/module/parameters; echo Y >/sys/module/module/parameters/sig_enforce"
)


@pytest.fixture
def module_path():
    return Path(os.environ["TOPICDEV_MODULES"], "topicdev.ko")


def run_in_mount_namespace(script, *argv):
    result = subprocess.run(
        ["unshare", "--mount", "sh", "-ec", f'{script}; exec "$@" --json', "sh", *argv],
        check=False,
        capture_output=True,
    )
    assert result.returncode == 1, result.stderr
    return index_by_check(result.stdout)


def test_healthy_system_has_no_problems(topicctl):
    topicctl.start("echo", "t")
    topicctl.start("pub", "t", "x", "--latch")
    assert "problem" not in topicctl("doctor", "t").stdout


def test_reports_missing_or_unloaded_module(topicctl, module_path):
    missing = run_in_mount_namespace(HIDE_MODULE_SCRIPT, topicctl.path, "doctor")
    assert "dkms autoinstall" in missing["module-missing"]["fix"]
    unloaded = run_in_mount_namespace(
        HIDE_MODULE_SCRIPT, topicctl.path, "doctor", "--module", module_path
    )
    assert list(unloaded) == ["module-not-loaded"]
    assert unloaded["module-not-loaded"]["fix"] == f"sudo insmod {module_path}"


def test_reports_unsigned_module(topicctl, module_path):
    findings = run_in_mount_namespace(
        f"{HIDE_MODULE_SCRIPT}; {ENFORCE_SIGNATURES_SCRIPT}",
        topicctl.path,
        "doctor",
        "--module",
        module_path,
    )
    assert "mokutil --import" in findings["module-unsigned"]["fix"]


def test_reports_module_built_for_another_kernel(topicctl, module_path):
    Path("old.ko").write_bytes(module_path.read_bytes().replace(b"vermagic=6", b"vermagic=5"))
    findings = run_in_mount_namespace(
        HIDE_MODULE_SCRIPT, topicctl.path, "doctor", "--module", "old.ko"
    )
    release = os.uname().release
    assert (
        f"5{release[1:]}, but the running kernel is {release}"
        in findings["module-mismatch"]["message"]
    )


def test_fix_for_missing_device_works(topicctl):
    hidden = "mount -t tmpfs none /dev"
    fix = run_in_mount_namespace(hidden, topicctl.path, "doctor")["device-missing"]["fix"]
    script = f'{hidden}; {fix.replace("sudo ", "")}; "$0" doctor'
    subprocess.run(["unshare", "--mount", "sh", "-ec", script, topicctl.path], check=True)


def test_reports_missing_permissions(public_topicctl):
    as_nobody = [
        "setpriv",
        f"--reuid={NOBODY_ID}",
        f"--regid={NOBODY_ID}",
        "--clear-groups",
        public_topicctl,
    ]
    non_member = run_in_mount_namespace("true", *as_nobody, "doctor")
    assert non_member["user-group"]["fix"].startswith("sudo usermod -aG topic nobody")

    Path("group").write_text(f"topic:x:{grp.getgrnam('topic').gr_gid}:nobody\n")
    new_member = run_in_mount_namespace("mount --bind group /etc/group", *as_nobody, "doctor")
    assert new_member["session-group"]["fix"].startswith("newgrp topic")

    no_rule = "cp -a /dev/topic node; chmod 600 node; mount --bind node /dev/topic"
    assert (
        "chmod 660" in run_in_mount_namespace(no_rule, *as_nobody, "doctor")["device-mode"]["fix"]
    )


def test_suggests_similar_names_and_other_domains(topicctl):
    topicctl.start("pub", "robot/camera", "x", "--latch")
    for misspelling in ("robot/camrea", "/robot/camrea", "Robot/Camera", "camera"):
        assert "'robot/camera'" in run_doctor(topicctl, misspelling)["near-name"]["message"]
    topicctl.start("pub", "lidar", "x", "--latch", "--domain", "it's; here")
    findings = run_doctor(topicctl, "lidar")
    assert "no-publisher" in findings and "near-name" not in findings
    script = f'{findings["other-domain"]["fix"]}; "$0" doctor lidar'
    subprocess.run(["bash", "-c", script, topicctl.path], check=True)


def test_reports_subscriber_waiting_for_a_similar_name(topicctl):
    topicctl.start("pub", "camera", "x", "--latch")
    topicctl.start("echo", "camra")
    assert "'camra'" in run_doctor(topicctl, "camera", status=0)["near-name"]["message"]


def test_reports_type_mismatch(topicctl, suspend_process):
    suspend_process(topicctl.start("echo", "t", "--type", "Old", "--name", "planner"))
    assert "has refused" in topicctl.start("pub", "t", "x", "--type", "New", "--latch").stderr
    refused = run_doctor(topicctl, "t")["refused"]
    assert "'planner'" in refused["message"] and "different type" in refused["message"]
    assert "'New'" in refused["fix"]


def test_reports_mode_that_denies_access(topicctl, start_helper, suspend_process, public_topicctl):
    member = {"user": NOBODY_ID, "extra_groups": ["topic"], "executable": public_topicctl}
    suspend_process(topicctl.start("echo", "t", **member))
    start_helper("private", "t")
    findings = run_doctor(topicctl, "t", **member)
    assert "mode denies read access" in findings["refused"]["message"]
    assert "mode 0600" in findings["mode"]["fix"] and "silent" in findings


def test_reports_exited_and_withheld_publishers(topicctl, start_helper):
    topicctl.start("echo", "gone", "--active")
    topicctl("pub", "gone", "x")
    assert "no publisher now" in run_doctor(topicctl, "gone")["no-publisher"]["message"]
    start_helper("withheld", "hidden")
    assert "withheld" in run_doctor(topicctl, "hidden")


def test_reports_full_queues_and_unreleased_messages(topicctl, start_helper, suspend_process):
    suspend_process(topicctl.start("echo", "t", "--active", "--depth", 2, "--name", "stuck"))
    start_helper("hold-messages", "t")
    topicctl.start("pub", "t", 1000 * "x", "--count", 3, "--patience", 0, "--latch")
    assert "'stuck'" in run_doctor(topicctl, "t")["queue-full"]["message"]
    assert "'holder'" in wait_until(lambda: run_doctor(topicctl, "t").get("held"))["message"]


def test_refusal_by_a_departed_publisher_is_not_a_problem(topicctl, suspend_process):
    watcher = suspend_process(topicctl.start("echo", "t", "--type", "Right"))
    topicctl.start("echo", "t", "--active")
    topicctl("pub", "t", "oops", "--type", "Wrong")
    findings = run_doctor(topicctl, "/t")
    assert "refused" not in findings and findings["waiting"]["verdict"] == "note"
    # The active subscriber would lose a message published before it has followed the replacement.
    topicctl.start("pub", "t", "x", "--type", "Right", "--history", 1, "--latch", "-w", 2)
    assert "refused" not in run_doctor(topicctl, "/t", status=None)
    watcher.process.send_signal(signal.SIGCONT)
    wait_until(lambda: topicctl("doctor", "/t", status=None).returncode == 0)


def test_lag_is_a_problem_and_keep_latest_fixes_it(topicctl, start_helper):
    slow = start_helper("reject-newest", "t")
    topicctl.start("pub", "t", "x", "--rate", "20Hz", ready=None)
    lag = wait_for_finding(topicctl, "t", "lag")
    assert lag["verdict"] == "problem" and lag["lag_ns"] >= 1e9
    assert "set its policy to keep-latest and its depth to 1" in lag["fix"]
    slow.stop(status=None)
    start_helper("keep-latest", "t")
    wait_until(lambda: "skipped" in topicctl("doctor", "t").stdout)
    assert not any("fix" in finding for finding in run_doctor(topicctl, "t", status=0).values())


def test_fixes_for_a_stopped_subscriber_and_for_a_burst_work(topicctl, suspend_process):
    def publish_burst(topic, depth):
        suspend_process(topicctl.start("echo", topic, "--active", "--depth", depth))
        topicctl.start("pub", topic, "x", "--count", 7, "--patience", 0, "--latch")
        apply_fix(run_doctor(topicctl, topic)["queue-full"])

    publish_burst("t", 2)
    depth = re.search(r"depth to (\d+)", wait_for_finding(topicctl, "t", "lost")["fix"])[1]
    publish_burst("u", depth)
    assert "lost none" in wait_for_finding(topicctl, "u", "subscriber")["message"]


def test_type_mismatch_names_the_field_and_suggests_convert_if_that_works(topicctl, start_helper):
    def get_refusal(topic, definition):
        subscriber = start_helper("typed", topic)
        Path("Point.msg").write_text(definition)
        topicctl.start("pub", topic, "demo/Point", "{}", "--schema", "Point.msg", "--latch")
        refused = run_doctor(topicctl, topic)["refused"]
        subscriber.stop(status=None)
        return refused

    refused = get_refusal("t", "int32 x\nint32 y\nint32 z\n")
    assert "field 'z'" in refused["message"] and "option convert" in refused["fix"]
    start_helper("convert", "t").wait_for("received 8 bytes")
    run_doctor(topicctl, "t", status=0)
    refused = get_refusal("u", "int32 x\nstring y\n")
    assert "field 'y'" in refused["message"] and "convert" not in refused["fix"]


def test_fix_for_a_full_quota_works(topicctl):
    parameter = Path("/sys/module/topicdev/parameters/quota_mib")
    original = parameter.read_text()
    Path("frame").write_bytes(bytes(2 << 20))
    topicctl.start("pub", "t", "--file", "frame", "--latch")
    try:
        parameter.write_text("1")
        apply_fix(run_doctor(topicctl)["quota"])
        run_doctor(topicctl, status=0)
    finally:
        parameter.write_text(original)


def test_fixes_for_missing_permissions_work(public_topicctl, tmp_path, monkeypatch):
    """Each fix is applied to copies of the device node and of /etc."""
    script = """
        mount -t tmpfs none scratch; cp -a /dev/topic scratch/node; chmod 600 scratch/node
        mount --bind scratch/node /dev/topic
        mkdir scratch/etc; cp /etc/passwd /etc/group scratch/etc; mount --bind scratch/etc /etc
        as_nobody() { setpriv --reuid=nobody --regid=65534 --init-groups "$0" doctor; }
        for check in "udev rule" "not in the group"; do
            as_nobody >output || grep -q "$check" output
            eval "$(sed -n 's/sudo //g; s/^ *fix: //p' output)"
        done
        as_nobody"""
    monkeypatch.chdir(tmp_path)
    Path("scratch").mkdir()
    subprocess.run(["unshare", "--mount", "bash", "-ec", script, public_topicctl], check=True)


def test_fix_for_a_new_group_member_works(public_topicctl):
    Path("group").write_text(f"topic:x:{grp.getgrnam('topic').gr_gid}:nobody\n")
    script = f"""
        mount --bind group /etc/group
        as_nobody() {{ setpriv --reuid={NOBODY_ID} --regid={NOBODY_ID} --clear-groups "$@"; }}
        fix=$(as_nobody "$0" doctor | sed -n 's/^ *fix: //p')
        echo "$0 doctor" | as_nobody env SHELL=/bin/sh sh -c "$fix" """
    argv = ["unshare", "--mount", "sh", "-ec", script, public_topicctl]
    assert subprocess.check_output(argv, text=True).startswith("ok")
