"""Prints Markdown tables. Needs universal-ctags, and uses `xg` if it is on PATH."""

import argparse
from pathlib import Path

from benchmarks.matrix.processes import scratch_cache
from benchmarks.symbols import accuracy, latency, look_ups
from benchmarks.symbols.oracle import LANGUAGES


def _tree(argument: str) -> tuple[Path, str]:
    language, _, path = argument.partition("=")
    if language not in LANGUAGES or not Path(path).is_dir():
        raise argparse.ArgumentTypeError(f"write LANGUAGE=DIRECTORY, with one of {', '.join(LANGUAGES)}")
    return Path(path).resolve(), language


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.symbols", description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    for name, module, count in (("accuracy", accuracy, 200), ("latency", latency, 100)):
        part = parts.add_parser(name, help=module.__doc__)
        part.add_argument("trees", metavar="LANGUAGE=TREE", type=_tree, nargs="+")
        part.add_argument("--names", type=int, default=count, help="how many to draw from each tree")
        part.add_argument("--seed", type=int, default=1)
    part = parts.add_parser("look-ups", help=look_ups.__doc__)
    part.add_argument("tree", type=Path, help="a checkout of github.com/entireio/cli")
    part.add_argument("--repository", type=Path, help="where the transcripts' branch is; default: the tree")
    for name in ("accuracy", "look-ups"):
        parts.choices[name].add_argument("--misses", action="store_true", help="print each that is missed")
    options = parser.parse_args()
    with scratch_cache():
        if options.part == "look-ups":
            root = options.tree.resolve()
            print(look_ups.report(root, options.repository or root, options.misses))
        elif options.part == "accuracy":
            print(accuracy.HEADER)
            for tree in options.trees:
                print(accuracy.row(*tree, options.names, options.seed, options.misses), flush=True)
        else:
            print(latency.HEADER)
            for tree in options.trees:
                print(*latency.rows(*tree, options.names, options.seed), sep="\n", flush=True)


if __name__ == "__main__":
    main()
