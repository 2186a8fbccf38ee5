"""Runs generated commands by ripgrep, by scan and through an index, and reports where they differ."""

import re
import shlex
import subprocess
import time
from collections.abc import Iterator
from itertools import takewhile
from operator import eq
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.differential.commands import Command, make_command
from benchmarks.differential.faults import recognise
from benchmarks.differential.trees import Tree
from tgrepd_engine.ripgrep.run import Caller, run
from tgrepd_engine.runtime.job import Job, NotQuick
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_engine.workspace.workspace import IndexSettings, Workspace
from tgrepd_protocol.errors import OutsideRoot, TimedOut

# Times, the bytes that an index had no need to read, and the lines that only trg's --stats has.
UNCOMPARABLE = re.compile(
    rb'"elapsed(_total)?":\{[^}]*\}|"bytes_searched":\d+'
    rb"|^([\d.]+ (seconds .*|bytes searched)|(plan|candidates|source): .*)\n",
    re.MULTILINE,
)


# What a message says is wrong with a file: the system's error, or a line of it.
ABOUT_A_FILE = re.compile(rb"(\(os error \d+\)|: line \d+: )")


class Answer(NamedTuple):
    code: int
    output: bytes
    messages: bytes = b""

    def comparable(self) -> "Answer":
        """Messages are worded differently, so all that is kept is whether there are any, and their causes."""
        output = self.output
        if b"searched" in output:
            output = UNCOMPARABLE.sub(b"", output)
            # ripgrep leaves colour escapes out of this count.
            output = re.sub(rb"\n\d+ bytes printed", b"", output) if b"\x1b" in output else output
        causes = sorted(set(ABOUT_A_FILE.findall(self.messages)))
        return Answer(self.code, output, b" ".join([b"messages", *causes]) if self.messages else b"")


class Difference(NamedTuple):
    way: str
    command: Command
    expected: Answer
    got: Answer

    def __str__(self) -> str:
        expected, got = self.expected.output, self.got.output
        same = sum(1 for _ in takewhile(bool, map(eq, expected, got)))
        start = max(0, same - 60)
        return (
            f"by {self.way}, in {self.command.cwd}: {shlex.join(self.command.argv)}\n"
            f"  rg  {self.expected.code} {expected[start : start + 160]!r} {self.expected.messages!r}\n"
            f"  trg {self.got.code} {got[start : start + 160]!r} {self.got.messages!r}"
        )


class Case(NamedTuple):
    """`fault` names the known fault of ripgrep that explains what would otherwise be a difference."""

    differences: list[Difference]
    fault: str | None = None


def ask_ripgrep(ripgrep: str, argv: list[str], cwd: Path, env: dict[str, str]) -> Answer:
    command = [ripgrep, "--sort=path", *argv]
    done = subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    return Answer(done.returncode, done.stdout, done.stderr).comparable()


def ask_trg(
    snapshot: Snapshot, argv: list[str], cwd: Path, env: dict[str, str], patience_ms: float | None = None
) -> Answer:
    """Try a quick job, then a slow one, then a scan in the caller's process, as the daemon and trg do."""
    pieces: dict[int, list[bytes]] = {1: [], 2: []}

    def attempt(snapshot: Snapshot, job: Job) -> int:
        assert pieces == {1: [], 2: []}, "an attempt that was given up had written something"
        caller = Caller(str(cwd), env, stdin=None if snapshot.confined else 0)
        return run(argv, caller, snapshot, job, lambda stream, data: pieces[stream].append(data))

    try:
        try:
            code = attempt(snapshot, Job(patience_ms, quick=snapshot.confined))
        except NotQuick:
            code = attempt(snapshot, Job(patience_ms))
    except OutsideRoot:
        assert pieces == {1: [], 2: []}, "the refusal came after output"
        return ask_trg(Snapshot(snapshot.root), argv, cwd, env, patience_ms)
    except TimedOut:
        return Answer(-1, b"timed out")
    return Answer(code, b"".join(pieces[1]), b"".join(pieces[2]))


def open_workspace(root: Path, env: dict[str, str]) -> Workspace:
    workspace = Workspace(bytes(root), None, IndexSettings(env=env, threads=1))
    workspace.open(Job())
    settle(workspace)
    return workspace


def settle(workspace: Workspace) -> None:
    """Wait until every file is in the index."""
    while (delay := workspace.catch_up(Job())) is not None:
        time.sleep(delay)


def compare_on_tree(
    ripgrep: str, base: Path, seed: int, cases: int, crowd: int = 0, patience_ms: float | None = None
) -> Iterator[Case]:
    """Thirds of the cases meet a fresh index, an edit, and the edit indexed."""
    tree = Tree(base, Random(f"tree {seed}"), crowd)
    random = Random(f"commands {seed}")
    workspace = open_workspace(tree.root, tree.env)
    for number in range(cases):
        if number == cases // 3:
            workspace.refresh([bytes(path.relative_to(tree.root)) for path in tree.edit()], Job())
        elif number == 2 * cases // 3:
            settle(workspace)
        snapshots = {"scan": Snapshot(bytes(tree.root)), "index": workspace.view(Job())}
        yield compare(ripgrep, make_command(tree, random), tree.env, snapshots, patience_ms)


def compare(
    ripgrep: str,
    command: Command,
    env: dict[str, str],
    snapshots: dict[str, Snapshot],
    patience_ms: float | None,
) -> Case:
    cwd, argv = command
    expected = ask_ripgrep(ripgrep, argv, cwd, env)
    answers = {
        way: ask_trg(snapshot, argv, cwd, env, patience_ms).comparable()
        for way, snapshot in snapshots.items()
    }
    differences = [Difference(way, command, expected, got) for way, got in answers.items() if got != expected]
    ours, *others = set(answers.values())

    def agrees_with(cure: str) -> bool:
        at = argv.index("--")
        return ask_ripgrep(ripgrep, [*argv[:at], cure, *argv[at:]], cwd, env) == ours

    if differences and not others and (fault := recognise(argv, (expected.code, ours.code), agrees_with)):
        return Case([], fault)
    return Case(differences)
