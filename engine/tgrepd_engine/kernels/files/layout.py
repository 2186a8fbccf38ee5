"""The records and constants of paths and catalogues."""

from ctypes import Structure

from tgrepd_engine.kernels.boundary import Address, record

LONGEST_PATH = 8192
SLASH, DOT = b"/."

# An entry's kind. Only a LISTED directory has its contents in the catalogue.
FILE, LINK, SPECIAL, UNLISTED, LISTED = range(5)
# The mark of a file that is in scope. Only these are counted.
SELECTED = 1


@record
class Status(Structure):
    """What `stat` says. The stamp hashes size, times and inode, or is 0 if they are too recent to trust."""

    stamp: int = 0
    size: int = 0
    inode: int = 0
    links: int = 0
    mode: int = 0
    modified: int = 0


@record
class Names(Structure):
    """Paths, each ended by a NUL, that start at the offsets in `starts` and are opened beneath `base`.

    Unless `follow_links`, a path that holds a link or `..` is not opened.
    """

    base: Address = 0
    base_length: int = 0
    text: Address = 0
    starts: Address = 0
    follow_links: int = 0


@record
class Columns(Structure):
    """Those of a catalogue."""

    kinds: Address = 0
    verdicts: Address = 0
    visible: Address = 0
    depths: Address = 0
    sizes: Address = 0
    stamps: Address = 0
    checks: Address = 0
