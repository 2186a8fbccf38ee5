"""No answer passes its budget, and no page loses a result."""

import json
import os
import random
import re
import tracemalloc

import pytest

from support.tool_calls import call, grep, places, write
from tgrepd_engine.agent import files, find, shortlist
from tgrepd_engine.workspace import snapshot
from tgrepd_protocol.tools import structured

WORDS = ["hit", "miss", "é", "中", '"', "\\", "\t", " ", "def hit():", "x" * 70, "\x01"]


def random_tree(chance):
    def line():
        words = chance.choices(WORDS, k=chance.choice([0, 2, 5, 9, 150]))
        return "".join(words).encode() + chance.choice([b"", b"", b"\xff\xfe" * 9])

    def name():
        depth = chance.choice([0, 1, 1, 5])
        directories = chance.choices(["a", "b", "dé", "long-name-" * 3], k=depth)
        return "/".join([*directories, f"f{chance.randrange(999)}.{chance.choice(['txt', 'py'])}"])

    count = chance.choice([1, 4, 9])
    return {
        name(): b"\n".join([b"", *(line() for _ in range(chance.choice([1, 5, 16])))]) for _ in range(count)
    }


def pages(root, name, arguments, budget):
    limit, cursor = budget["text_bytes"], None
    while True:
        page = call(root, name, arguments | {"cursor": cursor}, budget)
        assert page.outcome == "ok", page.text
        assert len(page.text.encode()) <= limit
        if budget["bounds_value"]:
            assert (
                len(json.dumps(structured(page), ensure_ascii=False, separators=(",", ":")).encode()) <= limit
            )
        yield page
        if not (cursor := page.caveats.cursor):
            return
        assert len(cursor) < 16
        assert f'cursor "{cursor}"' in page.text


def matches_in_text(text):
    path, found = None, []
    for line in text.split("\n"):
        if re.fullmatch(r"\S+\.(txt|py)", line):
            path = line
        elif number := re.match(r"Line (\d+): ", line):
            found.append((path, int(number[1])))
    return found


@pytest.mark.parametrize("seed", range(30))
def test_pages_fit_and_join_to_the_whole_answer(tmp_path, seed):
    chance = random.Random(seed)
    write(tmp_path, tree := random_tree(chance))
    budget = {"text_bytes": chance.choice([700, 1500, 5000, 16000]), "bounds_value": chance.random() < 0.3}
    paging = {"max_results": chance.choice([None, None, 7, 5000])}
    arguments = {"pattern": "hit", "order": chance.choice(["relevance", "path"]), **paging}
    around = {"before": chance.choice([0, 0, 2, 200]), "after": chance.choice([0, 0, 3, 200])}
    expected = sorted(
        (name, number)
        for name, content in tree.items()
        for number, line in enumerate(content.split(b"\n"), 1)
        if b"hit" in line
    )

    lines = list(pages(tmp_path, "grep", arguments | around, budget))
    assert sorted(place for page in lines for place in places(page)) == expected
    assert sorted(place for page in lines for place in matches_in_text(page.text)) == expected
    whole = call(tmp_path, "grep", arguments | {"max_results": 2000}, {"text_bytes": 1 << 30})
    assert [match for page in lines for match in places(page)] == places(whole)
    assert all("hit" in match["line"] for page in lines for match in page.value["matches"])

    counts = pages(tmp_path, "grep", arguments | {"output_mode": "counts"}, budget)
    paths = [
        entry["path"] for page in counts for entry in page.value["counts"] for _ in range(entry["count"])
    ]
    assert sorted(paths) == [name for name, _ in expected]
    listed = pages(tmp_path, "glob", {"pattern": "*", **paging}, budget)
    assert sorted(path for page in listed for path in page.text.split("\n\n")[0].split("\n")) == sorted(tree)


@pytest.mark.parametrize("limit", [1, 40, 256])
def test_even_a_useless_budget_is_kept(tmp_path, limit):
    write(tmp_path, {"/".join(["directory" * 20] * 3): "hit\n" * 9, ".hidden": "hit\n"})
    for name, pattern in [("grep", "hit"), ("grep", "HIT"), ("grep", "(" * 900), ("glob", "*")]:
        assert len(call(tmp_path, name, {"pattern": pattern}, {"text_bytes": limit}).text.encode()) <= limit


