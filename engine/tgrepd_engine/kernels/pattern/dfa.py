"""A lazy DFA that reads a line from right to left.

Its state at a place is the set of an NFA's states that are live there: those from which the rest of the
line can reach a match. So a match starts wherever the entry is live, and `trace` finds its end and groups.

A state is named by the offset of its row in `cache.rows`, plus one if the entry is live. 0 names none, and
the first row is the empty set. Places that the NFA cannot tell apart share a column, which is given out
when one is first met. Places that have no column, such as those beside non-ASCII bytes, go through `memo`.
"""

from tgrepd_engine.kernels.layout import LINE_FEED, RETURN
from tgrepd_engine.kernels.machine import (
    Record,
    bytes_at,
    ints_at,
    kernel,
    memmove,
    memset,
    shorts_at,
    words_at,
)
from tgrepd_engine.kernels.pattern.layout import (
    BYTE_KINDS,
    BYTE_WORK,
    CACHE_BYTES,
    COLUMNS,
    LINK_WORK,
    MEMO_SLOTS,
    MOST_ROWS,
    NO_BYTE,
    TABLE_SLOTS,
)
from tgrepd_engine.kernels.pattern.looks import (
    has_bit,
    in_ranges,
    is_word_byte,
    looks_at,
    wide_character,
    width_from,
)
from tgrepd_engine.kernels.pattern.records import behind_at, class_at, link_at

ROW_BYTES, COLUMN_BYTES, TABLE_BYTES, MEMO_BYTES = (
    CACHE_BYTES[part] for part in ("rows", "columns", "table", "memo")
)
# Where each kind of preceding byte has its columns. The last kind tells too little to have any.
OTHER, AFTER_WORD, AFTER_RETURN, AFTER_LINE_FEED, AT_START, UNSPECIFIC = (
    kind * (NO_BYTE + 1) for kind in range(BYTE_KINDS)
)
# No transition is stored in this column, which is the last: a name may lie one past the start of its row.
NO_COLUMN = COLUMNS - 2
MULTIPLIER = 0x2545F4914F6CDD1D
HASH_SHIFT = 40


@kernel
def set_of(cache: Record, state: int) -> int:
    """The address of a state's set."""
    address: int = cache.rows + 4 * ((state & ~1) + COLUMNS)
    return address


@kernel
def _forget(cache: Record) -> None:
    memset(cache.table, 0, TABLE_BYTES)
    memset(cache.memo, 0, MEMO_BYTES)
    memset(cache.rows + 4 * cache.stride, 0, 4 * cache.stride)
    cache.used = 2 * cache.stride


