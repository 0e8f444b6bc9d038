# SPDX-License-Identifier: MIT
"""Sample MCAP files with untyped payloads, for the tests of the file commands."""

import random
import subprocess

from recording.mcap_files import EPOCH_NS, SECOND_NS, write_file


def make_messages(count=60, size=40):
    rng = random.Random(count)
    return [("abc"[i % 3], EPOCH_NS + i * SECOND_NS, rng.randbytes(size)) for i in range(count)]


def read_with_cat(topicctl, *args, **run_options):
    """Returns (topic, log time, payload) tuples for files whose payloads have no known type."""
    lines = topicctl.json_lines("file", "cat", "--data", *args, **run_options)
    return [(line["topic"], line["log_time"], bytes.fromhex(line["hex"])) for line in lines]


def measure_peak_kib(topicctl, *args):
    argv = ["time", "-f", "%M", *topicctl.argv("file", *args)]
    result = subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return int(result.stderr.split()[-1])


def write_raw(path, messages, **options):
    return write_file(path, messages, encoding="raw", **options)
