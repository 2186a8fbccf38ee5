"""The lines of a grep's page, as text that never takes more than its room."""

from itertools import chain, zip_longest

from tgrepd_engine.agent.find import Found, Match
from tgrepd_engine.agent.present import preview, value_bytes
from tgrepd_protocol.search import Row
from tgrepd_protocol.tools import Budget, GrepArguments, Line

# `Line `, the mark, a space and the line's end; and the line ends around a file's path.
LINE_FRAME, PATH_FRAME = 8, 2
# What clipping adds to a line.
CLIP_MARKS = 20


class Listing:
    """Each file's path, then `Line 7: a match` and `Line 8- its context`, by line number."""

    def __init__(self, found: Found, arguments: GrepArguments, budget: Budget, room: int) -> None:
        self._found, self._budget, self._room = found, budget, room
        self._before, self._after = found.params.before_context, found.params.after_context
        self._files: dict[str, dict[int, Line]] = {}
        self._matched: set[tuple[str, int]] = set()
        self.notes: list[str] = []

    def add(self, match: Match) -> bool:
        """Put a match and its context on the page, if they fit. The first is cut down until it does."""
        file, nth = match
        matches, by_number = self._found.lines(file)
        if nth >= len(matches):
            return True
        row, is_first = matches[nth], not self._files
        shown = self._files.get(file, {})
        path = next(iter(shown.values())).path if shown else self._found.show(file)
        room = self._room - (0 if shown else len(path.encode()) + PATH_FRAME)
        new = {}
        for each in self._with_context(row, by_number) if self._before or self._after else (row,):
            if each.line in shown:
                continue
            line = Line(path, each.line, preview(each, self._budget.line_bytes))
            if (size := self._size(line)) > room:
                if not is_first:
                    return False
                if each is not row:
                    self.notes.append("The context is cut short to fit; read the file for the rest.")
                    break
                line, size = self._shortened(line, row, room), room
            new[each.line], room = line, room - size
        self._files.setdefault(file, shown).update(new)
        self._matched.add((file, row.line))
        self._room = room
        return True

    def text(self) -> str:
        parts = []
        for file, lines in self._files.items():
            parts.append(f"\n{next(iter(lines.values())).path}")
            parts += [
                f"Line {number}{':' if (file, number) in self._matched else '-'} {line.line}"
                for number, line in sorted(lines.items())
            ]
        return "\n".join(parts)[1:]

    def lines(self) -> tuple[list[Line], list[Line]]:
        """The matches and the context, in the order of the text."""
        matches: list[Line] = []
        context: list[Line] = []
        for file, lines in self._files.items():
            for number, line in sorted(lines.items()):
                (matches if (file, number) in self._matched else context).append(line)
        return matches, context

    def _with_context(self, row: Row, by_number: dict[int, Row]) -> list[Row]:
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
