"""Files that stand for arguments: the config file and `-f`."""

import os

from tgrepd_engine.ripgrep.options import Caller, Options, PatternFile
from tgrepd_engine.ripgrep.output import Output
from tgrepd_engine.ripgrep.parse import parse
from tgrepd_engine.ripgrep.values import file_name, utf8
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.os_errors import describe
from tgrepd_engine.text.reader import Read
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import InvalidInput, OutsideRoot

CONFIG_VARIABLE = "RIPGREP_CONFIG_PATH"
CONFIG_LIMIT = 1024 * 1024
PATTERN_FILE_LIMIT = 64 * 1024 * 1024


def parse_with_config(argv: list[str], caller: Caller, output: Output) -> Options:
    """The config file's lines come first, so that the command line wins."""
    options = parse(argv)
    name = caller.env.get(CONFIG_VARIABLE)
    if not name or options.no_config or options.about:
        return options
    try:
        lines = [line.strip() for line in _read_lines(os.path.join(caller.cwd, name), CONFIG_LIMIT, caller)]
    except InvalidInput as error:
        output.message(f"failed to read the file that {CONFIG_VARIABLE} names: {error}")
        return options
    settings = [os.fsdecode(line) for line in lines if line and not line.startswith(b"#")]
    if caller.stdin is None and not _only_flags(settings):
        # The file may lie outside the root, so the daemon must not echo lines of it as errors or paths.
        raise OutsideRoot("the config file holds more than flags")
    try:
        return parse(settings + argv)
    except InvalidInput as error:
        raise InvalidInput(f"{error} (in {name}, which {CONFIG_VARIABLE} names)") from None


def _only_flags(settings: list[str]) -> bool:
    try:
        return not parse(settings).paths
    except InvalidInput:
        return False


def read_patterns(options: Options, caller: Caller, source: Snapshot, job: Job) -> list[str]:
    """Those of `-e` and `-f`, in order and without repeats."""
    from_stdin = options.pattern_sources.count(PatternFile("-"))
    if from_stdin > 1 or (from_stdin and "-" in options.paths):
        raise InvalidInput("-f - reads patterns from standard input, which can be read only once")
    patterns = []
    for given in options.pattern_sources:
        if isinstance(given, str):
            patterns.append(given)
            continue
        job.spend(costs.UNBOUNDED)
        if given.path != "-":
            source.require_inside(os.fsencode(os.path.join(caller.cwd, given.path)))
        for number, line in enumerate(_read_lines(given.path, PATTERN_FILE_LIMIT, caller), 1):
            try:
                patterns.append(utf8(line.decode(errors="surrogateescape")))
            except InvalidInput as error:
                raise InvalidInput(f"{given.path}:{number}: {error}") from None
    return list(dict.fromkeys(patterns))


def _read_lines(name: str, limit: int, caller: Caller) -> list[bytes]:
    path = os.path.join(caller.cwd, file_name(name))
    # /dev/stdin and the like would be the daemon's own, and a FIFO could block it.
    if caller.stdin is None and (path.startswith(("/dev/", "/proc/")) or not os.path.isfile(path)):
        raise OutsideRoot(f"{name!a} is not a file that the daemon can read")
    try:
        if name == "-":
            content = _read_up_to(caller.stdin_reader(), limit + 1)
        else:
            with open(path, "rb") as file:
                content = file.read(limit + 1)
    except OSError as error:
        raise InvalidInput(f"{name}: {describe(error)}") from None
    if len(content) > limit:
        raise InvalidInput(f"{name}: the file is larger than {limit >> 20} MiB")
    return content.replace(b"\r\n", b"\n").removesuffix(b"\n").split(b"\n") if content else []


def _read_up_to(read: Read, most: int) -> bytes:
    content = bytearray()
    while piece := read(min(most - len(content), CONFIG_LIMIT)):
        content += piece
    return bytes(content)
