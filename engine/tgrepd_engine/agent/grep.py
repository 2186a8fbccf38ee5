"""The `grep` tool, stage by stage: the arguments, find, order, fit a page, present it, add notes."""

from collections import Counter
from functools import partial
from itertools import groupby, islice
from operator import itemgetter

from msgspec import UNSET

from tgrepd_engine.agent import present
from tgrepd_engine.agent.find import MOST_FILES, Found, Match
from tgrepd_engine.agent.interpret import find_as_meant
from tgrepd_engine.agent.listing import Listing
from tgrepd_engine.agent.options import search_params
from tgrepd_engine.agent.order import Order
from tgrepd_engine.agent.page import Page
from tgrepd_engine.agent.places import places
from tgrepd_engine.agent.reply import Reply
from tgrepd_engine.agent.target import Target
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import InvalidInput
from tgrepd_protocol.tools import (
    Budget,
    GrepArguments,
    GrepValue,
    PathCount,
    Spill,
    ToolParams,
    ToolResult,
    listed,
)

NO_MATCHES = "No matches found"
WHOLE_SPILL = "Full grep result"
ADVICE = "narrow pattern, path or include"
# A guess, which only decides how many files are fetched at a time.
USUAL_LINE_BYTES = 40


def grep(arguments: GrepArguments, call: ToolParams, snapshot: Snapshot, job: Job) -> ToolResult:
    paths, include, exclude = map(listed, (arguments.path, arguments.include, arguments.exclude))
    target = Target(paths, call, snapshot, include, exclude)
    found, notes = find_as_meant(search_params(arguments, call), target, job)
    if found.is_cut:
        too_many = f"over {MOST_FILES:,} files match"
        if call.for_program:
            raise InvalidInput(f"{too_many}; {ADVICE}")
        notes.insert(0, f"The total is too low: {too_many}, and the search stopped there; {ADVICE}.")
    reply = Reply(call.budget, notes + target.notes(found.errors))
    return (_lines if arguments.output_mode == "lines" else _files)(found, arguments, call.budget, reply)


def _lines(found: Found, arguments: GrepArguments, budget: Budget, reply: Reply) -> ToolResult:
    counts, total = found.counts, found.total
    order = Order(found, arguments)
    page = Page(
        order.matches(), arguments, budget, budget.matches, lambda match: f"{match[0]} {counts[match[0]]}"
    )
    listing = Listing(found, order, budget, reply.room)
    batch = 1 + reply.room // (USUAL_LINE_BYTES * (1 + sum(arguments.lines_around)))
    page.fill(listing.add, partial(_load, found), batch)
    reply.notes += listing.notes
    spill = None
    if reply.close(page, total, ADVICE):
        rest = dict(counts)
        for file, count in Counter(map(itemgetter(0), page.before + page.items)).items():
            if (left := rest.pop(file) - count) > 0:
                rest[file] = left
        reply.notes += places(rest, found.show)
        if budget.spill > page.passed and not page.before:
            spill = _spill_of_lines(found, budget)
    matches, context = listing.lines()
    header = present.found(len(matches), total, "match") if total else NO_MATCHES
    value = GrepValue(matches=matches, context=context if context or any(arguments.lines_around) else UNSET)
    meta = present.lines_card(matches, total, budget.meta_bytes)
    return reply.result([header, listing.text()], value, meta, found.source, spill)


def _files(found: Found, arguments: GrepArguments, budget: Budget, reply: Reply) -> ToolResult:
    files, with_counts = list(Order(found, arguments).files()), arguments.output_mode == "counts"
    total = len(files)

    def entry(file: str) -> PathCount:
        return PathCount(found.show(file), found.counts[file])

    def line(entry: PathCount) -> str:
        return f"{entry.path}: {entry.count}" if with_counts else entry.path

    def paragraphs(entries: list[PathCount]) -> list[str]:
        header = present.found(len(entries), total, "file")
        if with_counts:
            header += f" with {present.counted(found.total, 'match')}"
        return [header, "\n".join(map(line, entries))] if total else [NO_MATCHES]

    page, spill = Page(files, arguments, budget, budget.matches), None
    entries = reply.fill(page, entry, line)
    if reply.close(page, total, ADVICE):
        reply.notes += places(dict.fromkeys(files[page.passed :], 1), found.show)
        if budget.spill > page.passed and not page.before:
            label = present.spill_label(budget.spill, total, "file", WHOLE_SPILL)
            spill = Spill(label, "\n\n".join(paragraphs(list(map(entry, files[: budget.spill])))))
    paths = [entry.path for entry in entries]
    value = GrepValue(counts=entries) if with_counts else GrepValue(files=paths)
    meta = present.paths_card(paths, total, budget.meta_bytes)
    return reply.result(paragraphs(entries), value, meta, found.source, spill)


def _load(found: Found, matches: list[Match]) -> None:
    found.load({file: nth + 1 for file, nth in sorted(matches)})


def _spill_of_lines(found: Found, budget: Budget) -> Spill:
    """The matches alone, in path order."""
    everything = ((file, nth) for file, count in found.counts.items() for nth in range(count))
    wanted = {file: nth + 1 for file, nth in islice(everything, budget.spill)}
    found = found.search(before_context=0, after_context=0) if _has_context(found) else found
    found.load(wanted)
    rows = [(file, row) for file, count in wanted.items() for row in found.lines(file).matches[:count]]
    paragraphs = [present.found(len(rows), found.total, "match")]
    for file, group in groupby(rows, itemgetter(0)):
        lines = (f"Line {row.line}: {present.preview(row, budget.line_bytes)}" for _, row in group)
        paragraphs.append("\n".join([found.show(file), *lines]))
    return Spill(present.spill_label(len(rows), found.total, "match", WHOLE_SPILL), "\n\n".join(paragraphs))


def _has_context(found: Found) -> bool:
    return bool(found.params.before_context or found.params.after_context)
