"""The kernel that reads a file whole, for a multiline search."""

from tgrepd_engine.kernels.files.disk import read_fully
from tgrepd_engine.kernels.files.records import names_at
from tgrepd_engine.kernels.index.blocks import load_block
from tgrepd_engine.kernels.index.records import block_at, document_at, segment_at
from tgrepd_engine.kernels.layout import TEXT_BYTES
from tgrepd_engine.kernels.machine import Record, kernel, memchr
from tgrepd_engine.kernels.search.lines import frame


@kernel
def load_whole(terms: Record, task: Record, scratch: Record, held: int) -> int:
    """Put the file in progress in the scratch, which has `held` bytes of it. Returns its length, or -1."""
    length: int = task.size - (0 if task.segment else task.text_start)
    if length == held:
        return length
    if length > TEXT_BYTES:
        return -1
    frame(scratch, length)
    if not task.segment:
        is_read = read_fully(task.descriptor, scratch.text, length, task.text_start) == length
        task.clean_to = task.size
        return length if is_read and (terms.nul_is_text or not memchr(scratch.text, 0, length)) else -1
    segment, names = segment_at(task.segment, 0), names_at(terms.names, 0)
    document = document_at(segment.documents, block_at(segment.blocks, task.block).document)
    for number in range(document.first_block, task.block_stop):
        if not load_block(
            segment, number, names, task.position, scratch, block_at(segment.blocks, number).offset
        ):
            return -1
    # Unpacking may write past a block's end.
    frame(scratch, length)
    return length
