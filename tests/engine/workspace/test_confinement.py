"""A name that turns into a link between being listed and being read gives nothing away."""

import ctypes
import errno
import os
import shutil
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from support.guard_pages import in_child
from support.indexed import Indexed
from support.keepers import lines
from tgrepd_engine.output import pages
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_platform.file_constants import SYS_OPENAT2
from tgrepd_platform.opening import open_without_links
from tgrepd_protocol.errors import TgrepdError
from tgrepd_protocol.search import SearchParams

FILES = {
    "a/kept.txt": "needle kept\n",
    "b/file.txt": "needle listed\n",
    "private/file.txt": "needle secret\n",
    "../outside/file.txt": "needle secret\n",
    "../outside/secret-name.txt": "needle\n",
}
KEPT = ["a/kept.txt:needle kept"]
# Kernels read the first. Python reads the others.
READERS = [{}, {"multiline": True}, {"encoding": "latin1"}, {"sort": "modified"}]


@pytest.fixture
def tree(tmp_path):
    return Indexed(tmp_path / "tree", FILES)


def swap(tree, name, target):
    path = tree.root / name
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    path.symlink_to(tree.root / target)


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize("place", ["../outside", "private"])
@pytest.mark.parametrize("name", ["", "/file.txt"])
def test_a_listed_name_becomes_a_link(tree, name, place, indexed):
    swap(tree, "b" + name, place + name)
    if indexed:
        tree.settle()
    for options in READERS:
        result = tree.search("needle", deny=("private",), **options)
        assert (lines(result), result.errors) == (KEPT, []), options


@pytest.mark.parametrize("follow", [False, True])
@pytest.mark.parametrize("paths", [(), ("b",), ("b/file.txt",), ("a/../b",)])
@pytest.mark.parametrize("confined", [False, True])
def test_a_name_becomes_a_link_once_the_request_was_checked(tree, paths, follow, confined):
    class Swapping(Snapshot):
        def select(self, request):
            parts = list(super().select(request))
            swap(tree, "b", "../outside" if confined else "private")
            return parts

    params = SearchParams(pattern="needle", paths=paths, follow=follow, deny=("private",))
    found = lines(pages.search(params, Swapping(bytes(tree.root), confined=confined), Job()))
    assert found == ([] if paths else KEPT)


def test_racing_swaps_leak_neither_text_nor_names(tree):
    done = threading.Event()
    (tree.root / ".link").symlink_to("../outside")

    def keep_swapping():
        while not done.is_set():
            for old, new in [("b", ".b"), (".link", "b"), ("b", ".link"), (".b", "b")]:
                os.rename(tree.root / old, tree.root / new)

    with ThreadPoolExecutor() as pool:
        swapping = pool.submit(keep_swapping)
        try:
            for turn in range(300):
                tree.workspace.refresh([b"b"], Job())
                with suppress(TgrepdError):
                    found = tree.search(
                        "needle", deny=("private",), no_index=turn % 2, paths=("b",) * (turn % 3)
                    )
                    assert "secret" not in str(lines(found))
        finally:
            done.set()
        swapping.result()


def test_links_that_the_caller_names_are_followed(tree):
    (tree.root / "link").symlink_to("a")
    for no_index in (False, True):
        assert lines(tree.search("needle", paths=("link",), no_index=no_index)) == [
            "link/kept.txt:needle kept"
        ]
    assert tree.search("needle", paths=("link/kept.txt",)).total == 1


def forbid_openat2(code):
    """As an old kernel or a container does. The filter is: load the call's number, and refuse that one."""
    steps = [
        (0x20, 0, 0, 0),
        (0x15, 0, 1, SYS_OPENAT2),
        (0x06, 0, 0, 0x50000 | code),
        (0x06, 0, 0, 0x7FFF0000),
    ]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl, no_new_privileges, set_filter = ctypes.CDLL(None).prctl, 38, 22
    assert prctl(no_new_privileges, 1, 0, 0, 0) == 0
    if prctl(set_filter, 2, struct.pack("HP", len(steps), ctypes.addressof(program))):
        os._exit(0)  # An emulator, which has no filters.


@pytest.mark.linux
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.EPERM])
def test_without_openat2(tree, code):
    swap(tree, "b", "../outside")
    swap(tree, "private/file.txt", "../outside/file.txt")
    tree.search("needle")

    def check():
        forbid_openat2(code)
        os.close(open_without_links(bytes(tree.root / "a/kept.txt"), os.O_RDONLY))
        for name in ("b/file.txt", "private/file.txt"):
            with pytest.raises(OSError, match=r"symbolic links|Not a directory"):
                open_without_links(bytes(tree.root / name), os.O_RDONLY)
        tree.write("a/kept.txt", "needle kept\n")
        assert lines(tree.search("needle")) == KEPT
        assert tree.settle().workspace.status()["index_progress"] == 1

    in_child(check)
