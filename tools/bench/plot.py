# SPDX-License-Identifier: MIT
"""Plot the results file as SVG, and print its Markdown tables."""

import argparse
import json
from collections.abc import Iterable, Iterator, Sequence
from math import ceil, floor, log2
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from cases import PEERS
from report import format_condition, format_environment, format_memory, format_number
from results import AT_THE_FLOOR, MET, SHORT, Row, get_costs, get_topicdev_cost

WIDTH = 760
LEFT, RIGHT, TOP, ROW_HEIGHT = 120, 170, 64, 26
BAR_COLOURS = {MET: "#1a7f37", AT_THE_FLOOR: "#0969da", SHORT: "#bf8700", "slower": "#cf222e"}
# These cases have other peers, and their tables are on other pages.
CASES_WITH_OWN_TABLES = ("record", "dds-bridge")
ROBOT_FIGURES = {
    "median_ns": "CPU µs for each delivery",
    "latency_p99_ns": "p99 latency, µs",
    "memory_bytes": "Total memory",
}


def get_figure(row: Row, peer: str, key: str) -> float | None:
    """Return one figure of a peer. For topicdev it is that of the slowest variant."""
    costs = get_costs(row.get("results", {}), key)
    return get_topicdev_cost(costs) if peer == "topicdev" else costs.get(peer)


def format_figure(row: Row, peer: str, key: str) -> str:
    """Return one figure of a peer, with times in microseconds."""
    value = get_figure(row, peer, key)
    if key == "memory_bytes":
        return format_memory(value)
    return format_number(value / 1000 if value and key.endswith("_ns") else value)


def format_table(
    labels: Sequence[str], headings: Sequence[str], lines: Iterable[Sequence[str]]
) -> str:
    """Return a Markdown table whose `labels` columns align left and `headings` columns right."""
    rule = "|---" * len(labels) + "|--:" * len(headings) + "|"
    heading, *body = (f"| {' | '.join(cells)} |" for cells in ([*labels, *headings], *lines))
    return "\n".join([heading, rule, *body]) + "\n"


def format_time_cells(row: Row) -> list[str]:
    """Return a case's median microseconds for every peer, its ratios and its verdict."""
    ratio = f"**{format_number(row['ratio'], 'x')}**"
    if row["verdict"] != MET and "of_floor" in row:
        ratio += f", {format_number(row['of_floor'], 'x')} the floor"
    return [
        f"`{row['case']}`",
        row.get("unit", "message"),
        *(format_figure(row, peer, "median_ns") for peer in PEERS),
        format_number(row.get("aeron_ratio"), "x"),
        ratio,
        f"{format_number(row['target'], 'x')}, {row['verdict']}",
    ]


def format_count_cells(row: Row) -> list[str]:
    """Return a case's instructions for every peer, with its system calls in brackets."""
    cells = [f"`{row['case']}`"]
    for peer in PEERS:
        instructions, syscalls = (format_figure(row, peer, k) for k in ("instructions", "syscalls"))
        cells.append(instructions if syscalls == "-" else f"{instructions} ({syscalls})")
    return cells


def format_tables(rows: Sequence[Row]) -> Iterator[str]:
    """Yield the tables of times, counts, the robot's figures and the conditions."""
    environment = format_environment(rows[0])
    table_rows = [row for row in rows if not row["case"].startswith(CASES_WITH_OWN_TABLES)]
    headings = [*PEERS, "Ratio to Aeron", "Ratio", "Target"]
    yield format_table(["Case", "For each"], headings, map(format_time_cells, table_rows))
    yield f"Median microseconds. {environment}.\n"

    counts = [cells for cells in map(format_count_cells, table_rows) if set(cells[1:]) != {"-"}]
    yield format_table(["Case"], PEERS, counts)
    yield "Instructions, with system calls in brackets.\n"

    for robot in (row for row in rows if row["case"] == "robot"):
        peers = [peer for peer in PEERS if peer in robot["results"]]
        lines = (
            [label, *(format_figure(robot, peer, key) for peer in peers)]
            for key, label in ROBOT_FIGURES.items()
        )
        yield format_table(["`robot`"], peers, lines)
        yield f"{environment}.\n"

    conditions = (
        [f"`{row['case']}`", format_condition(condition)]
        for row in rows
        for condition in row.get("conditions", ())
    )
    yield format_table(["Case", "Condition"], [], conditions)


def draw_plot(rows: Sequence[Row]) -> str:
    """Return a bar for each ratio, on a logarithmic axis, with a tick at its target."""
    values = [1, *(row[key] for row in rows for key in ("ratio", "target"))]
    low, high = floor(log2(min(values))), ceil(log2(max(values)))
    bottom = TOP + ROW_HEIGHT * len(rows)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {bottom + 52}")
    svg.set("style", "font: 13px sans-serif")

    def add_element(tag: str, text: str | None = None, **attributes: float | str) -> None:
        svg_attributes = {
            key.replace("_", "-"): value if isinstance(value, str) else f"{value:.1f}"
            for key, value in attributes.items()
        }
        SubElement(svg, tag, svg_attributes).text = text

    def get_x(ratio: float) -> float:
        return LEFT + (log2(ratio) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    add_element("rect", width="100%", height="100%", fill="white")
    add_element(
        "text",
        "How many times faster topicdev is than the best peer that can sleep",
        x=12,
        y=24,
        font_size=16,
    )
    add_element("text", format_environment(rows[0]), x=12, y=44, fill="#57606a")
    for ratio in (2.0**power for power in range(low, high + 1)):
        x = get_x(ratio)
        add_element(
            "line", x1=x, x2=x, y1=TOP, y2=bottom, stroke="#57606a" if ratio == 1 else "#d8dee4"
        )
        add_element("text", format_number(ratio, "x"), x=x, y=bottom + 16, text_anchor="middle")
    for index, row in enumerate(rows):
        y = TOP + index * ROW_HEIGHT
        start, end = sorted((get_x(1), get_x(row["ratio"])))
        colour = BAR_COLOURS[row["verdict"] if row["ratio"] > 1 else "slower"]
        add_element("text", row["case"], x=LEFT - 10, y=y + 17, text_anchor="end")
        add_element("rect", x=start, y=y + 5, width=end - start, height=16, fill=colour)
        add_element("rect", x=get_x(row["target"]) - 1, y=y + 2, width=2, height=22)
        add_element(
            "text",
            f"{format_number(row['ratio'], 'x')} {row['against']}",
            x=WIDTH - RIGHT + 12,
            y=y + 17,
        )
    legend = "A tick is the target. Green is met, blue at the floor, amber short, and red slower."
    add_element("text", legend, x=12, y=bottom + 40, fill="#57606a")
    indent(svg)
    return tostring(svg, encoding="unicode") + "\n"


def main() -> None:
    """Draw the cases that have a ratio."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=Path("build/bench.json"))
    parser.add_argument("--svg", type=Path, default=Path("docs/performance.svg"))
    args = parser.parse_args()

    rows = [row for row in json.loads(args.results.read_text()) if row["ratio"]]
    if len({format_environment(row) for row in rows}) != 1:
        parser.error(f"{args.results} must hold ratios from exactly one machine and kernel")
    args.svg.write_text(draw_plot(rows))
    print("\n".join(format_tables(rows)))


if __name__ == "__main__":
    main()
