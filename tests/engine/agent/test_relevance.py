"""The definition comes first, with its body, and every match stands under its symbol."""

import json
import os
import random
import re
import subprocess
import sys

import pytest

from support.tool_calls import call, grep, places, write
from tgrepd_engine.agent.find import ROWS_AT_ONCE
from tgrepd_engine.agent.places import places as where
from tgrepd_engine.runtime.job import Job, NotQuick
from tgrepd_engine.symbols.source import LARGEST_FILE
from tgrepd_protocol.tools import structured

STORE = """\
package store

// Open opens.
func Open(name string) error {
	return load(name)
}

func OpenAll() {
	Open("a")
}
"""


def files(result):
    return list(dict.fromkeys(path for path, _ in places(result)))


def test_a_look_up_shows_the_body_and_then_the_uses_under_their_symbols(tmp_path):
    write(tmp_path, {"a/main.go": "package a\n\nfunc main() {\n\tstore.Open(x)\n}\n", "z/store.go": STORE})
    assert grep(tmp_path, r"\bOpen\b").text == (
        "Found 4 matches\n\nz/store.go\n[function Open, lines 4-6]\nLine 3: // Open opens.\n"
        "Line 4: func Open(name string) error {\nLine 5- \treturn load(name)\nLine 6- }\n\n"
        '[function OpenAll, lines 8-10]\nLine 9: \tOpen("a")\n\n'
        "a/main.go\n[function main, lines 3-5]\nLine 4: \tstore.Open(x)"
    )
    by_path = grep(tmp_path, r"\bOpen\b", order="path")
    assert places(by_path) == [("a/main.go", 4), ("z/store.go", 3), ("z/store.go", 4), ("z/store.go", 9)]
    assert "load(name)" not in by_path.text


@pytest.mark.parametrize(
    "arguments",
    [
        {"pattern": "func Open"},
        {"pattern": r"^func\s+Open\("},
        {"pattern": "func.*Open|type Absent"},
        {"pattern": "Open(", "literal": True},
        {"pattern": "open", "case_insensitive": True},
        {"pattern": "Open", "after": 1, "max_results": 1},
        {"pattern": "Open", "path": "store.go"},
    ],
)
def test_the_ways_to_look_up_a_definition(tmp_path, arguments):
    write(tmp_path, {"store.go": STORE})
    text = call(tmp_path, "grep", arguments).text
    assert "[function Open, lines 4-6]\nLine 3" in text
    assert "Line 5- \treturn load(name)\nLine 6- }" in text
    assert "Line 10" not in text or "after" in arguments


def test_definitions_then_declarations_uses_and_imports_and_source_before_the_rest(tmp_path):
    use = "void f(void)\n{\n\twidget(1);\n}\n"
    in_order = {
        "z/real.c": "int widget(int n)\n{\n\treturn n;\n}\n",
        "tests/fake.c": "int widget(int n)\n{\n\treturn 0;\n}\n",
        "y/api.h": "int widget(int n,\n\t   int m);\n",
        "x/widget.c": use,
        "w/use.c": use,
        "v/longer.c": "int widget_count(void)\n{\n}\n",
        "u/only.c": '#include "widget.h"\n',
        "t/use_test.c": use,
        "README.md": "int widget(int n) {\n",
        "node_modules/use.c": use,
        "a.pb.c": use,
    }
    write(tmp_path, in_order)
    assert files(grep(tmp_path, "widget")) == list(in_order)
    assert grep(tmp_path, "widget", output_mode="files").value["files"] == list(in_order)
    assert "return 0" not in grep(tmp_path, "widget").text


def test_a_query_may_ask_for_tests_and_a_header_marks_generated_code(tmp_path):
    write(tmp_path, {"a_test.go": "x(MockClock, Clock)\n", "b.go": "x(MockClock, Clock)\n"})
    assert files(grep(tmp_path, "Clock")) == ["b.go", "a_test.go"]
    assert files(grep(tmp_path, "MockClock")) == ["a_test.go", "b.go"]
    write(tmp_path, {"c.go": f"// Code generated. DO NOT EDIT.\n{STORE}", "d.go": STORE})
    assert files(grep(tmp_path, "func Open")) == ["d.go", "c.go"]


