"""`trg` on the command lines that people and programs use, against ripgrep with the same arguments."""

import shlex
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.matrix.bench import Bench
from benchmarks.matrix.processes import TRG, serving
from benchmarks.matrix.race import Limits, run

_VS_CODE = (
    "--hidden --no-require-git --ignore-case -g !**/.git -g !**/.svn -g !**/.hg -g !**/.DS_Store "
    "-g !**/node_modules --no-ignore-parent --follow --crlf --engine auto "
    "--no-config --no-ignore-global --json"
)
# Each takes an identifier.
CALLERS = {
    "DeepSeek Harness": "--no-config --json -- {word}",
    "opencode": "--no-config --json --hidden --no-messages --glob=!**/.git/** -- {word} .",
    "Gemini CLI": "--json --ignore-case --regexp {word} --glob !.git --glob !node_modules --glob !*.log "
    "--ignore-file {ignore_file} --threads 4 {root}",
    "VS Code": _VS_CODE + " -- {word} .",
    "Claude Code": "--hidden --glob !.git --max-columns 500 -n {word} {root}",
    "fzf": "--column -n --no-heading --color=always -S -- {word}",
    "Telescope": "--color=never --no-heading -H -n --column -S -- {word}",
    "Neovim": "--vimgrep -uu {word}",
    "consult": "--null --line-buffered --color=never --max-columns=1000 --path-separator / -S "
    "--no-heading -H -n --search-zip -e {word} .",
}
FORMATS = (
    *("-n", "--json", "--color always", "-p", "-p -C3", "--vimgrep", "--column"),
    *("-b", "-o", "-r X", "-M 500", "--trim", "--count-matches"),
)
# `word` is rare, and `common` is on about 25,000 lines.
OTHERS = {
    **{
        flag: flag + " {word}"
        for flag in ("--no-require-git", "--no-ignore-parent", "-L", "--sort modified -l")
    },
    "--ignore-file": "--ignore-file {ignore_file} {word}",
    "--crlf --json": "--crlf --json {common}",
    "-r with groups": r"-r $2$1 '({common})(\w*)'",
    "-P with a look-ahead": r"-P -n '{common}(?!\w)'",
    "--passthru -c": "--passthru -c foo",
}
# These have one form, so each runs once.
FIXED = {
    "--files --sort modified": "--files --sort modified -g {glob}",
    "opencode's glob": "--no-config --files --glob={glob} --glob=!**/.git/** .",
    "Claude Code's glob": "--files --glob {glob} --sort=modified --no-ignore --hidden",
    r"-oIN '\bCONFIG_\w+'": r"-oIN '\bCONFIG_\w+'",
    r"-c '\s+$'": r"-c '\s+$'",
    r"-c '\w{70,}'": r"-c '\w{{70,}}'",
    r"-o '\B'": r"-o '\B' {small_directory}",
}
_SMALL_DIRECTORY_BYTES = 12 << 20
_COMMON_LINES, _MILLION_LINES = 25_000, 1_100_000


def arguments(line: str, **values: object) -> list[str]:
    return [word.format(**values) for word in shlex.split(line)]


def _race_each(bench: Bench, interface: str, lines: dict[str, str], count: int) -> None:
    sampler = bench.sampler
    commons = sampler.words_on(_COMMON_LINES, count)
    draw = sampler.identifier if interface == "callers" else sampler.rare_word
    with tempfile.NamedTemporaryFile("w") as ignore_file:
        print("*.orig", "/dist/", sep="\n", file=ignore_file, flush=True)
        values = {
            "root": bench.root,
            "ignore_file": ignore_file.name,
            "glob": sampler.second_commonest_glob(),
        }
        values["small_directory"] = sampler.largest_directory(_SMALL_DIRECTORY_BYTES) or "."
        for name, line in lines.items():
            commands = [arguments(line, word=draw(), common=common, **values) for common in commons]
            bench.race(interface, name, commands)


def callers(bench: Bench) -> None:
    with serving(bench.root):
        _race_each(bench, "callers", CALLERS, 2 * bench.samples + 1)


def formats(bench: Bench) -> None:
    _formats(bench, "25,000 lines", bench.sampler.words_on(_COMMON_LINES, bench.samples))


def million(bench: Bench) -> None:
    _formats(bench, "a million lines", bench.sampler.words_on(_MILLION_LINES, 1))


def _formats(bench: Bench, interface: str, words: list[str]) -> None:
    with serving(bench.root) as daemon:
        totals = [daemon.client.search(word, max_results=1).total or 0 for word in words]
        bench.figure(f"matching lines behind: {interface}", median(totals), "")
        for flags in FORMATS:
            bench.race(interface, flags, [[*flags.split(), word] for word in words])


def others(bench: Bench) -> None:
    with serving(bench.root):
        _race_each(bench, "other command lines", OTHERS, bench.samples)
        _race_each(bench, "other command lines", FIXED, 1)
        from_outside = [[bench.sampler.rare_word(), bench.root.name] for _ in range(bench.samples)]
        bench.race("other command lines", "from the parent directory", from_outside, bench.root.parent)


def startup(bench: Bench) -> None:
    """What `trg` costs beyond Python's start where no index helps."""

    def measure(name: str, folder: Path, stdin: bytes | None) -> None:
        extra = []
        for _ in range(10 * bench.samples):
            ours = run([*TRG, "-IN", "word_7"], folder, Limits(), stdin)
            python = run([sys.executable, "-c", "print('word_7')"], folder, Limits(), stdin)
            assert ours and python
            bench.require(ours.digest == python.digest, f"trg {name}")
            extra.append(ours.seconds - python.seconds)
        bench.figure(f"trg {name}, beyond Python's start", median(extra) * 1000, "ms")

    piped = b"some text\nword_7\n"
    with serving(bench.root):
        measure("on a pipe beside a daemon", bench.root, piped)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for number in range(20):
            (folder / f"{number}.txt").write_text(f"some text\nword_{number}\n")
        measure("on a pipe with no daemon", folder, piped)
        measure("on a small tree with no daemon", folder, None)
