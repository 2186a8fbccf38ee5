"""The command's consumer, which prints hits, and its account of errors and totals."""

import os
from functools import partial

import msgspec

from tgrepd_engine.files.problems import Problems
from tgrepd_engine.kernels.search.layout import COUNTS, ENDS, LINES, PRESENCE, File
from tgrepd_engine.output.writer import Writer
from tgrepd_engine.ripgrep.formats import format_for, style_of
from tgrepd_engine.ripgrep.hyperlinks import link_path
from tgrepd_engine.ripgrep.options import Options
from tgrepd_engine.ripgrep.output import Output
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search.hits import Gathering, Hits, Wants

NANOSECONDS = 1_000_000_000


class Messages(Problems):
    def __init__(self, options: Options, output: Output) -> None:
        self._options, self._output = options, output
        self.errored = False

    def failed(self, path: bytes, message: str) -> None:
        self.errored = True
        if not self._options.no_messages:
            self._output.message(message, path)

    def warned(self, path: bytes, message: str) -> None:
        if not (self._options.no_messages or self._options.no_ignore_messages):
            self._output.message(message, path)


class Printing:
    def __init__(self, options: Options, output: Output, job: Job, *, is_multiline: bool = False) -> None:
        self._options, self._output, self._job = options, output, job
        mode = options.mode
        self._format = format_for(
            "quiet" if options.quiet else mode, style_of(options, is_multiline=is_multiline)
        )
        self._writer = Writer(self._format, job)
        self.has_statistics = options.stats or mode == "json"
        self._prints_lines = mode in ("lines", "json") and not options.quiet
        prints_counts = mode in ("count", "count-matches") and not options.quiet
        if self._prints_lines:
            by_match = (
                options.column or options.vimgrep or options.only_matching or options.replace is not None
            )
            spans = by_match or self._format.template.paints_matches
        else:
            spans = prints_counts and (mode == "count-matches" or is_multiline)
        self._wants = Wants(
            LINES if self._prints_lines else COUNTS if prints_counts or self.has_statistics else PRESENCE,
            spans=bool(spans or self.has_statistics),
            every_file=mode == "without-match" or (prints_counts and options.include_zero),
            hides_binary=self._prints_lines and mode == "lines",
            sizes=self.has_statistics,
            stops_early=options.quiet and not self.has_statistics,
        )

    @property
    def found(self) -> bool:
        """Whether to exit as for a match. A summary takes a file that a NUL cut short as having none."""
        totals = self._writer.printer
        if self._options.mode == "without-match":
            return bool(totals.files_ended > totals.files_with_whole_match)
        return bool(totals.files_with_any_match if self._prints_lines else totals.files_with_whole_match)

    def wants(self) -> Wants:
        return self._wants

    def take(self, hits: Hits) -> bool:
        options = self._options
        if options.hyperlink:
            hits = hits.respelled(partial(link_path, os.fsencode(options.cwd or "")), "link")
        if options.path_separator and options.mode != "json":
            hits = hits.respelled(lambda path: path.replace(b"/", options.path_separator))
        self._job.matches += hits.total
        self._writer.write(hits, self._output.add)
        self._output.end_batch()
        return not (self._wants.stops_early and self.found)

    def print_paths(self, paths: list[bytes]) -> None:
        options = self._options
        if options.color != "always" and options.path_separator in (b"", b"/"):
            # Nothing to format, and joining is many times faster than making hits in Python.
            self._output.add((b"\0" if options.null else b"\n").join([*paths, b""]))
            return
        gathering, file = Gathering(), File(flags=ENDS)
        for path in paths:
            gathering.add_file(file, path)
        self.take(gathering.hits())

    def statistics(self) -> bytes:
        totals, job = self._writer.printer, self._job
        seconds = job.elapsed_ms() / 1000
        stats = {
            "matches": totals.total_matches,
            "matched_lines": totals.total_matched_lines,
            "searches_with_match": totals.files_with_any_match,
            "searches": job.files_indexed + job.files_read - job.files_failed,
            "bytes_printed": totals.total_bytes_printed,
            "bytes_searched": job.bytes_searched,
        }
        if self._options.mode == "json":
            whole, nanos = divmod(int(seconds * NANOSECONDS), NANOSECONDS)
            elapsed = {"secs": whole, "nanos": nanos, "human": f"{seconds:.6f}s"}
            data = {"stats": stats | {"elapsed": elapsed}, "elapsed_total": elapsed}
            return msgspec.json.encode({"type": "summary", "data": data}, order="sorted") + b"\n"
        labels = (
            "matches",
            "matched lines",
            "files contained matches",
            "files searched",
            "bytes printed",
            "bytes searched",
        )
        lines = [
            "",
            *(f"{count} {label}" for count, label in zip(stats.values(), labels, strict=True)),
            f"{seconds:.6f} seconds spent searching",
            f"{seconds:.6f} seconds total",
            f"plan: {job.plan or 'none'}",
            f"candidates: {job.candidates}",
            f"source: {job.origin}",
        ]
        return "".join(line + "\n" for line in lines).encode()
