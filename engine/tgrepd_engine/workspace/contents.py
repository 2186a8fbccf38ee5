"""Reads files for the index, which sees only their text and its ids."""

import os
import time
from collections.abc import Container, Iterator
from typing import NamedTuple

import numpy as np

from tgrepd_engine.index.builder import Builder
from tgrepd_engine.index.identity import ID, Key, content_ids
from tgrepd_engine.index.segment import Segment
from tgrepd_engine.index.store import Store
from tgrepd_engine.kernels.files.layout import LONGEST_PATH
from tgrepd_engine.kernels.files.names import Names
from tgrepd_engine.kernels.index import layout
from tgrepd_engine.kernels.index.calls import read_pieces
from tgrepd_engine.kernels.layout import MARGIN
from tgrepd_engine.runtime.job import Job
from tgrepd_platform.memory import Array, address, allocate

PIECE = np.dtype(layout.Piece)


def read_files(names: Names, key: Key, job: Job) -> Iterator[tuple[Array, Array]]:
    """Some `layout.Piece`s at a time, with their ids. They and their text last until the next."""
    text, digests = allocate(MARGIN + layout.PIECES_TEXT_ROOM), allocate(layout.PIECES_DIGEST_ROOM)
    pieces, path = np.empty(layout.MOST_PIECES, PIECE), np.empty(2 * LONGEST_PATH, np.uint8)
    reader = layout.Reader(
        names=names.record,
        upcoming=layout.Piece(),
        count=len(names),
        descriptor=-1,
        key=address(key.words),
        path=address(path),
        text=address(text) + MARGIN,
        digests=address(digests),
        pieces=address(pieces),
    )
    earlier = b""
    try:
        while True:
            job.check()
            reader.now = time.time_ns()
            if not len(some := pieces[: read_pieces(reader)]):
                return
            ids = content_ids(digests.data, some["digest_end"].tolist(), earlier)
            earlier = ids[-1:].tobytes() if reader.descriptor >= 0 else b""
            yield some, ids
    finally:
        if reader.descriptor >= 0:
            os.close(reader.descriptor)


class Indexed(NamedTuple):
    """Each file's last piece and id, and segments that hold those which could be read.

    `built` is the one among them that had to be made.
    """

    pieces: Array
    ids: Array
    segments: list[Segment]
    built: Segment | None


def index_files(names: Names, store: Store, preferred: Container[bytes], job: Job) -> Indexed:
    """Find each file's content in the store, and make one segment of what it lacks."""
    store.refresh()
    last, last_ids = np.zeros(len(names), PIECE), np.zeros(len(names), ID)
    builder, segments = Builder(store.set_aside), []
    # The contents that are new, and the files of several pieces among them.
    new: set[bytes] = set()
    long = []
    for pieces, ids in read_files(names, store.key, job):
        last[pieces["position"]], last_ids[pieces["position"]] = pieces, ids
        ended = np.flatnonzero(pieces["outcome"] == layout.LAST)
        found, missing = store.find(ids[ended], preferred)
        segments += found
        firsts = dict(zip(ids[ended[missing]].tolist(), ended[missing].tolist(), strict=True))
        chosen = np.sort(np.array([at for content, at in firsts.items() if content not in new], np.int64))
        new.update(firsts)
        is_whole = pieces["offset"][chosen] == 0
        long += pieces["position"][chosen[~is_whole]].tolist()
        if is_whole.any():
            builder.add(pieces[chosen[is_whole]], ids[chosen[is_whole]])
    # A long file's id was not known until its text had gone by. It gets the id of this second reading.
    again = np.array(long, np.int64)
    for pieces, ids in read_files(names.some(again), store.key, job) if long else ():
        last[again[pieces["position"]]], last_ids[again[pieces["position"]]] = pieces, ids
        if (is_text := np.isin(pieces["outcome"], (layout.LAST, layout.CONTINUED))).any():
            builder.add(pieces[is_text], ids[is_text])
    draft = builder.finish(store.rank)
    built = store.add(draft) if draft else None
    return Indexed(last, last_ids, list(dict.fromkeys([*segments, *([built] if built else [])])), built)
