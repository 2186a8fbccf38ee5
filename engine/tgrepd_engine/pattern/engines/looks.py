"""Whether an assertion holds at a position, invalid UTF-8 included."""

from tgrepd_engine.pattern.syntax.charsets import WORD
from tgrepd_engine.pattern.syntax.ranges import contains
from tgrepd_engine.pattern.syntax.tree import Edge, Look
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job

_LINE_FEED, _RETURN = b"\n\r"


def width_from(lead: int) -> int:
    """The bytes in a character that starts with this one."""
    return 1 if lead < 0xC0 else 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4


def lead_before(text: bytes, at: int, floor: int) -> int:
    """Where the character that holds the byte before `at` would start."""
    lead = at - 1
    while lead > max(at - 4, floor) and text[lead] & 0xC0 == 0x80:
        lead -= 1
    return lead


def character_at(text: bytes, at: int, end: int) -> str:
    """The character that starts at `at`; empty if the bytes there are not UTF-8."""
    try:
        return text[at : min(at + width_from(text[at]), end)].decode()
    except UnicodeDecodeError:
        return ""


def holds(look: Look, text: bytes, at: int, end: int, job: Job, floor: int = 0) -> bool:
    before = text[at - 1] if at > floor else None
    after = text[at] if at < end else None
    match look.edge:
        case Edge.TEXT_START:
            return before is None
        case Edge.TEXT_END:
            return after is None
        case Edge.LINE_START:
            return before in (None, _LINE_FEED)
        case Edge.LINE_END:
            return after in (None, _LINE_FEED)
        case Edge.CRLF_START:
            return before in (None, _LINE_FEED) or (before == _RETURN and after != _LINE_FEED)
        case Edge.CRLF_END:
            return after in (None, _RETURN) or (after == _LINE_FEED and before != _RETURN)
    lead = lead_before(text, at, floor) if look.unicode else at - 1
    word_before = before is not None and _is_word(text, lead, at, look.unicode, job)
    word_after = after is not None and _is_word(text, at, end, look.unicode, job)
    # An assertion that needs no word character fails beside invalid UTF-8, so it never splits a character.
    match look.edge:
        case Edge.WORD:
            return bool(word_before) != bool(word_after)
        case Edge.NOT_WORD:
            return word_before is not None and word_before == word_after
        case Edge.WORD_START:
            return not word_before and bool(word_after)
        case Edge.WORD_END:
            return bool(word_before) and not word_after
        case Edge.WORD_START_HALF:
            return word_before is False
    return word_after is False


def _is_word(text: bytes, at: int, end: int, is_unicode: bool, job: Job) -> bool | None:
    """None where the bytes are not UTF-8."""
    if text[at] < 0x80 or not is_unicode:
        return bool(WORD.narrow >> text[at] & 1)
    character = character_at(text, at, end)
    if not character:
        return None
    job.spend(costs.UNBOUNDED)
    return contains(WORD.wide, ord(character))
