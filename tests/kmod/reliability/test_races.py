# SPDX-License-Identifier: MIT
"""The long runs that detect races, on PREEMPT_RT and under KCSAN."""

import pytest
from guests import PROGRAMS, run_in_guest


def test_half_an_hour_of_kills_on_preempt_rt():
    run_in_guest("rt", PROGRAMS / "long/chaos_test")


@pytest.mark.parametrize("program", ["chaos", "misuse"])
def test_no_data_race(program):
    settings = ["KILLS=2000", "DURATION=300", "CALLS=1000000"]
    run_in_guest("kcsan", "env", *settings, PROGRAMS / f"long/{program}_test")
