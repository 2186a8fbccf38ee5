"""Reading a file for the index is nobody's use of it, so its access time should stay."""

import ctypes
import sys

IOPOL_TYPE_VFS_ATIME_UPDATES, IOPOL_SCOPE_PROCESS, IOPOL_ATIME_UPDATES_OFF = 2, 0, 1


def keep_access_times() -> None:
    """For all that this process reads. Linux has a flag of `open` instead, KEEP_ACCESS_TIME."""
    if sys.platform == "darwin":
        ctypes.CDLL(None).setiopolicy_np(
            IOPOL_TYPE_VFS_ATIME_UPDATES, IOPOL_SCOPE_PROCESS, IOPOL_ATIME_UPDATES_OFF
        )
