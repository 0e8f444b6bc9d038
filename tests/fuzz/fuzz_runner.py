# SPDX-License-Identifier: MIT
"""Runs the fuzzers in parallel. A failing input is saved in the fuzz directory of the build."""

import os
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import seeds

FUZZ_DIRECTORY = Path(os.environ.get("TOPICDEV_BUILD", "build")).absolute() / "fuzz"
SEED_GENERATORS = {
    "bag": seeds.generate_bag_seeds,
    "cdr": seeds.generate_cdr_seeds,
    "foxglove": seeds.generate_foxglove_seeds,
    "idl": seeds.generate_idl_seeds,
    "mcap": seeds.generate_mcap_seeds,
    "msg": seeds.generate_msg_seeds,
    "packet": seeds.generate_packet_seeds,
    "service_type": seeds.generate_service_type_seeds,
    "view": seeds.generate_view_seeds,
    "yaml": seeds.generate_yaml_seeds,
}
# An MCAP chunk may declare 256 MiB, and a buffer grows by a factor of 1.5. The timeout applies to
# each input, and allows for a busy host.
LIMITS = ["-malloc_limit_mb=512", "-rss_limit_mb=2048", "-timeout=60", "-max_len=16384"]


def run_fuzzer(name, corpus_directory, options):
    corpus_directory.mkdir()
    for index, seed in enumerate(SEED_GENERATORS[name](random.Random(0))):
        (corpus_directory / f"seed-{index}").write_bytes(seed)
    command = [FUZZ_DIRECTORY / f"{name}_fuzzer", *LIMITS, *options]
    command += [f"-artifact_prefix={FUZZ_DIRECTORY}/{name}-"]
    # -close_fd_mask=2 discards the error messages of the code under test, but not libFuzzer's.
    command += ["-close_fd_mask=2", "-reload=0", corpus_directory]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace")


def run_all_fuzzers(directory, get_options):
    """Returns the completed process of each fuzzer, by name."""
    with ThreadPoolExecutor(len(SEED_GENERATORS)) as pool:
        results = pool.map(
            lambda name: run_fuzzer(name, directory / name, get_options(name)), SEED_GENERATORS
        )
    return dict(zip(SEED_GENERATORS, results, strict=True))


def check_result(result):
    """Asserts that the fuzzer passed and gained coverage. Returns its last status line."""
    assert result.returncode == 0, f"{result.stderr[:200]}\n...\n{result.stderr[-6000:]}"
    initial, final = (
        re.search(rf"#\d+\s+{event}\s+cov: (\d+).*", result.stderr) for event in ("INITED", "DONE")
    )
    assert int(final[1]) > int(initial[1]), "the fuzzer gained no coverage over its seeds"
    return final[0]
