"""Ignore files, with ripgrep's sources and precedence."""

import os
import re
import stat
from collections.abc import Callable, Mapping
from typing import NamedTuple

from tgrepd_engine.files.globs import Listing, Typed
from tgrepd_engine.files.ignore_file import IgnoreFile, parse_ignore_file
from tgrepd_engine.runtime.os_errors import describe
from tgrepd_protocol.search import Scope

# A change to one of these can change the verdict on anything beneath its directory.
CONTROL_NAMES = frozenset((b".rgignore", b".ignore", b".gitignore", b".git", b".jj"))

# What `read_source` gives for a directory.
A_DIRECTORY = b"\0directory"
GITDIR = b"gitdir: "
Reader = Callable[[bytes], bytes | None]
Complaint = tuple[bytes, str]


def read_source(path: bytes) -> bytes | None:
    """The bytes of a file that bears on ignore rules, or None where there is none to read."""
    try:
        mode = os.stat(path).st_mode
        if not stat.S_ISREG(mode):
            return A_DIRECTORY if stat.S_ISDIR(mode) else None
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (OSError, ValueError):
        return None


class Readers(NamedTuple):
    """One for the control names of a directory, and one for git's other files."""

    control: Reader
    other: Reader


FROM_DISK = Readers(read_source, read_source)


def global_ignore_file(env: Mapping[str, str], cwd: bytes, read: Reader) -> bytes | None:
    """The bytes of git's global ignore file, found as ripgrep finds it."""
    home = os.fsencode(env.get("HOME") or os.path.expanduser("~"))
    config_home = os.fsencode(env.get("XDG_CONFIG_HOME", "")) or home + b"/.config"
    for config in (
        os.fsencode(env.get("GIT_CONFIG_GLOBAL", "")),
        home + b"/.gitconfig",
        config_home + b"/git/config",
        os.fsencode(env.get("GIT_CONFIG_SYSTEM") or "/etc/gitconfig"),
    ):
        data = config and read(os.path.join(cwd, config))
        if data and (named := re.search(rb'(?im)^\s*excludesfile\s*=\s*"?\s*(\S+?)\s*"?\s*$', data)):
            return read(os.path.join(cwd, named[1].replace(b"~", home)))
    return read(os.path.join(cwd, config_home, b"git/ignore"))


class Layer(NamedTuple):
    """The rules of one file. They see a path with its first `cut` bytes, their own directory, removed."""

    file: IgnoreFile
    cut: int


class Rules(NamedTuple):
    """The files in force in one directory: by kind from weakest to strongest, each kind outermost first."""

    exclude: tuple[Layer, ...] = ()
    git: tuple[Layer, ...] = ()
    dot: tuple[Layer, ...] = ()
    ripgrep: tuple[Layer, ...] = ()
    in_repository: bool = False