def test_the_usual_ways_to_overflow_a_context_stay_within_the_default(tmp_path):
    write(tmp_path, {f"min/{number}.js": "a;" * 3000 + "packed" + ";b" * 3000 for number in range(300)})
    write(tmp_path, {"common.txt": f"common {'word ' * 70}\n" * 400})
    write(tmp_path, {"long.txt": f"{'x' * 3000}\n" * 300 + "lonely\n" + f"{'y' * 3000}\n" * 300})
    common, packed, lonely = (
        grep(tmp_path, "common"),
        grep(tmp_path, "packed"),
        grep(tmp_path, "lonely", context=200),
    )
    assert all(14000 < len(result.text.encode()) <= 16000 for result in (common, packed, lonely))
    assert all(";packed;" in match["line"] for match in packed.value["matches"])
    assert re.search(r"\nLine 300- x+ \(line truncated\)\nLine 301: lonely\nLine 302- y", lonely.text)
    assert "context is cut short" in lonely.text


def test_only_the_end_of_a_huge_line_is_copied(tmp_path):
    write(tmp_path, {"huge": b"x" * (8 << 20) + b"hit"})
    grep(tmp_path, "warm")
    tracemalloc.start()
    try:
        [match] = grep(tmp_path, "hit").value["matches"]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert match["line"].endswith("xhit (line truncated)")
    assert peak < 3 * (8 << 20)


def test_glob_holds_only_the_paths_that_it_may_show(tmp_path, monkeypatch):
    names = [f"{kind}/{number}.c" for number in range(300) for kind in ("a", "b/c", "built")]
    write(tmp_path, dict.fromkeys(names, "") | {".ignore": "built"})
    for time, name in enumerate(names):
        os.utime(tmp_path / name, (0, time // 7))
    arguments = {"pattern": "*.c", "path": [".", "b"], "ignored": True}
    budget = {"max_matches": 70, "text_bytes": 9000, "bounds_value": False}

    def answers():
        return [each.text for each in pages(tmp_path, "glob", arguments, budget)]

    with monkeypatch.context() as holding_all:
        holding_all.setattr(shortlist, "SPARE", len(names))
        expected = answers()
    assert "(Not shown: 300 in ./built/, 266 in b/, 264 in ./a/.)" in expected[0] and len(expected) == 13
    monkeypatch.setattr(shortlist, "SORTED_AT_ONCE", 70)
    monkeypatch.setattr(files, "MOST_IN_A_SET", 100)
    monkeypatch.setattr(snapshot, "WALK_BATCH", 64)
    assert answers() == expected
    runs = (([f"d/{number}"] * 99, [-number] * 99) for number in range(99))
    kept = shortlist.Shortlist(runs, 1)
    assert (kept.paths[0], kept.total) == ("d/98", 99 * 99) and len(kept.paths) < 250


def test_grep_says_so_when_too_many_files_match_to_rank(tmp_path, monkeypatch):
    write(tmp_path, {f"{number}.py": "def hit(): pass\n" for number in range(9)})
    monkeypatch.setattr(find, "MOST_FILES", 5)
    result = grep(tmp_path, "hit")
    assert len(places(result)) == 5 and "The total is too low" in result.text
    assert "files match; narrow" in grep(tmp_path, "hit", {"for_program": True}).text
    monkeypatch.setattr(find, "MOST_FILES", 9)
    assert "too low" not in grep(tmp_path, "hit").text


def test_a_cursor_skips_nothing_when_earlier_results_have_gone(tmp_path):
    write(tmp_path, dict.fromkeys("abcd", "hit\n"))
    first = grep(tmp_path, "hit", max_results=2)
    write(tmp_path, {"e": "hit\n"})
    assert places(grep(tmp_path, "hit", cursor=first.caveats.cursor)) == [("c", 1), ("d", 1), ("e", 1)]
    write(tmp_path, {"a": "mended\n"})
    again = grep(tmp_path, "hit", cursor=first.caveats.cursor)
    assert [path for path, _ in places(again)] == ["b", "c", "d", "e"]
    assert "this is the first page again" in again.text


@pytest.mark.linux
def test_a_name_that_is_not_utf8_is_paged_like_any_other(tmp_path):
    write(tmp_path, {"a": "hit\n" * 700, os.fsdecode(b"z\xff"): "hit\n"})
    assert ("z\ufffd", 1) in places(grep(tmp_path, "hit", {"budget": {"text_bytes": 99999}}, max_results=999))


def test_a_program_gets_everything_or_a_failure(tmp_path):
    write(tmp_path, {"wide": f"hit {'x' * 3000}\n" * 700, "many": "\n" * 100001})
    program = {"for_program": True}
    assert [len(match["line"]) for match in grep(tmp_path, "hit", program).value["matches"]] == [3004] * 700
    assert grep(tmp_path, "hit", program, max_results=1).value["total"] == 700
    assert grep(tmp_path, "^$", program).code == "SEARCH_RAW_OUTPUT_OVERFLOW"
