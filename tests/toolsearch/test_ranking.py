import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tgrepd_protocol.errors import InvalidInput
from tgrepd_toolsearch import ToolDefinition, ToolIndex
from tgrepd_toolsearch.text import words

REVIEW = {
    "properties": {
        "dryRun": {"description": "Only rehearse"},
        "verdicts": {"items": {"anyOf": [{"enum": ["APPROVE", 3]}]}},
        "anything": True,
    }
}
TOOLS = [
    {"name": "read", "description": "Show a text."},
    {"name": "read_many", "description": "Read, read and read: reading is all that it does."},
    {"name": "fetchHTTPHeaders", "description": None},
    {"name": "mcp__forge__create_issue", "description": "Report a fault on GitHub."},
    {"name": "mcp__forge__review", "description": "Judge a pull request.", "parameters": REVIEW},
    {"name": "mcp__my_tracker__create_issue", "description": "Add a user's card."},
    {"name": "mcp__my_tracker__read", "description": "Größe einer Karte."},
]
INDEX = ToolIndex(TOOLS)


def names(result):
    return [match.name for match in result.matches]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("snake_case", "snake case"),
        ("camelCase", "camel case"),
        ("API-post-page", "api post page"),
        ("fetchHTTPHeaders", "fetch http headers"),
        ("listURLs", "list urls"),
        ("s3Bucket", "s3 bucket"),
        ("__", ""),
    ],
)
def test_words(text, expected):
    assert words(text) == expected.split()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("header", ["fetchHTTPHeaders"]),
        ("someHeaders", ["fetchHTTPHeaders"]),
        ("ticket", ["mcp__forge__create_issue", "mcp__my_tracker__create_issue"]),
        ("reporting faults", ["mcp__forge__create_issue"]),
        ("github", ["mcp__forge__create_issue"]),
        ("a PR", ["mcp__forge__review", "fetchHTTPHeaders"]),
        ("dry run", ["mcp__forge__review"]),
        ("rehearse", ["mcp__forge__review"]),
        ("approve", ["mcp__forge__review"]),
        ("GRÖSSE", ["mcp__my_tracker__read"]),
        ("forge issue", ["mcp__forge__create_issue", "mcp__my_tracker__create_issue", "mcp__forge__review"]),
        ("mcp", []),
        ("zebra's", []),
        ("the of", []),
        ("?!", []),
        ("zebra", []),
    ],
)
def test_bm25(query, expected):
    result = INDEX.search(query, mode="bm25")
    assert (names(result), result.total, result.ranking) == (expected, len(expected), "bm25")


def test_embeddings_off_is_not_degraded():
    result = INDEX.search("fault")
    assert (result.ranking, result.degraded, result.reason) == ("bm25", False, None)


@pytest.mark.parametrize("mode", ["hybrid", "bm25", "pattern"])
@pytest.mark.parametrize("query", ["read", " read\n"])
def test_an_exact_name_comes_first_then_a_name_under_a_prefix(query, mode):
    assert names(INDEX.search("reads"))[0] == "read_many"
    assert names(INDEX.search(query, mode=mode)) == ["read", "mcp__my_tracker__read", "read_many"]


def test_names_that_differ_in_case():
    index = ToolIndex([{"name": "Run"}, {"name": "run"}])
    assert [names(index.search(query))[0] for query in ("run", "Run", "RUN")] == ["run", "Run", "Run"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("^create", ["mcp__forge__create_issue", "mcp__my_tracker__create_issue"]),
        ("^MCP__FORGE__", ["mcp__forge__create_issue", "mcp__forge__review"]),
        ("review|fault", ["mcp__forge__review", "mcp__forge__create_issue"]),
        ("z{3}", []),
    ],
)
def test_pattern_puts_names_before_descriptions(pattern, expected):
    assert names(INDEX.search(pattern, mode="pattern")) == expected


def test_a_pattern_does_not_backtrack():
    index = ToolIndex([{"name": "x", "description": "a" * 5000 + "!"}])
    assert index.search("^(a+)+$", mode="pattern").matches == []


def test_the_limit_is_three_and_the_total_is_stated():
    results = [INDEX.search(".", mode="pattern", **limit) for limit in ({}, {"limit": 1}, {"limit": 5})]
    assert [(len(result.matches), result.total) for result in results] == [(3, 7), (1, 7), (5, 7)]


def test_an_empty_query_lists_the_inventory():
    result = INDEX.search("  ")
    assert (result.ranking, result.total, result.matches) == ("inventory", 7, [])
    assert msgspec.to_builtins(result.inventory) == [
        {"prefix": "", "names": ["fetchHTTPHeaders", "read", "read_many"]},
        {"prefix": "mcp__forge__", "names": ["create_issue", "review"]},
        {"prefix": "mcp__my_tracker__", "names": ["create_issue", "read"]},
    ]


def test_a_summary_is_one_short_line():
    [match] = ToolIndex([ToolDefinition("x", "One\n\ntwo " + "z" * 500)]).search("x").matches
    assert match.summary == "One two " + "z" * 151 + "…"


def test_ties_do_not_depend_on_the_catalogues_order():
    tools = [{"name": name, "description": "same"} for name in "xyzw"]
    assert names(ToolIndex(tools).search("same")) == ["w", "x", "y"]


@pytest.mark.parametrize("tools", [[], [{"name": "_"}]])
def test_a_catalogue_without_words(tools):
    assert ToolIndex(tools).search("anything").matches == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"limit": 6}, "<= 5.*limit"),
        ({"limit": 0}, ">= 1.*limit"),
        ({"mode": "fuzzy"}, "fuzzy.*mode"),
        ({"query": 3}, "str.*query"),
        ({"query": "x" * 2001}, "2000.*query"),
        ({"query": "(", "mode": "pattern"}, r"invalid pattern: missing \)"),
        ({"embeddings": {"provider": "other"}}, "other.*provider"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(InvalidInput, match=cause):
        INDEX.search(**options)


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        ([{}], "missing required field `name`"),
        ([{"name": ""}], "length >= 1"),
        ([{"name": "a"}, {"name": "a"}], "2 are named 'a'"),
        ([{"name": str(number)} for number in range(10_001)], "length <= 10000"),
    ],
)
def test_bad_catalogues(tools, cause):
    with pytest.raises(InvalidInput, match=cause):
        ToolIndex(tools)


TEXT = st.text(st.characters(), max_size=12)
SCHEMAS = st.recursive(
    st.none() | st.integers() | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["enum", "description", "a"]), inner),
    max_leaves=6,
)


@settings(max_examples=25)
@given(
    st.dictionaries(st.text(min_size=1).filter(lambda name: name == name.strip()), st.tuples(TEXT, SCHEMAS))
)
def test_any_tool_is_found_by_its_name(tools):
    index = ToolIndex(
        ToolDefinition(name, text, {"properties": schema}) for name, (text, schema) in tools.items()
    )
    assert [names(index.search(name))[0] for name in tools] == list(tools)
