"""A tree with a real index over it, in this process."""

import os
import random
import shlex
import time

import structlog
from structlog.testing import LogCapture

from benchmarks.differential.compare import ask_trg
from support.keepers import state_of
from tgrepd_engine.output import pages
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_engine.workspace.workspace import IndexSettings, Workspace
from tgrepd_protocol.search import Scope, SearchParams


class Indexed:
    def __init__(self, root, files=(), state=None, **settings):
        self.root = root
        self.state = state or state_of(root)
        for directory in (root / ".git", self.state):
            directory.mkdir(parents=True, exist_ok=True)
        for name in files:
            self.write(name, files[name])
        self.log = LogCapture()
        self.workspace = Workspace(
            os.fsencode(root),
            os.fsencode(self.state),
            IndexSettings(**settings),
            None,
            structlog.wrap_logger(None, [self.log]),
        )
        self.workspace.open(Job())

    def stored(self, kind="segment"):
        return sorted(self.state.glob(f"index/*.{kind}"))

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def edit(self, name, content):
        self.write(name, content)
        self.workspace.refresh([os.fsencode(name)], Job())

    def settle(self):
        while (wait := self.workspace.catch_up(Job())) is not None:
            time.sleep(wait)
        return self

    def search(self, pattern, job=None, **options):
        job = job or Job()
        return pages.search(SearchParams(pattern=pattern, **options), self.workspace.view(job), job)

    def scan(self, pattern, **options):
        return pages.search(SearchParams(pattern=pattern, **options), Snapshot(os.fsencode(self.root)), Job())

    def files(self, **options):
        return pages.files(Scope(**options), self.workspace.view(Job()), Job()).files


def places(result):
    return [(row.file, row.line) for row in result.matches]


def filler(size, seed=0):
    """So many bytes of lines, none with a needle."""
    rng = random.Random(seed)
    text = b"".join(
        b"%x %s\n" % (rng.getrandbits(40), b"~" * rng.randrange(300)) for _ in range(size // 100 + 9)
    )
    return text[: size - 1] + b"\n"


def same_by_every_way(tree, commands):
    """Holds the kernels to a scan's answers, before and after the tree is indexed, and returns those."""
    scan = Snapshot(bytes(tree.root))
    expected = [ask_trg(scan, shlex.split(command), tree.root, {}).comparable() for command in commands]
    for state in ("pending", "indexed"):
        for command, answer in zip(commands, expected, strict=True):
            got = ask_trg(tree.workspace.view(Job()), shlex.split(command), tree.root, {}).comparable()
            assert got == answer, (state, command)
        tree.settle()
    return expected
