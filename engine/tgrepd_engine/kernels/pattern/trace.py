"""What the DFA says of a line: whether it matches, where its matches are, and their groups.

Once the live states at each place are known, the preferred match is a walk that never turns back, so all of
a line's matches take linear time together. A long line is read twice, a window at a time: first to note the
set at each window's start, and again as the walk comes to it.

Each function returns STOPPED or ONLY_PYTHON in place of an answer that it cannot give.
"""

from tgrepd_engine.kernels.layout import LINE_FEED, RETURN
from tgrepd_engine.kernels.machine import Record, bytes_at, ints_at, kernel, memmove, memset, words_at
from tgrepd_engine.kernels.pattern.asking import fetch_nfa, must_stop
from tgrepd_engine.kernels.pattern.dfa import adopt, read_window, restate, set_of, takes_byte
from tgrepd_engine.kernels.pattern.layout import (
    CACHE_BYTES,
    LINK_WORK,
    NO_BYTE,
    NO_MATCH,
    ONLY_PYTHON,
    STOPPED,
)
from tgrepd_engine.kernels.pattern.looks import has_bit, is_continuation, width_from
from tgrepd_engine.kernels.pattern.records import cache_at, link_at, nfa_at, query_at, state_at

CHECKPOINT_BYTES = CACHE_BYTES["checkpoints"]


@kernel
def visible_length(query: Record, line: int, length: int) -> int:
    """Under `--crlf`, a line taken by itself ends before its carriage return."""
    return length - 1 if query.crlf and length and bytes_at(line)[length - 1] == RETURN else length


@kernel
def _open(matching: Record, line: int, length: int, end_byte: int, first: int, stop: int) -> int:
    """Choose the places to read. Returns how many windows they make."""
    cache = cache_at(matching.cache, 0)
    adopt(cache, nfa_at(matching.nfa, 0))
    cache.line, cache.length, cache.end_byte, cache.first, cache.stop = line, length, end_byte, first, stop
    count: int = 1 if stop - first <= cache.window else (stop - first - 1) // cache.window + 1
    return count


@kernel
def _window_start(cache: Record, number: int) -> int:
    """No window but the first starts inside a character."""
    at: int = min(cache.first + number * cache.window, cache.stop)
    for _ in range(3 if number else 0):
        at += at < min(cache.stop, cache.length) and is_continuation(bytes_at(cache.line)[at])
    return at


@kernel
def _read(matching: Record, number: int, seed: int, to_first_match: bool) -> bool:
    cache = cache_at(matching.cache, 0)
    cache.low, cache.high = _window_start(cache, number), _window_start(cache, number + 1)
    seed = seed if cache.high < cache.stop else 0
    return read_window(matching, cache, nfa_at(matching.nfa, 0), seed, to_first_match)


@kernel
def _save_first_set(matching: Record, target: int) -> None:
    cache = cache_at(matching.cache, 0)
    memmove(target, set_of(cache, ints_at(cache.live)[0]), 8 * nfa_at(matching.nfa, 0).words)


@kernel
def line_matches(matching: Record, line: int, length: int, non_ascii: bool) -> int:
    """1 or 0."""
    failure = fetch_nfa(matching, non_ascii)
    if failure:
        return failure
    end_byte = LINE_FEED
    if nfa_at(matching.nfa, 0).isolates_lines:
        length, end_byte = visible_length(query_at(matching.query, 0), line, length), NO_BYTE
    carried = cache_at(matching.cache, 0).checkpoints
    for number in range(_open(matching, line, length, end_byte, 0, length + 1) - 1, -1, -1):
        if must_stop(matching, 0):
            return STOPPED
        if _read(matching, number, carried, True):
            return 1
        if number:
            _save_first_set(matching, carried)
    return 0


@kernel
def _prepare_walks(matching: Record, line: int, length: int, first: int, stop: int) -> int:
    """Read the places from `first` to `stop`, and leave the first window in `cache.live`. Returns 0."""
    cache, size = cache_at(matching.cache, 0), 8 * nfa_at(matching.nfa, 0).words
    count = _open(matching, line, length, NO_BYTE, first, stop)
    if size * count > CHECKPOINT_BYTES:
        return ONLY_PYTHON
    cache.most_checkpoint_bytes = max(cache.most_checkpoint_bytes, size * count)
    for number in range(count - 1, -1, -1):
        if must_stop(matching, 0):
            return STOPPED
        _read(matching, number, cache.checkpoints + size * (number + 1), False)
        if number:
            _save_first_set(matching, cache.checkpoints + size * number)
    return 0


