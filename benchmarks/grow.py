"""Makes a tree several times as large as another.

Each copy shifts its letters along the alphabet, so it has the same shape but other words, and a rare word
stays rare.
"""

import argparse
import subprocess
from pathlib import Path
from string import ascii_lowercase

from benchmarks.matrix.queries import list_files


def shifted_letters(shift: int) -> bytes:
    shifted = ascii_lowercase[shift:] + ascii_lowercase[:shift]
    return bytes.maketrans(
        (ascii_lowercase + ascii_lowercase.upper()).encode(), (shifted + shifted.upper()).encode()
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.grow", description=__doc__)
    parser.add_argument("source", metavar="SOURCE", type=Path)
    parser.add_argument("target", metavar="TARGET", type=Path, help="a directory that does not exist yet")
    parser.add_argument("--copies", metavar="N", type=int, choices=range(1, 27), default=10)
    parser.add_argument("--max-bytes", metavar="N", type=int, help="cut each file to this size")
    options = parser.parse_args()
    if options.target.exists():
        parser.error(f"{options.target} exists")
    tables = [shifted_letters(shift) for shift in range(options.copies)]
    for path in list_files(options.source):
        text = (options.source / path).read_bytes()[: options.max_bytes]
        for copy, table in enumerate(tables):
            target = options.target / f"copy{copy}" / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(text.translate(table))
    subprocess.run(["git", "init", "--quiet", options.target], check=True)


if __name__ == "__main__":
    main()
