"""`also` and `without`."""

import pytest

from support.indexed import Indexed, places
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import InvalidPattern

FILES = {
    "both": "lock\n" + "filler line\n" * 90_000 + "unlock\nretry\n",
    "dir/locks": "Lock\nlock\n",
    "dir/retries": "lock\nretry\n",
    # It has the grams of `unlock`, so only reading it tells that it lacks the word.
    "near": "lock\nunloc nlock\n",
    "neither": "retry\n",
}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return Indexed(tmp_path_factory.mktemp("conditions"), FILES).settle()


@pytest.mark.parametrize(
    ("options", "files"),
    [
        ({"also": ("retry",)}, ["both", "dir/retries"]),
        ({"also": ("retry", "unlock")}, ["both"]),
        ({"without": ("unlock",)}, ["dir/locks", "dir/retries", "near"]),
        ({"also": ("^retry$",), "without": ("unlock", "absent")}, ["dir/retries"]),
        ({"also": ("absent",)}, []),
        ({"also": ("RETRY",), "case_insensitive": True, "paths": ("dir",)}, ["dir/retries"]),
        ({"without": ("retry",), "paths": ("near", "both")}, ["near"]),
        ({"also": (r"unlock\nretry",), "multiline": True}, ["both"]),
    ],
)
def test_conditions_on_the_whole_file(tree, options, files):
    for search in tree.search, tree.scan:
        result = search("^lock", **options)
        assert sorted({file for file, _ in places(result)}) == files
        assert result.total == len(result.matches)


def test_files_without_a_match_that_meet_a_condition(tree):
    result = tree.search("lock", files_without_match=True, also=("retry",))
    assert [each.file for each in result.counts] == ["neither"]


def test_the_index_narrows_a_condition(tree):
    job = Job()
    tree.search("lock", job, also=("retry",), without=("unlock",))
    assert job.origin == "index"
    assert job.candidates < 15


def test_a_bad_condition_is_an_error(tree):
    with pytest.raises(InvalidPattern):
        tree.search("absent", without=("(",))
