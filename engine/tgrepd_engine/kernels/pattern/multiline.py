"""Marks the lines that a multiline pattern touches in a whole file. `search.multiline` does so in Python."""

from tgrepd_engine.kernels.machine import Record, bytes_at, kernel, line_end, words_at
from tgrepd_engine.kernels.pattern.layout import NO_MATCH, ONLY_SEARCHER, STOPPED
from tgrepd_engine.kernels.pattern.looks import is_continuation
from tgrepd_engine.kernels.pattern.marks import clear_marks, mark_by_arms, must_be_decoded
from tgrepd_engine.kernels.pattern.records import query_at
from tgrepd_engine.kernels.pattern.spans import begin_matches, next_match


@kernel
def mark_touched_lines(matching: Record, text: int, length: int, marks: int, most: int) -> int:
    """As `marks.mark_matching_lines`, for the first so many matches. After a failure, `marks` is not zeroed.

    An empty match is left to the searcher. With an inverted query, each search resumes at a line's start.
    """
    query = query_at(matching.query, 0)
    if must_be_decoded(query, text, length):
        return ONLY_SEARCHER
    # Most files have no match, and the arms' rarest bytes tell that soonest.
    outcome = mark_by_arms(matching, -1, 0, 0, text, length, marks)
    if outcome <= 0:
        return outcome
    clear_marks(marks, length)
    non_ascii = begin_matches(matching, text, length)
    at, count, marked = 0, 0, -1
    while at < length and count < most:
        if is_continuation(bytes_at(text)[at]):
            return ONLY_SEARCHER
        # ripgrep resumes as if the text began there, so `^` and `\b` can hold.
        start, at = next_match(matching, text, at, length, non_ascii, True)
        if start == NO_MATCH:
            break
        if start < 0 or start == at:
            return STOPPED if start == STOPPED else ONLY_SEARCHER
        while marked < at - 1:
            marked = line_end(text, max(start, marked + 1))
            words_at(marks)[marked >> 6] |= 1 << (marked & 63)
        at, count = marked + 1 if query.invert else at, count + 1
    return min(count, 1)
