# SPDX-License-Identifier: MIT
"""The arithmetic that decides whether a benchmark meets its target."""

import pytest
from cases import CASES
from plan import find_slow_peers
from report import format_number
from results import Samples, build_series_row, compare_results
from series import SERIES

BY_NAME = {case.name: case for case in (*CASES, *SERIES)}


def compare_times(case, times, **topicdev_figures):
    results = {name: {"median_ns": time} for name, time in times.items()}
    if topicdev_figures:
        results["topicdev"] |= topicdev_figures
    return compare_results(BY_NAME[case], results)


def test_ratio_is_the_best_peer_over_the_slowest_variant():
    times = {"topicdev/epoll": 1, "topicdev/io_uring": 2, "unix": 3, "zeromq": 9, "floor": 0.1}
    row = compare_times("many-topics", times)
    assert (row["ratio"], row["against"], row["verdict"]) == (1.5, "unix", "short")


def test_aeron_has_its_own_ratio():
    row = compare_times("copy", {"topicdev": 10, "zenoh": 30, "aeron": 5})
    assert (row["ratio"], row["against"], row["aeron_ratio"]) == (3, "zenoh", 0.5)


@pytest.mark.parametrize(
    ("topicdev", "peer", "verdict"),
    [
        (105, 210, "met"),
        (105, 150, "at the floor"),
        (115, 150, "short"),  # more than 1.1x the floor
        (105, 104, "short"),  # slower than a peer
    ],
)
def test_only_the_target_ratio_is_met(topicdev, peer, verdict):
    row = compare_times("wake", {"topicdev": topicdev, "unix": peer, "floor": 100})
    assert row["verdict"] == verdict


@pytest.mark.parametrize(("small", "verdict"), [(90, "met"), (80, "short")])
def test_a_frame_must_be_nearly_as_fast_as_a_small_message(small, verdict):
    times = {"topicdev": 100, "topicdev/small": small, "unix": 1000}
    assert compare_times("frame", times)["verdict"] == verdict


@pytest.mark.parametrize(
    ("aeron", "syscalls", "holds", "verdict"),
    [
        (11, 0, [True, True], "met"),
        (11, 0.001, [False, True], "short"),
        (10, 0, [True, False], "short"),
    ],
)
def test_a_failed_condition_makes_a_case_short(aeron, syscalls, holds, verdict):
    row = compare_times("spin", {"topicdev": 10, "unix": 100, "aeron": aeron}, syscalls=syscalls)
    assert [condition["holds"] for condition in row["conditions"]] == holds
    assert row["verdict"] == verdict


def test_a_condition_without_its_figures_is_not_measured():
    row = compare_times("stream", {"topicdev": 10, "unix": 100}, instructions=300)
    assert [condition["holds"] for condition in row["conditions"]] == [None, None]


def test_only_peers_that_cannot_decide_the_ratio_run_once():
    times = {"topicdev": 90, "floor": 90, "unix": 10, "zenoh": 40, "zeromq": 50, "aeron": 30}
    samples = {label: Samples(runs=[[time]]) for label, time in times.items()}
    assert find_slow_peers(samples) == {"zeromq"}


def test_percentiles_pool_the_runs_and_the_spread_does_not():
    figures = Samples(runs=[list(range(2, 1001, 2)), list(range(1002, 2001, 2))]).summarize(
        units_per_round=2
    )
    assert (figures["p99_ns"], figures["p999_ns"]) == (990, 999)
    assert (figures["fastest_run_ns"], figures["slowest_run_ns"]) == (250.5, 750.5)


def test_a_small_figure_is_not_printed_as_zero():
    assert format_number(0.0000123) == "0.0000123"


@pytest.mark.parametrize(("power", "verdict"), [(1, "met"), (1.2, "short")])
def test_growth_beyond_linear_is_detected(power, verdict):
    series = BY_NAME["growth-subscribers"]
    samples = {
        p.label: Samples(instruction_counts=[500 + 80 * p.work**power]) for p in series.points
    }
    assert build_series_row(series, samples)["verdict"] == verdict


@pytest.mark.parametrize(("cost", "verdict"), [(1500, "met"), (1600, "short")])
def test_the_worst_observer_counts(cost, verdict):
    series = BY_NAME["growth-observers"]
    samples = {point.label: Samples(instruction_counts=[1000 * 128]) for point in series.points}
    samples["keep-latest"].instruction_counts = [cost * 128]
    assert build_series_row(series, samples)["verdict"] == verdict


@pytest.mark.parametrize(("minimum", "verdict"), [(0, "met"), (4096, "short")])
def test_a_page_for_each_small_message_is_detected(minimum, verdict):
    series = BY_NAME["growth-sizes-memory"]
    samples = {
        p.label: Samples(
            memory_bytes=[p.units_per_round * max(p.work, minimum if p.work > 80 else 0)]
        )
        for p in series.points
    }
    assert build_series_row(series, samples)["verdict"] == verdict
