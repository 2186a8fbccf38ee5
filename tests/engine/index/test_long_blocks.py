import pytest

from support.indexed import Indexed
from tgrepd_engine.output import pages
from tgrepd_engine.runtime.job import Job, NotQuick
from tgrepd_protocol.search import SearchParams


def test_a_very_long_line_is_not_searched_on_the_event_loop(tmp_path):
    files = {"line.txt": "foo " * 2_000_000 + "needle\n", "short.txt": "other words\n"}
    workspace = Indexed(tmp_path / "w", files).settle().workspace

    def count(pattern, job):
        return pages.search(SearchParams(pattern=pattern, count=True), workspace.view(job), job).total

    assert [count(word, Job()) for word in ("needle", "other")] == [1, 1]
    assert count("other", Job(quick=True)) == 1
    with pytest.raises(NotQuick):
        count("needle", Job(quick=True))
