"""A sweep must find a change that the indexer happened to read first."""

import os
import time

import pytest

from support.keepers import lines, scan, write
from tgrepd_engine.output import pages
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.workspace import IndexSettings, Workspace
from tgrepd_protocol.search import SearchParams


def new_rule(root):
    write(root, {".ignore": "old.txt\n"})


def file_to_directory(root):
    (root / "src/hay.txt").unlink()
    write(root, {"src/hay.txt/inner.txt": "needle\n"})


def file_to_link(root):
    (root / "src/hay.txt").unlink()
    (root / "src/hay.txt").symlink_to("old.txt")


@pytest.mark.parametrize("change", [new_rule, file_to_directory, file_to_link])
def test_a_change_between_listing_and_indexing(root, change):
    write(root, {".ignore": "nothing\n"})
    workspace = Workspace(os.fsencode(root), None, IndexSettings())
    workspace.open(Job())
    change(root)
    while (pause := workspace.catch_up(Job())) is not None:
        time.sleep(pause)
    workspace.live.reconcile(Job())
    result = pages.search(SearchParams(pattern="needle"), workspace.view(Job()), Job())
    assert (lines(result), result.errors) == (scan(root), [])
