# SPDX-License-Identifier: MIT
"""The long runs under the debug kernel's memory and lock checkers."""

from guests import PROGRAMS, run_in_guest


def test_half_an_hour_of_kills():
    run_in_guest("debug", PROGRAMS / "long/chaos_test")


def test_one_million_invalid_calls():
    run_in_guest("debug", "env", "CALLS=1000000", PROGRAMS / "long/misuse_test")