@pytest.mark.parametrize("context", [0, 3])
@pytest.mark.parametrize(
    ("definition", "line"), [("int lock(struct m *x)\n{\n}\n", 1), ("enum {\n\tlock,\n};\n", 2)]
)
def test_the_definition_is_found_behind_any_number_of_matches(tmp_path, context, definition, line):
    uses = "void f(void)\n{\n" + "\tlock(&x);\n" * 30 + "}\n"
    write(tmp_path, {f"a{number}.c": uses for number in range(ROWS_AT_ONCE // 20)})
    write(tmp_path, {"y.h": "int lock(struct m *x,\n\tint y);\n", "z.c": definition})
    assert places(grep(tmp_path, "lock", context=context))[0] == ("z.c", line)


def test_calls_that_look_like_definitions_do_not_crowd_it_out(tmp_path):
    write(tmp_path, {f"a{n}.ts": "export default define({\n})\n" for n in range(40)})
    write(tmp_path, {"z.ts": "export function define(options) {\n  return options\n}\n"})
    assert places(grep(tmp_path, "define"))[0] == ("z.ts", 1)


def test_many_definitions_lead_without_bodies_and_another_language_goes_by_shape(tmp_path):
    write(tmp_path, {f"m{n}.py": "x = run()\ndef run():\n    return 1\n" for n in range(5)})
    result = grep(tmp_path, "run")
    assert [line for _, line in places(result)] == [2] * 5 + [1] * 5
    assert "return 1" not in result.text
    write(tmp_path, {"a.zig": "    walk();\n", "z.zig": "pub fn walk() void {\n}\n"})
    assert grep(tmp_path, "walk").text.startswith(
        "Found 2 matches\n\nz.zig\nLine 1: pub fn walk() void {\n\n"
    )


def test_a_body_too_long_for_the_page_says_where_its_rest_is(tmp_path):
    write(tmp_path, {"a.py": "def big():\n" + "    step()\n" * 3000, "b.py": "big()\n"})
    result = grep(tmp_path, "big")
    last = result.value["context"][-1]["lineNumber"]
    assert f"(big is too long to show whole; the rest is lines {last + 1}-3001 of a.py.)" in result.text
    assert files(result) == ["a.py", "b.py"]
    assert last > 50


def test_a_program_gets_neither_headings_nor_bodies(tmp_path):
    write(tmp_path, {"store.go": STORE})
    result = grep(tmp_path, "func Open", {"for_program": True})
    assert (list(result.value), places(result)) == (["matches"], [("store.go", 4), ("store.go", 8)])


def test_a_cut_page_spreads_over_files_and_counts_are_largest_first(tmp_path):
    write(tmp_path, {"a": "hit\n" * 900, **{f"b/{n}": "hit\n" * (n + 1) for n in range(5)}})
    result = grep(tmp_path, "hit", max_results=30)
    assert len(files(result)) == 6
    assert (
        result.text.count("\na\n") == len([file for file in result.meta["files"] if file["path"] == "a"]) == 1
    )
    counts = grep(tmp_path, "hit", output_mode="counts").value["counts"]
    assert [entry["count"] for entry in counts] == [900, 5, 4, 3, 2, 1]


def test_the_rest_is_placed_at_a_useful_depth():
    rest = {f"packages/{name}/src/{n}.ts": 1 for name in "abc" for n in range(30)} | {"docs/x.md": 5}
    assert where(rest, str) == [
        "Not shown: 30 in packages/a/, 30 in packages/b/, 30 in packages/c/, 5 in docs/."
    ]
    assert where({f"flat/{n}": 1 for n in range(99)}, str) == ["Not shown: 99 in flat/."]


@pytest.mark.parametrize(
    "content",
    [
        "def name():\n    pass\n" + "#" * LARGEST_FILE,
        "def name(" + "(" * 300_000,
        "name )]} '''\n\"\"\"" + "{[(" * 999,
    ],
    ids=["huge", "one long line", "broken"],
)
def test_a_huge_or_broken_file_gets_a_plain_answer(tmp_path, content):
    write(tmp_path, {"a.py": content})
    assert re.fullmatch(r"Found 1 match\n\na.py\nLine 1: [^\n]+", grep(tmp_path, "name").text)


def test_an_edit_of_the_same_size_and_time_is_seen(tmp_path):
    for body in ("    return 1\n\n", "\n    return 2\n"):
        write(tmp_path, {"a.py": f"def name():\n{body}"})
        os.utime(tmp_path / "a.py", (0, 0))
        last = body.rstrip().count("\n") + 2
        assert f"[function name, lines 1-{last}]" in grep(tmp_path, "name").text


def test_much_parsing_is_no_quick_job(tmp_path):
    write(tmp_path, {"a.py": "def name():\n    pass\n"})
    grep(tmp_path, "name")
    plain, with_symbols = Job(), Job()
    grep(tmp_path, "name", {"job": plain, "for_program": True}, order="path")
    grep(tmp_path, "name", {"job": with_symbols})
    assert with_symbols.spent > plain.spent
    write(tmp_path, {"a.py": "def name():\n    pass\n" * 4000})
    with pytest.raises(NotQuick):
        call(tmp_path, "outline", {"path": "a.py"}, job=Job(quick=True))


def test_a_search_that_needs_no_symbols_loads_no_grammar(tmp_path):
    write(tmp_path, {"a.txt": "name\n", "b.py": "def other(): ...\n"})
    script = """
import sys, tgrepd, tgrepd.tools
tgrepd.Client(".", autostart=False).search("other")
assert not [name for name in sys.modules if "tree_sitter" in name]
from support.tool_calls import grep
grep(b".", "name")
assert not [name for name in sys.modules if "tree_sitter" in name]
grep(b".", "other")
assert "tree_sitter_python" in sys.modules and "tree_sitter_go" not in sys.modules
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)


def random_module(chance):
    def block(indent, depth):
        for _ in range(chance.choice([1, 2, 5])):
            if depth and chance.random() < 0.5:
                yield from [f"{indent}# hit"] * chance.choice([0, 0, 2])
                yield f"{indent}{chance.choice(['def', 'class'])} {chance.choice(['hit', 'hit2', 'é'])}():"
                yield from block(indent + "    ", depth - 1)
            else:
                yield indent + chance.choice(["hit()", "pass", "hit = 1", f"x = '{'中' * 300}', hit"])

    return "".join(f"{line}\n" for line in block("", 3))


@pytest.mark.parametrize("seed", range(20))
def test_pages_with_headings_and_bodies_fit_and_lose_nothing(tmp_path, seed):
    chance = random.Random(seed)
    tree = {
        f"{chance.choice(['', 'tests/'])}m{n}.py": random_module(chance) for n in range(chance.choice([1, 3]))
    }
    write(tmp_path, tree)
    limit = chance.choice([900, 2500, 16000])
    budget = {"text_bytes": limit, "bounds_value": chance.random() < 0.3}
    arguments = {"pattern": chance.choice(["hit", "def hit"]), "context": chance.choice([0, 0, 2])}
    whole = call(tmp_path, "grep", arguments | {"max_results": 2000}, {"text_bytes": 1 << 30})
    assert sorted(places(whole)) == places(
        call(tmp_path, "grep", arguments | {"order": "path"}, for_program=True)
    )
    paged, cursor = [], None
    while True:
        paging = {"cursor": cursor, "max_results": chance.choice([None, 3])}
        page = call(tmp_path, "grep", arguments | paging, budget)
        assert len(page.text.encode()) <= limit
        if budget["bounds_value"]:
            assert (
                len(json.dumps(structured(page), ensure_ascii=False, separators=(",", ":")).encode()) <= limit
            )
        assert len(re.findall(r"^Line \d+: ", page.text, re.MULTILINE)) == len(places(page))
        for line in page.value["matches"] + page.value.get("context", []):
            real = tree[line["path"]].split("\n")[line["lineNumber"] - 1]
            assert line["line"] == real or line["line"].endswith("(line truncated)")
        paged += places(page)
        if not (cursor := page.caveats.cursor):
            break
    assert paged == places(whole)
