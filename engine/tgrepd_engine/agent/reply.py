"""Puts an answer together so that its text never passes the budget."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import msgspec

from tgrepd_engine.agent.page import Page
from tgrepd_engine.agent.present import value_bytes
from tgrepd_protocol.search import Origin
from tgrepd_protocol.tools import Budget, Caveats, Spill, ToolResult, clipped

Item = TypeVar("Item")
LONGEST_NOTE = 600
# For the header, the cursor, and the notes that are only known once the page is full.
KEPT_FOR_THE_END = 500
SHORTEST_NOTE = 40
# What a note adds besides its text.
NOTE_FRAME = 4


class Reply:
    """Give it the notes that are known before the results, and keep those within `room`."""

    def __init__(self, budget: Budget, notes: Iterable[str]) -> None:
        self._budget = budget
        self.notes = [clipped(note, LONGEST_NOTE) for note in notes]
        self.caveats = Caveats()
        kept = KEPT_FOR_THE_END + sum(value_bytes(note) + NOTE_FRAME for note in self.notes)
        self.room = max(budget.text_bytes - kept, budget.text_bytes * 2 // 5)

    def fill(
        self, page: Page[Item], entry: Callable[[Item], Any], text: Callable[[Any], str] = str
    ) -> list[Any]:
        """Fill a page that has one line of `text` for each result. Returns the entries for the value."""
        entries: list[Any] = []

        def add(item: Item) -> bool:
            made = entry(item)
            self.room -= value_bytes(made) if self._budget.bounds_value else len(text(made).encode()) + 1
            if fits := self.room >= 0 or not entries:
                entries.append(made)
            return fits

        page.fill(add)
        return entries

    def close(self, page: Page[Any], total: int, advice: str) -> bool:
        """Say what the page leaves out. Returns whether more results follow it."""
        self.notes[:0] = page.notes
        if len(page.items) < total:
            self.caveats.total = total
        if has_more := page.passed < total:
            self.caveats.cursor = page.cursor()
            self.notes.insert(0, f'For more, {advice}, or repeat with cursor "{self.caveats.cursor}".')
        elif page.before:
            self.notes.append("This is the last page.")
        return has_more

    def result(
        self,
        paragraphs: Iterable[str],
        value: msgspec.Struct,
        meta: dict[str, Any] | None,
        source: Origin,
        spill: Spill | None = None,
    ) -> ToolResult:
        """In a budget too small for all the notes, the later ones give way."""
        limit, built = self._budget.text_bytes, msgspec.to_builtins(value)
        # A first result has to go on the page even if its path alone is too long for it.
        cursor_bytes = len(self.notes[0]) + NOTE_FRAME if self.caveats.cursor else 0
        body = clipped("\n\n".join(filter(None, paragraphs)), max(limit - cursor_bytes, limit // 2))
        used = len(body.encode())
        if self._budget.bounds_value:
            used = max(used, value_bytes(built) + value_bytes(self.caveats) + len('"notes":[]'))
        for note in self.notes:
            escapes = (
                value_bytes(note) - len(note.encode(errors="replace")) if self._budget.bounds_value else 0
            )
            space = min(limit - used - NOTE_FRAME - escapes, LONGEST_NOTE)
            if space >= min(SHORTEST_NOTE, len(note)):
                self.caveats.notes.append(note := clipped(note, space))
                used += len(note.encode()) + NOTE_FRAME + escapes
        notes = "\n".join(f"({note})" for note in self.caveats.notes)
        text = f"{body}\n\n{notes}" if notes else body
        return ToolResult(
            outcome="ok", text=text, value=built, meta=meta, caveats=self.caveats, spill=spill, source=source
        )
