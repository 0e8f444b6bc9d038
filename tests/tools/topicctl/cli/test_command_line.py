# SPDX-License-Identifier: MIT
"""Command dispatch, the launcher, help, the man page, completion and usage errors."""

import re
import shutil
import subprocess

import pytest


def list_commands(topicctl):
    listing = topicctl("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\w+(?: \w+)?)(?:  |$)", listing, re.MULTILINE)


def get_completions(topicctl, *words):
    script = """source <("$0" completion); COMP_WORDS=("$0" "$@"); COMP_CWORD=$#
        _topicctl "$0"; printf '%s\\n' "${COMPREPLY[@]}" """
    argv = ["bash", "-c", script, topicctl.path, *words]
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout.split()


def test_every_command_has_help_examples_a_manual_section_and_completion(topicctl):
    manual = topicctl("manual").stdout.replace("\\-", "-")
    names = list_commands(topicctl)
    assert "completion" in names
    for name in names:
        *group, word = name.split()
        text = topicctl(*group, word, "--help").stdout
        assert text == topicctl("help", *group, word).stdout
        assert f"topicctl {name}" in text.split("Examples:")[1]
        assert f'.SS "topicctl {name}' in manual
        assert word in get_completions(topicctl, *group, word[:2])
        options = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.MULTILINE)
        assert sorted(options) == sorted(get_completions(topicctl, *group, word, "--"))
        assert all(option in manual for option in options)
        letters = re.findall(r"^  (-\w),", text, re.MULTILINE)
        assert len(set(letters)) == len(letters) and len(set(options)) == len(options)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "expected a command"),
        (["nonsense"], "unknown command 'nonsense'"),
        (["manual", "--nonsense"], "manual: unknown option '--nonsense'"),
        (["manual", "-Z"], "unknown option '-Z'"),
        (["list", "--domain"], "--domain requires a value"),
        (["list", "--json=1"], "--json takes no value"),
        (["manual", "--json"], "--json is not supported: the output has only one format"),
        (["list", "-t"], "--show-types is not supported: omit it"),
        (["list", "-A", "--domain=x"], "--all-domains cannot be combined with --domain"),
        (["list", "--type=A", "--type=B"], "--type takes one value, but is given 'A' and 'B'"),
        (["monitor", "-n", 1], "--count requires --json"),
        (["doctor", "--domain", "x"], "--domain requires TOPIC"),
        (["pub", "t", "hello", "world"], "quote a TEXT that contains spaces"),
        (["pub", "t", "a/B", "{}", "-n", "teleop"], "--node-name sets the name of the node"),
        (["pub", "t", "a/B", "{}", "-1", "-t", 2], "--times cannot be combined with --once"),
        (["pub", "t", "x", "-r", 1, "--patience", 1], "--patience cannot be combined with a rate"),
        (["pub", "t", "x", "--qos-depth", 1], "require --qos-durability transient_local"),
        (["pub", "t", "x", "--max-wait-time-secs", 1], "requires --wait-subscribers"),
        (["echo", "t", "--once", "-n", 2], "--once cannot be combined with --count"),
        (["echo", "t", "--raw", "--max-items", 2], "--raw cannot be combined with --max-items"),
        (["echo", "t", "--filter=m.x>1"], "--filter is not supported: use --json | jq"),
        (["echo", "t", "u"], "echo reads one topic"),
        (["call", "s", "{a:", "1}"], "quote a VALUE that contains spaces"),
        (["call", "s", "x", "--stdin"], "VALUE cannot be combined with --file or --stdin"),
        (["call", "s", "-t", 0], "--timeout must be greater than 0"),
        (["manual", "extra"], "unexpected argument 'extra'"),
        ([b"\x1b[2J\xc2\x9b\xff\n\xc3\xa9"], r"'\x1b[2J\xc2\x9b\xff\né'"),
    ],
)
def test_a_usage_error_names_the_cause(topicctl, args, cause):
    result = topicctl(*args, status=2)
    assert result.stderr.startswith("topicctl: ") and cause in result.stderr
    assert not result.stdout


def test_common_options_may_come_before_the_command(topicctl):
    usage = topicctl("--domain", "manual", "--json", "list", "--help").stdout
    assert usage.startswith("Usage: topicctl list")


@pytest.fixture
def relocated_topicctl(topicctl, tmp_path):
    """A copy of topicctl in tmp_path/bin, without the programs in libexec."""
    (tmp_path / "bin").mkdir()
    topicctl.path = shutil.copy(topicctl.path, tmp_path / "bin")
    return topicctl


def test_a_missing_bridge_is_reported_and_still_has_help(relocated_topicctl):
    error = relocated_topicctl("bridge", "dds", "--out", "x", status=1).stderr
    assert "'bridge dds' was not built" in error and "Cyclone DDS" in error
    assert "--best-effort" in relocated_topicctl("bridge", "dds", "--help").stdout


def test_a_bridge_receives_the_original_arguments(relocated_topicctl, tmp_path):
    program = tmp_path / "libexec/topicdev/topicctl-serial"
    program.parent.mkdir(parents=True)
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    program.chmod(0o755)
    arguments = ["--domain", "a b", "bridge", "serial", "line", "--in", "", "--json"]
    assert relocated_topicctl(*arguments).stdout.splitlines() == arguments


def test_a_write_error_is_a_failure(topicctl):
    with open("/dev/full", "w") as full:
        result = topicctl("--version", stdout=full, status=1)
    assert result.stderr == "topicctl: write to standard output: No space left on device\n"
