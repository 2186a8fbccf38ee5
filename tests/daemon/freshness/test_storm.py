"""Changes that race with walks, drains and indexing. Once they end, the very next answer is right."""

import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from support.keepers import scan, write

SEEDS = range(int(os.environ.get("STORM_SEEDS", 2)))


def storm(root, rng, steps):
    def path():
        return Path(root, *rng.choices("abc", k=rng.randint(1, 3)))

    def put():
        write(root, {path() / rng.choice("fg"): f"needle {rng.random():.9f}\n"})

    changes = [
        *[put] * 5,
        *[lambda: os.rename(path(), path())] * 3,
        lambda: os.replace(path() / "f", path() / "g"),
        lambda: os.unlink(path() / "f"),
        lambda: shutil.rmtree(path()),
        lambda: os.symlink("nowhere", path()),
        lambda: os.unlink(path()),
        lambda: os.mkdir(path() / ".git"),
        lambda: (path() / rng.choice([".ignore", ".gitignore"])).write_text(rng.choice(["", "a", "/b", "f"])),
    ]
    for _ in range(steps):
        with suppress(OSError):
            rng.choice(changes)()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_storm_of_changes(root, keep, mode, seed):
    kept, rng = keep(root, mode), random.Random(seed)
    with ThreadPoolExecutor() as pool:
        for turn in range(5):
            raging = pool.submit(storm, root, rng, 150)
            while not raging.done():
                kept.search()
            raging.result()
            assert kept.search() == scan(root)
            # Every directory must have ended up with a working watch.
            kept.catch_up()
            for file in root.rglob("[fg]"):
                file.write_text(f"needle calm {turn}\n")
            assert kept.search("calm") == scan(root, "calm")
    assert [entry for entry in kept.log if entry["log_level"] != "info"] == []
