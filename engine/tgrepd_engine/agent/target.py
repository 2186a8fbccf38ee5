"""The files that a call names, by its paths and its globs."""

import os
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from tgrepd_engine.agent.rules import anchored, asks_for_hidden_names, depth_of, opens_a_directory, overrides
from tgrepd_engine.agent.spelling import (
    WILDCARD,
    at_home,
    escaped,
    leading_directories,
    path_readings,
    read_globs,
)
from tgrepd_engine.files.deny import parse_deny
from tgrepd_engine.files.filters import Filters
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import InvalidInput, NotFound, TgrepdError
from tgrepd_protocol.search import FileError, Scope
from tgrepd_protocol.tools import Denied, ToolParams
from tgrepd_protocol.worktrees import worktree_among_others, worktrees_beneath

Options = TypeVar("Options", bound=Scope)
MOST_ERRORS_NAMED = 3
MOST_PATHS_TIMES_GLOBS = 4096


class Start(NamedTuple):
    """Where a search starts: relative to the root, as results come, and as the model would spell it."""

    path: str
    shown: str


class NoSuchPath(NotFound):
    def __init__(self, path: str, cwd: str) -> None:
        relative = "" if os.path.isabs(path) else f" in {cwd}"
        super().__init__(f"{path}: no such file or directory{relative}")
        self.path = path


