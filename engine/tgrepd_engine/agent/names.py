"""Lists a target's files, and finds the names that are near one that is not there."""

import os
import re
import unicodedata
from binascii import a2b_base64
from contextlib import suppress
from difflib import get_close_matches
from typing import NamedTuple

from msgspec.structs import replace

from tgrepd_engine.agent.target import Target
from tgrepd_engine.output import pages
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import TimedOut
from tgrepd_protocol.search import FileError, Origin, Scope

MOST_NEAR_NAMES = 8
# Comparing two names letter by letter is slow, so only so many that look promising are.
MOST_COMPARED = 300


class Files(NamedTuple):
    """Paths are relative to the root."""

    paths: list[str]
    errors: list[FileError]
    source: Origin


def list_files(options: Scope, target: Target, job: Job) -> Files:
    """Each file once. Where the target has several scopes, they follow one another."""
    paths: dict[str, None] = {}
    errors: list[FileError] = []
    for scope in target.scopes(options):
        result = pages.files(scope, target.snapshot, job)
        for position, exact in result.files_b64.items():
            result.files[position] = os.fsdecode(a2b_base64(exact))
        paths |= dict.fromkeys(result.files)
        errors += result.errors
    return Files(list(paths), errors, job.origin)


def selects_a_file(options: Scope, target: Target, job: Job) -> bool:
    return bool(list_files(replace(options, hidden=True), target, job).paths)


def near_names(globs: list[str], target: Target, job: Job) -> str:
    """The target's own files whose names are like the ends of these globs, whatever their directory."""
    with suppress(TimedOut):
        if globs:
            files = list_files(Scope(hidden=True), target.without_globs(), job).paths
            for glob in globs[:3]:
                if near := _near(glob, files, job):
                    more = f" and {len(near) - MOST_NEAR_NAMES} more" if len(near) > MOST_NEAR_NAMES else ""
                    return ", ".join(map(target.without_globs().show, near[:MOST_NEAR_NAMES])) + more
    return ""


def _folded(text: str) -> str:
    """Case, accents and the marks between words are what a guess at a name gets wrong."""
    text = text if text.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
    return text.lower().replace("_", "").replace("-", "").replace(" ", "")


def _near(glob: str, files: list[str], job: Job) -> list[str]:
    """Each way of matching is looser than the one before, and the first that finds anything answers."""
    folded = _folded("\0".join(files)).split("\0")
    # What a regular expression sent for a glob has in it counts for nothing.
    names = [re.sub(r"[\\^$]", "", name) for name in _folded(glob).replace(".*\\", "*").split("/")]
    names = [name for name in names if name.strip("*.")]
    if not names or not files:
        return []
    words = [word for word in re.split(r"[*?]|\[.*?\]|\{.*?\}", names[-1]) if word]
    directory = names[-2].strip("*") if len(names) > 1 else ""
    stem = max((word.rpartition(".")[0] or word for word in words), key=len, default="")
    if "".join(words).startswith(".") and directory:
        # Only an extension was asked for, so it is the directory that was guessed.
        return [
            file
            for file, path in zip(files, folded, strict=True)
            if f"{directory}/" in path and path.endswith(words[-1])
        ]
    ends = [path[path.rfind("/") + 1 :] for path in folded]
    for wanted in (words, [stem]):
        job.check()
        near = [at for at, name in enumerate(ends) if stem in name and all(word in name for word in wanted)]
        if near and stem:
            near.sort(key=lambda at: (directory not in folded[at], len(ends[at])))
            return [files[at] for at in near]
    if inside := [
        file for file, path in zip(files, folded, strict=True) if stem and f"/{stem}/" in f"/{path}"
    ]:
        return inside
    name = "".join(words)
    alike = dict.fromkeys(
        end
        for end in ends
        if abs(len(end) - len(name)) < 5 and (end[:3] == name[:3] or end[-7:] == name[-7:])
    )
    close = get_close_matches(name, list(alike)[:MOST_COMPARED], MOST_NEAR_NAMES, 0.8)
    return [file for match in close for file, end in zip(files, ends, strict=True) if end == match]
