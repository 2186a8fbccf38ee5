"""Runs one `trg` command line, in the daemon or in the caller's own process."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby

from msgspec.structs import replace

from tgrepd_engine.files.filters import Filters
from tgrepd_engine.files.types import definitions
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.ripgrep.inputs import CONFIG_VARIABLE, parse_with_config, read_patterns, standard_input
from tgrepd_engine.ripgrep.json_lines import JsonPrinter, summary_message
from tgrepd_engine.ripgrep.options import Caller, Options, PatternFile
from tgrepd_engine.ripgrep.output import Output, WriteFailed
from tgrepd_engine.ripgrep.printer import Printer, Reporter
from tgrepd_engine.ripgrep.standard import StandardPrinter
from tgrepd_engine.ripgrep.summary import SummaryPrinter
from tgrepd_engine.ripgrep.values import file_name, utf8
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.os_errors import describe
from tgrepd_engine.search import pipeline
from tgrepd_engine.search.searcher import Searcher
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import Cancelled, InvalidInput, OutsideRoot, TgrepdError
from tgrepd_protocol.search import IGNORE_ENVIRONMENT

__all__ = ["ENVIRONMENT", "Caller", "run"]

ENVIRONMENT = (*IGNORE_ENVIRONMENT, CONFIG_VARIABLE, "NO_COLOR", "TERM")
FOUND, NOT_FOUND, ERROR = 0, 1, 2
STDIN_LABEL = b"<stdin>"
PRINTERS: dict[str, type[Printer]] = {"lines": StandardPrinter, "json": JsonPrinter}
NOTHING_SEARCHED = "no files were searched: an ignore rule, glob or type left out every one (try -uu)"


def run(
    argv: list[str], caller: Caller, source: Snapshot, job: Job, write: Callable[[int, bytes], None]
) -> int:
    """Print through `write(1 or 2, data)`, and return the exit code.

    Raises `Cancelled`, and, before anything is written, `NotQuick` or `OutsideRoot`. The last means that
    only the caller's own process can do what is asked.
    """
    output = Output(write, job)
    try:
        try:
            code = _dispatch(parse_with_config(argv, caller, output), caller, source, job, output)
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


def _dispatch(options: Options, caller: Caller, source: Snapshot, job: Job, output: Output) -> int:
    if options.about or options.mode == "generate":
        job.spend(costs.UNBOUNDED)
        from tgrepd_engine.ripgrep.usage import describe_command

        output.add(describe_command(options).encode())
        return FOUND
    if options.mode == "types":
        types = definitions(options)
        output.add("".join(f"{name}: {', '.join(globs)}\n" for name, globs in types.items()).encode())
        return FOUND if types else NOT_FOUND
    if options.no_index and caller.stdin is None:
        raise OutsideRoot("--no-index runs in the caller's process")
    job.threads = options.threads or job.threads
    options.cwd = caller.cwd
    options.env = {name: caller.env[name] for name in IGNORE_ENVIRONMENT if name in caller.env}
    options.color = "always" if _wants_color(options.color, caller) else "never"
    if options.mode == "files":
        reporter = _list_files(options, source, job, output)
    else:
        _settle_search(options, caller, source, job)
        if options.max_count == 0 or not (options.extra_patterns or options.invert_match):
            Filters(options)  # A bad glob or type is an error even when nothing can match.
            return NOT_FOUND
        reporter = _search(options, caller, source, job, output)
    if reporter.found and (options.quiet or not reporter.errored):
        return FOUND
    return ERROR if reporter.errored else NOT_FOUND


def _wants_color(choice: str, caller: Caller) -> bool:
    if choice == "auto":
        return caller.tty and caller.env.get("TERM", "dumb") != "dumb" and "NO_COLOR" not in caller.env
    return choice != "never"


def _settle_search(options: Options, caller: Caller, source: Snapshot, job: Job) -> None:
    """Part the patterns from the paths, and fill in the defaults that depend on the caller."""
    if options.pattern_sources:
        options.extra_patterns = tuple(read_patterns(options, caller, source, job))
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


def _list_files(options: Options, source: Snapshot, job: Job, output: Output) -> Reporter:
    reporter = Reporter(options, output)
    paths = []
    for scope in _runs_of_paths(options):
        paths += pipeline.list_files(scope, source, reporter, job) if scope else [STDIN_LABEL]
    reporter.found = bool(paths)
    if not options.quiet:
        reporter.print_paths(paths, b"\n")
    return reporter


def _search(options: Options, caller: Caller, source: Snapshot, job: Job, output: Output) -> Reporter:
    if "-" in options.paths:
        standard_input(caller)
    matcher = compile_pattern(options, job)
    kind = SummaryPrinter if options.quiet else PRINTERS.get(options.mode, SummaryPrinter)
    printer = kind(options, output, matcher, job)
    if options.buffering == "line" or (options.buffering is None and _reads_a_stream(options, caller)):
        output.write_size = 0
    output.interactive = caller.tty and options.buffering is None
    for params in _runs_of_paths(options):
        if params is None:
            searcher = Searcher(options, matcher, job)
            searcher.search(
                standard_input(caller), STDIN_LABEL, printer, explicit=True, only_named_files=False
            )
        elif not pipeline.search(params, matcher, source, printer, job) and not params.paths:
            printer.failed(b"", NOTHING_SEARCHED)
        if printer.done:
            break
    job.matches = printer.totals.matched_lines
    if printer.tallies:
        output.add(_statistics(printer, job))
    return printer


def _reads_a_stream(options: Options, caller: Caller) -> bool:
    """Whether input may arrive slowly, so that each match should be shown when it does."""
    if caller.stdin is None:
        return False
    inputs = (caller.stdin if path == "-" else os.path.join(caller.cwd, path) for path in options.paths)
    return any(os.path.exists(each) and not (os.path.isfile(each) or os.path.isdir(each)) for each in inputs)


def _statistics(printer: Printer, job: Job) -> bytes:
    totals, seconds = printer.totals, job.elapsed_ms() / 1000
    served = {"plan": str(job.plan or "none"), "candidates": job.candidates, "source": job.origin}
    if printer.options.mode == "json":
        return summary_message(totals, seconds, served if printer.options.stats else {})
    lines = [
        "",
        f"{totals.matches} matches",
        f"{totals.matched_lines} matched lines",
        f"{totals.searches_with_match} files contained matches",
        f"{totals.searches} files searched",
        f"{totals.bytes_printed} bytes printed",
        f"{totals.bytes_searched} bytes searched",
        f"{totals.elapsed / 1e9:.6f} seconds spent searching",
        f"{seconds:.6f} seconds total",
        *(f"{name}: {value}" for name, value in served.items()),
    ]
    return "".join(line + "\n" for line in lines).encode()
