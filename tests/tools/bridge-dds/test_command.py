# SPDX-License-Identifier: MIT
"""The command line of `topicctl bridge dds`, and the startup of the bridge program."""

import subprocess

import fixtures
import pytest


def test_topicctl_does_not_load_cyclone():
    assert b"libddsc" not in fixtures.TOPICCTL.read_bytes()


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ([], 2, "no topics to forward"),
        (["--out", "x", "--rate", "x=0"], 2, "'x=0' is not PATTERN=HZ"),
        (["--in", "x", "--bandwidth", "1MB"], 2, "--bandwidth requires"),
        (["--in", "x", "--out", "y/*", "--rate", "x=5Hz"], 2, "'x' matches no topic of --out"),
        (["--in", "x/*", "--struct", "y/*"], 2, "--struct: 'y/*' matches no topic of --in"),
        (["--out", "x", "--node", "a-b"], 2, "--node: 'a-b' is invalid in ROS 2"),
        (["--out", "x", "--config", "/missing.xml"], 1, "/missing.xml: No such file"),
    ],
)
def test_invalid_options_are_rejected(hosts, options, status, cause):
    assert cause in hosts[0].start_bridge(*options, ready=None).wait(status).stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ROS_AUTOMATIC_DISCOVERY_RANGE", "localhost"),
        ("ROS_LOCALHOST_ONLY", "true"),
        ("ROS_STATIC_PEERS", 'a"/>'),
    ],
)
def test_invalid_discovery_variables_are_rejected(hosts, name, value):
    bridge = hosts[0].start_bridge("--out", "x", ready=None, variables={name: value})
    assert f"{name}: '{value}' is not" in bridge.wait(2).stderr


def test_the_configuration_is_passed_to_cyclone(hosts, tmp_path):
    config = tmp_path / "saved, on Windows.xml"
    config.write_text(
        '\ufeff<?xml version="1.0"?>\r\n\r\n<CycloneDDS><Domain id="7"/></CycloneDDS>'
    )
    del hosts[0].environment["ROS_DOMAIN_ID"]
    assert "ready in DDS domain 7" in hosts[0].start_bridge("--out", "x", "--config", config).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<CycloneDDS><Domain><Nonsense/></Domain></CycloneDDS>", "Nonsense: unknown element"),
        ("<CycloneDDS><Domain>", "parser error"),
        ("", "the file is empty"),
    ],
    ids=["unknown", "truncated", "empty"],
)
def test_an_invalid_configuration_is_rejected(hosts, tmp_path, text, cause):
    config = tmp_path / "cyclone.xml"
    config.write_text(text)
    bridge = hosts[0].start_bridge("--out", "x", "--config", config, ready=None).wait(1)
    assert cause in bridge.stderr
    assert str(config) in bridge.stderr


@pytest.mark.usefixtures("namespaces")
def test_name_and_sample_formats():
    subprocess.run([fixtures.PROGRAMS / "format_test"], check=True)


def test_a_second_bridge_between_the_same_domains_is_refused(hosts):
    first = hosts[0].start_bridge("--out", "x")
    assert "another bridge already" in hosts[0].start_bridge("--in", "y", ready=None).wait(1).stderr
    first.stop()
