"""Lines as the JSON of `tgrepd_protocol.search.Row`. Each row has a comma ahead of it."""

from functools import lru_cache
from itertools import islice

from tgrepd_engine.kernels.output.layout import ONLY_MATCHES, WHOLE
from tgrepd_engine.kernels.search.layout import File
from tgrepd_engine.output.programs import (
    Format,
    Part,
    base64,
    each_span,
    if_set,
    if_utf8,
    number,
    quoted,
    sequence,
)
from tgrepd_engine.search.hits import FILE_BYTES, Gathering, Hits
from tgrepd_engine.text.lines import each_line
from tgrepd_protocol.search import Row

# No string in a row can hold this, since its quotes would be escaped.
ROW_START = b',{"type":"'


class PlacedRow(Row, gc=False):
    """With where its line starts in the file's text, if that is known."""

    offset: int = -1


def _row(kind: bytes, placed: bool) -> list[Part]:
    return [
        *(ROW_START + kind + b'","file":"', quoted("path"), b'","line":', number("line_number")),
        *(b',"content":"', quoted("content"), b'","spans":['),
        each_span("content", b"[", number("match_start_offset"), b",", number("match_end_offset"), b"]"),
        b"]",
        if_utf8("path", [], [b',"file_b64":"', base64("path"), b'"']),
        if_utf8("content", [], [b',"content_b64":"', base64("content"), b'"']),
        if_set("clipped", [b',"clipped":[', number("clipped_before"), b",", number("clipped_after"), b"]"]),
        sequence(b',"offset":', number("offset")) if placed else [],
        b"}",
    ]


@lru_cache(maxsize=16)
def row_format(
    *, only_matching: bool, replaces: bool, max_line_bytes: int, terminator: bytes, placed: bool
) -> Format:
    return Format(
        {"on_match": _row(b"match", placed), "on_context": _row(b"context", placed)},
        repeat=ONLY_MATCHES if only_matching else WHOLE,
        rewrites_lines=replaces,
        max_columns=max_line_bytes,
        terminator=ord(terminator),
        crlf=terminator == b"\n",
    )


def in_single_lines(hits: Hits, terminator: bytes, most: int | None) -> Hits:
    """Multiline matches cut into lines, each with its share of the spans. A file keeps `most` lines."""
    gathering, text, spans = Gathering(), bytes(hits.text), memoryview(hits.spans).cast("i")
    columns = map(hits.of_lines, ("number", "offset", "start", "end", "first_span", "span_stop", "flags"))
    rows = zip(*columns, strict=True)
    for index, path in enumerate(hits.paths()):
        file = File.from_buffer_copy(hits.files, index * FILE_BYTES)
        for first_number, offset, start, end, first, stop, flags in islice(rows, file.line_count):
            for line_number, (low, high) in enumerate(each_line(text, start, end, terminator), first_number):
                if gathering.unfiled_lines == most:
                    break
                while first < stop and start + spans[2 * first + 1] <= low > start + spans[2 * first]:
                    first += 1
                last, shift = first, start - low
                while last < stop and start + spans[2 * last] < high:
                    gathering.add_span(max(spans[2 * last] + shift, 0), spans[2 * last + 1] + shift)
                    last += 1
                gathering.add_line(text[low:high], line_number, offset - shift, last - first, flags)
        gathering.add_file(file, path)
    return gathering.hits(hits.total)
