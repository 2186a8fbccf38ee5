"""Runs the matrix on a tree, checks every answer against ripgrep's, and prints the ratios."""

import argparse
import json
import os
import platform
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from benchmarks.matrix.bench import Bench
from benchmarks.matrix.processes import prepare_environment, ripgrep, scratch_cache, serving
from benchmarks.matrix.queries import Query, Sampler
from benchmarks.matrix.reference import Ripgrep
from benchmarks.matrix.results import Results
from benchmarks.matrix.sections import SECTIONS
from benchmarks.report import markdown


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("tree", metavar="TREE", type=lambda path: Path(path).resolve())
    add(
        "--queries",
        metavar="FILE",
        type=Path,
        help='the class "list": one a line, or JSON {"queries": [...]}',
    )
    add("--seed", metavar="N", type=int, default=1)
    add("--samples", metavar="N", type=int, default=3, help="queries in a class; headline classes get more")
    add("--sections", metavar="NAME", nargs="+", choices=SECTIONS, default=SECTIONS, help=" ".join(SECTIONS))
    add("--classes", metavar="NAME", nargs="+", help="only these, in the sections socket and trg")
    add("--fff", metavar="DIR", type=os.path.abspath, help="where npm installed @ff-labs/fff-node")
    add("--name", help="what to call the tree in the report")
    add("--json", metavar="FILE", type=Path, help="save the results, for benchmarks.report")
    add("--all", action="store_true", help="print every figure and cell, not just a summary")
    options = parser.parse_args()
    if not options.tree.is_dir() or options.samples < 1:
        parser.error("TREE must be a directory, and --samples at least 1")
    return options


def read_queries(path: Path) -> list[Query]:
    text = path.read_text()
    patterns = json.loads(text)["queries"] if path.suffix == ".json" else text.splitlines()
    return [Query((pattern,)) for pattern in patterns if pattern]


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    version = " ".join(subprocess.check_output([ripgrep(), "--version"], text=True).split()[:2])
    cores = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"
    return f"{cores}, Python {platform.python_version()}, {version}"


def warm_up(reference: Ripgrep) -> None:
    """Have the kernels compiled, and the tree in the page cache."""
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder).resolve()):
        reference.reference(Query((os.urandom(8).hex(),)))


def main() -> int:
    options = parse_arguments()
    root = options.tree
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    prepare_environment()
    sampler = Sampler(root, options.seed)
    classes = sampler.classes(options.samples)
    if options.queries:
        classes["list"] = read_queries(options.queries)
    if unknown := set(options.classes or ()) - set(classes):
        raise SystemExit(f"there is no class {unknown.pop()!r}; there are: {', '.join(classes)}")
    megabytes = sum(sampler.sizes.values()) / 1e6
    results = Results(
        options.name or root.name, len(sampler.sizes), megabytes, options.seed, describe_machine()
    )
    chosen = options.classes or list(classes)
    bench = Bench(root, sampler, classes, chosen, Ripgrep(root), results, options.samples, options.fff)
    try:
        with scratch_cache():
            warm_up(bench.ripgrep)
            for name in options.sections:
                print(name, file=sys.stderr)
                SECTIONS[name](bench)
    finally:
        if options.json:
            options.json.write_bytes(msgspec.json.encode(results))
    print(markdown([results], everything=options.all))
    return 1 if results.wrong else 0


if __name__ == "__main__":
    sys.exit(main())
