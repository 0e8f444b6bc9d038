# SPDX-License-Identifier: MIT
"""Format the rows of the results file as the tables that `make bench` prints."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from cases import MIB
from results import Row

# Each figure's key, heading and divisor. A table has the columns for which it has a figure.
COLUMNS = (
    ("median_ns", "median", 1000),
    ("p99_ns", "p99", 1000),
    ("p999_ns", "p99.9", 1000),
    ("fastest_run_ns", "runs from", 1000),
    ("slowest_run_ns", "to", 1000),
    ("runs", "runs", 1),
    ("samples", "rounds", 1),
    ("instructions", "instructions", 1),
    ("syscalls", "system calls", 1),
    ("latency_median_ns", "latency", 1000),
    ("latency_p99_ns", "latency p99", 1000),
)
RATIO_COLUMNS = {
    "target": "target",
    "of_floor": "of floor",
    "aeron_ratio": "Aeron",
    "instruction_ratio": "instructions",
}


def format_number(value: float | None, suffix: str = "") -> str:
    """Return a value to three digits, without an exponent."""
    if value is None:
        return "-"
    if abs(value) >= 100:
        return f"{value:,.0f}{suffix}"
    return f"{Decimal(f'{value:.3g}'):f}{suffix}"


def format_memory(size: float | None) -> str:
    """Return a number of bytes with its unit."""
    return format_number(size / MIB, " MiB") if size and size >= MIB else format_number(size, " B")


def format_environment(row: Row) -> str:
    """Return the kernel and the machine on which a row was measured."""
    machine = "EMULATED, not hardware times" if row["emulated"] else "not emulated"
    return f"Linux {row['kernel']}, {row['cpus']}-CPU machine, {machine}"


def format_condition(condition: Row) -> str:
    """Return a condition with its measured value and its outcome."""
    if condition["holds"] is None:
        return f"{condition['description']}: not measured"
    outcome = "holds" if condition["holds"] else "fails"
    value, limit = (format_number(condition[key]) for key in ("value", "limit"))
    return f"{condition['description']}: {outcome} ({value}, limit {limit})"


def align_columns(lines: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yield cells as columns: names to the left and figures to the right."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *cells in lines:
        figures = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        yield "  ".join((name.ljust(widths[0]), *figures))


def format_figures(row: Row) -> Iterator[str]:
    """Yield a line for each label in a row."""
    results = row["results"]
    keys = {key for figures in results.values() for key in figures}
    columns = [column for column in COLUMNS if column[0] in keys]
    has_memory = "memory_bytes" in keys
    lines = [[row["case"], *(heading for _, heading, _ in columns), *["memory"] * has_memory]]
    for name, figures in results.items():
        values = [figures[key] / divisor if key in figures else None for key, _, divisor in columns]
        memory = [format_memory(figures.get("memory_bytes"))] * has_memory
        lines.append([f"  {name}", *map(format_number, values), *memory])
    heading, *body = align_columns(lines)
    units = "; times in us" if "median_ns" in keys else ""
    yield f"{heading}  (for each {row.get('unit', 'message')}{units})"
    yield from body


def format_details(row: Row) -> Iterator[str]:
    """Yield every figure of a row."""
    if "failed" in row:
        yield f"{row['case']}  FAILED: {', '.join(row['failed'])}"
    if "results" in row:
        yield from format_figures(row)
    for prefix in ("latency", "memory"):
        if ratio := row.get(f"{prefix}_ratio"):
            against = row[f"{prefix}_against"]
            yield f"  {prefix} ratio: {format_number(ratio, 'x')} against {against}"
    for condition in row.get("conditions", ()):
        yield f"  {format_condition(condition)}"
    if "check" in row:
        figures = ", ".join(f"{format_number(v)} by {key}" for key, v in row["figures"].items())
        yield f"  {row['check']}: {figures}; at most {row['limit']}: {row['verdict']}"


def format_summary(rows: Sequence[Row]) -> Iterator[str]:
    """Yield each ratio beside its target."""
    lines = [["case", "ratio", "against", *RATIO_COLUMNS.values(), "verdict"]]
    for row in rows:
        ratio, *others = (format_number(row.get(key), "x") for key in ("ratio", *RATIO_COLUMNS))
        lines.append([row["case"], ratio, row["against"] or "-", *others, row["verdict"] or "-"])
    return align_columns(lines)


def format_report(rows: Sequence[Row]) -> Iterator[str]:
    """Yield the lines that `make bench` prints."""
    for row in rows:
        yield from format_details(row)
        yield ""
    if compared := [row for row in rows if "target" in row]:
        yield from format_summary(compared)
    yield format_environment(rows[0])