class Ignores:
    """The ignore sources that a scope leaves on. A directory is named by its real path and a final slash."""

    def __init__(self, scope: Scope, cwd: bytes, readers: Readers = FROM_DISK) -> None:
        self._scope, self._cwd = scope, cwd
        self._read_control, self._read = readers
        self._dot = not (scope.no_ignore or scope.no_ignore_dot)
        self._git = not (scope.no_ignore or scope.no_ignore_vcs)
        self._complaints: list[Complaint] = []
        # These two kinds belong to no directory, and see paths as they were typed.
        self.global_files: tuple[IgnoreFile, ...] = ()
        self.named_files: tuple[IgnoreFile, ...] = ()
        if self._git and not scope.no_ignore_global:
            data = global_ignore_file(os.environ if scope.env is None else scope.env, cwd, self._read)
            self.global_files = self._parse(b"", data, scope.ignore_file_case_insensitive)
            self._complaints.clear()  # ripgrep says nothing of its bad lines.
        for name in () if scope.no_ignore_files else map(os.fsencode, scope.ignore_file):
            try:
                with open(os.path.join(cwd, name), "rb") as file:
                    self.named_files += self._parse(name, file.read(), ignore_case=False)
            except OSError as error:
                self._complaints.append((name, describe(error)))

    def above(self, directory: bytes) -> Rules:
        """The rules that `directory` inherits."""
        rules = Rules()
        for slash in re.finditer(b"/", directory[:-1]):
            rules = self.within(directory[: slash.end()], slash.end(), CONTROL_NAMES, rules)
        if self._scope.no_ignore or self._scope.no_ignore_parent:
            return Rules(in_repository=rules.in_repository)
        return rules

    def within(self, directory: bytes, cut: int, present: frozenset[bytes], inherited: Rules) -> Rules:
        """The rules in `directory`, which holds none of the control names but those `present`.

        `cut` is the length of the path by which it was reached.
        """
        if not present:
            return inherited
        exclude, git, dot, ripgrep, in_repository = inherited

        def read(name: bytes) -> bytes | None:
            return self._read_control(directory + name) if name in present else None

        def layer(path: bytes, data: bytes | None) -> tuple[Layer, ...]:
            files = self._parse(path, data, self._scope.ignore_file_case_insensitive)
            return (Layer(files[0], cut),) if files else ()

        if self._dot:
            ripgrep += layer(directory + b".rgignore", read(b".rgignore"))
            dot += layer(directory + b".ignore", read(b".ignore"))
        if self._git:
            dot_git = read(b".git")
            if not self._scope.no_require_git and (dot_git is not None or read(b".jj") is not None):
                exclude, git, in_repository = (), (), True
            git += layer(directory + b".gitignore", read(b".gitignore"))
            if dot_git and (path := self.exclude_file(directory, dot_git)):
                exclude += layer(path, self._read(path))
        return Rules(exclude, git, dot, ripgrep, in_repository)

    def in_force(self, rules: Rules) -> tuple[tuple[IgnoreFile, ...], tuple[Layer, ...]]:
        """The files that see typed paths, then the others, all from weakest to strongest."""
        layers = rules.dot + rules.ripgrep
        if rules.in_repository or self._scope.no_require_git:
            return self.named_files + self.global_files, rules.exclude + rules.git + layers
        return self.named_files, layers

    def verdicts(self, rules: Rules, directory: bytes, typed: Typed, listing: Listing) -> dict[int, int]:
        """By position in the listing."""
        verdicts: dict[int, int] = {}
        files, layers = self.in_force(rules)
        for file in files:
            typed.judge(file.judge, listing, verdicts)
        for file, cut in layers:
            file.judge(directory[cut:], listing, verdicts)
        return verdicts

    def take_complaints(self) -> list[Complaint]:
        complaints, self._complaints = self._complaints, []
        return complaints

    def exclude_file(self, directory: bytes, dot_git: bytes) -> bytes | None:
        """Where the repository's `info/exclude` is, if it counts."""
        if self._scope.no_ignore_exclude:
            return None
        if dot_git == A_DIRECTORY:
            return directory + b".git/info/exclude"
        # A worktree's `.git` is a file that leads to the directory shared with the main checkout. ripgrep
        # takes a relative path in it from the caller's directory.
        if self._scope.no_require_git or not dot_git.startswith(GITDIR):
            return None
        private = os.path.join(self._cwd, dot_git.splitlines()[0].removeprefix(GITDIR))
        if not (common := self._read(private + b"/commondir")):
            return None
        shared = common.splitlines()[0]
        return os.path.join(private if shared.startswith(b".") else self._cwd, shared, b"info/exclude")

    def _parse(self, path: bytes, data: bytes | None, ignore_case: bool) -> tuple[IgnoreFile, ...]:
        """The file, if it has any rule."""
        if not data or data == A_DIRECTORY:
            return ()
        file = parse_ignore_file(data, ignore_case)
        self._complaints += [(path, message) for message in file.messages]
        return () if file.is_empty else (file,)
