"""Turns saved results into a Markdown summary and an SVG chart."""

import argparse
import math
import re
from collections.abc import Iterator
from html import escape
from pathlib import Path

import msgspec

from benchmarks.matrix.results import NOTICEABLE_SECONDS, Cell, Figure, Results, Target, target_of, targets

_CELL_COLUMNS = ["Tree", "ripgrep, ms", "Taken, ms", "Times faster", "Target"]
_COMPARED_WITH_PEERS = ("identifiers", "list")
_COLORS = {"socket": "#1f6feb", "trg": "#d1700f"}
_ROW, _LABELS, _DECADE, _TOP = 26, 170, 95, 56


def number(value: float) -> str:
    """About three significant digits, and never an exponent."""
    return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    return "\n".join("| " + " | ".join(field.replace("|", r"\|") for field in line) + " |" for line in lines)


def markdown(runs: list[Results], *, everything: bool = False) -> str:
    """One summary of all the trees, and the cells that lose."""
    cells = [(results, cell) for results in runs for cell in results.cells if not cell.is_peer]
    wrong = [question for results in runs for question in results.wrong]
    short = [(results, cell) for results, cell in cells if _falls_short(cell, results)]
    quick = [cell for results, cell in cells if cell.ratio() < 1 and not _falls_short(cell, results)]
    parts = [
        "\n".join(f"- {_description(results)}" for results in runs),
        table(["", "Tree", "Measured", "Target", ""], [row for results in runs for row in _summary(results)]),
        short and table(["Loses, or misses its target", *_CELL_COLUMNS], [_row(*each) for each in short]),
        quick
        and f"{len(quick)} more lose where ripgrep takes under 50 ms, none by over {_worst_delay(quick)} ms.",
    ]
    if everything:
        figures = [[each.name, results.tree, _amount(each)] for results in runs for each in results.figures]
        parts.append(table(["Every figure", "Tree", "Measured"], figures))
        rows = [_row(results, cell) for results in runs for cell in results.cells]
        parts.append(table(["Every cell", *_CELL_COLUMNS], rows))
    checked = sum(len(cell.ours) for _, cell in cells)
    parts.append(f"Of {checked:,} timed answers and the other checks, {len(wrong)} differed from ripgrep's.")
    parts.append("\n".join(f"    {question}" for question in wrong))
    return "\n\n".join(part for part in parts if part)


def _description(results: Results) -> str:
    size = f"{results.files:,} files, {number(results.megabytes)} MB"
    return f"{results.tree}: {size}. {results.machine}. Seed {results.seed}."


def _summary(results: Results) -> Iterator[list[str]]:
    """A row for each target, and the headline classes of the peers. A group of cells shows its range."""
    for name, target in targets(results.files).items():
        if cells := [cell for cell in results.cells if name in (cell.name, cell.interface)]:
            ratios = sorted({cell.ratio() for cell in cells})
            measured = " to ".join(map(number, dict.fromkeys((ratios[0], ratios[-1])))) + " x"
            is_met = not any(_falls_short(cell, results) for cell in cells)
        elif figure := next((figure for figure in results.figures if figure.name == name), None):
            measured, is_met = _amount(figure), target.is_met(figure.value)
        else:
            continue
        yield [_code(name), results.tree, measured, _goal(target), "met" if is_met else "**missed**"]
    for cell in results.cells:
        if cell.is_peer and cell.queries in _COMPARED_WITH_PEERS:
            yield [cell.name, results.tree, f"{number(cell.ratio())} x", "", _differing(cell)]


def _falls_short(cell: Cell, results: Results) -> bool:
    """Or has no target, since ripgrep is quick there, and yet takes a noticeable time longer."""
    target, (ours, ripgrep) = target_of(cell, results.files), cell.times()
    return not target.is_met(cell.ratio()) if target else ours - ripgrep > NOTICEABLE_SECONDS


def _row(results: Results, cell: Cell) -> list[str]:
    notes = filter(None, [f"{cell.statistic} of {len(cell.ours)}", _differing(cell)])
    name = f"{_code(cell.name)} ({', '.join(notes)})"
    ours, ripgrep = (number(seconds * 1000) for seconds in cell.times())
    return [name, results.tree, ripgrep, ours, number(cell.ratio()), _goal(target_of(cell, results.files))]


def _code(name: str) -> str:
    """Flags and patterns, which Markdown would otherwise read."""
    interface, _, rest = name.partition(": ")
    return f"{interface}: `{rest}`" if re.search(r"(^| )-|[*\\$]", rest) else name


def _goal(target: Target | None) -> str:
    return f"{target.relation} {target.value:,}" if target else ""


def _differing(cell: Cell) -> str:
    return f"{len(cell.wrong)} differ" if cell.wrong else ""


def _worst_delay(cells: list[Cell]) -> str:
    return number(max(ours - ripgrep for ours, ripgrep in map(Cell.times, cells)) * 1000)


def _amount(figure: Figure) -> str:
    """A figure without a unit is a count."""
    return f"{number(figure.value)} {figure.unit}" if figure.unit else f"{figure.value:,.0f}"


def merged(runs: list[Results]) -> list[Results]:
    """Runs on one tree become one. A later run's cell or figure replaces an earlier one's."""
    by_tree: dict[str, Results] = {}
    for results in runs:
        if (whole := by_tree.setdefault(results.tree, results)) is not results:
            whole.cells = list({cell.name: cell for cell in whole.cells + results.cells}.values())
            whole.figures = list({figure.name: figure for figure in whole.figures + results.figures}.values())
            whole.wrong += results.wrong
    return list(by_tree.values())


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
    parser.add_argument("--all", action="store_true", help="print every figure and cell, not just a summary")
    options = parser.parse_args()
    runs = merged([msgspec.json.decode(path.read_bytes(), type=Results) for path in options.results])
    print(markdown(runs, everything=options.all))
    if options.chart:
        options.chart.write_text(chart(runs[0]))


if __name__ == "__main__":
    main()
