"""Ignore files, with ripgrep's sources and precedence."""

import os
import re
import stat
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from tgrepd_engine.files.globs import Listing, Rule, Typed, judge, parse_rule
from tgrepd_engine.runtime.os_errors import describe
from tgrepd_protocol.errors import InvalidInput
from tgrepd_protocol.search import Scope

# A change to one of these can change the verdict on anything beneath its directory.
CONTROL_NAMES = frozenset((b".rgignore", b".ignore", b".gitignore", b".git", b".jj"))

# What `read_source` gives for a directory.
A_DIRECTORY = b"\0directory"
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


@lru_cache(maxsize=1024)
def parse_ignore_file(data: bytes | None, ignore_case: bool) -> tuple[tuple[Rule, ...], tuple[str, ...]]:
    """The rules, and a message for each bad line."""
    rules, messages = [], []
    lines = [] if data in (None, A_DIRECTORY) else (data or b"").removeprefix(b"\xef\xbb\xbf").split(b"\n")
    for number, line in enumerate(lines, 1):
        try:
            if rule := parse_rule(line.removesuffix(b"\r").decode(), ignore_case=ignore_case, lenient=True):
                rules.append(rule)
        except InvalidInput as error:
            messages.append(f"line {number}: {error}")
        except UnicodeDecodeError:
            messages.append(f"line {number}: stream did not contain valid UTF-8")
            break
    return tuple(rules), tuple(messages)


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

    rules: tuple[Rule, ...]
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

    def __init__(self, scope: Scope, cwd: bytes, read: Reader = read_source) -> None:
        self._scope = scope
        self._cwd = cwd
        self._read = read
        self._dot = not (scope.no_ignore or scope.no_ignore_dot)
        self._git = not (scope.no_ignore or scope.no_ignore_vcs)
        self.complaints: list[Complaint] = []
        self.global_rules: tuple[Rule, ...] = ()
        if self._git and not scope.no_ignore_global:
            data = global_ignore_file(os.environ if scope.env is None else scope.env, cwd, read)
            self.global_rules = parse_ignore_file(data, scope.ignore_file_case_insensitive)[0]
        self._named_rules: tuple[Rule, ...] = ()
        for name in () if scope.no_ignore_files else map(os.fsencode, scope.ignore_file):
            try:
                with open(os.path.join(cwd, name), "rb") as file:
                    self._named_rules += self._parse(name, file.read(), ignore_case=False)
            except OSError as error:
                self.complaints.append((name, describe(error)))

    def above(self, directory: bytes) -> Rules:
        """The rules that `directory` inherits."""
        rules = Rules()
        for slash in re.finditer(b"/", directory[:-1]):
            rules = self.within(directory[: slash.end()], CONTROL_NAMES, rules)
        if self._scope.no_ignore or self._scope.no_ignore_parent:
            return Rules(in_repository=rules.in_repository)
        return rules

    def within(self, directory: bytes, present: frozenset[bytes], inherited: Rules) -> Rules:
        """The rules in `directory`, which holds none of the control names but those `present`."""
        if not present:
            return inherited
        exclude, git, dot, ripgrep, in_repository = inherited

        def read(name: bytes) -> bytes | None:
            return self._read(directory + name) if name in present else None

        def layer(path: bytes, data: bytes | None) -> tuple[Layer, ...]:
            rules = self._parse(path, data, self._scope.ignore_file_case_insensitive)
            return (Layer(rules, len(directory)),) if rules else ()

        if self._dot:
            ripgrep += layer(directory + b".rgignore", read(b".rgignore"))
            dot += layer(directory + b".ignore", read(b".ignore"))
        if self._git:
            dot_git = read(b".git")
            if not self._scope.no_require_git and (dot_git is not None or read(b".jj") is not None):
                exclude, git, in_repository = (), (), True
            git += layer(directory + b".gitignore", read(b".gitignore"))
            if (
                dot_git
                and not self._scope.no_ignore_exclude
                and (path := self._exclude_file(directory, dot_git))
            ):
                exclude += layer(path, self._read(path))
        return Rules(exclude, git, dot, ripgrep, in_repository)

    def verdicts(self, rules: Rules, directory: bytes, typed: Typed, listing: Listing) -> dict[int, int]:
        """By position in the listing."""
        verdicts: dict[int, int] = {}
        typed.judge(self._named_rules, listing, verdicts)
        layers = rules.dot + rules.ripgrep
        if rules.in_repository or self._scope.no_require_git:
            typed.judge(self.global_rules, listing, verdicts)
            layers = rules.exclude + rules.git + layers
        for layer in layers:
            judge(layer.rules, directory[layer.cut :], listing, verdicts)
        return verdicts

    def take_complaints(self) -> list[Complaint]:
        complaints, self.complaints = self.complaints, []
        return complaints

    def _parse(self, path: bytes, data: bytes | None, ignore_case: bool) -> tuple[Rule, ...]:
        rules, messages = parse_ignore_file(data, ignore_case)
        self.complaints += [(path, message) for message in messages]
        return rules

    def _exclude_file(self, directory: bytes, dot_git: bytes) -> bytes | None:
        if dot_git == A_DIRECTORY:
            return directory + b".git/info/exclude"
        # A worktree's `.git` is a file that leads to the directory shared with the main checkout.
        if self._scope.no_require_git or not dot_git.startswith(b"gitdir: "):
            return None
        private = os.path.join(self._cwd, dot_git.splitlines()[0].removeprefix(b"gitdir: "))
        if not (common := self._read(private + b"/commondir")):
            return None
        shared = common.splitlines()[0]
        return os.path.join(private if shared.startswith(b".") else self._cwd, shared, b"info/exclude")
