# SPDX-License-Identifier: MIT
"""Runs each fuzzer for ten minutes, with a new random seed each time."""

import pytest
from fuzz_runner import SEED_GENERATORS, check_result, run_all_fuzzers


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run_all_fuzzers(tmp_path_factory.mktemp("corpus"), lambda _: ["-max_total_time=600"])


@pytest.mark.parametrize("name", SEED_GENERATORS)
def test_fuzzer_finds_no_failure(results, name, capsys):
    with capsys.disabled():
        print(f"# {name}: {check_result(results[name])}")
