"""A rule that is added to or removed from any ignore source holds for the next answer."""

import shutil

import pytest

from support.keepers import write

BOTH = ["src/deep/f.txt:needle deep", "src/old.txt:needle old"]
SOURCES = [
    ".gitignore",
    ".ignore",
    "src/.rgignore",
    ".git/info/exclude",
    "../.ignore",
    "../home/.config/git/ignore",
]


@pytest.fixture(autouse=True)
def deep(root, monkeypatch):
    write(root, {"src/deep/f.txt": "needle deep\n"})
    monkeypatch.setenv("HOME", str(root.parent / "home"))


def test_every_source(root, keep, mode):
    kept = keep(root, mode)
    for source in SOURCES:
        write(root, {source: "deep/\n"})
        assert kept.search() == BOTH[1:], source
        write(root, {source: "old.txt\n"})
        assert kept.search() == BOTH[:1], source
        (root / source).unlink()
        assert kept.search() == BOTH, source
        kept.catch_up()


def test_a_directory_is_watched_once_its_rule_goes(root, keep, mode):
    write(root, {"../.ignore": "deep/\n"})
    kept = keep(root, mode)
    write(root, {"../.ignore": ""})
    assert kept.catch_up().search() == BOTH
    write(root, {"src/deep/f.txt": "thread\n"})
    assert kept.search("thread") == ["src/deep/f.txt:thread"]


def test_the_global_file_is_named_anew(root, keep):
    kept = keep(root)
    write(
        root.parent, {"rules": "deep/\n", "home/.gitconfig": f"[core]\nexcludesFile = {root.parent}/rules\n"}
    )
    assert kept.search() == BOTH[1:]


def test_an_ignore_file_that_is_a_link(root, keep, mode):
    write(root.parent, {"rules": ""})
    (root / ".ignore").symlink_to("../rules")
    kept = keep(root, mode)
    write(root.parent, {"rules": "deep/\n"})
    assert kept.search() == BOTH[1:]


@pytest.mark.parametrize("repository", [".git", "../.git", "src/.git"])
def test_gitignore_counts_only_while_there_is_a_repository(root, keep, mode, repository):
    shutil.rmtree(root / ".git")
    write(root, {"src/.gitignore": "deep/\n"})
    kept = keep(root, mode)
    assert kept.search() == BOTH
    (root / repository).mkdir()
    assert kept.search() == BOTH[1:]
    (root / repository).rmdir()
    assert kept.search() == BOTH


def test_a_rule_above_the_searched_directory(root, keep, mode):
    write(root, {".gitignore": "other\n"})
    kept = keep(root, mode)
    write(root, {".gitignore": "f.txt\n"})
    assert kept.search(paths=("src/deep",)) == []
