import ctypes
import mmap

import numpy as np
import pytest

from tgrepd_platform import memory

SIZE = 1 << 20


def resident_bytes(data):
    pages = np.zeros(len(data) // mmap.PAGESIZE, np.uint8)
    start, answer = (ctypes.c_void_p(memory.address(each)) for each in (data, pages))
    assert ctypes.CDLL(None).mincore(start, ctypes.c_size_t(len(data)), answer) == 0
    return int((pages & 1).sum()) * mmap.PAGESIZE


@pytest.mark.parametrize("page_size", sorted({mmap.PAGESIZE, max(mmap.PAGESIZE, 16384)}))
@pytest.mark.parametrize("by_advice", [pytest.param(True, marks=pytest.mark.linux), False])
def test_released_pages_go_back_to_the_system_and_stay_usable(monkeypatch, by_advice, page_size):
    data = memory.allocate(SIZE)
    data[:] = 1
    assert resident_bytes(data) == SIZE
    with monkeypatch.context() as patch:
        patch.setattr(memory, "ADVICE_FREES", by_advice)
        patch.setattr(mmap, "PAGESIZE", page_size)
        kept = memory.release_after(data, page_size + 1)
    assert resident_bytes(data) == 2 * page_size
    assert kept.tobytes() == b"\1" * (page_size + 1)
    assert not data[2 * page_size :].any()
    data[-1] = 2
    assert data[-1] == 2
