"""The lines of a grep's page, as text that never takes more than its room."""

from dataclasses import dataclass, field
from itertools import chain, zip_longest

from tgrepd_engine.agent.find import Found, Match
from tgrepd_engine.agent.headings import Heading, Headings
from tgrepd_engine.agent.order import Lead, Order
from tgrepd_engine.agent.present import preview, value_bytes
from tgrepd_engine.output.rows import PlacedRow
from tgrepd_engine.runtime import costs
from tgrepd_protocol.search import Row
from tgrepd_protocol.tools import Budget, Line

# `Line `, the mark, a space and the line's end; and the line ends around a file's path.
LINE_FRAME, PATH_FRAME = 8, 2
# What clipping adds to a line.
CLIP_MARKS = 20
# A body leaves the other matches this much each, up to a share of the page.
USUAL_MATCH_BYTES = 120
SHARE_FOR_MATCHES = 0.15
# Of a body that cannot be whole, the start gets so much of what is left.
SHARE_FOR_A_START = 0.25


@dataclass
class Section:
    """Lines of one file, and the headings that go before some of them, by line number."""

    path: str
    lines: dict[int, Line] = field(default_factory=dict)
    headings: dict[int, str] = field(default_factory=dict)
    heading: Heading | None = None


class Listing:
    """Each file's path, then `[function f, lines 5-9]`, `Line 7: a match` and `Line 8- its context`.

    A lead has a section of its own. The other matches of a file share one, whenever they are added.
    """

    def __init__(self, found: Found, order: Order, budget: Budget, room: int) -> None:
        self._found, self._budget, self._room = found, budget, room
        self._before, self._after = found.params.before_context, found.params.after_context
        self._leads = {(lead.definition.file, nth): lead for lead in order.leads for nth in lead.matches}
        self._headings = None if found.target.call.for_program else Headings(order.sources)
        self._kept_for_matches = min(USUAL_MATCH_BYTES * found.total, int(room * SHARE_FOR_MATCHES))
        self._sections: dict[tuple[str, int], Section] = {}
        self._shown: dict[str, dict[int, Line]] = {}
        self._matched: dict[tuple[str, int], Line] = {}
        self.notes: list[str] = []

    def add(self, match: Match) -> bool:
        """Put a match and its context on the page, if they fit. The first is cut down until it does."""
        file, nth = match
        matches, by_number = self._found.lines(file)
        if nth >= len(matches):
            return True
        row, is_first, lead = matches[nth], not self._sections, self._leads.get(match)
        key = file, lead.first if lead else 0
        section = self._sections.get(key) or Section(self._found.show(file))
        shown = self._shown.setdefault(file, {})
        room = self._room - (0 if key in self._sections else len(section.path.encode()) + PATH_FRAME)
        new = {}
        for each in self._with_context(row, by_number) if self._before or self._after else (row,):
            if each.line in shown:
                continue
            line = Line(section.path, each.line, preview(each, self._budget.line_bytes))
            if (size := self._size(line)) > room:
                if not is_first:
                    return False
                if each is not row:
                    self.notes.append("The context is cut short to fit; read the file for the rest.")
                    break
                line, size = self._shortened(line, row, room), room
            new[each.line], room = line, room - size
        heading = self._headings.of(file, row, lead) if self._headings else None
        is_here = row.line in new or row.line in section.lines
        if heading and heading != section.heading and is_here:
            if (size := len(heading.text.encode()) + 1) <= room:
                top = lead.first if lead else heading.first
                section.headings[min(row.line, max(top, min(new, default=row.line)))] = heading.text
                section.heading, room = heading, room - size
            elif not is_first:
                return False
        self._sections[key], self._room = section, room
        section.lines |= new
        shown |= new
        self._matched[file, row.line] = shown[row.line]
        if lead and nth == lead.matches.start and lead.has_body:
            self._add_body(lead, section, shown)
        return True

    def text(self) -> str:
        parts, previous = [], None
        for (file, _), section in self._sections.items():
            if section.lines:
                parts.append("" if file == previous else f"\n{section.path}")
                previous = file
            for number, line in sorted(section.lines.items()):
                if number in section.headings:
                    parts.append(section.headings[number])
                parts.append(f"Line {number}{':' if (file, number) in self._matched else '-'} {line.line}")
        return "\n".join(parts)[1:]

    def lines(self) -> tuple[list[Line], list[Line]]:
        """The matches in the order of paging, and the context by file and line."""
        context = [
            line
            for file, lines in self._shown.items()
            for number, line in sorted(lines.items())
            if (file, number) not in self._matched
        ]
        return list(self._matched.values()), context

    def _add_body(self, lead: Lead, section: Section, shown: dict[int, Line]) -> None:
        """All of it if that leaves some room for the other matches, or else its start."""
        _, file, source, symbol = lead.definition
        room = self._room - self._kept_for_matches
        # No line takes less than its frame.
        last = min(lead.last, lead.first + max(room, 0) // LINE_FRAME)
        self._found.job.spend(costs.RANKED_LINE * (last - lead.first))
        found = self._found.lines(file).by_number
        lines = {
            number: Line(section.path, number, preview(row, self._budget.line_bytes))
            for number, text in enumerate(source.lines.between(lead.first, last), lead.first)
            if number not in shown
            for row in [found.get(number) or Row("context", file, number, text.decode(errors="replace"), [])]
        }
        sizes = list(map(self._size, lines.values()))
        if last < lead.last or sum(sizes) > room:
            room = int(room * SHARE_FOR_A_START)
        for (number, line), size in zip(lines.items(), sizes, strict=True):
            if size > room:
                more = f"lines {number}-{symbol.last} of {section.path}"
                self.notes.append(f"{symbol.name} is too long to show whole; the rest is {more}.")
                break
            section.lines[number] = shown[number] = line
            room, self._room = room - size, self._room - size
        section.headings = {min(section.lines): text for text in section.headings.values() if section.lines}

    def _with_context(self, row: PlacedRow, by_number: dict[int, PlacedRow]) -> list[PlacedRow]:
        """The nearest lines first."""
        after = range(row.line + 1, row.line + min(self._after, len(by_number)) + 1)
        before = range(row.line - 1, row.line - min(self._before, len(by_number)) - 1, -1)
        numbers = chain.from_iterable(zip_longest(after, before, fillvalue=0))
        return [row, *(by_number[number] for number in numbers if number in by_number)]

    def _size(self, line: Line) -> int:
        if self._budget.bounds_value:
            return value_bytes(line)
        return len(line.line.encode()) + len(str(line.line_number)) + LINE_FRAME

    def _shortened(self, line: Line, row: Row, room: int) -> Line:
        limit = min(self._budget.line_bytes, max(room - CLIP_MARKS, 0))
        while self._size(line := Line(line.path, row.line, preview(row, limit))) > room and limit:
            limit = limit * 3 // 4
        return line
