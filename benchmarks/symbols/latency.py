"""The time of a `grep` call through MCP, beside xgrep's."""

from collections.abc import Callable
from pathlib import Path
from statistics import median, quantiles

from benchmarks.matrix.queries import Sampler
from benchmarks.symbols import accuracy, oracle, servers
from benchmarks.symbols.servers import Reply

# Tagging a whole large tree takes minutes.
TAGGED_FILES = 400
# What xgrep shows unasked. We show up to 250.
XGREP_PAGE = 20
HEADER = (
    "| Tree | Queries | tgrepd, median ms | p90 | In path order | 20 results | xgrep `search` "
    "| xgrep `find_definitions` |\n|---|---|--:|--:|--:|--:|--:|--:|"
)


def rows(root: Path, language: str, count: int, seed: int) -> list[str]:
    """Each server runs alone. Each daemon that is timed has seen none of the names."""
    tags = oracle.definitions(root, language, TAGGED_FILES, seed)
    identifiers = Sampler(root, seed).classes(count)["identifiers"][:count]
    with servers.tgrepd(root) as server:
        defined = accuracy.draw(tags, server, count, seed)
    classes = {"identifiers": [query.patterns[0] for query in identifiers], "defined names": defined}
    cells: dict[str, list[str]] = {name: [] for name in classes}

    def measure(ask: Callable[[str], Reply], with_tail: bool = False) -> None:
        for name, queries in classes.items():
            times = [ask(query).seconds * 1000 for query in queries]
            cells[name] += [f"{median(times):.2f}", *[f"{quantiles(times, n=10)[-1]:.1f}"] * with_tail]

    with servers.tgrepd(root) as server:
        measure(lambda name: server.call("grep", pattern=name), with_tail=True)
    for arguments in ({"order": "path"}, {"max_results": XGREP_PAGE}):
        with servers.tgrepd(root) as server:
            measure(lambda name, arguments=arguments: server.call("grep", pattern=name, **arguments))
    with servers.xgrep(root) as peer:
        for tool in accuracy.XGREP_TOOLS if peer else ():
            measure(lambda name, tool=tool: servers.ask_xgrep(peer, tool, name))
    return [f"| {root.name} | {len(classes[name])} {name} | {' | '.join(cells[name])} |" for name in classes]
