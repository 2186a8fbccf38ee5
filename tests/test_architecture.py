"""What the contracts of `lint-imports` cannot say."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

CHECKOUT = Path(__file__).parents[1]
ABOVE_PLATFORM = ("protocol", "engine", "daemon", "client", "toolsearch")
SYSTEM_SPECIFIC = re.compile(
    r"sys\.platform|CDLL\(|[\"']/proc/[\w{]|os\.(sched_|eventfd|pidfd|O_NOATIME|O_PATH)|SO_PEERCRED"
    r"|^\s*(import|from) (resource|inotify_simple)\b",
    re.MULTILINE,
)


def test_no_module_is_part_of_an_import_cycle():
    packages = [path.parent.name for path in CHECKOUT.glob("*/tgrepd*/__init__.py")]
    graph = grimp.build_graph(*packages, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "tgrepd_engine.kernels.loader" in list(TopologicalSorter(imports).static_order())


def test_only_the_platform_package_knows_the_operating_system():
    sources = [path for folder in ABOVE_PLATFORM for path in (CHECKOUT / folder).rglob("*.py")]
    assert sources
    found = {str(path): match[0] for path in sources if (match := SYSTEM_SPECIFIC.search(path.read_text()))}
    assert found == {}


def test_no_group_is_repeated_possessively():
    """Before Python 3.11.5, as in Debian 12, `re` keeps what a failed round took. `(?>(...)*)` is sound."""
    possessive_group = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    assert possessive_group.search("(?:/[a-z]+)*+")
    lines = [line for path in CHECKOUT.glob("*/tgrepd*/**/*.py") for line in path.read_text().splitlines()]
    assert [line for line in lines if possessive_group.search(line)] == []
