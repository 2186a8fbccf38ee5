"""ripgrep's outputs, as formats for the format kernel. `FORMATS` has a row for each mode."""

from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from tgrepd_engine.kernels.output.layout import ONLY_MATCHES, PER_MATCH, WHOLE
from tgrepd_engine.output.programs import (
    Format,
    Part,
    base64,
    each_span,
    if_set,
    if_utf8,
    number,
    quoted,
    text,
)
from tgrepd_engine.ripgrep.colors import PLAIN, RESET, ColorSpec, Palette, make_palette
from tgrepd_engine.ripgrep.hyperlinks import Link
from tgrepd_engine.ripgrep.options import Options

LINK_BEGINS, LINK_ENDS = b"\x1b]8;;", b"\x1b\\"
NUL_FOUND: list[Part] = [b' (found "\\0" byte around offset ', number("nul_offset"), b")\n"]
# One file's time is not taken, since its blocks are searched among those of others.
NO_TIME = b'{"secs":0,"nanos":0,"human":"0.000000s"}'


class Style(NamedTuple):
    """All that a format depends on. But for the last few, these are fields of `Options`."""

    color: str
    colors: tuple[ColorSpec, ...]
    hyperlink: Link
    with_filename: bool
    heading: bool
    line_number: bool
    column: bool
    byte_offset: bool
    null: bool
    vimgrep: bool
    only_matching: bool
    trim: bool
    max_columns: int
    max_columns_preview: bool
    crlf: bool
    null_data: bool
    include_zero: bool
    context_separator: bytes | None
    field_context_separator: bytes
    field_match_separator: bytes
    has_context: bool
    replaces: bool
    is_multiline: bool

    @property
    def palette(self) -> Palette:
        return make_palette(self.colors) if self.color == "always" else PLAIN

    @property
    def line_end(self) -> bytes:
        return b"\0" if self.null_data else b"\r\n" if self.crlf else b"\n"

    @property
    def path_end(self) -> bytes:
        return b"\0" if self.null else self.line_end


_OF_OPTIONS = attrgetter(*Style._fields[:-3])


def style_of(options: Options, *, is_multiline: bool) -> Style:
    has_context = bool(options.before_context or options.after_context)
    return Style._make((*_OF_OPTIONS(options), has_context, options.replace is not None, is_multiline))


def _linked(
    style: Style, parts: list[Part], *, has_line: bool = False, has_column: bool = False
) -> list[Part]:
    if not style.hyperlink:
        return parts
    values: dict[str, Part] = {
        "path": text("link"),
        "line": number("line_number") if has_line else b"1",
        "column": number("column") if has_column else b"1",
    }
    url = [values[part] if isinstance(part, str) else part for part in style.hyperlink]
    return [
        if_set("has_link", [LINK_BEGINS, *url, LINK_ENDS]),
        *parts,
        if_set("has_link", [LINK_BEGINS + LINK_ENDS]),
    ]


def _path(style: Style) -> list[Part]:
    return [style.palette.path, text("path"), style.palette.reset]


def _fields(style: Style, separator: bytes, *, has_column: bool) -> list[Part]:
    """`path:number:column:offset:`, or as much of it as is asked for."""
    palette = style.palette
    parts, pending = [], b""
    if style.with_filename and not style.heading:
        parts, pending = _path(style), b"\0" if style.null else separator
    for is_shown, paint, field in (
        (style.line_number, palette.line, "line_number"),
        (style.column and has_column, palette.column, "column"),
        (style.byte_offset, palette.column, "offset"),
    ):
        if is_shown:
            parts, pending = [*parts, pending, paint, number(field), palette.reset], separator
    if style.with_filename and ("line" in style.hyperlink or not style.heading):
        parts = _linked(style, parts, has_line=style.line_number, has_column=has_column)
    return [*parts, pending]


def _line_start(style: Style, separator: bytes) -> list[Part]:
    with_column, without = (_fields(style, separator, has_column=each) for each in (True, False))
    return without if with_column == without else [if_set("column", with_column, without)]


