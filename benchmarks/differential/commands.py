"""Random command lines for a tree."""

import os
import re
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.differential.trees import EXTRA_IGNORE, GLOBS, PATTERN_FILE, WORDS, Tree

ATOMS = (
    *(
        ".",
        ".",
        r"\w",
        r"\W",
        r"\d",
        r"\s",
        r"\S",
        "[a-f]",
        "[^a-z~]",
        "[[:upper:]]",
        r"\p{Greek}",
        "[a-z&&[^o]]",
    ),
    *(" ", "o", "a", "b", "é", r"(?-u:\xE9)", r"(?-u:\w)", r"\t", "[fF]"),
)
ANCHORS = ("^", "$", "^", "$", r"\b", r"\b", r"\B", r"\<", r"\>")
LINE_ENDS = (r"\n", r"\n", r"\r?\n", r"\s+", r"\n.*")
PCRE2_FORMS = ("{}(?!{})", "(?<={} ){}", r"({}).*\1", r"{}\s*\K{}", "{}|{}")
REPEATS = ("*", "+", "?", "+?", "{2}", "{1,3}", "*?")

# Each entry is a chance, and the flags of which one is then added.
FLAG_GROUPS: tuple[tuple[float, tuple[str, ...]], ...] = (
    (0.25, ("-i", "-i", "-S", "-s", "-is")),
    (0.12, ("-w", "-w", "-x")),
    (0.08, ("-v",)),
    (0.06, ("--crlf",)),
    (0.02, ("--no-unicode", "--engine=auto")),
    (0.10, ("-m1", "-m2", "-m=3")),
    (0.25, ("-A1", "-B1", "-C1", "-A3", "-B=2", "-C2", "-A15", "--passthru")),
    (0.05, ("-A0", "-B3", "-C1")),
    (0.30, ("-c", "-c", "--count-matches", "-l", "-l", "--files-without-match", "-q", "--json", "--json")),
    (0.04, ("--include-zero",)),
    (0.10, ("-o",)),
    (0.06, ("-rX", "-r[$0]", "-r=", "-r$1-${1}x$$")),
    (0.50, ("-n", "-n", "-n", "-N")),
    (0.10, ("-H", "-I")),
    (0.12, ("-b", "--column", "--vimgrep", "--heading", "-p", "--color=always")),
    (
        0.10,
        ("--trim", "-0", "--heading", "--column", "--color=always", "-b", "--stats", "--path-separator=|"),
    ),
    (0.02, ("--colors=match:none", "--colors=highlight:bg:blue", "--colors=path:style:intense")),
    (0.06, ("-M8", "-M20", "-M100")),
    (0.04, ("--max-columns-preview",)),
    (0.03, ("--context-separator=~\\t", "--no-context-separator", "--field-match-separator=|")),
    (0.12, ("-a", "--binary")),
    (0.03, ("-Elatin1", "-Enone", "-Eutf-8", "--encoding=utf-16le", "-Eutf-16be")),
    (0.04, ("-Esjis", "-Eeuc-jp", "-Eiso-2022-jp", "-Egbk", "-Ebig5", "-Eeuc-kr", "-Ekoi8-u", "-Ecp1255")),
    (0.25, ("--hidden", "--hidden", "-u", "-uu", "-uuu", "--no-ignore")),
    (0.10, tuple(f"--no-ignore-{kind}" for kind in ("dot", "exclude", "files", "global", "parent", "vcs"))),
    (0.05, ("--no-require-git", "--ignore-file-case-insensitive", "--glob-case-insensitive", "--ignore-vcs")),
    (0.08, ("-tc", "-tpy", "-Tc", "-Ttxt", "-tall", "-Tall", "-tcpp")),
    (0.03, ("-Tcpp", "-tc", "-ttxt", "--type-add=c:*.log")),
    (0.06, ("-d0", "-d1", "-d2", "--max-filesize=100", "--max-filesize=9K", "--one-file-system")),
    (0.06, ("-L",)),
    (0.03, ("--sortr=path",)),
    (0.06, ("--null-data", "--stop-on-nonmatch", "-z", "--mmap", "--no-mmap")),
    (0.03, ("--hyperlink-format=default", "--hyperlink-format=vscode", "--hyperlink-format=x:{path}#{line}")),
)


class Command(NamedTuple):
    cwd: Path
    argv: list[str]


def make_command(tree: Tree, random: Random) -> Command:
    cwd = tree.root if random.random() < 0.8 else random.choice(tree.directories)
    argv = [random.choice(flags) for chance, flags in FLAG_GROUPS if random.random() < chance]
    for _ in range(random.choices((0, 1, 2), (80, 14, 6))[0]):
        flag = random.choice(("--glob=", "--glob=", "--glob=!", "--iglob="))
        argv.append(flag + random.choice(GLOBS))
    if random.random() < 0.05:
        argv.append(f"--ignore-file={os.path.relpath(tree.root / EXTRA_IGNORE, cwd)}")
    argv += _what_to_find(tree, cwd, random)
    random.shuffle(argv)
    if random.random() < 0.08:
        argv.append("--files")
    paths = [_path(tree, cwd, random) for _ in range(random.choices((0, 1, 2, 3), (55, 33, 8, 4))[0])]
    return Command(cwd, [*argv, "--", *paths])


def _what_to_find(tree: Tree, cwd: Path, random: Random) -> list[str]:
    count = random.choices((1, 2, 3), (88, 9, 3))[0]
    kind = random.random()
    if kind < 0.02:
        return ["-F", f"--file={os.path.relpath(tree.root / PATTERN_FILE, cwd)}"]
    if kind < 0.12:
        return ["-F", *(f"--regexp={word}" for word in random.sample(WORDS, count))]
    if kind < 0.15:
        words = [re.escape(word) for word in random.sample(WORDS, 2)]
        return [
            "-P",
            *["-U"] * (random.random() < 0.2),
            "--regexp=" + random.choice(PCRE2_FORMS).format(*words),
        ]
    multiline = kind < 0.27
    flags = ["-U", *["--multiline-dotall"] * (random.random() < 0.2)] if multiline else []
    return flags + [f"--regexp={_pattern(random, multiline, 2)}" for _ in range(count)]


def _pattern(random: Random, multiline: bool, depth: int) -> str:
    arms = random.choices((1, 2, 3), (75, 18, 7))[0]
    return "|".join(
        "".join(_piece(random, multiline, depth) for _ in range(random.choices((1, 2, 3), (55, 30, 15))[0]))
        for _ in range(arms)
    )


def _piece(random: Random, multiline: bool, depth: int) -> str:
    kind = random.random()
    if multiline and random.random() < 0.3:
        return random.choice(LINE_ENDS)
    if kind < 0.55:
        word = random.choice(WORDS)
        return re.escape(word[: random.choice((3, 9, 9))])
    if kind < 0.65:
        return random.choice(ANCHORS)
    if kind < 0.73:
        return ".*"
    if kind < 0.85 and depth:
        atom = random.choice(("(", "(", "(?:", "(?i:")) + _pattern(random, multiline, depth - 1) + ")"
    else:
        atom = random.choice(ATOMS)
    return atom + (random.choice(REPEATS) if random.random() < 0.4 else "")


def _path(tree: Tree, cwd: Path, random: Random) -> str:
    if random.random() < 0.02:
        return "missing"
    target = random.choice(tree.files if random.random() < 0.45 else tree.directories)
    relative = os.path.relpath(target, cwd)
    dotted = relative if relative == "." else f"./{relative}"
    spellings = [relative] * 6 + [dotted, str(target)] + [f"{relative}/"] * target.is_dir()
    return random.choice(spellings)
