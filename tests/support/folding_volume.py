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
        if os.path.lexists(real + path):
            return real + path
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

    def open(self, path, flags):
        return os.open(self.stored(path), flags)

    def create(self, path, mode, flags=None):
        return os.open(self.stored(path), os.O_RDWR | os.O_CREAT, mode)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def release(self, path, fh):
        os.close(fh)

    def truncate(self, path, length, fh=None):
        os.truncate(self.stored(path), length)

    def chmod(self, path, mode):
        os.chmod(self.stored(path), mode)

    def utimens(self, path, times=None):
        os.utime(self.stored(path), ns=times, follow_symlinks=False)

    def mkdir(self, path, mode):
        os.mkdir(self.stored(path), mode)

    def rmdir(self, path):
        os.rmdir(self.stored(path))

    def unlink(self, path):
        os.unlink(self.stored(path))

    def symlink(self, target, source):
        os.symlink(source, self.stored(target))

    def link(self, target, source):
        os.link(self.stored(source), self.stored(target))

    def rename(self, old, new):
        os.rename(self.stored(old), self.stored(new))


if __name__ == "__main__":
    # Tests also write to the backing directory, so the kernel must remember nothing.
    options = {"entry_timeout": 0, "attr_timeout": 0, "use_ino": True}
    # It raises when a signal ends it.
    with suppress(RuntimeError):
        mfusepy.FUSE(FoldingVolume(sys.argv[1]), sys.argv[2], foreground=True, **options)
