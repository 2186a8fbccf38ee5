"""Prints lines as `path:number:column:offset:text`, or under a heading."""

from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.ripgrep.line_text import LineText, Shown, overlapping, starting_within
from tgrepd_engine.ripgrep.options import Options
from tgrepd_engine.ripgrep.output import Output
from tgrepd_engine.ripgrep.printer import Printer, numbered_lines
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search.sink import Layout, Need
from tgrepd_engine.text.lines import apply_edits

BINARY_NOTICES = {
    "quit": b'WARNING: stopped searching binary file after match (found "\\0" byte around offset %d)\n',
    "convert": b'binary file matches (found "\\0" byte around offset %d)\n',
}


class StandardPrinter(Printer):
    # The path as each line shows it, before its separator.
    label = b""

    def __init__(self, options: Options, output: Output, matcher: Matcher, job: Job) -> None:
        super().__init__(options, output, matcher, job)
        self.lines = LineText(options, self.palette, self.line_end)
        separator = options.context_separator
        self.between_groups = b"" if separator is None else separator + self.line_end
        has_context = bool(options.before_context or options.after_context)
        self.between_files = self.line_end if options.heading else self.between_groups if has_context else b""
        self.finds_spans = self.template is not None or any(
            (self.lines.colors_matches, options.column, options.vimgrep, options.only_matching, options.stats)
        )
        # Each line is printed as it stands in the file.
        self.verbatim = not (self.finds_spans or options.trim or options.max_columns or matcher.multiline)
        if self.verbatim and _has_plain_layout(options):
            self.need = Need.RENDERED
            self.layout = Layout(bool(options.with_filename), bool(options.line_number), options.null)

    def rendered(self, output: bytes, lines: int) -> None:
        self.found |= lines > 0
        self.totals.matched_lines += lines
        if output:
            if self.between_files and self.output.size:
                self.output.add(self.between_files)
            self.output.add(output)
            self.output.end_file()

    def matched(self, text: bytes, start: int, end: int, line_number: int, offset: int) -> bool:
        self.found = True
        shown = None if self.verbatim else self._show(text, start, end, is_context=False)
        self.count_match(text, start, end, len(shown.spans) if shown else 0)
        if not self._may_print():
            return False
        if shown is None:
            line = text[start:end] if text[end - 1] == ord("\n") else text[start:end] + self.line_end
            self.output.add(self._prefix(False, line_number, None, offset) + line)
        elif self.matcher.multiline:
            self._print_lines(shown, line_number, offset)
        else:
            self._print_line(shown, line_number, offset)
        return True

    def context(self, text: bytes, start: int, end: int, line_number: int, offset: int) -> bool:
        if not self._may_print():
            return False
        for line, number, line_offset in numbered_lines(text[start:end], line_number, offset):
            if self.verbatim and line[-1] == ord("\n"):
                self.output.add(self._prefix(True, number, None, line_offset) + line)
            else:
                self._print_line(self._show(line, 0, len(line), is_context=True), number, line_offset)
        return True

    def context_break(self) -> None:
        self.output.add(self.between_groups)

    def finish(self, bytes_searched: int) -> None:
        if self.nul_offset is not None and self.file.matched_lines:
            label = self.show_path(self.path) + b": " if self.options.with_filename else b""
            self.output.add(label + BINARY_NOTICES[self.binary] % self.nul_offset)
        self.close_account(bytes_searched)
        self.output.end_file()

    def _may_print(self) -> bool:
        """False once a binary file's lines are to be hidden. Starts the file's output if that is due."""
        if self.nul_offset is not None and self.binary == "convert":
            return False
        if not self.file_has_output:
            options = self.options
            self.label = self.show_path(self.path) if options.with_filename and not options.heading else b""
            if self.output.size:
                self.output.add(self.between_files)
            if options.with_filename and options.heading:
                self.print_paths([self.path], self.line_end)
        return True

    def _show(self, text: bytes, start: int, end: int, *, is_context: bool) -> Shown:
        # Context holds matches only when the search is inverted.
        if not self.finds_spans or (is_context and not self.options.invert_match):
            return Shown(text[start:end], [], is_context)
        if self.template is None:
            return Shown(text[start:end], self.spans(text, start, end), is_context)
        return Shown(*apply_edits(text[start:end], self.edits(text, start, end, self.template)), is_context)

    def _print_line(self, shown: Shown, number: int, offset: int) -> None:
        line, spans, is_context = shown
        if spans and (self.options.only_matching or self.options.vimgrep):
            for left, right in spans:
                if self.options.only_matching:
                    text = self.lines.whole(shown, line[left:right], [(0, right - left)])
                else:
                    self.job.check()
                    text = self.lines.whole(shown, line, [(left, right)])
                self.output.add(self._prefix(is_context, number, left + 1, offset + left) + text)
        else:
            prefix = self._prefix(is_context, number, spans[0][0] + 1 if spans else None, offset)
            self.output.add(prefix + self.lines.whole(shown, line, spans))

    def _print_lines(self, shown: Shown, first_number: int, offset: int) -> None:
        """A multiline match. As in ripgrep, columns count from its first line, except for --vimgrep."""
        text, spans, _ = shown
        lines, add = self.lines, self.output.add
        for line, number, line_start in numbered_lines(text, first_number, 0):
            if not spans:
                self._print_line(Shown(line, [], False), number, offset + line_start)
                continue
            line_end = line_start + len(line)
            start = lines.trimmed(text, line_start, line_end)
            end = lines.content_end(text, start, line_end)
            if self.options.only_matching:
                for left, right in overlapping(spans, start, end):
                    prefix = self._prefix(False, number, left + 1, offset + left)
                    add(
                        prefix
                        + lines.part(shown, max(left, start), min(right, end), spans, highlighted=False)
                    )
            elif self.options.vimgrep:
                for left, right in starting_within(spans, line_start, line_end):
                    self.job.check()
                    if right > line_start:
                        prefix = self._prefix(False, number, left - line_start + 1, offset + line_start)
                        add(prefix + lines.part(shown, start, end, [(left, right)], highlighted=False))
            else:
                prefix = self._prefix(False, number, spans[0][0] + 1, offset + line_start)
                add(prefix + lines.part(shown, start, line_end, spans, highlighted=True))

    def _prefix(self, is_context: bool, number: int, column: int | None, offset: int) -> bytes:
        options, palette = self.options, self.palette
        separator = options.field_context_separator if is_context else options.field_match_separator
        prefix = self.label and self.label + (b"\0" if options.null else separator)
        if options.line_number:
            prefix += b"%s%d%s%s" % (palette.line, number, palette.reset, separator)
        if column is not None and options.column:
            prefix += b"%s%d%s%s" % (palette.column, column, palette.reset, separator)
        if options.byte_offset:
            prefix += b"%s%d%s%s" % (palette.column, offset, palette.reset, separator)
        return prefix


def _has_plain_layout(options: Options) -> bool:
    separators = options.field_match_separator, options.field_context_separator, options.context_separator
    return separators == (b":", b"-", b"--") and not (
        options.color == "always"
        or options.heading
        or options.byte_offset
        or options.path_separator
        or options.crlf
        or options.passthru
    )
