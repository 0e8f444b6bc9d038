# SPDX-License-Identifier: MIT
"""Runs each fuzzer for a fixed number of inputs, with a fixed random seed."""

import pytest
from fuzz_runner import SEED_GENERATORS, check_result, run_all_fuzzers

# About three seconds of CPU time each.
RUN_COUNTS = {
    "bag": 2000,
    "cdr": 50_000,
    "foxglove": 20_000,
    "idl": 20_000,
    "mcap": 5000,
    "msg": 50_000,
    "packet": 10_000,
    "service_type": 20_000,
    "view": 50_000,
    "yaml": 20_000,
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    directory = tmp_path_factory.mktemp("corpus")
    return run_all_fuzzers(directory, lambda name: ["-seed=1", f"-runs={RUN_COUNTS[name]}"])


@pytest.mark.parametrize("name", SEED_GENERATORS)
def test_fuzzer_finds_no_failure(results, name):
    check_result(results[name])
