"""Extra searches that explain an answer. They have a short time between them, and never change it."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from tgrepd_engine.agent.files import TargetFiles
from tgrepd_engine.agent.find import Found
from tgrepd_engine.agent.glance import Glance
from tgrepd_engine.agent.names import near_names
from tgrepd_engine.agent.present import counted
from tgrepd_engine.agent.readings import SPECIAL, as_regex
from tgrepd_engine.agent.target import Target
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import InvalidInput, OutsideRoot, TimedOut
from tgrepd_protocol.search import SearchParams

MOST_FILES_NAMED = 3
ROWS = 20
# How far a hint goes where there is no index, in the steps of a `Glance`.
IGNORED_STEPS, LINKED_STEPS = 250, 120
# The index holds nothing past a file's first NUL, so a binary file has to be read.
LARGEST_BINARY_FILE = 1 << 20
BINARY_SHARE_OF_TIME = 0.1
# As ripgrep and Python both name them.
ENCODINGS = ("windows-1252", "windows-1251", "windows-1250", "gbk", "shift_jis", "euc-jp", "big5", "euc-kr")
WIDE_ENCODINGS = ("utf-16le", "utf-16be")


def hidden_note(found: Found, with_hidden: Found | None) -> list[str]:
    counts = with_hidden.counts if with_hidden else {}
    if hidden := [file for file in counts if file not in found.counts]:
        # Agents keep worktrees in hidden directories, and those only repeat the project.
        copies = tuple(f"{top}/" for top in found.target.other_worktrees())
        hidden = [file for file in hidden if not file.startswith(copies)]
    if not hidden:
        return []
    matches = counted(sum(counts[file] for file in hidden), "match")
    return [f"Hidden files were left out; hidden: true adds {matches} in {_some(hidden, found.target)}."]


def link_out_of_the_workspace(target: Target) -> str:
    advice = "" if target.call.confined else "; follow: true follows it"
    return f"a symbolic link that leads out of the workspace was not followed{advice}"


def _some(files: list[str], target: Target) -> str:
    named = ", ".join(map(target.show, files[:MOST_FILES_NAMED]))
    others = len(files) - MOST_FILES_NAMED
    return f"{named} and {counted(others, 'other file')}" if others > 0 else named


class Hints:
    """Variations on one search. They keep its target, and with it the guards."""

    def __init__(self, target: Target, job: Job) -> None:
        self._target, self._budget_ms = target, target.call.budget.hint_ms
        self._job = Glance(job, self._budget_ms)
        self._met_a_link_out = False

    def search(self, params: SearchParams, steps: int | None = None, share: float = 1) -> Found | None:
        """What a search finds in the time that is left. None if it cannot be made."""
        job = Glance(self._job, self._budget_ms * share, steps)
        try:
            job.check()
            return Found(params, self._target, job, rows=ROWS, partial=True)
        except OutsideRoot:
            self._met_a_link_out = True
        except (InvalidInput, TimedOut):
            pass
        return None

    def why_empty(self, params: SearchParams) -> list[str]:
        """The first reason that holds, with the argument that gets the matches."""
        with suppress(TimedOut):
            for reason in self._reasons(replace(params, before_context=0, after_context=0)):
                return [f"Hint: {reason}."]
        return []

    def _reasons(self, params: SearchParams) -> Iterator[str]:
        target = self._target
        # Found out first, since the searches may use up the time; said later, since they may explain it.
        no_file = list(self._no_file_selected(params))
        for advice, changed in _other_spellings(params):
            if where := self._where(self.search(changed)):
                yield f"{advice} {where}"
        yield from self._other_encodings(params)
        everywhere = replace(params, no_ignore=True, hidden=True)
        ignored = None if params.no_ignore else self.search(everywhere, IGNORED_STEPS, 0.5)
        if ignored and (where := self._where(ignored)):
            hidden = not params.hidden and any(map(target.may_be_hidden, ignored.counts))
            yield f"ignored files were left out; ignored: true{' with hidden: true' * hidden} {where}"
        linked = None if params.follow else self.search(replace(params, follow=True), LINKED_STEPS, 0.3)
        if where := self._where(linked):
            yield f"symbolic links are followed only when path names them; follow: true {where}"
        yield from self._binary_files(params)
        yield from no_file
        if self._met_a_link_out:
            yield link_out_of_the_workspace(target)
        if ignored and not ignored.is_complete:
            yield "ignored files were left out, and are too many to check; ignored: true searches them"

    def _no_file_selected(self, params: SearchParams) -> Iterator[str]:
        target = self._target
        globs = target.include + target.path_globs
        given = {
            "path": target.path_globs,
            "include": target.include,
            "type": params.types,
            "exclude": target.exclude,
        }
        filters = " with ".join(f"{name} {','.join(values)}" for name, values in given.items() if values)
        if filters and not any(TargetFiles(target, self._job).paths(replace(params, hidden=True))):
            near = near_names(globs, target, self._job)
            yield f"{filters} selected no file" + (f"; near names: {near}" if near else "")

    def _other_encodings(self, params: SearchParams) -> Iterator[str]:
        """The pattern's bytes in each encoding are looked for, since the index can narrow that."""
        params = as_regex(params)
        pattern = params.pattern or ""
        if pattern.isascii() or params.encoding != "auto":
            return
        tried = set()
        for encoding in ENCODINGS:
            try:
                encoded = re.sub(r"[^\0-\x7f]+", lambda text: _bytes(text[0], encoding), pattern)  # noqa: B023
            except UnicodeError:
                continue
            if encoded not in tried:
                tried.add(encoded)
                found = self.search(replace(params, pattern=encoded))
                # The same bytes can be part of other characters in UTF-8.
                files = (
                    [f for f in found.counts if any(r.content_b64 for r in found.lines(f).matches)]
                    if found
                    else []
                )
                if files:
                    where = _some(files, self._target)
                    yield f'it is in {where} in another encoding; encoding: "{encoding}" finds it there'

    def _binary_files(self, params: SearchParams) -> Iterator[str]:
        if params.text:
            return
        small = replace(params, max_filesize=min(params.max_filesize or 1 << 60, LARGEST_BINARY_FILE))
        if where := self._where(self.search(replace(small, binary=True), share=BINARY_SHARE_OF_TIME)):
            yield f"binary files are searched only when path names them, which {where}"
        text = params.pattern or ""
        if params.encoding == "auto" and (params.fixed_string or not SPECIAL.search(text)):
            wide = "|".join(_bytes(text, encoding) for encoding in WIDE_ENCODINGS)
            as_bytes = replace(as_regex(small), pattern=wide, text=True, word_boundary=False)
            if (found := self.search(as_bytes, share=BINARY_SHARE_OF_TIME)) and found.total:
                files = list(found.counts)[:MOST_FILES_NAMED]
                there = Hints(self._target.only(files), self._job)
                for encoding in WIDE_ENCODINGS:
                    if where := self._where(there.search(replace(params, encoding=encoding))):
                        yield f'some files are in another encoding; encoding: "{encoding}" {where}'

    def _where(self, found: Found | None) -> str | None:
        if not (found and found.total):
            return None
        matches = f"{'' if found.is_complete else 'at least '}{counted(found.total, 'match')}"
        return f"finds {matches} in {_some(list(found.counts), self._target)}"


def _other_spellings(params: SearchParams) -> Iterator[tuple[str, SearchParams]]:
    pattern = params.pattern or ""
    if params.also or params.without:
        yield "also and without rule out every file; the pattern alone", replace(params, also=(), without=())
    if not params.case_insensitive and pattern.lower() != pattern.upper():
        yield "it is there in another case; case_insensitive: true", replace(params, case_insensitive=True)
    for form in ("NFC", "NFD"):
        if (normal := unicodedata.normalize(form, regex := as_regex(params).pattern or "")) != regex:
            spelled = re.sub(r"[^\0-\x7f]", lambda character: f"\\x{{{ord(character[0]):x}}}", normal)
            advice = (
                f"it is there in another Unicode normalisation ({form}); the regular expression {spelled}"
            )
            yield advice, replace(as_regex(params), pattern=normal)
    if params.fixed_string and SPECIAL.search(pattern):
        yield "the pattern was taken as plain text; literal: false", replace(params, fixed_string=False)


def _bytes(text: str, encoding: str) -> str:
    return "(?-u:" + "".join(f"\\x{byte:02x}" for byte in text.encode(encoding)) + ")"
