"""The guards that the kernels' tests rely on do catch a stray byte."""

import ctypes

import pytest

from support.guard_pages import guarded, in_child
from tgrepd_platform.memory import address


@pytest.mark.parametrize(("size", "at", "stray"), [(100, "end", 100), (0, "end", 0), (100, "start", -1)])
def test_one_byte_outside_fails_the_test(size, at, stray):
    buffer = guarded(size, at=at)
    in_child(ctypes.memset, address(buffer), 1, size)
    with pytest.raises(pytest.fail.Exception, match=r"SIGSEGV|SIGBUS"):
        in_child(ctypes.string_at, address(buffer) + stray, 1)


def test_an_exception_in_the_child_fails_the_test():
    with pytest.raises(pytest.fail.Exception, match="invalid literal"):
        in_child(int, guarded(b"text").tobytes())
