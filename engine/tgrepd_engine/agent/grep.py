"""The `grep` tool: a page of matching lines, files or counts, and where the rest are."""

from collections import Counter
from itertools import accumulate

from msgspec import UNSET
from msgspec.structs import replace

from tgrepd_engine.agent import present
from tgrepd_engine.agent.flags import host_options
from tgrepd_engine.agent.glob import checked
from tgrepd_engine.agent.hints import Hints
from tgrepd_engine.agent.target import Target
from tgrepd_engine.output import pages
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import TimedOut
from tgrepd_protocol.search import FileCount, SearchParams, SearchResult
from tgrepd_protocol.tools import (
    Caveats,
    GrepArguments,
    GrepValue,
    PathCount,
    Spill,
    ToolParams,
    ToolResult,
)

NO_MATCHES = "No matches found"
WHOLE_SPILL = "Full grep result"


def grep(arguments: GrepArguments, call: ToolParams, source: Snapshot, job: Job) -> ToolResult:
    search = Grep(arguments, call, source, job)
    return search.lines() if arguments.output_mode == "lines" else search.files()


class Grep:
    def __init__(self, arguments: GrepArguments, call: ToolParams, source: Snapshot, job: Job) -> None:
        self._arguments, self._budget, self._source, self._job = arguments, call.budget, source, job
        self._target = Target(arguments.path or "", call, source)
        options = host_options(call.flags)
        self._params = replace(
            self._target.scope(options),
            pattern=arguments.pattern,
            glob=(checked(arguments.include), *options.glob) if arguments.include else options.glob,
            case_insensitive=arguments.case_insensitive or options.case_insensitive,
            count=arguments.output_mode != "lines",
        )
        wanted = min(arguments.max_results or call.budget.matches, call.budget.max_matches)
        self._page_params = replace(self._params, max_results=wanted, cursor=arguments.cursor or None)

    def lines(self) -> ToolResult:
        budget, show = self._budget, self._target.show
        result = self._page_of_lines()
        total = result.total or 0
        lines = present.lines(result.matches, show, budget.line_bytes)
        matches, context = (
            [line for line, row in zip(lines, result.matches, strict=True) if row.type == kind]
            for kind in ("match", "context")
        )
        caveats, spill = self._caveats(result, len(matches), total), None
        if result.truncated and not self._arguments.cursor:
            rows = []
            if budget.spill > len(matches):
                rows = self._search(replace(self._params, max_results=budget.spill)).matches
                listing = present.listing(rows, present.lines(rows, show, budget.line_bytes))
                content = f"{present.found(len(rows), total, 'match')}\n\n{listing}"
                spill = Spill(present.spill_label(len(rows), total, "match", WHOLE_SPILL), content)
            counts = (
                Counter(row.file for row in rows) if len(rows) >= total else _by_file(self._hints().counts())
            )
            rest = Counter({show(file): count for file, count in counts.items()})
            caveats.notes += present.places(rest - Counter(line.path for line in matches))
        header = present.found(len(matches), total, "match") if total else NO_MATCHES
        body = present.listing(result.matches, lines)
        value = GrepValue(matches=matches, context=context if self._arguments.context else UNSET)
        meta = present.lines_card(matches, total, budget.meta_bytes)
        return present.answer([header, body], value, meta, caveats, spill, result.source)

    def files(self) -> ToolResult:
        budget, with_counts = self._budget, self._arguments.output_mode == "counts"
        result = self._search(self._page_params)
        is_whole = not (result.truncated or self._arguments.cursor)
        every = self._counts(result if is_whole else self._search(self._params))
        counts, total = self._counts(result), len(every)
        paths = [entry.path for entry in counts]

        def text(entries: list[PathCount]) -> list[str]:
            header = present.found(len(entries), total, "file")
            if with_counts:
                header += f" with {present.counted(result.total or 0, 'match')}"
            return [header, "\n".join(f"{e.path}: {e.count}" if with_counts else e.path for e in entries)]

        caveats, spill = self._caveats(result, len(counts), total), None
        if result.truncated and not self._arguments.cursor:
            caveats.notes += present.places(Counter(entry.path for entry in every[len(counts) :]))
            if budget.spill > len(counts):
                label = present.spill_label(budget.spill, total, "file", WHOLE_SPILL)
                spill = Spill(label, "\n\n".join(text(every[: budget.spill])))
        value = GrepValue(counts=counts) if with_counts else GrepValue(files=paths)
        meta = present.paths_card(paths, total, budget.meta_bytes)
        return present.answer(
            text(counts) if total else [NO_MATCHES], value, meta, caveats, spill, result.source
        )

    def _search(self, params: SearchParams) -> SearchResult:
        result = pages.search(params, self._source, self._job)
        if result.timed_out:
            raise TimedOut("the search ran out of time and is incomplete; narrow pattern, path or include")
        return result

    def _page_of_lines(self) -> SearchResult:
        """A page that is too long is asked for again with fewer matches, so that its cursor is right."""
        budget, context = self._budget, self._arguments.context
        params = replace(self._page_params, before_context=context, after_context=context)
        result = self._search(params)
        if len(result.matches) * budget.line_bytes <= budget.text_bytes:
            return result
        sizes = accumulate(min(len(row.content.encode()), budget.line_bytes) for row in result.matches)
        over = [
            size > budget.text_bytes
            for row, size in zip(result.matches, sizes, strict=True)
            if row.type == "match"
        ]
        return self._search(replace(params, max_results=max(1, over.index(True)))) if any(over) else result

    def _counts(self, result: SearchResult) -> list[PathCount]:
        return [PathCount(self._target.show(entry.file), entry.count) for entry in result.counts]

    def _hints(self) -> Hints:
        return Hints(self._params, self._target, self._source, self._job, self._budget.hint_ms)

    def _caveats(self, result: SearchResult, shown: int, total: int) -> Caveats:
        caveats = Caveats(notes=self._target.notes(result.errors, result.may_lag))
        if not total:
            caveats.notes += self._hints().why_empty(self._arguments.include or None)
        if shown < total:
            caveats.total = total
        if result.cursor:
            caveats.cursor = result.cursor
            caveats.notes.append(
                f'For more, narrow pattern, path or include, or repeat with cursor "{result.cursor}".'
            )
        elif shown < total:
            caveats.notes.append("This is the last page.")
        return caveats


def _by_file(counts: list[FileCount]) -> Counter[str]:
    return Counter({entry.file: entry.count for entry in counts})
