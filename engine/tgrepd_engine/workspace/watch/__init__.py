"""The watch modes: how a workspace learns of changes before it answers."""

import sys
from collections.abc import Callable

from tgrepd_engine.workspace.watch.watcher import Place, Watcher


def make_watcher(mode: str, place: Place, changed: Callable[[], None]) -> Watcher:
    """Each library is imported only by the modes that use it."""
    if mode in ("poll", "none"):
        return Watcher(place, changed, mode, "as configured")
    if mode == "auto" and sys.platform == "linux":
        from tgrepd_engine.workspace.watch.inotify import InotifyWatcher

        try:
            return InotifyWatcher(place, changed)
        except OSError as error:
            return Watcher(place, changed, "sweep", f"inotify cannot start: {error.strerror}")

    from tgrepd_engine.workspace.watch.portable import PortableWatcher

    if mode == "auto":
        return PortableWatcher(place, changed, "sweep", "only Linux has events that can be drained")
    if mode == "events" and place.state is None:
        return PortableWatcher(place, changed, "sweep", "there is no state directory to hold a marker")
    return PortableWatcher(place, changed, mode, "as configured")