@kernel
def adopt(cache: Record, nfa: Record) -> None:
    """Begin a new DFA, unless the cache holds this NFA's."""
    if cache.serial == nfa.serial:
        return
    cache.serial, cache.stride, cache.column_count = nfa.serial, COLUMNS + 2 * nfa.words, 1
    rows = min(ROW_BYTES // (4 * cache.stride), MOST_ROWS)
    cache.room, cache.window = rows * cache.stride, rows // 4
    _forget(cache)
    memset(cache.columns, 0, COLUMN_BYTES)
    kinds = shorts_at(cache.kinds)
    for byte in range(NO_BYTE):
        kinds[byte] = UNSPECIFIC if byte >= 0x80 else AFTER_WORD if is_word_byte(byte) else OTHER
    kinds[RETURN], kinds[LINE_FEED], kinds[NO_BYTE] = AFTER_RETURN, AFTER_LINE_FEED, AT_START
    for number in range(nfa.behind_count):
        for byte in range(NO_BYTE):
            if has_bit(behind_at(nfa.behinds, number).sets, byte):
                kinds[byte] = UNSPECIFIC


@kernel
def takes_byte(nfa: Record, number: int, byte: int) -> bool:
    takes: bool = byte < NO_BYTE and class_at(nfa.classes, number).narrow[byte >> 6] >> (byte & 63) & 1 != 0
    return takes


@kernel
def _column(cache: Record, nfa: Record, looks: int, byte: int) -> int:
    """The column for a byte where these assertions hold, or NO_COLUMN if all are taken."""
    keys = words_at(cache.column_keys)
    for column in range(1, cache.column_count):
        same = keys[column] >> 16 == looks
        for number in range(nfa.class_count if same else 0):
            if takes_byte(nfa, number, byte) != takes_byte(nfa, number, keys[column] & 0xFFFF):
                same = False
                break
        if same:
            return column
    if cache.column_count == NO_COLUMN:
        return NO_COLUMN
    keys[cache.column_count] = looks << 16 | byte
    cache.column_count += 1
    last: int = cache.column_count - 1
    return last


@kernel
def _add_takers(target: int, takers: int, following: int, words: int) -> None:
    """A state that takes a character is live if the state before it is live past that character."""
    carry = 0
    for word in range(words):
        live = words_at(following)[word]
        words_at(target)[word] |= (live << 1 | carry) & words_at(takers)[word]
        carry = live >> 63 & 1


@kernel
def _close(nfa: Record, live: int, looks: int) -> int:
    """Add every state that leads to a live one without taking a character. Returns the links tried."""
    number = tried = 0
    changed = False
    while number < nfa.link_count:
        link = link_at(nfa.links, number)
        number, tried = number + 1, tried + 1
        if not has_bit(live, link.source) and has_bit(live, link.target) and not link.looks & ~looks:
            # A look-ahead's own states come before it, and must be settled before they are consulted.
            if link.ahead and changed:
                number, changed = 0, False
                continue
            if has_bit(live, link.ahead) if link.ahead >= 0 else not has_bit(live, ~link.ahead):
                words_at(live)[link.source >> 6] |= 1 << (link.source & 63)
                changed = True
        if number == nfa.link_count and changed:
            number, changed = 0, False
    return tried


@kernel
def _name_spare_set(cache: Record, nfa: Record) -> int:
    """The state whose set is the one in the first unused row, which it takes if it is new."""
    new, table = set_of(cache, cache.used), ints_at(cache.table)
    mixed = 0
    for word in range(nfa.words):
        mixed = (mixed ^ mixed >> 32 ^ words_at(new)[word]) * MULTIPLIER
    slot = (mixed ^ mixed >> 32) * MULTIPLIER >> HASH_SHIFT & TABLE_SLOTS - 1
    while table[slot]:
        old, differing = set_of(cache, table[slot]), 0
        for word in range(nfa.words):
            differing |= words_at(old)[word] ^ words_at(new)[word]
        if not differing:
            known: int = table[slot] + 0
            return known
        slot = slot + 1 & TABLE_SLOTS - 1
    state: int = cache.used + has_bit(new, nfa.state_count - 1)
    memset(cache.rows + 4 * cache.used, 0, 4 * COLUMNS)
    table[slot] = state
    cache.used += cache.stride
    return state


@kernel
def _work_out(
    matching: Record, cache: Record, nfa: Record, looks: int, byte: int, code: int, after: int, past: int
) -> int:
    """The state at a byte, from the state `after` it and the one `past` its character `code`."""
    new, words = set_of(cache, cache.used), nfa.words
    memset(new, 0, 8 * words)
    words_at(new)[0] = 1
    for number in range(nfa.class_count):
        members = class_at(nfa.classes, number)
        if takes_byte(nfa, number, byte):
            _add_takers(new, members.takers, set_of(cache, after), words)
        if code and in_ranges(members.ranges, members.range_count, code):
            _add_takers(new, members.takers, set_of(cache, past), words)
    matching.work += LINK_WORK * (_close(nfa, new, looks) + nfa.class_count + words + COLUMNS)
    return _name_spare_set(cache, nfa)


@kernel
def _step(matching: Record, cache: Record, nfa: Record, at: int, symbol: int, floor: int) -> int:
    """The state at a place, where the rows do not say, in the text from `floor` on.

    `symbol` is the place's index in `cache.columns`.
    """
    live, columns, rows = ints_at(cache.live - 4 * cache.low), bytes_at(cache.columns), ints_at(cache.rows)
    after, byte = live[at + 1] + 0, symbol % (NO_BYTE + 1)
    looks = looks_at(nfa, cache.line + floor, at - floor, cache.length - floor, cache.end_byte)
    is_ascii = byte & 0x80 == 0
    if is_ascii and symbol < UNSPECIFIC and not columns[symbol]:
        columns[symbol] = _column(cache, nfa, looks, byte)
    if 0 < columns[symbol] < NO_COLUMN:
        cell = after + columns[symbol]
        if not rows[cell]:
            rows[cell] = _work_out(matching, cache, nfa, looks, byte, 0, after, after)
        state: int = rows[cell] + 0
        return state
    matching.work += 4 * BYTE_WORK
    code = 0 if is_ascii else wide_character(cache.line, at, cache.length)
    past = live[at + width_from(byte)] + 0 if code else after
    states, place = after << 32 | past, looks << 32 | code << 9 | byte
    slot = (states * MULTIPLIER ^ place) * MULTIPLIER >> HASH_SHIFT & MEMO_SLOTS - 1
    memo = words_at(cache.memo + 24 * slot)
    if memo[0] != states or memo[1] != place:
        memo[0], memo[1] = states, place
        memo[2] = _work_out(matching, cache, nfa, looks, byte, code, after, past)
    remembered: int = memo[2]
    return remembered


@kernel
def restate(matching: Record, cache: Record, nfa: Record, at: int) -> None:
    """Make the state at a place in the window what it would be if the text began there."""
    state = _step(matching, cache, nfa, at, AT_START + bytes_at(cache.line)[at], at)
    ints_at(cache.live)[at - cache.low] = state


@kernel
def read_window(matching: Record, cache: Record, nfa: Record, seed: int, to_first_match: bool) -> bool:
    """Put the state at each place from `cache.low` to `cache.high` in `cache.live`.

    `seed` is the address of the set at `high`, outside the rows, or 0 for the empty one. With
    `to_first_match` it stops where the entry is live, and returns whether it did.
    """
    low, high, length, end_byte = cache.low, cache.high, cache.length, cache.end_byte
    # Each place adds at most one state, and one if it is `restated`, so no name changes within a window.
    if cache.used + 2 * (high - low + 1) * cache.stride > cache.room:
        _forget(cache)
    state = cache.stride
    live = ints_at(cache.live - 4 * low)
    live[high + 1] = live[high + 2] = live[high + 3] = state
    if seed:
        memmove(set_of(cache, cache.used), seed, 8 * nfa.words)
        state = _name_spare_set(cache, nfa)
    live[high] = state
    matching.work += BYTE_WORK * (high - low)
    data, kinds = bytes_at(cache.line), shorts_at(cache.kinds)
    rows, columns = ints_at(cache.rows), bytes_at(cache.columns)
    byte = data[high - 1] + 0 if high <= length else end_byte
    for at in range(high - 1, low - 1, -1):
        before = data[at - 1] + 0 if at else NO_BYTE
        symbol = kinds[before] + byte
        state = rows[state + columns[symbol]] + 0
        if not state:
            state = _step(matching, cache, nfa, at, symbol, 0)
        if to_first_match and state & 1:
            return True
        live[at], byte = state, before
    return False
