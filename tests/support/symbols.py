"""A text as a source of symbols, and its symbols as one line to compare."""

from tgrepd_engine.runtime.job import Job
from tgrepd_engine.symbols.source import Sources


def source_of(path, data):
    return Sources(lambda *_: data, Job(), 1 << 20).get(path)


def described(symbols):
    return "; ".join(f"{each.kind} {each.name} {each.first}-{each.last}" for each in symbols)