@kernel
def _state_at(matching: Record, cache: Record, at: int) -> int:
    """The DFA's state at a place no earlier than the last one asked for, or STOPPED."""
    while at >= cache.high:
        if must_stop(matching, 0):
            return STOPPED
        number = (cache.high - cache.first) // cache.window
        seed = cache.checkpoints + 8 * nfa_at(matching.nfa, 0).words * (number + 1)
        _read(matching, number, seed, False)
    state: int = ints_at(cache.live)[at - cache.low] + 0
    return state


@kernel
def _move(matching: Record, cache: Record, nfa: Record, index: int, live: int, at: int) -> int:
    """The best live state that takes a character or matches, from a live one. Fills the slots on the way."""
    seen, path = words_at(cache.seen), ints_at(cache.path)
    cache.walks += 1
    depth, number = 0, state_at(nfa.states, index).first_link + 0
    while state_at(nfa.states, index).link_stop:
        matching.work += LINK_WORK
        seen[index] = cache.walks
        if number == state_at(nfa.states, index).link_stop:
            # All that is live from here leads round an empty loop.
            depth -= 1
            index, number = link_at(nfa.links, path[depth]).source + 0, path[depth] + 1
            continue
        target = link_at(nfa.links, number).target + 0
        if has_bit(live, target) and seen[target] != cache.walks:
            path[depth] = number
            depth, index, number = depth + 1, target, state_at(nfa.states, target).first_link + 0
        else:
            number += 1
    for step in range(depth):
        slot = state_at(nfa.states, link_at(nfa.links, path[step]).source).slot
        if slot >= 0:
            ints_at(cache.slots)[slot] = at
    return index


@kernel
def _walk(matching: Record, at: int) -> int:
    """Follow the preferred match from a place where the entry is live. Returns its end."""
    cache, nfa = cache_at(matching.cache, 0), nfa_at(matching.nfa, 0)
    index = nfa.state_count - 1
    while True:
        if state_at(nfa.states, index).link_stop:
            state = _state_at(matching, cache, at)
            if state < 0:
                return STOPPED
            index = _move(matching, cache, nfa, index, set_of(cache, state), at)
        if not index:
            return at
        byte = bytes_at(cache.line)[at]
        is_narrow = byte < 0xC0 or takes_byte(nfa, state_at(nfa.states, index).char_class, byte)
        at, index = at + (1 if is_narrow else width_from(byte)), index - 1


@kernel
def begin_trace(matching: Record, line: int, length: int, non_ascii: bool, at: int) -> int:
    """Get ready for `next_by_dfa` from `at` on. Returns 0."""
    return fetch_nfa(matching, non_ascii) or _prepare_walks(matching, line, length, at, length + 1)


@kernel
def next_by_dfa(matching: Record, at: int, afresh: bool) -> tuple[int, int]:
    """The first match from `at` on; with `afresh`, as if the text began there."""
    cache, nfa = cache_at(matching.cache, 0), nfa_at(matching.nfa, 0)
    if afresh and nfa.looks:
        if _state_at(matching, cache, at) < 0:
            return STOPPED, 0
        restate(matching, cache, nfa, at)
    while at <= cache.length:
        state = _state_at(matching, cache, at)
        if state < 0:
            return STOPPED, 0
        if state & 1:
            end = _walk(matching, at)
            return STOPPED if end < 0 else ints_at(cache.slots)[0] + 0, end
        at += 1
    return NO_MATCH, 0


@kernel
def trace_groups(matching: Record, line: int, length: int, non_ascii: bool, start: int, end: int) -> int:
    """Put the groups of a known match in `cache.slots`, and return how many slots there are."""
    failure = fetch_nfa(matching, non_ascii)
    if failure:
        return failure
    nfa = nfa_at(matching.nfa, 0)
    if not nfa.gives_groups:
        return ONLY_PYTHON
    # The preferred match is also the best of those that end no later, so nothing past it need be read.
    failure = _prepare_walks(matching, line, length, start, end + 1)
    if failure:
        return failure
    if not ints_at(cache_at(matching.cache, 0).live)[0] & 1:
        return ONLY_PYTHON  # No match starts there, so there is nothing to walk.
    memset(cache_at(matching.cache, 0).slots, 0, 4 * nfa.slot_count)
    count: int = STOPPED if _walk(matching, start) < 0 else nfa.slot_count
    return count
