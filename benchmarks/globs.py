"""Times the `glob` tool in a built checkout, through the library and a daemon, beside ripgrep's listing.

Without a tree, it makes a monorepo in which nine files in ten are ignored.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.matrix.processes import scratch_cache, serving
from tgrepd.tools import Toolbox

PATTERNS = ("**/*.ts", "**/*.test.ts", "**/package.json", "packages/*/src/**/index.ts")


def make_monorepo(root: Path, packages: int) -> None:
    subprocess.run(["git", "init", "--quiet", root], check=True)
    (root / ".gitignore").write_text("node_modules\ndist\n")
    sources = ["index.ts", "index.test.ts", *(f"part{number}.ts" for number in range(8))]
    for number in range(packages):
        package = f"packages/package{number}"
        directories = [f"{package}/{kind}/module{module}" for kind in ("src", "dist") for module in range(4)]
        directories += [f"node_modules/.pnpm/needed{number}-{each}/lib" for each in range(29)]
        for directory in directories:
            (root / directory).mkdir(parents=True)
            for name in sources:
                (root / directory / name).write_text("export {};\n")
        (root / package / "package.json").write_text("{}\n")


def milliseconds(action: Callable[[], object], times: int) -> float:
    def once() -> float:
        started = time.perf_counter()
        action()
        return (time.perf_counter() - started) * 1000

    return median(once() for _ in range(times))


def measure(root: Path, patterns: list[str], times: int) -> None:
    with scratch_cache(), serving(root), Toolbox(root) as tools:
        for pattern in patterns:
            call = partial(tools.call, "glob", {"pattern": pattern})
            listing = [
                "rg",
                "--no-config",
                "--files",
                "--hidden",
                "--no-ignore",
                "--sortr=modified",
                "-g",
                pattern,
            ]
            ripgrep = partial(subprocess.run, listing, cwd=root, capture_output=True)
            result, every = call(), ripgrep().stdout.decode().splitlines()
            if result.outcome != "ok" or not set(result.value["paths"]) <= set(every):
                raise SystemExit(f"{pattern}: the answer is not among ripgrep's files: {result.text[:200]}")
            ours, theirs = milliseconds(call, times), milliseconds(ripgrep, max(1, times // 5))
            total = result.meta["total"]
            print(f"{pattern}: {ours:.1f} ms for {total} files; ripgrep {theirs:.0f} ms for {len(every)}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.globs", description=__doc__)
    parser.add_argument("tree", type=Path, nargs="?")
    parser.add_argument("--pattern", action="append", help="repeatable")
    parser.add_argument("--packages", type=int, default=60, help="of the made-up tree; each has 371 files")
    parser.add_argument("--times", type=int, default=25)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if not options.tree:
            make_monorepo(Path(scratch), options.packages)
        measure((options.tree or Path(scratch)).resolve(), options.pattern or list(PATTERNS), options.times)


if __name__ == "__main__":
    main()
