"""The compiled format kernel against the same source interpreted, whose primitives are library calls."""

import ctypes
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.guard_pages import guarded, in_child
from tgrepd_engine.kernels.layout import MARGIN
from tgrepd_engine.kernels.output import calls
from tgrepd_engine.kernels.output.layout import Printer
from tgrepd_engine.kernels.search.layout import CONTEXT, ENDS, File
from tgrepd_engine.output.rows import row_format
from tgrepd_engine.output.writer import Callback, Writer
from tgrepd_engine.ripgrep.formats import format_for, style_of
from tgrepd_engine.ripgrep.parse import parse
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search.hits import Gathering
from tgrepd_platform.memory import address
from tgrepd_protocol.errors import Cancelled

COMMANDS = [
    "--json -n -rX",
    "-Hnb --column -C1 --trim --crlf",
    "-Hpo -rX",
    "-Hp -M7 --max-columns-preview --colors=highlight:bg:blue",
    "-H --vimgrep --column -M70",
    "-Hc",
]


def ripgrep_format(command, multiline=False):
    options = parse(shlex.split(command))
    return format_for(options.mode, style_of(options, is_multiline=multiline))


FORMATS = [
    *(ripgrep_format(command, multiline) for command in COMMANDS for multiline in (False, True)),
    *(
        row_format(only_matching=only, replaces=only, max_line_bytes=width, terminator=b"\n", placed=only)
        for only, width in [(False, 0), (True, 0), (False, 9)]
    ),
]
PIECES = [
    b"a",
    b" ",
    b"\n",
    b"\r\n",
    b'"',
    b"\\",
    b"x" * 61,
    "é→😀".encode(),
    b"\xed\xa0\x80",
    b"\xf0\x9f\x98",
]
texts = st.lists(st.sampled_from(PIECES) | st.binary(min_size=1, max_size=3), min_size=1, max_size=12).map(
    b"".join
)
lines = st.tuples(texts, st.lists(st.floats(0, 1), max_size=6), st.sampled_from([0, 0, CONTEXT]))
files = st.lists(st.tuples(texts, st.lists(lines, max_size=3)), max_size=3)


def hits_of(files):
    gathering = Gathering()
    for path, lines in files:
        for number, (text, shares, flags) in enumerate(lines):
            edges = sorted(round(share * len(text)) for share in shares)
            for start, end in zip(edges[::2], edges[1::2], strict=False):
                gathering.add_span(start, end, path[:start])
            gathering.add_line(text, 10**number * 99, 1000 * number, len(edges) // 2, flags)
        gathering.add_file(File(flags=ENDS, matched_lines=len(lines)), path)
    return gathering.hits()


def written(format, hits, *, compiled):
    job, pieces = Job(), []
    job.has_kernels = compiled
    Writer(format, job).write(hits, pieces.append)
    return b"".join(pieces)


@settings(max_examples=250)
@given(files, st.sampled_from(FORMATS))
def test_compiled_and_interpreted_write_the_same(files, format):
    hits = hits_of(files)
    assert written(format, hits, compiled=True) == written(format, hits, compiled=False)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_long_line_is_written_in_pieces(compiled):
    job, pieces = Job(), []
    job.has_kernels = compiled
    hits = hits_of([(b"f", [(b"x" * 100_000 + b"\n", [at / 100 for at in range(100)], 0)])])
    Writer(ripgrep_format("--vimgrep"), job).write(hits, pieces.append)
    assert sum(map(len, pieces)) == 50 * 100_001
    assert max(map(len, pieces)) < 400_000


@pytest.mark.parametrize("compiled", [False, True])
def test_an_error_in_sending_stops_the_kernel(compiled):
    job, pieces = Job(), []
    job.has_kernels = compiled

    def send(piece):
        pieces.append(piece)
        raise Cancelled("stop")

    with pytest.raises(Cancelled):
        Writer(ripgrep_format(""), job).write(hits_of([(b"f", [(b"x" * 500_000, [], 0)] * 4)]), send)
    assert len(pieces) == 1


@pytest.mark.parametrize("room", [1, 63, 64, 1000])
def test_it_stays_within_its_room(room):
    hits = hits_of([(b"caf\xe9", [(b"".join(PIECES) * 3 + bytes(range(256)), [0, 0.1, 0.5, 1], 0)] * 2)])
    formats = [format for format in FORMATS if not format.template.previews]
    expected = [written(format, hits, compiled=True) for format in formats]

    def check():
        text, spans, replacements, files, lines = map(
            guarded, (hits.text, hits.spans, hits.replacements, hits.files, hits.lines)
        )
        output, work = guarded(room + MARGIN), guarded(len(hits.spans) + len(hits.text))
        for format, whole in zip(formats, expected, strict=True):
            printer, pieces = Printer.from_buffer_copy(format.template), []

            def flush(*_, printer=printer, pieces=pieces):
                pieces.append(bytes(output[: printer.used]))
                printer.flushed, printer.used = printer.flushed + printer.used, 0
                return 0

            callback = Callback(flush)
            printer.address, printer.output, printer.room = ctypes.addressof(printer), address(output), room
            printer.callback = ctypes.cast(callback, ctypes.c_void_p).value
            printer.text, printer.spans, printer.replacements = map(address, (text, spans, replacements))
            printer.work_spans, printer.work = address(work), address(work) + len(hits.spans)
            calls.write_hits(printer, address(files), hits.file_count, address(lines), 0, hits.line_count)
            flush()
            assert b"".join(pieces) == whole

    in_child(check)
