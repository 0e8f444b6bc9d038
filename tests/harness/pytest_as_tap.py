# SPDX-License-Identifier: MIT
"""Runs pytest with TAP output, so that tests/run has to parse only one format."""

import itertools
import sys

import pytest

test_numbers = itertools.count(1)


def print_result(report: pytest.TestReport | pytest.CollectReport) -> None:
    line = f"{next(test_numbers)} {report.nodeid}".replace("#", r"\#")
    if report.failed:
        details = "\n".join([report.longreprtext, *map("\n".join, report.sections)])
        line = "".join(f"# {text}\n" for text in details.splitlines()) + f"not ok {line}"
    elif report.skipped:
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
        line = f"ok {line} # SKIP {' '.join(reason.removeprefix('Skipped: ').split())}"
    else:
        line = f"ok {line}"
    print(line, flush=True)


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if not report.passed:
        print_result(report)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.when == "call" or not report.passed:
        print_result(report)


def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    count = next(test_numbers) - 1
    print(f"1..{count}", flush=True)
    # A file that is skipped at module level has a result, although no test was collected.
    if count and exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = pytest.ExitCode.OK


if __name__ == "__main__":
    # The guest cannot write pytest's cache.
    arguments = ["-p", "no:terminal", "-p", "no:cacheprovider", "--disable-plugin-autoload"]
    arguments += sys.argv[1:]
    sys.exit(pytest.main(arguments, plugins=[sys.modules[__name__]]))
