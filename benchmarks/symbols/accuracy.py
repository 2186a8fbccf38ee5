"""Is the defining file first, and how much must be read before the definition?"""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.symbols import oracle, servers
from benchmarks.symbols.oracle import Tag
from benchmarks.symbols.servers import Server

LEAST_FILES = 4
# An answer that has not reached the definition by then counts as if it had, which flatters path order.
MOST_PAGES = 20
XGREP_TOOLS = ("search", "find_definitions")
HEADER = (
    "| Tree | Language | Names | tgrepd | Path order | xgrep `search` | xgrep `find_definitions` "
    "| Bytes before it, against path order |\n|---|---|--:|--:|--:|--:|--:|--:|"
)


def draw(tags: dict[str, list[Tag]], server: Server, count: int, seed: int) -> list[str]:
    """Names of functions and types that occur in enough files."""
    names = sorted(name for name in tags if any(tag.is_function_or_type for tag in tags[name]))
    random.Random(seed).shuffle(names)

    def is_common(name: str) -> bool:
        files = server.call("grep", pattern=name, output_mode="counts", max_results=LEAST_FILES).text
        return files.startswith(f"Found {LEAST_FILES} ")

    return list(islice(filter(is_common, names), count))


def row(root: Path, language: str, count: int, seed: int, show_misses: bool) -> str:
    tags = oracle.definitions(root, language)
    first: Counter[str] = Counter()
    read: Counter[str] = Counter()
    with servers.tgrepd(root) as ours, servers.xgrep(root) as peer:
        names = draw(tags, ours, count, seed)
        for name in names:
            defining = {tag.path for tag in tags[name]}
            for order in ("relevance", "path"):
                top, before = _read_to_definition(ours, name, order, tags[name])
                first[order] += top in defining
                read[order] += before
                if show_misses and order == "relevance" and top not in defining:
                    print(f"  {name}: {top} came before {tags[name][0].path}:{tags[name][0].line}")
            for tool in XGREP_TOOLS if peer else ():
                first[tool] += (
                    servers.first_file_of_xgrep(servers.ask_xgrep(peer, tool, name).text) in defining
                )
    shares = [
        f"{first[key] / len(names):.1%}" if key in first else ""
        for key in ("relevance", "path", *XGREP_TOOLS)
    ]
    means = [read[order] / len(names) for order in ("relevance", "path")]
    against = f"{means[0]:,.0f} / {means[1]:,.0f} = {means[0] / means[1]:.2f}"
    cells = [root.name, oracle.LANGUAGES[language].language, str(len(names)), *shares, against]
    return f"| {' | '.join(cells)} |"


def _read_to_definition(server: Server, name: str, order: str, tags: list[Tag]) -> tuple[str, int]:
    """The first file of the answer, and the bytes before a line that defines the name."""
    top, passed = "", 0
    for text in islice(_pages(server, name, order), MOST_PAGES):
        for path, line, before in servers.shown_lines(text):
            top = top or path
            if any(path == tag.path and line == tag.line for tag in tags):
                return top, passed + before
        passed += len(text.encode())
    return top, passed


def _pages(server: Server, name: str, order: str) -> Iterator[str]:
    text = server.call("grep", pattern=name, order=order).text
    yield text
    while cursor := servers.next_cursor(text):
        yield (text := server.call("grep", pattern=name, order=order, cursor=cursor).text)
