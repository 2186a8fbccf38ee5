"""The `outline` tool: the symbols of a file, or the top-level ones of each file in a directory."""

import os
from collections.abc import Iterator
from itertools import groupby, islice
from operator import attrgetter

from tgrepd_engine.agent import present
from tgrepd_engine.agent.files import TargetFiles
from tgrepd_engine.agent.page import Page
from tgrepd_engine.agent.places import places
from tgrepd_engine.agent.reply import Reply
from tgrepd_engine.agent.roles import Roles
from tgrepd_engine.agent.sources import TargetSources
from tgrepd_engine.agent.target import Target
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.symbols.languages import language_of
from tgrepd_engine.symbols.source import LARGEST_FILE
from tgrepd_engine.symbols.symbol import Symbol
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import InvalidInput
from tgrepd_protocol.search import Scope
from tgrepd_protocol.tools import (
    Budget,
    OutlineArguments,
    OutlineEntry,
    OutlineValue,
    ToolParams,
    ToolResult,
    listed,
)

# A page of a directory ends once it has parsed this much.
PAGE_BYTES = 4 << 20
# A file with errors is partly parsed twice.
FILE_ALLOWANCE = 2 * LARGEST_FILE
# What they hold counts as top-level.
TRANSPARENT = ("namespace", "module")
MOST_FILES_NAMED = 3
MOST_FILES = 250_000
UNPARSED = f"unreadable, binary, too broken to parse, or over {LARGEST_FILE >> 20} MiB"


def outline(arguments: OutlineArguments, call: ToolParams, snapshot: Snapshot, job: Job) -> ToolResult:
    target = Target(listed(arguments.path), call, snapshot)
    listing = TargetFiles(target, job)
    every = list(islice(listing.paths(Scope()), MOST_FILES + 1))
    if len(every) > MOST_FILES:
        raise InvalidInput(f"{target.name} holds more than {MOST_FILES:,} files; narrow path")
    files = [file for file in every if language_of(file)]
    reply = Reply(call.budget, target.notes(listing.errors))
    if len(files) < len(every):
        others = present.counted(len(every) - len(files), "file")
        reply.notes.append(f"Left out {others} in other languages; grep searches any file.")
    is_one_file = len(files) == 1 and len(target.paths) == 1 and not _is_beneath(files[0], target)
    fill = _of_file if is_one_file else _of_files
    header, entries = fill(files, arguments, call.budget, target, job, reply)
    paragraphs = [
        "\n".join([path, *map(_line, group)]) for path, group in groupby(entries, attrgetter("path"))
    ]
    return reply.result([header, *paragraphs], OutlineValue(entries), None, job.origin)


def _of_file(
    files: list[str],
    arguments: OutlineArguments,
    budget: Budget,
    target: Target,
    job: Job,
    reply: Reply,
) -> tuple[str, list[OutlineEntry]]:
    """A page holds symbols."""
    path, (every, _) = target.show(files[0]), _symbols_of(files[0], target, job)
    if every is None:
        reply.notes.append(f"{path} is {UNPARSED}; grep still searches it.")
    symbols = list(_worth_listing(every or []))
    page = Page(symbols, arguments, budget, budget.max_matches, attrgetter("name"))
    reply.room -= len(path.encode(errors="replace")) + 1
    entries = reply.fill(page, lambda symbol: _entry(path, symbol), _line)
    reply.close(page, len(symbols), "grep this file")
    return present.found(len(entries), len(symbols), "symbol"), entries


def _of_files(
    files: list[str],
    arguments: OutlineArguments,
    budget: Budget,
    target: Target,
    job: Job,
    reply: Reply,
) -> tuple[str, list[OutlineEntry]]:
    """A page holds files, so that none is parsed before its page is asked for."""
    role = Roles("", files).of
    files.sort(key=lambda file: (role(file), file.count("/")))
    entries: list[OutlineEntry] = []
    unparsed: list[str] = []
    parsed = 0

    def add(file: str) -> bool:
        nonlocal parsed
        if parsed >= PAGE_BYTES and not target.call.for_program:
            return False
        path, (symbols, cost) = target.show(file), _symbols_of(file, target, job)
        parsed += cost
        if symbols is None:
            unparsed.append(path)
            return True
        own = [_entry(path, symbol) for symbol in _top_level(symbols)]
        room, fitting = reply.room - len(path.encode(errors="replace")) - 2, 0
        for entry in own:
            room -= present.value_bytes(entry) if budget.bounds_value else len(_line(entry).encode()) + 1
            fitting += room >= 0
        if fitting < len(own):
            if entries:
                return False
            reply.notes.insert(0, f"Only {fitting} of {len(own)} symbols fit; outline {path} for all.")
        entries.extend(own[:fitting])
        reply.room = room if own else reply.room
        return True

    page = Page(files, arguments, budget, budget.max_matches)
    page.fill(add)
    if unparsed:
        more = f" and {len(unparsed) - MOST_FILES_NAMED} more" if len(unparsed) > MOST_FILES_NAMED else ""
        reply.notes.insert(0, f"No symbols from {', '.join(unparsed[:MOST_FILES_NAMED])}{more}: {UNPARSED}.")
    if reply.close(page, len(files), "narrow path"):
        reply.notes += places(dict.fromkeys(files[page.passed :], 1), target.show)
    where = present.found(len(page.items), len(files), "file").removeprefix("Found ")
    return f"Found {present.counted(len(entries), 'top-level symbol')} in {where}", entries


def _symbols_of(file: str, target: Target, job: Job) -> tuple[list[Symbol] | None, int]:
    """And how many bytes were parsed for them."""
    sources = TargetSources(target, job, FILE_ALLOWANCE)
    source = sources.get(file)
    return source.symbols if source else None, FILE_ALLOWANCE - sources.allowance


def _is_beneath(file: str, target: Target) -> bool:
    return os.path.normpath(target.show(file)) != os.path.normpath(target.name)


def _worth_listing(symbols: list[Symbol]) -> Iterator[Symbol]:
    """Fields and the members of an enum would double an outline, and their type's lines show them."""
    kinds: list[str] = []
    for symbol in symbols:
        kinds[symbol.depth :] = [symbol.kind]
        if symbol.kind not in ("field", "import") and kinds[-2:] != ["enum", "constant"]:
            yield symbol


def _top_level(symbols: list[Symbol]) -> Iterator[Symbol]:
    open_depth = 0
    for symbol in symbols:
        if symbol.depth <= open_depth and symbol.kind != "import":
            open_depth = symbol.depth + (symbol.kind in TRANSPARENT)
            yield symbol


def _entry(path: str, symbol: Symbol) -> OutlineEntry:
    return OutlineEntry(path, symbol.kind, symbol.name, symbol.first, symbol.last, symbol.depth)


def _line(entry: OutlineEntry) -> str:
    lines = f"{entry.start_line}-{entry.end_line}" if entry.start_line < entry.end_line else entry.start_line
    return f"{'  ' * entry.depth}{lines}: {entry.kind} {entry.name}"
