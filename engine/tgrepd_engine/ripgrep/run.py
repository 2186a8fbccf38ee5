"""Runs one `trg` command line, in the daemon or in the caller's own process."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby

from msgspec.structs import replace

from tgrepd_engine.files.filters import Filters
from tgrepd_engine.files.types import definitions
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.ripgrep.hyperlinks import Link, with_machine
from tgrepd_engine.ripgrep.inputs import CONFIG_VARIABLE, parse_with_config, read_patterns
from tgrepd_engine.ripgrep.options import Caller, Options, PatternFile
from tgrepd_engine.ripgrep.output import Output, WriteFailed
from tgrepd_engine.ripgrep.printing import Messages, Printing
from tgrepd_engine.ripgrep.values import file_name, utf8
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.os_errors import describe
from tgrepd_engine.search import pipeline
from tgrepd_engine.search.searcher import Searcher
from tgrepd_engine.workspace.snapshot import Listed, Snapshot
from tgrepd_protocol.errors import Cancelled, InvalidInput, OutsideRoot, TgrepdError
from tgrepd_protocol.search import IGNORE_ENVIRONMENT

__all__ = ["ENVIRONMENT", "Caller", "run"]

ENVIRONMENT = (*IGNORE_ENVIRONMENT, CONFIG_VARIABLE, "NO_COLOR", "TERM")
FOUND, NOT_FOUND, ERROR = 0, 1, 2
STDIN_LABEL = b"<stdin>"
NOTHING_SEARCHED = "no files were searched: an ignore rule, glob or type left out every one (try -uu)"


def run(
    argv: list[str], caller: Caller, snapshot: Snapshot, job: Job, write: Callable[[int, bytes], None]
) -> int:
    """Print through `write(1 or 2, data)`, and return the exit code.

    Raises `Cancelled`, and, before anything is written, `NotQuick` or `OutsideRoot`. The last means that
    only the caller's own process can do what is asked.
    """
    output = Output(write, job, caller.program)
    try:
        try:
            code = _dispatch(parse_with_config(argv, caller, output), caller, snapshot, job, output)
        except (OutsideRoot, Cancelled):
            raise
        except TgrepdError as error:
            output.message(str(error))
            code = ERROR
        output.flush()
    except WriteFailed as failure:
        if isinstance(failure.error, BrokenPipeError):
            return FOUND  # The reader has all that it wants, as with `| head`.
        output.message(f"cannot write: {describe(failure.error)}")
        with suppress(WriteFailed):
            output.flush()
        return ERROR
    return code


def _dispatch(options: Options, caller: Caller, snapshot: Snapshot, job: Job, output: Output) -> int:
    if options.about or options.mode == "generate":
        job.spend(costs.UNBOUNDED)
        from tgrepd_engine.ripgrep.usage import describe_command

        output.add(describe_command(options).encode())
        return FOUND
    if options.mode == "types":
        types = definitions(options)
        output.add("".join(f"{name}: {', '.join(globs)}\n" for name, globs in types.items()).encode())
        return FOUND if types else NOT_FOUND
    if options.no_index or options.pre:
        caller.require_here("--no-index or --pre")
    job.threads = options.threads or job.threads
    options.cwd = caller.cwd
    options.env = {name: caller.env[name] for name in IGNORE_ENVIRONMENT if name in caller.env}
    options.color = "always" if _wants_color(options.color, caller) else "never"
    options.hyperlink = _link(options, caller) if options.hyperlink and options.color == "always" else ()
    messages = Messages(options, output)
    if options.mode == "files":
        found = _list_files(options, snapshot, job, output, messages)
    else:
        _settle_search(options, caller, snapshot, job)
        if options.max_count == 0 or not (options.extra_patterns or options.invert_match):
            Filters(options)  # A bad glob or type is an error even when nothing can match.
            return NOT_FOUND
        found = _search(options, caller, snapshot, job, output, messages)
    if found and (options.quiet or not messages.errored):
        return FOUND
    return ERROR if messages.errored else NOT_FOUND


def _wants_color(choice: str, caller: Caller) -> bool:
    if choice == "auto":
        return caller.tty and caller.env.get("TERM", "dumb") != "dumb" and "NO_COLOR" not in caller.env
    return choice != "never"


def _link(options: Options, caller: Caller) -> Link:
    if "wslprefix" in options.hyperlink or (options.hostname_bin and "host" in options.hyperlink):
        caller.require_here("a link that depends on a program or the environment")
    return with_machine(options.hyperlink, options.hostname_bin)


def _settle_search(options: Options, caller: Caller, snapshot: Snapshot, job: Job) -> None:
    """Part the patterns from the paths, and fill in the defaults that depend on the caller."""
    if options.pattern_sources:
        options.extra_patterns = tuple(read_patterns(options, caller, snapshot, job))
    elif options.paths:
        options.extra_patterns, options.paths = (utf8(options.paths[0]),), options.paths[1:]
    else:
        raise InvalidInput("a pattern is needed (see --help)")
    if not options.paths and caller.stdin_readable and PatternFile("-") not in options.pattern_sources:
        options.paths = ("-",)
    paths = [file_name(path) for path in options.paths]
    options.output_file = caller.output_file
    if options.mode == "count-matches" and options.invert_match:
        options.mode = "count"
    elif options.mode == "count" and options.only_matching:
        options.mode = "count-matches"
    options.heading = not options.vimgrep and (caller.tty if options.heading is None else options.heading)
    if options.column is None:
        options.column = options.vimgrep
    if options.with_filename is None:
        is_one_file = len(paths) == 1 and (
            paths == ["-"] or not os.path.isdir(os.path.join(caller.cwd, paths[0]))
        )
        options.with_filename = options.vimgrep or not is_one_file
    if options.line_number is None:
        on_terminal = caller.tty and paths != ["-"]
        options.line_number = options.mode == "json" or on_terminal or options.column or options.vimgrep


def _runs_of_paths(options: Options) -> Iterator[Options | None]:
    """The request, cut at each `-`, for which None stands."""
    if "-" not in options.paths:
        yield options
        return
    for is_stdin, group in groupby(options.paths, "-".__eq__):
        paths = tuple(group)
        yield from [None] * len(paths) if is_stdin else [replace(options, paths=paths)]


def _list_files(options: Options, snapshot: Snapshot, job: Job, output: Output, messages: Messages) -> bool:
    printing, found = Printing(options, output, job), False
    for scope in _runs_of_paths(options):
        runs = pipeline.list_files(scope, snapshot, messages, job) if scope else [Listed([STDIN_LABEL])]
        for paths in (files.shown() for files in runs):
            found = True
            if options.quiet:
                return True
            printing.print_paths(paths)
    return found


def _search(
    options: Options, caller: Caller, snapshot: Snapshot, job: Job, output: Output, messages: Messages
) -> bool:
    read_stdin = caller.stdin_reader() if "-" in options.paths else None
    job.spend(len(caller.stdin_content or b"") * costs.PYTHON_BYTE)
    matcher = compile_pattern(options, job)
    printing = Printing(options, output, job, is_multiline=matcher.multiline)
    if options.buffering == "line" or (options.buffering is None and _reads_a_stream(options, caller)):
        output.write_size = 0
    output.interactive = caller.tty and options.buffering is None
    find_packed = None
    if options.pre or options.search_zip:
        from tgrepd_engine.ripgrep import unpacking

        find_packed = partial(unpacking.find_packed, options, caller)
    for params in _runs_of_paths(options):
        if params is None:
            assert read_stdin
            Searcher(options, matcher, printing, messages, job).search_stream(read_stdin, STDIN_LABEL)
        else:
            count = pipeline.search(
                params, matcher, snapshot, printing, messages, job, find_packed=find_packed
            )
            if not (count or params.paths):
                messages.failed(b"", NOTHING_SEARCHED)
        if printing.wants().stops_early and printing.found:
            break
    if printing.has_statistics:
        output.add(printing.statistics())
    return printing.found


def _reads_a_stream(options: Options, caller: Caller) -> bool:
    """Whether input may arrive slowly, so that each match should be shown when it does."""
    if caller.stdin is None:
        return False
    inputs = (caller.stdin if path == "-" else os.path.join(caller.cwd, path) for path in options.paths)
    return any(os.path.exists(each) and not (os.path.isfile(each) or os.path.isdir(each)) for each in inputs)
