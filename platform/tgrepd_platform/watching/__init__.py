"""The watch modes: how a workspace learns what has changed."""

import sys

from tgrepd_platform.watching.watcher import Watcher


def make_watcher(mode: str, root: bytes, markers: bytes | None) -> Watcher:
    """`markers` is a directory that the watcher may make and write in. Both paths are real.

    Each library is imported only by the modes that use it.
    """
    if mode in ("poll", "none"):
        return Watcher(mode)
    if mode == "auto" and sys.platform == "linux":
        from tgrepd_platform.watching.inotify import InotifyWatcher

        try:
            return InotifyWatcher(root)
        except OSError as error:
            return Watcher("sweep", f"inotify cannot start: {error.strerror}")

    from tgrepd_platform.watching.portable import PortableWatcher

    if mode == "auto":
        return PortableWatcher(root, None, "sweep", "only Linux has events that can be drained")
    if mode == "events" and markers is None:
        return PortableWatcher(root, None, "sweep", "there is no directory to hold a marker")
    return PortableWatcher(root, markers, mode, "as configured")