class Target:
    """Guards the named paths, turns them and the globs into scopes, and spells results as the model would.

    A glob is relative to each path, and only narrows, except for the names that it spells out.
    """

    def __init__(
        self,
        paths: Sequence[str],
        call: ToolParams,
        snapshot: Snapshot,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
    ) -> None:
        if any("\0" in text for text in (call.cwd or "", *paths, *include, *exclude)):
            raise InvalidInput("a path cannot hold a NUL")
        self.call, self.snapshot, self.paths = call, snapshot, paths
        self._root = os.fsdecode(snapshot.root)
        self._cwd = os.path.realpath(os.path.join(self._root, call.cwd)) if call.cwd else self._root
        self._home = (call.env or {}).get("HOME") or os.path.expanduser("~")
        self.include, ruled_out = self._read_globs(include)
        self.exclude = [glob for globs in (ruled_out, *self._read_globs(exclude)) for glob in globs]
        if max(len(paths), 1) * (len(self.include) + len(self.exclude) + 1) > MOST_PATHS_TIMES_GLOBS:
            raise InvalidInput(f"paths times globs come to more than {MOST_PATHS_TIMES_GLOBS}; send fewer")
        # The paths that turned out to be globs.
        self.path_globs: list[str] = []
        self._missing: list[str] = []
        # Those that a glob starts with.
        self.missing_directories: list[str] = []
        # The rules that narrow each start. One that opens a hidden or ignored directory is kept apart,
        # under its own key, so that it does not open that directory to the others.
        self._narrowed: dict[tuple[Start, str], list[str]] = {}
        self._excluded: list[str] = []
        self._named = [start for path in paths or ("",) for start in self._add_path(path)]
        if not self._named:
            raise NoSuchPath(self._missing[0], self._cwd)
        self.name = self._named[0].shown or "."
        self._starts = sorted({start for start, _ in self._narrowed}, key=lambda s: (-len(s.path), s))
        self._shows_as_is = all(start.path == start.shown.rstrip("/") for start in self._starts)
        self.is_inside = not any(map(_is_outside, (start.path for start in self._starts)))

    def scopes(self, options: Options) -> list[Options]:
        """`options` for each group of starts that have the same globs. Usually there is one."""
        groups: dict[tuple[str, ...], dict[str, None]] = {}
        for (start, _), rules in self._narrowed.items():
            groups.setdefault(() if "**" in rules else tuple(rules), {})[start.path or "."] = None
        return [self._scope(options, tuple(paths), rules) for rules, paths in groups.items()]

    def without_globs(self) -> "Target":
        return Target([start.shown for start in self._named], self.call, self.snapshot)

    def only(self, files: list[str]) -> "Target":
        return Target([os.path.join(self._root, file) for file in files], self.call, self.snapshot)

    def show(self, file: str) -> str:
        """From relative to the root, as results come, to beneath the named path."""
        if not file.isascii():
            file = os.fsencode(file).decode(errors="replace")
        if self._shows_as_is and self.is_inside:
            return file
        for path, shown in self._starts:
            if file == path:
                return shown
            if file.startswith(prefix := path and path + "/") and not file.startswith("../", len(prefix)):
                return os.path.join(shown, file[len(prefix) :])
        # The start lies above the root, or a link was followed.
        path, shown = self._starts[-1] if self._starts else self._named[0]
        beneath = os.path.relpath(os.path.join(self._root, file), os.path.join(self._root, path))
        return self._spell(os.path.join(shown, beneath))

    def may_be_hidden(self, file: str) -> bool:
        """Whether a name on the way from a start down to this file begins with a dot."""
        if "/." not in file and not file.startswith("."):
            return False
        starts = (start.path + "/" for start in self._starts if start.path)
        return "/." in "/" + next(
            (f"{file}/".removeprefix(s) for s in starts if f"{file}/".startswith(s)), file
        )

    def other_worktrees(self) -> list[str]:
        """The repository's worktrees that lie in the root, but for any that a search starts in."""
        starts = [f"{start.path}/" for start in self._starts]
        return [
            top for top in worktrees_beneath(self._root) if not any(s.startswith(f"{top}/") for s in starts)
        ]

    def notes(self, errors: list[FileError]) -> list[str]:
        """Where the answer is from, and why it may lack something. Raises if nothing could be read."""
        errors = list({(error.file, error.message): error for error in errors}.values())
        locations = [os.path.join(self._root, start.path) for start in self._named]
        if errors and not any(os.access(location, os.R_OK) for location in locations):
            raise TgrepdError(f"{self.name}: {errors[0].message}")
        notes = [*self.call.notes, *(f"No such path: {path}." for path in self._missing)]
        notes += [
            f"Not searched in full: {self.show(e.file)}: {e.message}." for e in errors[:MOST_ERRORS_NAMED]
        ]
        if len(errors) > MOST_ERRORS_NAMED:
            notes.append(f"{len(errors) - MOST_ERRORS_NAMED} more paths were not searched in full.")
        if self.snapshot.may_lag:
            notes.append(
                "The daemon cannot be sure of seeing every change at once, so recent edits may be missing."
            )
        searched = (os.path.normpath(os.path.join(self._root, s.path)) for s in self._starts or self._named)
        worktrees = dict.fromkeys(filter(None, map(worktree_among_others, searched)))
        return notes + [f"Searched the worktree {worktree}." for worktree in worktrees]

    def _add_path(self, path: str) -> list[Start]:
        readings = path_readings(path, self._home)
        meant = next((paths for paths in readings if all(map(self._exists, paths))), None)
        if meant is None and WILDCARD.search(path.replace("\\", "")):
            return self._add_glob_for_path(path)
        starts = [self._start(each) for each in meant or [at_home(path, self._home)]]
        for start in starts:
            self._guard(start)
        if meant is None:
            self._missing.append(path)
            return []
        for start in starts:
            self._narrow(start)
        return starts

    def _add_glob_for_path(self, path: str) -> list[Start]:
        """A path such as `src/**/*.py` or `packages/*/src`."""
        here = self._start("")
        self.path_globs.append(path)
        self._excluded += [rule for glob in self.exclude for rule in self._rules_out(here, glob)]
        for glob in (glob.rstrip("/") for glob in self._read_globs([path])[0]):
            names_files = "." in glob.rpartition("/")[2]
            beneath = [f"{glob}/**/{name}" for name in self.include]
            for each in beneath or ([glob] if names_files else [glob, f"{glob}/**"]):
                self._add_glob(here, each)
        return [here]

    def _narrow(self, start: Start) -> None:
        is_directory = os.path.isdir(os.path.join(self._root, start.path))
        if is_directory:
            self._excluded += [rule for glob in self.exclude for rule in self._rules_out(start, glob)]
        if not (is_directory and self.include):
            return self._add_rule(start, "**")
        for glob in self.include:
            self._add_glob(start, glob)

    def _add_glob(self, start: Start, glob: str) -> None:
        """The search starts as deep as the glob allows, which also gets it into hidden directories."""
        glob, base = self._rebased(glob), os.path.join(self._root, start.path)
        if from_cwd := self._from_cwd(start, glob):
            self._add_rule(start, from_cwd)
        head, rest = leading_directories(glob, base)
        if "/" not in glob:
            self._add_rule(start, glob)
            if not head:
                return
        deeper = self._start(os.path.join(start.shown, head.removeprefix("./"))) if head else start
        location = os.path.join(self._root, deeper.path)
        if deeper != start:
            self.snapshot.require_inside(os.fsencode(location))
        if not os.path.isdir(location):
            self.missing_directories += [] if from_cwd else [deeper.shown]
        elif deeper == start or self._is_excluded(start) or not self._is_excluded(deeper):
            rest = rest + "**" if rest.endswith("/") else rest
            name = rest.removeprefix("**/")
            # A rule for a name alone is the quickest to match.
            is_at_any_depth = rest == "**" or name != rest
            rule = anchored(deeper.path, rest) if not is_at_any_depth else rest if "/" in name else name
            self._add_rule(deeper, rule)

    def _is_excluded(self, start: Start) -> bool:
        """A search does not judge the directory that it starts in, or those above."""
        rules, base = parse_deny(tuple(self._excluded)), self.snapshot.base
        return rules is not None and rules.covers(base, base + os.fsencode(start.path), True)

    def _read_globs(self, texts: Sequence[str]) -> tuple[list[str], list[str]]:
        """Whatever the root's own path holds is no wildcard and no separator."""
        base = os.path.join(self._root, "")
        return read_globs([text.replace(base, escaped(base)) for text in texts])

    def _add_rule(self, start: Start, rule: str) -> None:
        apart = rule if opens_a_directory(rule, start.path) else ""
        self._narrowed.setdefault((start, apart), []).append("**" if rule == "*" else rule)

    def _rules_out(self, start: Start, glob: str) -> list[str]:
        glob = self._rebased(glob)
        if "/" not in glob.rstrip("/"):
            return [glob]
        head, rest = leading_directories(glob, os.path.join(self._root, start.path))
        deeper = self._start(os.path.join(start.shown, head)) if head else start
        # Ruling out the directory itself spares a look at each file in it.
        rest = rest.removesuffix("**") if rest.endswith("/**") else rest
        return list(filter(None, [anchored(deeper.path, rest), self._from_cwd(start, glob)]))

    def _from_cwd(self, start: Start, glob: str) -> str | None:
        """The rule for a glob that repeats the path, as ripgrep's own would."""
        cwd = self._start("").path
        first = os.path.relpath("/" + start.path, "/" + cwd).partition("/")[0] if start.path != cwd else ""
        glob = glob.removeprefix("./")
        return anchored(cwd, glob) if first and glob.startswith(first + "/") else None

    def _rebased(self, glob: str) -> str:
        """`~/` is the home directory, and `/src/*` is from the top of the path unless there is a `/src`."""
        glob = at_home(glob, escaped(self._home))
        if glob.startswith("/") and not os.path.isdir("/" + glob[1:].partition("/")[0]):
            return "." + glob
        return glob

    def _scope(self, options: Options, paths: tuple[str, ...], rules: tuple[str, ...]) -> Options:
        excluded = (f"!{rule}" for rule in dict.fromkeys(self._excluded))
        depth = depth_of(rules, paths[0]) if len(paths) == 1 else None
        return replace(
            options,
            paths=() if paths == (".",) else paths,
            cwd=None,
            env=self.call.env,
            deny=self.call.deny,
            include=(*rules, *options.include),
            glob=(*overrides(rules, paths[0]), *excluded, *options.glob),
            max_depth=depth if options.max_depth is None else options.max_depth,
            hidden=options.hidden or any(map(asks_for_hidden_names, rules)),
        )

    def _exists(self, path: str) -> bool:
        return "\0" not in path and os.path.exists(os.path.join(self._cwd, path))

    def _start(self, path: str) -> Start:
        location, base = os.path.join(self._cwd, path), os.path.join(self._root, "")
        if ".." in location.split("/") or not (location + "/").startswith(base):
            relative = os.path.relpath(os.path.realpath(location), self._root)
        else:
            relative = os.path.normpath(location)[len(base) :]
        return Start("" if relative == "." else relative, self._spell(path))

    def _spell(self, path: str) -> str:
        """An absolute path inside the working directory is made relative to it."""
        if not os.path.isabs(path):
            return path
        for spelling in (os.path.normpath, os.path.realpath):
            if not _is_outside(relative := os.path.relpath(spelling(path), self._cwd)):
                return "" if relative == "." else relative
        return path

    def _guard(self, start: Start) -> None:
        location = os.fsencode(os.path.join(self._root, start.path))
        self.snapshot.require_inside(location)
        is_directory = os.path.isdir(location)
        deny = self.call.deny
        if deny and self.snapshot.withholds(
            os.path.realpath(location), is_directory, Filters(Scope(deny=deny))
        ):
            raise Denied(f"{start.shown or '.'} is covered by a deny rule")
        # Opening a FIFO could block past any deadline.
        if not (is_directory or os.path.isfile(location)) and os.path.exists(location):
            raise InvalidInput(f"{start.shown} is neither a regular file nor a directory")


def _is_outside(relative: str) -> bool:
    return relative.partition("/")[0] == ".."
