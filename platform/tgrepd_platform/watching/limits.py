"""The system's limits on watching files."""

import sys

# Enough for the largest trees, and for a daemon in each of many worktrees beside an editor's watchers.
AMPLE = {"fs.inotify.max_user_watches": 524_288, "fs.inotify.max_user_instances": 1024}


def watch_limits() -> dict[str, int]:
    """By their names for `sysctl`. Only Linux has any."""
    limits = {}
    for name in AMPLE if sys.platform == "linux" else ():
        try:
            with open(f"/proc/sys/{name.replace('.', '/')}", "rb") as file:
                limits[name] = int(file.read())
        except OSError:
            continue  # A sandbox may hide them.
    return limits
