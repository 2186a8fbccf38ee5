"""A long campaign: `python -m benchmarks.differential --cases 200000 --seed 1`.

A tree on which something differs is kept, as it stood after its edit.
"""

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.differential.compare import compare_on_tree
from tgrepd.install.stand_in import real_ripgreps

CASES_PER_TREE = 150


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.differential", description=__doc__)
    parser.add_argument("--cases", type=int, default=3000, help="rounded up to whole trees")
    parser.add_argument("--seed", type=int, default=0, help="of the first tree; each further tree adds one")
    parser.add_argument("--ripgrep", default=next(real_ripgreps(), None), help="the path of ripgrep 15")
    parser.add_argument("--timeout-ms", type=float, default=20_000, help="a slower case counts as different")
    parser.add_argument("--crowd", type=int, default=0, help="further files in each tree; try 2000")
    arguments = parser.parse_args()
    if arguments.ripgrep is None:
        parser.error("ripgrep is not on PATH")
    seed, done, differing = arguments.seed, 0, 0
    faults: Counter[str | None] = Counter()
    while done < arguments.cases:
        base = Path(tempfile.mkdtemp(prefix=f"differential-{seed}-"))
        before = differing
        for differences, fault in compare_on_tree(
            arguments.ripgrep, base, seed, CASES_PER_TREE, arguments.crowd, arguments.timeout_ms
        ):
            done += 1
            faults[fault] += 1
            differing += bool(differences)
            for difference in differences:
                print(f"seed {seed}, {difference}", flush=True)
        if differing == before:
            shutil.rmtree(base)
        seed += 1
        print(f"{done} cases, {differing} differ", end="\r", file=sys.stderr)
    del faults[None]
    print(file=sys.stderr)
    for fault, count in faults.most_common():
        print(f"{count} met a fault of ripgrep: {fault}")
    print(f"{done} cases, {differing} differ")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
