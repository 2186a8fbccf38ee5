"""Random changes, restarts and kills. Each search must equal a scan."""

import os
import shutil
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from support.daemons import Daemon, wait_until
from support.keepers import Kept, ask, is_caught_up, lines, scan, write
from tgrepd_engine.api import served
from tgrepd_engine.output import pages
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace import overlap
from tgrepd_protocol.search import SearchParams

# The same names serve for files and directories, so that one often replaces the other.
PATHS = st.lists(st.sampled_from(["a", "b", "c.log", ".h"]), min_size=1, max_size=3).map("/".join)
DIRECTORIES = st.sampled_from([".", "a", "b", "a/b"])
WORDS = st.sampled_from(["alpha", "beta_", "gamma"])
RULES = st.lists(st.sampled_from(["a", "/b/", "*.log", "!c.log", "!.h", "a/*", "!a/b"]), max_size=2)
IGNORE_FILES = st.sampled_from([".gitignore", ".ignore", "a/.gitignore", ".git/info/exclude", "../.ignore"])
OPTIONS = st.sampled_from([{}, {"hidden": True}, {"glob": ("*.log",)}, {"no_ignore": True}, {"max_depth": 2}])


class Changes(RuleBasedStateMachine):
    """A step that the tree's shape makes impossible does nothing."""

    def __init__(self, mode):
        super().__init__()
        self.mode, self.writes = mode, 0
        self.root = Path(tempfile.mkdtemp()).resolve() / "root"
        write(self.root, {".git/HEAD": "", "a/b/c.log": "alpha", "a/a": "beta_", "b/a": "gamma"})
        self.start()

    def teardown(self):
        self.server.stop()
        shutil.rmtree(self.root.parent)

    def start(self):
        self.server = Kept(self.root, self.mode).catch_up()

    def ask(self, pattern, **options):
        return self.server.search(pattern, **options)

    def stop(self, abruptly):
        self.server.stop()

    @rule(path=PATHS, word=WORDS, opening=st.sampled_from("wa"))
    def write(self, path, word, opening):
        self.writes += 1
        with suppress(OSError):
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            with open(self.root / path, opening) as file:
                file.write(f"{word} {self.writes:04}\n")

    @rule(old=PATHS | DIRECTORIES, new=PATHS)
    def rename(self, old, new):
        with suppress(OSError):
            os.rename(self.root / old, self.root / new)

    @rule(path=PATHS)
    def delete(self, path):
        shutil.rmtree(self.root / path, ignore_errors=True)
        with suppress(OSError):
            os.unlink(self.root / path)

    @rule(path=IGNORE_FILES, rules=RULES)
    def ignore(self, path, rules):
        with suppress(OSError):
            write(self.root, {path: "\n".join(rules)})

    @rule(abruptly=st.booleans(), path=PATHS, word=WORDS)
    def restart(self, abruptly, path, word):
        self.stop(abruptly)
        self.write(path, word, "w")
        self.start()

    @rule()
    def let_it_index(self):
        self.server.catch_up()

    @rule(word=WORDS, directory=DIRECTORIES, options=OPTIONS)
    def search(self, word, directory, options):
        if (self.root / directory).exists():
            options = {**options, "paths": (directory,)}
        assert self.ask(word, **options) == scan(self.root, word, **options)

    @rule()
    def search_everything(self):
        assert self.ask("alpha|beta_|gamma") == scan(self.root, "alpha|beta_|gamma")


class ChangesUnderOverlappedSweeps(Changes):
    def ask(self, pattern, **options):
        snapshot = self.server.served.snapshot(job := Job())
        work = partial(pages.search, SearchParams(pattern=pattern, **options), snapshot, job)
        return lines(snapshot.answer(work, job))


class ChangesUnderDaemons(Changes):
    def start(self):
        self.server = Daemon(self.root, indexed=False)

    def ask(self, pattern, **options):
        return ask(self.server, pattern, **options)

    def stop(self, abruptly):
        self.server.kill() if abruptly else self.server.stop()

    @rule()
    def let_it_index(self):
        wait_until(lambda: is_caught_up(self.server.call("status")), "the index")


def run_in_process(machine, monkeypatch):
    monkeypatch.setattr(served, "DEBOUNCE_SECONDS", 0.005)
    examples = int(os.environ.get("STATEFUL_EXAMPLES", 10))
    run_state_machine_as_test(machine, settings=settings(max_examples=examples, stateful_step_count=40))


def test_in_process(mode, monkeypatch):
    run_in_process(lambda: Changes(mode), monkeypatch)


def test_when_every_sweep_overlaps_its_search(monkeypatch):
    monkeypatch.setattr(overlap, "SMALL_SWEEP", 0)
    monkeypatch.setattr(overlap, "PAUSE_SECONDS", 0)
    run_in_process(lambda: ChangesUnderOverlappedSweeps("sweep"), monkeypatch)


def test_with_real_daemons_and_kills():
    run_state_machine_as_test(
        lambda: ChangesUnderDaemons("auto"), settings=settings(max_examples=3, stateful_step_count=35)
    )
