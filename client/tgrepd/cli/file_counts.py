"""What a plain search of a workspace reads, and why it skips the rest."""

import os

from tgrepd.library.scanning import scanning_snapshot
from tgrepd_engine.output import pages
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.search import IGNORE_ENVIRONMENT, Scope, SearchParams
from tgrepd_protocol.settings import Settings, load_settings


def classify_files(root: str) -> dict[str, int]:
    """Each file outside `.git` is counted once, under the first reason that applies."""
    env = {name: os.environ[name] for name in IGNORE_ENVIRONMENT if name in os.environ}
    settings = load_settings()
    configured = scanning_snapshot(root, settings)
    unfiltered = scanning_snapshot(root, Settings(index_path=settings.index_path))

    def count(source: Snapshot, **scope: bool) -> int:
        return len(pages.files(Scope(env=env, glob=("!.git",), **scope), source, Job()).files)  # type: ignore[arg-type]

    everything = count(unfiltered, hidden=True, no_ignore=True)
    not_ignored, visible = count(configured, hidden=True), count(configured)
    # A pattern that matches nothing lists each file that was read to its end as text.
    nothing = SearchParams(pattern=r"[^\s\S]", files_without_match=True, env=env)
    read = pages.search(nothing, configured, Job())
    unreadable = sum(not os.path.isdir(os.path.join(root, error.file)) for error in read.errors)
    return {
        "searchable": len(read.counts),
        "ignored": everything - not_ignored,
        "hidden": not_ignored - visible,
        "binary": visible - len(read.counts) - unreadable,
        "unreadable": unreadable,
    }
