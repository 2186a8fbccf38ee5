"""A served workspace in the test's own process, and the scan that it must agree with."""

import os
from pathlib import Path

import structlog
from structlog.testing import LogCapture

from support.daemons import wait_until
from tgrepd_engine.api.served import ServedWorkspace
from tgrepd_engine.output import pages
from tgrepd_engine.runtime.job import Job, NotQuick
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_engine.workspace.workspace import IndexSettings
from tgrepd_protocol.search import SearchParams


def write(root, files):
    for name, text in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def state_of(root):
    return root.with_name(root.name + "-state")


def lines(result):
    return [f"{row.file}:{row.content}" for row in result.matches]


def scan(root, pattern="needle", **options):
    return lines(pages.search(SearchParams(pattern=pattern, **options), Snapshot(os.fsencode(root)), Job()))


def ask(daemon, pattern="needle", **options):
    """The same, from a daemon or a connection to one."""
    return [
        f"{row['file']}:{row['content']}"
        for row in daemon.call("search", pattern=pattern, **options)["matches"]
    ]


def is_caught_up(status):
    return not status["indexing"] and status["index_progress"] == status["index_total"]


def private_memory(pid):
    """In bytes. Linux only."""
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return sum(int(fields[name].split()[0]) for name in ("RssAnon", "RssShmem")) << 10


class Kept:
    def __init__(self, root, mode="auto", *, poll_interval=5.0, max_cpu=100, **settings):
        self.root, self.state = root, state_of(root)
        self.state.mkdir(exist_ok=True)
        capture = LogCapture()
        self.log = capture.entries
        self.served = ServedWorkspace(
            os.fsencode(root),
            os.fsencode(self.state),
            IndexSettings(**settings),
            watch_mode=mode,
            poll_interval=poll_interval,
            max_cpu=max_cpu,
            log=structlog.wrap_logger(None, [capture]).bind(),
        )
        self.status = self.served.status
        self._running = True
        self.served.start()

    def result(self, pattern="needle", **options):
        """As the daemon does it: as a quick job first."""
        params = SearchParams(pattern=pattern, **options)
        try:
            return pages.search(params, self.served.snapshot(job := Job(quick=True)), job)
        except NotQuick:
            return pages.search(params, self.served.snapshot(job := Job()), job)

    def search(self, pattern="needle", **options):
        return lines(self.result(pattern, **options))

    def catch_up(self):
        """Wait until the index holds every file, so that only a noticed change can alter an answer."""
        wait_until(lambda: not self.served.building, "the first build")
        assert self.status()["index_error"] is None, self.log
        self.search()
        wait_until(lambda: is_caught_up(self.status()), "the index to catch up")
        return self

    def stop(self):
        if self._running:
            self._running = False
            self.served.stop()
