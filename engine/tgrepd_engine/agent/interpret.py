"""Finds what a grep meant: the pattern as it stands, or failing that an evident other reading of it."""

import re
from contextlib import suppress

from msgspec.structs import replace

from tgrepd_engine.agent.find import Found
from tgrepd_engine.agent.hints import Hints, hidden_note
from tgrepd_engine.agent.readings import as_plain_text, readings
from tgrepd_engine.agent.target import Target
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import InvalidPattern
from tgrepd_protocol.search import SearchParams

# A paragraph of an error that advises one of ripgrep's flags, which a tool does not have.
_FLAG_ADVICE = re.compile(r"\n\n[^\n]* -[A-Za-z] \(--[^\n]*")


def find_as_meant(params: SearchParams, target: Target, job: Job) -> tuple[Found, list[str]]:
    """The notes say how the pattern was read, what hidden files hold, or why there is nothing."""
    params, notes = _with_valid_conditions(params, job)
    found, more = _find_in_any_reading(params, target, job)
    return found, notes + more


def _with_valid_conditions(params: SearchParams, job: Job) -> tuple[SearchParams, list[str]]:
    """A pattern in `also` or `without` that does not parse is plain text, unless it only lacks a mode."""
    plain = {}
    for pattern in (*params.also, *params.without):
        try:
            compile_pattern(own := replace(params, pattern=pattern), job)
        except InvalidPattern as error:
            if any(reading.is_a_mode for reading in readings(own, parses=False)):
                raise InvalidPattern(f"in also or without: {_FLAG_ADVICE.sub('', str(error))}") from None
            plain[pattern] = as_plain_text(pattern)
    also, without = (
        tuple(plain.get(each, each) for each in given) for given in (params.also, params.without)
    )
    notes = [f"{pattern} is not valid as written, so it was read as plain text." for pattern in plain]
    return replace(params, also=also, without=without), notes


def _find_in_any_reading(params: SearchParams, target: Target, job: Job) -> tuple[Found, list[str]]:
    empty = refusal = None
    try:
        compile_pattern(params, job)
        empty, notes = _find(params, target, job)
        if empty.total or notes:
            return empty, notes
    except InvalidPattern as error:
        refusal = _FLAG_ADVICE.sub("", str(error))
    problem = "is not valid as written" if refusal else "matches nothing as written"
    for how, reading, is_a_mode in readings(params, parses=not refusal):
        with suppress(InvalidPattern):
            compile_pattern(reading, job)
            found, notes = _find(reading, target, job)
            if found.total or notes:
                read = (
                    f"The pattern was read {how}."
                    if is_a_mode
                    else f"The pattern {problem}, so it was read {how}."
                )
                return found, [read, *notes]
            if is_a_mode and empty is None:
                empty = found
    if empty is None:
        hints = Hints(target, job).why_empty(replace(params, pattern=as_plain_text(params.pattern or "")))
        raise InvalidPattern(
            " ".join([f"{refusal}\n\nAs plain text, the pattern has no match either.", *hints])
        )
    return empty, Hints(target, job).why_empty(empty.params)


def _find(params: SearchParams, target: Target, job: Job) -> tuple[Found, list[str]]:
    """One search serves for hidden files and the rest, unless a hidden file turns out to match."""
    if params.hidden:
        return Found(params, target, job), []
    with_hidden = None
    # Outside the workspace, hidden directories can hold far more than was asked for.
    if target.is_inside and not params.follow:
        with_hidden = Found(replace(params, hidden=True), target, job)
        files = [*with_hidden.counts, *(error.file for error in with_hidden.errors)]
        if not any(map(target.may_be_hidden, files)):
            with_hidden.params = params
            return with_hidden, []
    # An ignore file or a glob can let a hidden name in, so only a search can tell which are left out.
    found = Found(params, target, job)
    return found, hidden_note(found, with_hidden or Hints(target, job).search(replace(params, hidden=True)))