def _lines(style: Style) -> Format:
    palette, line_end = style.palette, style.line_end
    has_gaps = style.has_context and style.context_separator is not None
    gap: list[Part] = [style.context_separator or b"", line_end] if has_gaps else []
    path = _linked(style, _path(style)) if style.with_filename else []
    omitted: list[Part] = [b"[Omitted long ", if_set("is_context", [b"context"], [b"matching"]), b" line]"]
    if not style.only_matching:
        omitted = [
            if_set("span_count", [b"[Omitted long line with ", number("span_count"), b" matches]"], omitted)
        ]
    left_out: list[Part] = [number("matches_left_out"), b" more match", if_set("is_plural", [b"es"])]
    notice = if_set(
        "is_cut", [b"WARNING: stopped searching binary file after match"], [b"binary file matches"]
    )
    blanks = set(b" \t\n\v\f\r") - set(line_end) if style.trim else set()
    return Format(
        {
            "on_first_line": [
                if_set("written_before", [line_end] if style.heading else gap),
                *([*path, style.path_end] if path and style.heading else []),
            ],
            "on_gap": gap,
            "on_match": _line_start(style, style.field_match_separator),
            "on_context": _line_start(style, style.field_context_separator),
            "on_binary": [*path, b": " if path else b"", notice, *NUL_FOUND],
            "line_end": [line_end],
            "paint_match": [palette.match],
            "paint_line": [b"" if palette.highlight == RESET else palette.highlight],
            "unpaint": [palette.reset],
            "on_omitted": omitted,
            "on_preview": [b" [... ", if_set("span_count", left_out, [b"omitted end of long line"]), b"]"],
        },
        prints_text=True,
        repeat=ONLY_MATCHES if style.only_matching else PER_MATCH if style.vimgrep else WHOLE,
        is_multiline=style.is_multiline,
        rewrites_lines=style.replaces,
        paints_matches=paints_matches(style),
        max_columns=style.max_columns,
        previews=style.max_columns_preview,
        blanks=sum(1 << blank for blank in blanks),
        terminator=line_end[-1],
        crlf=style.crlf,
    )


def paints_matches(style: Style) -> bool:
    return style.palette.match not in (b"", RESET)


def _data(field: str) -> list[Part]:
    return [b'{"', if_utf8(field, [b'text":"', quoted(field)], [b'bytes":"', base64(field)]), b'"}']


def _json(style: Style) -> Format:
    def message(kind: bytes, *rest: Part) -> list[Part]:
        return [b'{"type":"%b","data":{"path":' % kind, *_data("path"), *rest, b"}}\n"]

    submatch: list[Part] = [
        *(b'{"match":', *_data("match")),
        *([b',"replacement":', *_data("replacement")] if style.replaces else []),
        *(b',"start":', number("match_start_offset"), b',"end":', number("match_end_offset"), b"}"),
    ]
    line: list[Part] = [
        *(b',"lines":', *_data("line")),
        *(b',"line_number":', number("line_number") if style.line_number else b"null"),
        *(b',"absolute_offset":', number("offset"), b',"submatches":[', each_span("line", *submatch), b"]"),
    ]
    end: list[Part] = [
        *(b',"binary_offset":', if_set("is_binary", [number("nul_offset")], [b"null"])),
        *(
            b',"stats":{"elapsed":%b,"searches":1,"searches_with_match":' % NO_TIME,
            if_set("matched_lines", [b"1"], [b"0"]),
        ),
        *(b',"bytes_searched":', number("bytes_searched"), b',"bytes_printed":', number("bytes_printed")),
        *(b',"matched_lines":', number("matched_lines"), b',"matches":', number("matches"), b"}"),
    ]
    return Format(
        {
            "on_first_line": message(b"begin"),
            "on_match": message(b"match", *line),
            "on_context": message(b"context", *line),
            "on_file_end": [if_set("has_lines", message(b"end", *end))],
        }
    )


def _for_each_file(*parts: Part) -> Format:
    """A count that ends at a NUL would mislead, so such a file is left out."""
    return Format({"on_file_end": [if_set("is_cut", [], list(parts))]})


def _counts(style: Style, field: str) -> Format:
    path = [*_linked(style, _path(style)), b"\0" if style.null else b":"] if style.with_filename else []
    row = [*path, number(field), style.line_end]
    return _for_each_file(*(row if style.include_zero else [if_set(field, row)]))


def _path_line(style: Style) -> list[Part]:
    return [*_linked(style, _path(style)), style.path_end]


FORMATS: dict[str, Callable[[Style], Format]] = {
    "lines": _lines,
    "json": _json,
    # A multiline search counts matches even for -c.
    "count": lambda style: _counts(style, "matches" if style.is_multiline else "matched_lines"),
    "count-matches": lambda style: _counts(style, "matches"),
    "with-matches": lambda style: _for_each_file(if_set("matched_lines", _path_line(style))),
    "without-match": lambda style: _for_each_file(if_set("matched_lines", [], _path_line(style))),
    "files": lambda style: _for_each_file(*_path_line(style._replace(crlf=False, null_data=False))),
    "quiet": lambda style: Format({}),
}


@lru_cache(maxsize=64)
def format_for(mode: str, style: Style) -> Format:
    return FORMATS[mode](style)
