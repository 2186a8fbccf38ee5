"""The snapshot that a client searches when no daemon answers."""

import os

from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.index_path import require_dedicated
from tgrepd_protocol.settings import Settings


def scanning_snapshot(root: str, settings: Settings) -> Snapshot:
    """With the settings that change an answer, so that a scan agrees with a daemon."""
    cache = settings.cache_directory(root)
    if settings.index_path:
        require_dedicated(cache)
    return Snapshot(
        os.fsencode(root),
        exclude=settings.exclude,
        max_filesize=settings.max_filesize_bytes(),
        no_ignore=settings.no_ignore,
        state=os.fsencode(cache),
    )
