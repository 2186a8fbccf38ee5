"""Finds the names that are near one that is not there."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice

from tgrepd_engine.agent.files import TargetFiles
from tgrepd_engine.agent.target import Target
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import TimedOut
from tgrepd_protocol.search import Scope

MOST_NEAR_NAMES = 6
MOST_GLOBS_TRIED = 3
MOST_FILES_TRIED = 150_000
# Comparing two names letter by letter is slow, so only so many that look promising are.
MOST_COMPARED = 300


def near_names(globs: list[str], target: Target, job: Job) -> str:
    """The target's own files whose names are like the ends of these globs, whatever their directory."""
    with suppress(TimedOut):
        if globs:
            target = target.without_globs()
            files = list(islice(TargetFiles(target, job).paths(Scope(hidden=True)), MOST_FILES_TRIED))
            paths = _folded("/" + "\0/".join(files)).split("\0") if files else []
            for glob in globs[:MOST_GLOBS_TRIED]:
                for near in filter(None, _near(glob, paths)):
                    more = f" and {len(near) - MOST_NEAR_NAMES} more" if len(near) > MOST_NEAR_NAMES else ""
                    return ", ".join(target.show(files[at]) for at in near[:MOST_NEAR_NAMES]) + more
                job.check()
    return ""


def _folded(text: str) -> str:
    """Case, accents and the marks between words are what a guess at a name gets wrong."""
    text = text if text.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
    return text.lower().replace("_", "").replace("-", "").replace(" ", "")


def _near(glob: str, paths: list[str]) -> Iterator[list[int]]:
    """Positions among folded paths, by ever looser ways of matching."""
    # What a regular expression sent for a glob has in it counts for nothing.
    parts = [re.sub(r"[\\^$]", "", part) for part in _folded(glob).replace(".*\\", "*").split("/")]
    *directories, last = [part for part in parts if part.strip("*.")] or [""]
    words = list(filter(None, re.split(r"[*?]|\[.*?\]|\{.*?\}", last)))
    if not words:
        return
    directory = directories[-1].strip("*") if directories else ""
    if last.startswith("*.") and len(words) == 1:
        # Only an extension was asked for, so it was that or the directory that was guessed.
        beneath = [at for at, path in enumerate(paths) if f"/{directory}/" in path]
        yield [at for at in beneath if paths[at].endswith(words[0])] or beneath
        if directory:
            return
    stem = max((word.rpartition(".")[0] or word for word in words), key=len)
    holding = {at: path.rpartition("/")[2] for at, path in enumerate(paths) if stem in path}

    def best_first(wanted: Callable[[str], bool]) -> list[int]:
        near = [at for at, name in holding.items() if wanted(name)]
        return sorted(near, key=lambda at: (directory not in paths[at], len(holding[at])))

    start = "" if last.startswith("*") or last == stem else words[0]
    yield best_first(lambda name: name.startswith(start) and all(word in name for word in words))
    yield best_first(lambda name: name.startswith(stem))
    yield [at for at in holding if f"/{stem}" in paths[at]]
    whole = "".join(words)
    head, tail = "/" + whole[:3], whole[-7:]
    alike = {
        at: path.rpartition("/")[2] for at, path in enumerate(paths) if head in path or path.endswith(tail)
    }
    names = [name for name in dict.fromkeys(alike.values()) if abs(len(name) - len(whole)) < 4]
    close = get_close_matches(whole, names[:MOST_COMPARED], MOST_NEAR_NAMES, 0.85)
    yield [at for match in close for at, name in alike.items() if name == match]
