"""The records and constants of paths and catalogues."""

from ctypes import Structure

from tgrepd_engine.kernels.boundary import Address, record

LONGEST_PATH = 8192

# An entry's kind. Only a LISTED directory has its contents in the catalogue.
FILE, LINK, SPECIAL, UNLISTED, LISTED = range(5)
# What a selection makes of an entry: a file in scope, or an UNLISTED directory in scope.
SELECTED, TO_WALK = 1, 2


@record
class Status(Structure):
    """What `stat` says. The stamp hashes size, times and inode, or is 0 if they are too recent to trust."""

    stamp: int = 0
    size: int = 0
    inode: int = 0
    links: int = 0
    mode: int = 0
    name_hash: int = 0


@record
class Names(Structure):
    """Paths, each ended by a NUL, that start at the offsets in `starts` and are opened beneath `base`."""

    base: Address = 0
    base_length: int = 0
    text: Address = 0
    starts: Address = 0


@record
class Columns(Structure):
    """Those of a catalogue."""

    kinds: Address = 0
    verdicts: Address = 0
    visible: Address = 0
    depths: Address = 0
    sizes: Address = 0
