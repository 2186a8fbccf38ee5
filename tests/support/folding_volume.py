"""`python folding_volume.py BACKING MOUNT`: a volume that ignores case and normalisation, as APFS does."""

import os
import sys
import unicodedata
from contextlib import suppress

import mfusepy


def key(name):
    return unicodedata.normalize("NFD", name.casefold())


class FoldingVolume(mfusepy.Operations):
    use_ns = True

    def __init__(self, backing):
        self.backing = backing

    def stored(self, path):
        real = self.backing
        for name in filter(None, path.split("/")):
            real += "/" + next((each for each in os.listdir(real) if key(each) == key(name)), name)
        return real

    def getattr(self, path, fh=None):
        info = os.lstat(self.stored(path))
        fields = {name: getattr(info, name) for name in ("st_mode", "st_ino", "st_nlink", "st_size")}
        return fields | {name: getattr(info, name + "_ns") for name in ("st_atime", "st_mtime", "st_ctime")}

    def readdir(self, path, fh):
        names = [".", "..", *os.listdir(self.stored(path))]
        return [(name, self.getattr(f"{path}/{name}"), 0) for name in names]

    def readlink(self, path):
        return os.readlink(self.stored(path))

    def read(self, path, size, offset, fh):
        with open(self.stored(path), "rb") as file:
            return os.pread(file.fileno(), size, offset)


if __name__ == "__main__":
    # Tests write to the backing directory, so the kernel must remember nothing.
    options = {"entry_timeout": 0, "attr_timeout": 0, "use_ino": True, "direct_io": True}
    # It raises when a signal ends it.
    with suppress(RuntimeError):
        mfusepy.FUSE(FoldingVolume(sys.argv[1]), sys.argv[2], foreground=True, **options)
