"""Which Linux filesystems tell inotify about every write."""

import os
import re

MOUNT_TABLE = "/proc/self/mounts"
# Another machine, a host or a server in user space can change any other kind unseen.
LOCAL_KINDS = frozenset(
    {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "jfs", "overlay", "ramfs", "tmpfs", "xfs", "zfs"}
    | {"erofs", "squashfs"}  # These cannot be written at all.
)


def mounts_within(table: bytes, root: bytes) -> dict[bytes, str]:
    """The kind of each filesystem by its root-relative mount point. `b""` is the root's own."""
    base = root.rstrip(b"/") + b"/"
    kinds = {b"": "unknown"}
    nearest = 0
    for line in table.splitlines():
        _, escaped, kind = line.split(b" ")[:3]
        point = re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), escaped).rstrip(b"/") + b"/"
        if base.startswith(point):
            if len(point) >= nearest:
                nearest, kinds[b""] = len(point), os.fsdecode(kind)
        elif point.startswith(base):
            kinds[point[len(base) : -1]] = os.fsdecode(kind)
    return kinds
