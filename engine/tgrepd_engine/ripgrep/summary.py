"""Prints one line a file, or nothing: `-c`, `--count-matches`, `-l`, `--files-without-match` and `-q`."""

from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.ripgrep.options import Options
from tgrepd_engine.ripgrep.output import Output
from tgrepd_engine.ripgrep.printer import Printer
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search.sink import Need


class SummaryPrinter(Printer):
    def __init__(self, options: Options, output: Output, matcher: Matcher, job: Job) -> None:
        super().__init__(options, output, matcher, job)
        self.wants_unmatched = options.mode == "without-match"
        self.prints_counts = options.mode in ("count", "count-matches") and not options.quiet
        # A multiline search counts matches even for -c.
        self.counts_matches = self.prints_counts and (options.mode == "count-matches" or matcher.multiline)
        self.finds_matches = self.tallies or self.counts_matches
        self.reads_on = self.tallies or self.prints_counts or self.wants_unmatched
        self.every_file = self.wants_unmatched or (self.prints_counts and options.include_zero)
        self.need = Need.LINES if self.finds_matches else Need.COUNTS if self.prints_counts else Need.PRESENCE

    def matched(self, text: bytes, start: int, end: int, line_number: int, offset: int) -> bool:
        self.count_match(
            text, start, end, len(self.spans(text, start, end)) or 1 if self.finds_matches else 1
        )
        return self.reads_on

    def finish(self, bytes_searched: int) -> None:
        self.close_account(bytes_searched)
        if self.binary == "quit" and self.nul_offset is not None:
            # A count that ends at the NUL would mislead. ripgrep's exit code takes it as zero.
            self._note(self.wants_unmatched)
        else:
            self._print([self.path], [self.file.matches if self.counts_matches else self.file.matched_lines])

    def counted(self, paths: list[bytes], counts: list[int]) -> None:
        self.totals.matched_lines += sum(counts)
        self._print(paths, counts)

    def _print(self, paths: list[bytes], counts: list[int]) -> None:
        options = self.options
        self._note(0 in counts if self.wants_unmatched else any(counts))
        if options.quiet:
            return
        if not self.prints_counts:
            wanted = [
                path for path, count in zip(paths, counts, strict=True) if self.wants_unmatched == (not count)
            ]
            self.print_paths(wanted, self.line_end)
        else:
            after_path = b"\0" if options.null else b":"
            rows = [
                b"%s%d%s"
                % (self.show_path(path) + after_path if options.with_filename else b"", count, self.line_end)
                for path, count in zip(paths, counts, strict=True)
                if count or options.include_zero
            ]
            self.output.add(b"".join(rows))
        self.output.end_file()

    def _note(self, found: bool) -> None:
        self.found |= found
        self.done = self.found and self.options.quiet and not self.tallies
