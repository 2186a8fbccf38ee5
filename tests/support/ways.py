"""Asks one question in every way that can answer it, and holds all the answers to one expected value.

The ways are a scan, a fresh index, an index whose files have just been rewritten, that index once it has
caught up, a daemon's socket, and ripgrep itself where it is installed.
"""

import os
import shlex
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks.differential.compare import Answer, ask_ripgrep, ask_trg, open_workspace, settle
from support.daemons import wait_until
from tgrepd_engine.output import pages
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import OutsideRoot
from tgrepd_protocol.search import SearchParams

# Names for a tree's files: git's global ignore file, and contents that are not bytes.
GLOBAL_IGNORE = "../home/.config/git/ignore"
FIFO = object()


class Link(NamedTuple):
    target: str


class Ways:
    """A tree, made of `files`, in a new directory beneath the daemon's root."""

    def __init__(self, daemon, ripgrep, files, *, repository=True, modes=None):
        self.daemon = daemon
        self.ripgrep = ripgrep
        self.base = Path(tempfile.mkdtemp(dir=daemon.root))
        self.root = self.base / "work"
        self.env = {"HOME": str(self.base / "home"), "GIT_CONFIG_SYSTEM": os.devnull}
        (self.root / ".git" if repository else self.root).mkdir(parents=True)

        # The edited index first knows other contents, lacks the last file, and holds one that then goes.
        regular = [name for name, content in files.items() if isinstance(content, bytes)]
        self._write(dict.fromkeys([*regular[:-1], "doomed"], b"stale needle foo\n"))
        edited = open_workspace(self.root, self.env)
        (self.root / "doomed").unlink()
        self._write(files)
        for name, mode in (modes or {}).items():
            (self.root / name).chmod(mode)
        inside = [os.fsencode(name) for name in ["doomed", *files] if name != GLOBAL_IGNORE]
        edited.refresh({name.partition(b"/")[0] for name in inside}, Job())
        self.sources = {"scan": Snapshot(bytes(self.root)), "just edited": edited.view(Job())}
        if len(regular) > 1:
            assert edited.status()["index_progress"] < edited.status()["index_total"], "no file is pending"
        settle(edited)
        self.sources["edited index"] = edited.view(Job())
        self.sources["fresh index"] = open_workspace(self.root, self.env).view(Job())
        wait_until(self._daemon_has_caught_up, "the daemon to index the tree")

    def expect(self, command, output, *, code=None, cwd="", by_caller=False):
        """The exit code defaults to 0 with output, and 1 without. Every way must give the same messages.

        Unless the search is `by_caller`, the daemon must not hand it back.
        """
        answers = self.answers(command, cwd, by_caller)
        messages = {way: sorted(answer.messages.splitlines()) for way, answer in answers.items()}
        assert all(each == messages["scan"] for each in messages.values()), f"trg {command}: {messages}"

        expected = Answer(
            int(not output) if code is None else code, output, answers["scan"].comparable().messages
        )
        answers = {way: answer.comparable() for way, answer in answers.items()}
        if self.ripgrep:
            answers["ripgrep"] = ask_ripgrep(self.ripgrep, shlex.split(command), self.root / cwd, self.env)
        wrong = {way: got for way, got in answers.items() if got != expected}
        assert not wrong, f"trg {command}: expected {expected}, got {wrong}"

    def answers(self, command, cwd="", by_caller=False):
        argv, directory = shlex.split(command), self.root / cwd
        answers = {way: ask_trg(source, argv, directory, self.env) for way, source in self.sources.items()}
        by_socket = self._ask_daemon(argv, directory)
        assert (by_socket is None) == by_caller, f"trg {command}: by socket, {by_socket}"
        return answers | ({"socket": by_socket} if by_socket else {})

    def searches(self):
        """The `search` method of each way, with plain data in and out."""

        def in_process(source, **params):
            return msgspec.to_builtins(pages.search(SearchParams(**params), source, Job()))

        def by_socket(**params):
            result = self.daemon.call("search", cwd=str(self.root), **params)
            for row in result["matches"]:
                row["file"] = os.path.relpath(self.daemon.root / row["file"], self.root)
            return result

        return {way: partial(in_process, source) for way, source in self.sources.items()} | {
            "socket": by_socket
        }

    def _write(self, files):
        for name, content in files.items():
            path = Path(os.path.normpath(self.root / name))
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is FIFO:
                os.mkfifo(path)
            elif isinstance(content, Link):
                path.symlink_to(content.target)
            else:
                path.write_bytes(content)

    def _daemon_has_caught_up(self):
        assert self.daemon.call("files", max_depth=0)["source"] == "index"
        status = self.daemon.call("status")
        return status["index_progress"] == status["index_total"]

    def _ask_daemon(self, argv, cwd):
        """None where the daemon hands the request back, so that `trg` would scan."""
        written = {1: b"", 2: b""}
        with self.daemon.connect() as connection:
            connection.request("run", argv=argv, cwd=str(cwd), env=self.env, raw=True)
            while "params" in (message := connection.receive()):
                written[message["params"]["fd"]] += connection.reader.read(message["params"]["length"])
        if "error" in message:
            assert (message["error"]["code"], written[1]) == (OutsideRoot.code, b""), message
            return None
        return Answer(message["result"]["exit_code"], written[1], written[2])
