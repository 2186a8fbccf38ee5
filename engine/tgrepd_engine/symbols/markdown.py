"""Markdown's headings. Each spans its section, up to the next heading of its level or above."""

import re

from tgrepd_engine.symbols.symbol import Symbol, spelling

_FRONT_MATTER = re.compile(rb"\n---\r?\n.*?\n---(?=\r?\n)", re.DOTALL)
_MARK = re.compile(
    rb"\n {0,3}(?:(?P<fence>```+(?![^\n]*`)|~~~+)|(?P<hashes>#{1,6})[ \t]|(?P<rule>=+|-{2,})(?=[ \t\r]*$))"
    rb"(?P<rest>[^\n]*)",
    re.MULTILINE,
)


def headings(text: bytes) -> list[Symbol]:
    text = b"\n" + text
    found: list[Symbol] = []
    open_sections: list[tuple[int, Symbol]] = []
    fence, line, counted, previous_end = b"", 0, 0, 0
    last_line = text.count(b"\n", 0, len(text) - 1)
    front = _FRONT_MATTER.match(text)
    for mark in _MARK.finditer(text, front.end() if front else 0):
        follows_a_mark, previous_end = mark.start() == previous_end, mark.end()
        if fence:
            if (mark["fence"] or b"").startswith(fence) and not mark["rest"].strip():
                fence = b""
            continue
        if fence := mark["fence"] or b"":
            continue
        line += text.count(b"\n", counted, mark.start() + 1)
        counted = mark.start() + 1
        if mark["hashes"]:
            level, first, title = len(mark["hashes"]), line, mark["rest"].strip()
            if (unclosed := title.rstrip(b"#")).endswith(b" "):
                title = unclosed
        else:
            level, first = 1 + mark["rule"].startswith(b"-"), line - 1
            title = b"" if follows_a_mark else text[text.rfind(b"\n", 0, mark.start()) + 1 : mark.start()]
        if name := spelling(title.strip()):
            while open_sections and open_sections[-1][0] >= level:
                open_sections.pop()[1].last = first - 1
            found.append(Symbol("heading", name, first, first, last_line, len(open_sections)))
            open_sections.append((level, found[-1]))
    return found
