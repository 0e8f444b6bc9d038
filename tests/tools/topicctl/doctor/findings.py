# SPDX-License-Identifier: MIT
"""Running topicctl doctor, and applying the fixes that it prints."""

import json
import subprocess

from waiting import wait_until

NOBODY_ID = 65534


def index_by_check(output):
    return {finding["check"]: finding for finding in json.loads(output)}


def run_doctor(topicctl, *args, status=1, **run_options):
    return index_by_check(topicctl("doctor", "--json", *args, status=status, **run_options).stdout)


def apply_fix(finding):
    subprocess.run(["bash", "-ec", finding["fix"].replace("sudo ", "")], check=True)


def wait_for_finding(topicctl, topic, check):
    return wait_until(lambda: run_doctor(topicctl, topic, status=None).get(check), check)


def wait_until_healthy(topicctl, topic, **run_options):
    wait_until(lambda: topicctl("doctor", topic, status=None, **run_options).returncode == 0)
