"""Draws flags, patterns and scopes at random, and lists the command lines on which `trg` does worst."""

import argparse
import random
import signal
import sys
import time
from pathlib import Path

from benchmarks.differential.commands import ATOMS, FLAG_GROUPS, REPEATS
from benchmarks.matrix.processes import prepare_environment, scratch_cache, serving
from benchmarks.matrix.queries import Sampler
from benchmarks.matrix.race import Limits, Race, race
from benchmarks.matrix.results import NOTICEABLE_SECONDS
from benchmarks.report import number, table

# `{a}` and `{b}` are words, `{x}` and `{y}` classes, and `{r}` is a repeat.
SHAPES = (
    *("{a}", "{a}", "{a}", "{a}|{b}", "{a}.*{b}", r"\b{a}\b", r"^\s*{a}", "{a}.*$", r"\w*{a}\w*"),
    *("{a}{x}{r}{y}", "{x}{r}{a}", "({a}|{b}){x}{r}", "({x}{y})+{a}", "{x}{r}{y}$", "{x}{{12}}{y}"),
)
MULTILINE_SHAPES = (r"{a}.*\n.*{b}", r"{a}[^;]*;\s*{b}")
PCRE2_SHAPES = (r"{a}(?!\w)", r"(?<=[^\w\n]){a}", r"{a}\s*\K\w+", r"({a}).*\1")
# Its figures are times.
_LEFT_OUT = "--stats"


def draw(sampler: Sampler, rng: random.Random) -> list[str]:
    argv = [rng.choice(flags) for chance, flags in FLAG_GROUPS if rng.random() < chance]
    flags, shapes = rng.choices(
        [([], SHAPES), (["-U"], MULTILINE_SHAPES), (["-P"], PCRE2_SHAPES)], [86, 7, 7]
    )[0]
    words = {
        name: rng.choice([sampler.identifier, sampler.identifier, sampler.common_word])() for name in "ab"
    }
    pattern = rng.choice(shapes).format(
        **words, x=rng.choice(ATOMS), y=rng.choice(ATOMS), r=rng.choice(REPEATS)
    )
    path = Path(rng.choice(list(sampler.sizes)))
    scope = rng.choice(
        [[], [], [path.parts[0]], [str(path.parent), path.parts[0]], [f"--glob=*{path.suffix}"]]
    )
    return [*(flag for flag in argv if flag != _LEFT_OUT), *flags, f"--regexp={pattern}", *scope]


def rows(races: list[Race]) -> list[list[str]]:
    return [
        [f"`{each.command}`", *map(number, (each.ripgrep * 1000, each.ours * 1000, each.ripgrep / each.ours))]
        for each in sorted(races, key=lambda each: each.ripgrep / each.ours)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cliffs", description=__doc__)
    add = parser.add_argument
    add("tree", metavar="TREE", type=lambda path: Path(path).resolve())
    add("--seed", metavar="N", type=int, default=1)
    add("--seconds", metavar="N", type=float, default=120, help="how long to go on drawing")
    add("--count", metavar="N", type=int, default=sys.maxsize, help="stop after so many command lines")
    add("--worst", metavar="N", type=int, default=20, help="how many to list")
    options = parser.parse_args()
    if not options.tree.is_dir():
        parser.error("TREE must be a directory")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    prepare_environment()
    sampler, rng = Sampler(options.tree, options.seed), random.Random(options.seed)
    races: list[Race] = []
    limits = Limits(seconds=5, size=200 << 20)
    with scratch_cache(), serving(options.tree):
        deadline = time.monotonic() + options.seconds
        while len(races) < options.count and time.monotonic() < deadline:
            # One that ripgrep cannot finish within these limits is passed over.
            if result := race(argv := draw(sampler, rng), options.tree, limits):
                # Unsorted, ripgrep ends the lines between files differently under --crlf.
                again = result if result.agrees else race(["--sort=path", *argv], options.tree, limits)
                races.append(result._replace(agrees=bool(again and again.agrees)))
    # Where both are quick, the ratio shows only that Python takes a while to start.
    noticeable = [each for each in races if max(each.ours / 2, each.ripgrep) > NOTICEABLE_SECONDS]
    wrong = [each.command for each in races if not each.agrees]
    print(
        table(["Command line", "ripgrep, ms", "trg, ms", "Times faster"], rows(noticeable)[: options.worst])
    )
    losses = sum(each.ours > each.ripgrep for each in noticeable)
    print(
        f"\nOf {len(races)} command lines, {len(noticeable)} were slow enough to compare, and {losses} lost."
    )
    print(f"{len(wrong)} differed from ripgrep's or timed out.", *wrong, sep="\n    ")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
