"""Settles what RE2 only suspects: exact, and linear for all of a text's matches together, but in Python.

Once it is known which states are live at each position, the preferred match is a walk that never turns back.
That is worked out for a window of text, on the hope that every state is live beyond it. A walk that ends
inside the window did not rest on the hope. One that leaves it is begun again in a window twice as long.
"""

import threading
from collections.abc import Callable
from functools import partial
from typing import cast
from weakref import proxy

from msgspec import Struct

from tgrepd_engine.pattern.engines.liveness import LONGEST_CHARACTER, UNKNOWN, Liveness
from tgrepd_engine.pattern.engines.looks import width_from
from tgrepd_engine.pattern.engines.states import MATCHED, compile_states
from tgrepd_engine.pattern.engines.template import Slots
from tgrepd_engine.pattern.syntax.tree import Chars, Node
from tgrepd_engine.runtime.job import Job

# Windows start small, since most suspects are short and far apart, and grow while they follow each other.
_SHORTEST_WINDOW, _LONGEST_UNFORCED_WINDOW = 16, 4096
_BYTES_BETWEEN_CHECKS = 1024
# A longer window keeps only one piece of this size, and the first few entries of each of the others.
_PIECE = 1 << 13


class _Pieces:
    """Stands for the list of a long window. `fill(live, start, stop)` works out one piece of it."""

    def __init__(self, size: int, fill: Callable[[list[int], int, int], None]) -> None:
        self._size, self._fill = size, fill
        self._openings: dict[int, list[int]] = {}
        for start in reversed(range(0, size, _PIECE)):
            self._load(start)
            self._openings[start] = self._live[:LONGEST_CHARACTER]

    def __getitem__(self, index: int) -> int:
        offset = self._offset_of(index)
        return self._live[offset]

    def __setitem__(self, index: int, live: int) -> None:
        offset = self._offset_of(index)
        self._live[offset] = live

    def _offset_of(self, index: int) -> int:
        if not 0 <= index - self._start < len(self._live):
            self._load(index - index % _PIECE)
        return index - self._start

    def _load(self, start: int) -> None:
        stop = min(start + _PIECE, self._size)
        live = [UNKNOWN] * (stop - start) + self._openings.get(stop, [UNKNOWN] * LONGEST_CHARACTER)
        self._fill(live, start, stop)
        self._start, self._live = start, live


class _Window(Struct, weakref=True):
    """`live` has an entry for each position from `base` to `stop`, for a text from `floor` to `end`."""

    text: bytes
    floor: int
    end: int
    base: int
    stop: int
    live: list[int]


class _Windows(threading.local):
    """A thread's last window with a floor, and its last without: `-U` takes turns at the two."""

    def __init__(self) -> None:
        self.last: dict[bool, _Window] = {}


class Tracer:
    def __init__(self, tree: Node, job: Job) -> None:
        self._states = compile_states(tree, job)
        self._entry = len(self._states) - 1
        self._liveness = Liveness(self._states, job)
        self._moves: dict[tuple[int, int], tuple[int, int, tuple[int, ...]]] = {}
        self._windows = _Windows()

    def search(self, text: bytes, floor: int, first: int, last: int, end: int, job: Job) -> Slots | int:
        """The first match from `first` on, or else a position past `last` before which none starts.

        With `last` before `first`, it answers from what it already knows.
        """
        window = self._window_at(text, floor, first, end, job)
        at = first
        while True:
            size = _SHORTEST_WINDOW
            if window:
                live, base, stop, entry = window.live, window.base, window.stop, self._entry
                while at < stop and not live[at - base] >> entry:
                    at += 1
                    if not at % _BYTES_BETWEEN_CHECKS:
                        job.check()
                if at < stop and (slots := self._walk(window, at, job)):
                    return slots
                size = max(2 * (stop - at), min(2 * (stop - base), _LONGEST_UNFORCED_WINDOW))
            if at > last:
                return at
            stop = min(at + size, end + 1)
            window = _Window(text, floor, end, at, stop, [])
            if stop - at > _PIECE:
                window.live = cast(
                    list[int], _Pieces(stop - at, partial(self._fill_piece, proxy(window), job))
                )
            else:
                window.live = [UNKNOWN] * (stop - at + LONGEST_CHARACTER)
                self._fill(window, window.live, at, at, stop, job)
            self._windows.last[floor > 0] = window

    def _window_at(self, text: bytes, floor: int, at: int, end: int, job: Job) -> _Window | None:
        window = self._windows.last.get(floor > 0)
        if not window or window.text is not text or window.end != end or window.floor > floor:
            return None
        if not window.base <= at <= window.stop:
            return None
        if window.floor < floor:
            # Only assertions within a character of the new floor could see what lies before it.
            window.floor = floor
            reach = LONGEST_CHARACTER if floor < end and text[floor] >= 0x80 else 1
            start, stop = max(floor, window.base), min(floor + reach, window.stop)
            self._fill(window, window.live, window.base, start, stop, job)
        return window

    def _fill(self, window: _Window, live: list[int], base: int, start: int, stop: int, job: Job) -> None:
        """Work out the positions from `start` to `stop`, in a list whose first entry is for `base`."""
        low = max(start - LONGEST_CHARACTER, window.floor)
        piece = window.text[low : min(stop + LONGEST_CHARACTER, window.end)]
        self._liveness.fill(live, low - base, piece, range(start - low, stop - low)[::-1], job)

    def _fill_piece(self, window: _Window, job: Job, live: list[int], start: int, stop: int) -> None:
        start, stop = window.base + start, window.base + stop
        self._fill(window, live, start, max(start, window.floor), stop, job)

    def _walk(self, window: _Window, at: int, job: Job) -> Slots | None:
        """The preferred match from `at`. None if the window is too short to tell."""
        text, live, base, stop, moves = window.text, window.live, window.base, window.stop, self._moves
        slots: Slots = {}
        state = self._entry
        next_check = at + _BYTES_BETWEEN_CHECKS
        while at < stop:
            key = state, live[at - base]
            taker, narrow, filled = moves.get(key) or self._move(*key, job)
            for slot in filled:
                slots[slot] = at
            if taker == MATCHED:
                return slots
            state = taker - 1
            at += 1 if narrow >> text[at] & 1 else width_from(text[at])
            if at > next_check:
                next_check += _BYTES_BETWEEN_CHECKS
                job.check()
        return None

    def _move(self, state: int, live: int, job: Job) -> tuple[int, int, tuple[int, ...]]:
        """The best live state that takes a character or matches, its bytes, and the slots on the way."""
        pending: list[tuple[int, tuple[int, ...]]] = [(state, ())]
        seen = set()
        while True:
            self._liveness.spend(1, job)
            index, filled = pending.pop()
            if index in seen or not live >> index & 1:
                continue
            seen.add(index)
            action, targets = self._states[index]
            if index == MATCHED or isinstance(action, Chars):
                move = index, action.narrow if isinstance(action, Chars) else 0, filled
                return self._liveness.remember(self._moves, (state, live), move)
            if isinstance(action, int):
                filled += (action,)
            pending += [(target, filled) for target in reversed(targets)]
