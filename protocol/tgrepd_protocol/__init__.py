"""What client and daemon say to each other. `trg` loads this, so it imports only what Python starts with."""

import os

VERSION = "0.1.0"
PROTOCOL = 1


def installed_at() -> int:
    """When this copy of tgrepd was put on disk, which tells two of one version apart. In milliseconds."""
    return os.stat(__file__).st_ctime_ns // 1_000_000
