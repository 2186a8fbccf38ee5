"""Prints Markdown tables. Needs universal-ctags, and uses `xg` if it is on PATH."""

import argparse
from pathlib import Path

from benchmarks.matrix.processes import scratch_cache
from benchmarks.symbols import accuracy, latency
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
    parts.choices["accuracy"].add_argument(
        "--misses", action="store_true", help="print each name that is missed"
    )
    arguments = parser.parse_args()
    with scratch_cache():
        print(accuracy.HEADER if arguments.part == "accuracy" else latency.HEADER)
        for root, language in arguments.trees:
            if arguments.part == "accuracy":
                print(
                    accuracy.row(root, language, arguments.names, arguments.seed, arguments.misses),
                    flush=True,
                )
            else:
                print(*latency.rows(root, language, arguments.names, arguments.seed), sep="\n", flush=True)


if __name__ == "__main__":
    main()
