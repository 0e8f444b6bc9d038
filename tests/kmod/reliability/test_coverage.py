# SPDX-License-Identifier: MIT
"""The long runs that measure the module's line coverage."""

import subprocess

from guests import PROGRAMS, ROOT


def run_with_coverage(min_percent, *programs):
    coverage = ROOT / "tests/kmod/reliability/coverage"
    subprocess.run([coverage, f"--at-least={min_percent}", *programs], check=True)


def test_ten_million_invalid_calls():
    run_with_coverage(85, PROGRAMS / "long/misuse_test")


def test_line_coverage_of_the_module_tests():
    run_with_coverage(95, *sorted(PROGRAMS.glob("*_test")))
