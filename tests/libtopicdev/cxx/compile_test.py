# SPDX-License-Identifier: MIT
"""Ordinary use of the C++ headers compiles without warnings, with GCC and with Clang."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
EXAMPLES = Path("libtopicdev/examples/cpp")
CDR_EXAMPLES = Path("libtopicdev/examples/cdr")
SERVICE_EXAMPLES = Path("libtopicdev/examples/services")

# Each struct that a program fills in, with all but one member omitted.
PARTIAL_INITIALISERS = """
#include <topicdev.hpp>

topicdev::ClientOptions client{ .domain = "robot" };
topicdev::Events events{ .on_end = [] {} };
topicdev::NodeOptions node{ .domain = "robot" };
topicdev::PublisherOptions publisher{ .domain = "robot" };
topicdev::Qos qos({ .depth = 2 });
topicdev::ServerOptions server{ .domain = "robot" };
topicdev::SubscriberOptions subscriber{ .domain = "robot" };
topicdev::TopicFilter filter{ .domain = "robot" };
topicdev::Workers workers{ .count = 2 };
topicdev_callbacks callbacks{ .on_message = nullptr };
topicdev_input input{ .topic = "pose" };
topicdev_outgoing outgoing{ .data = "" };
topicdev_type type{ .name = "Pose" };
"""


@pytest.mark.parametrize("compiler", ["g++", "clang++-22"])
def test_examples_and_partial_initialisers_have_no_warnings(compiler, tmp_path):
    initialisers = tmp_path / "initialisers.cc"
    initialisers.write_text(PARTIAL_INITIALISERS)
    examples = sorted((ROOT / EXAMPLES).glob("*.cc")) + sorted((ROOT / CDR_EXAMPLES).glob("*.cc"))
    assert examples
    include_directories = [
        ROOT / "libtopicdev/include",
        ROOT / "libtopicdev/bindings/cxx",
        os.environ["TOPICDEV_BUILD"] / EXAMPLES,
        os.environ["TOPICDEV_BUILD"] / CDR_EXAMPLES,
        os.environ["TOPICDEV_BUILD"] / SERVICE_EXAMPLES,
    ]

    result = subprocess.run(
        [compiler, "-std=c++23", "-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow"]
        + [f"-I{directory}" for directory in include_directories]
        + [initialisers, *examples],
        capture_output=True,
        text=True,
    )

    assert (result.returncode, result.stderr) == (0, "")
