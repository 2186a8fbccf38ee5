"""Turns saved results into Markdown tables and an SVG chart."""

import argparse
import math
from html import escape
from pathlib import Path

import msgspec

from benchmarks.matrix.results import Cell, Figure, Results, targets

_COLORS = {"socket": "#1f6feb", "trg": "#d1700f"}
_ROW, _LABELS, _DECADE, _TOP = 26, 170, 95, 56


def number(value: float) -> str:
    """About three significant digits, and never an exponent."""
    return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    return "\n".join("| " + " | ".join(field.replace("|", r"\|") for field in line) + " |" for line in lines)


def markdown(results: Results) -> str:
    goals = targets(results.files)

    def verdict(name: str, value: float) -> list[str]:
        if name not in goals:
            return ["", ""]
        relation, goal = goals[name]
        is_met = value >= goal if relation == ">=" else value <= goal
        return [f"{relation} {goal:,}", "met" if is_met else "**missed**"]

    def headline(cell: Cell) -> list[str]:
        name = f"{cell.interface}: {cell.queries}"
        return [f"{name}, {cell.statistic}", f"{number(cell.ratio())} x", *verdict(name, cell.ratio())]

    figures = [headline(cell) for cell in results.cells if f"{cell.interface}: {cell.queries}" in goals]
    figures += [
        [figure.name, _amount(figure), *verdict(figure.name, figure.value)] for figure in results.figures
    ]
    checked = sum(len(cell.ours) for cell in results.cells if not cell.is_peer)
    parts = [
        f"### {results.tree}",
        f"{results.files:,} files, {number(results.megabytes)} MB. {results.machine}. Seed {results.seed}.",
        table(["", "Measured", "Target", ""], figures),
        _matrix(results.cells),
        f"Of {checked:,} timed answers and the other checks, {len(results.wrong)} differed from ripgrep's.",
        "\n".join(f"    {question}" for question in results.wrong),
    ]
    return "\n\n".join(filter(None, parts))


def _amount(figure: Figure) -> str:
    """A figure without a unit is a count."""
    return f"{number(figure.value)} {figure.unit}" if figure.unit else f"{figure.value:,.0f}"


def _matrix(cells: list[Cell]) -> str:
    """A row for each class. A cell is milliseconds, and how many times faster than ripgrep that is."""
    interfaces = list(dict.fromkeys(cell.interface for cell in cells))
    rows = []
    for queries in dict.fromkeys(cell.queries for cell in cells):
        row = {cell.interface: cell for cell in cells if cell.queries == queries}
        fullest = max(row.values(), key=lambda cell: len(cell.ours))
        name = f"`{queries}`" if queries.startswith("-") or "*" in queries else queries
        start = [f"{name} ({fullest.statistic} of {len(fullest.ours)})", number(fullest.times()[1] * 1000)]
        rows.append(start + [_entry(row[each], fullest) if each in row else "" for each in interfaces])
    return table(["Milliseconds (times faster)", "ripgrep", *interfaces], rows) if rows else ""


def _entry(cell: Cell, fullest: Cell) -> str:
    fewer = f", first {len(cell.ours)}" if len(cell.ours) < len(fullest.ours) else ""
    differing = f", {len(cell.wrong)} differ" if cell.wrong else ""
    return f"{number(cell.times()[0] * 1000)} ({number(cell.ratio())}x{fewer}{differing})"


def chart(results: Results) -> str:
    """Bars on a logarithmic scale. Those that point left of ripgrep's line are losses."""
    cells = [cell for cell in results.cells if cell.interface in _COLORS]
    if not cells:
        raise SystemExit("the chart needs results of the sections socket or trg")
    names = list(dict.fromkeys(cell.queries for cell in sorted(cells, key=Cell.ratio, reverse=True)))
    powers = [0.0] + [math.log10(cell.ratio()) for cell in cells]
    lowest, highest = math.floor(min(powers)), math.ceil(max(powers))
    width, bottom = max(_LABELS + (highest - lowest) * _DECADE + 50, 520), _TOP + len(names) * _ROW

    def across(power: float) -> float:
        return round(_LABELS + (power - lowest) * _DECADE, 1)

    def text(x: float, y: float, words: str, anchor: str = "start", style: str = 'fill="#24292f"') -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}" {style}>{escape(words)}</text>'

    shapes = [text(10, 20, f"{results.tree}: times faster than ripgrep", style='font-weight="bold"')]
    shapes += [
        text(_LABELS + 70 * at, 42, f"\u25a0 {interface}", style=f'fill="{color}"')
        for at, (interface, color) in enumerate(_COLORS.items())
    ]
    for power in range(lowest, highest + 1):
        stroke = "#d0d7de" if power else "#24292f"
        shapes.append(f'<path d="M{across(power)} {_TOP}V{bottom}" stroke="{stroke}"/>')
        shapes.append(
            text(across(power), bottom + 16, f"{10.0**power:,g}x" if power else "ripgrep", "middle")
        )
    shapes += [text(_LABELS - 8, _TOP + at * _ROW + 16, name, "end") for at, name in enumerate(names)]
    for cell in cells:
        top = _TOP + names.index(cell.queries) * _ROW + 2 + 11 * list(_COLORS).index(cell.interface)
        left, right = sorted((across(0), across(math.log10(cell.ratio()))))
        fill = f'fill="{_COLORS[cell.interface]}"'
        shapes.append(f'<rect x="{left}" y="{top}" width="{right - left:.1f}" height="10" {fill}/>')
        shapes.append(text(right + 4, top + 9, number(cell.ratio()), style=f'font-size="10" {fill}'))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 28}" '
        'font-family="sans-serif" font-size="12">\n<rect width="100%" height="100%" fill="#fff"/>\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument("results", metavar="RESULTS.json", nargs="+", type=Path)
    parser.add_argument("--chart", metavar="FILE.svg", type=Path, help="draw the first results here")
    options = parser.parse_args()
    runs = [msgspec.json.decode(path.read_bytes(), type=Results) for path in options.results]
    print("\n\n".join(map(markdown, runs)))
    if options.chart:
        options.chart.write_text(chart(runs[0]))


if __name__ == "__main__":
    main()
