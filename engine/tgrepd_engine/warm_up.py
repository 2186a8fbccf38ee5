"""Does once what the first searches would otherwise wait for: imports, Unicode tables, per-letter tables."""

import string

from tgrepd_engine.index.query import Query
from tgrepd_engine.index.table import Index
from tgrepd_engine.job import Job
from tgrepd_engine.pattern.arms import arms_of
from tgrepd_engine.pattern.matcher import compile_pattern
from tgrepd_protocol.search import SearchParams


def warm_up(job: Job) -> None:
    import tgrepd_engine.index.sieve
    import tgrepd_engine.tools  # noqa: F401

    for case_insensitive in (False, True):
        params = SearchParams(
            extra_patterns=(*string.ascii_letters, *string.digits, "_", " ", r"\b\w+\s*\d.*\b"),
            case_insensitive=case_insensitive,
        )
        matcher = compile_pattern(params, job)
        Query(arms_of(matcher.tree), Index().row_weights)
        matcher.spans_of_lines([b"ascii 1", "naïve 1".encode()], job)
