"""Content ids: 128 bits that a repository's author cannot make two contents share.

The kernel that reads a file shrinks each chunk of its text with NH, the keyed hash of UMAC (RFC 4418), run
four times as in Adiantum. Whoever lacks the key gets two chunks to collide once in 2**128 tries, whatever
they hold. SHA-256 of that digest is the id. SHA-256 of the text itself would slow every build down.
"""

import hashlib
from itertools import pairwise

import numpy as np

from tgrepd_engine.kernels.index.layout import KEY_WORDS
from tgrepd_platform.memory import Array

ID = np.dtype("S16")
SECRET_BYTES = 32


class Key:
    """What a store's secret expands to. Ids made with one key mean nothing under another."""

    def __init__(self, secret: bytes) -> None:
        self.secret = secret
        stream = hashlib.shake_256(secret).digest(8 + 2 * 4 * KEY_WORDS)
        self.fingerprint = stream[:8]
        self.words = np.frombuffer(stream[8:], "<u4").astype(np.int64)


def short_hash(data: bytes | memoryview) -> bytes:
    return hashlib.sha256(data).digest()[: ID.itemsize]


def content_ids(digests: memoryview, ends: list[int], earlier: bytes) -> Array:
    """The id of each piece's file, up to that piece. `earlier` is that id just before the first, or empty."""
    ids = [short_hash(digests[start:end]) for start, end in pairwise([0, *ends])]
    if earlier:
        ids[0] = short_hash(earlier + ids[0])
    return np.frombuffer(b"".join(ids), ID)
