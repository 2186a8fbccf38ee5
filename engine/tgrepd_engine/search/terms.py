"""What the search kernel is asked to do for a request, and what it must leave to the searcher."""

from tgrepd_engine.kernels.search.layout import LINES, PRESENCE, Terms
from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.pattern.syntax.measure import needs_ascii
from tgrepd_engine.runtime.costs import UNLIMITED
from tgrepd_engine.search.hits import Wants
from tgrepd_engine.text.reader import is_utf16
from tgrepd_protocol.search import SearchParams


def kernels_serve(params: SearchParams, matcher: Matcher, wants: Wants) -> bool:
    """Not where a file that they find nothing in may still have something to show."""
    if params.passthru:
        # ripgrep then judges a line's bare line feed too under --crlf, and selects more with -v -m.
        selects_otherwise = params.crlf or (
            params.invert_match and (params.max_count or params.stop_on_nonmatch)
        )
        if selects_otherwise and not matcher.multiline:
            return False
        if wants.detail == LINES and (matcher.multiline or params.null_data or params.stop_on_nonmatch):
            return False
    # Read as UTF-16, a file with no NUL has no ASCII in it. That is all that the kernels can tell.
    return (
        params.encoding == "auto"
        or not is_utf16(params.encoding)
        or (needs_ascii(matcher.tree) and not (params.invert_match or params.passthru))
    )


def searches_whole_files(params: SearchParams, matcher: Matcher) -> bool:
    """For multiline matches, or under `--null-data`, where a file that has no NUL is one line."""
    if not params.null_data:
        return matcher.multiline
    # With these the kernels can take a line's edges otherwise than ripgrep does.
    return not (matcher.multiline or matcher.is_pcre2 or params.crlf)


def terms_for(params: SearchParams, matcher: Matcher, wants: Wants, *, explicit: bool) -> Terms:
    """All but which files. `explicit` ones were named by the caller."""
    max_count = 1 if wants.detail == PRESENCE else params.max_count
    most = UNLIMITED if max_count is None else min(max_count, UNLIMITED)
    is_whole, passthru = searches_whole_files(params, matcher), params.passthru and wants.detail == LINES
    stops_at_nonmatch = params.stop_on_nonmatch and not is_whole
    # The line at which `--stop-on-nonmatch` stops is the last that can be context.
    after = min(params.after_context, 1 if stops_at_nonmatch else UNLIMITED)
    # The index holds a binary file only up to its first NUL, which is enough unless more is searched.
    reads_past_nul = params.text or params.null_data or params.binary or params.encoding != "auto" or explicit
    return Terms(
        invert=params.invert_match and not params.null_data,
        max_count=UNLIMITED if is_whole else most,
        has_max_count=max_count is not None,
        is_multiline=is_whole,
        is_one_line=params.null_data,
        most_matches=1 if params.null_data else UNLIMITED if params.invert_match else most,
        before=min(params.before_context, UNLIMITED),
        after=UNLIMITED if passthru else after,
        passthru=passthru,
        replaces=wants.spans and params.replace is not None,
        lines_per_file=1 if wants.first_line_only else UNLIMITED,
        picks_files=_needs_the_searcher(params, matcher),
        stops_at_nonmatch=stops_at_nonmatch,
        crlf=params.crlf,
        drops_mark=params.encoding == "auto",
        skips_binary=not (reads_past_nul or wants.every_file),
        nul_is_text=params.text and params.encoding == "auto" and not params.null_data,
    )


def _needs_the_searcher(params: SearchParams, matcher: Matcher) -> bool:
    """For each file that has a selected line."""
    if params.null_data:
        return False
    has_context = params.before_context or params.after_context
    if matcher.multiline:
        # These look further back than a resumed search can, or judge lines of context alone.
        return matcher.isolates_lines or bool(params.max_count and (has_context or params.invert_match))
    # With these, ripgrep's answer depends on where its buffers end.
    if params.stop_on_nonmatch and (params.invert_match or params.crlf or (has_context and params.max_count)):
        return True
    return bool(params.invert_match and params.max_count and params.after_context)
