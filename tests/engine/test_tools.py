"""The bodies of grep and glob, in process."""

import os
from functools import partial

import msgspec
import pytest

from support.tool_calls import call, places, write
from support.tool_calls import grep as grep_by_relevance
from tgrepd_engine.agent import call_tool
from tgrepd_engine.runtime.job import Job, NotQuick
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import OutsideRoot
from tgrepd_protocol.tools import Budget, Caveats, ToolParams

SECRET = "dummy-secret-4242"


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "root"
    write(
        root,
        {
            ".git/HEAD": "needle\n",
            ".gitignore": "*.log\n",
            ".hidden.py": "concealed\n",
            "a.txt": "one\nneedle first\ntwo\nthree\nneedle second\n",
            "debug.log": "needle logged\n",
            "src/b.py": "Needle upper\nneedle third\n",
        },
    )
    return root


grep = partial(grep_by_relevance, order="path")


def test_value_text_and_card_have_the_stock_shapes(root):
    result = grep(root, "needle")
    assert result.outcome == "ok"
    assert result.text == (
        "Found 3 matches\n\na.txt\nLine 2: needle first\nLine 5: needle second\n\n"
        "src/b.py\nLine 2: needle third"
    )
    assert result.value == {
        "matches": [
            {"path": "a.txt", "lineNumber": 2, "line": "needle first"},
            {"path": "a.txt", "lineNumber": 5, "line": "needle second"},
            {"path": "src/b.py", "lineNumber": 2, "line": "needle third"},
        ]
    }
    assert result.caveats == Caveats()
    assert grep(root, "third").meta == {
        "shape": "matches",
        "files": [{"path": "src/b.py", "matches": [{"lineNumber": 2, "line": "needle third"}]}],
        "truncated": False,
        "total": 1,
    }
    assert grep(root, "third").text.startswith("Found 1 match\n")
    assert grep(root, "absent").text == "No matches found"


@pytest.mark.parametrize(
    ("cwd", "path", "shown"),
    [
        (None, ".", "./src/b.py"),
        (None, "src/", "src/b.py"),
        (None, "./src/b.py", "./src/b.py"),
        (None, "{root}", "src/b.py"),
        (None, "{root}/src/b.py", "src/b.py"),
        (None, "src/../src", "src/../src/b.py"),
        (None, "link", "link/b.py"),
        (None, "link/../link", "link/../link/b.py"),
        (None, "..", "../root/src/b.py"),
        (None, "{root}/..", "src/b.py"),
        ("src", None, "b.py"),
        ("{root}/link", None, "b.py"),
        ("src", "..", "../src/b.py"),
        ("src", "../link/b.py", "../link/b.py"),
        ("other", "{root}/src", "{root}/src/b.py"),
        ("..", None, "root/src/b.py"),
    ],
)
def test_paths_are_spelled_as_the_model_gave_them(root, cwd, path, shown):
    (root / "link").symlink_to("src")
    (root / "other").mkdir()
    cwd, path, shown = (text and text.format(root=root) for text in (cwd, path, shown))
    assert places(grep(root, "third", {"cwd": cwd, "confined": False}, path=path)) == [(shown, 2)]


def test_what_looks_like_a_flag_is_text(root):
    write(root, {"--files": "use --help\n", "-": "dash --help\n"})
    assert places(grep(root, "--help", path="--files")) == [("--files", 1)]
    assert places(grep(root, "--help", path="-")) == [("-", 1)]
    assert places(grep(root, "--help", include="--files")) == [("--files", 1)]


@pytest.mark.parametrize(
    ("name", "arguments", "outcome", "cause"),
    [
        ("grep", {}, "invalid-input", "pattern"),
        ("grep", ["x"], "invalid-input", "object"),
        ("grep", {"pattern": {}}, "invalid-input", "pattern"),
        ("grep", {"pattern": ""}, "invalid-input", "empty"),
        ("grep", {"pattern": "("}, "invalid-input", "unclosed group"),
        ("grep", {"pattern": "x", "path": "a\0b"}, "invalid-input", "NUL"),
        ("grep", {"pattern": "x", "include": "[z"}, "invalid-input", "[z"),
        ("grep", {"pattern": "x", "cursor": "made up"}, "invalid-input", "cursor"),
        ("grep", {"pattern": "x", "-z": True}, "invalid-input", "takes pattern, path"),
        ("grep", {"pattern": "x", "path": "nowhere"}, "not-found", "nowhere"),
        ("grep", {"pattern": "x", "path": ".."}, "denied", "outside the workspace"),
        ("grep", {"pattern": "x", "path": "\ud800"}, "invalid-input", "not valid JSON"),
        ("glob", {"pattern": " "}, "invalid-input", "blank"),
        ("glob", {"pattern": "*", "path": "nowhere"}, "not-found", "nowhere"),
        ("find", {}, "invalid-input", "grep, glob"),
    ],
)
def test_a_failure_has_an_outcome_and_names_its_cause(root, name, arguments, outcome, cause):
    result = call(root, name, arguments)
    assert (result.outcome, result.value) == (outcome, None)
    assert cause in result.text
    is_pattern = cause in ("unclosed group", "[z")
    assert result.code == ("SEARCH_INVALID_PATTERN" if is_pattern else "SEARCH_FAILED")


@pytest.mark.parametrize("name", ["grep", "glob"])
def test_a_cancelled_or_late_call_is_never_empty(root, name):
    job = Job()
    job.cancel()
    for options in ({"job": job}, {"budget": {"timeout_ms": 0}}):
        result = call(root, name, {"pattern": "absent"}, **options)
        assert (result.outcome, result.code, result.value) == ("cancelled", "SEARCH_ABORTED", None)


def test_a_deadline_during_the_search_is_not_a_partial_answer(root):
    write(root, {"slow.txt": "a" * 60 + "!\n"})
    result = grep(root, r"^(a|aa)+\1$", {"flags": ("-P",), "budget": {"timeout_ms": 300}})
    assert result.outcome == "cancelled"
    assert "incomplete" in result.text


def test_a_quick_job_and_a_confined_source_leave_the_call_to_their_caller(root):
    with pytest.raises(NotQuick):
        call(root, "grep", {"pattern": "x"}, job=Job(quick=True))
    params = ToolParams(name="grep", arguments={"pattern": "x", "path": ".."}, confined=False)
    with pytest.raises(OutsideRoot):
        call_tool(params, Snapshot(bytes(root), confined=True), Job())


def test_context_and_output_modes(root):
    result = grep(root, "second", context=1)
    assert result.text == "Found 1 match\n\na.txt\nLine 4- three\nLine 5: needle second"
    assert result.value["context"] == [{"path": "a.txt", "lineNumber": 4, "line": "three"}]
    files = grep(root, "needle", output_mode="files")
    assert (files.text, files.value) == ("Found 2 files\n\na.txt\nsrc/b.py", {"files": ["a.txt", "src/b.py"]})
    assert files.meta == {"shape": "paths", "paths": ["a.txt", "src/b.py"], "truncated": False, "total": 2}
    counts = grep(root, "needle", output_mode="counts", case_insensitive=True)
    assert counts.text == "Found 2 files with 4 matches\n\na.txt: 2\nsrc/b.py: 2"
    assert counts.value == {"counts": [{"path": "a.txt", "count": 2}, {"path": "src/b.py", "count": 2}]}


@pytest.fixture
def crowded(root):
    write(root, {"a/x": "hit\n" * 260, "b/c/x": "hit\n" * 30, "b/d/x": "hit\n" * 20, "z": "hit\n"})
    return root


@pytest.mark.parametrize("spill", [0, 300, 1000])
def test_a_cut_result_has_the_total_and_says_where_the_rest_is(crowded, spill):
    result = grep(crowded, "hit", {"budget": {"spill": spill}})
    assert result.text.startswith("Found 250 of 311 matches\n")
    assert len(result.value["matches"]) == 250
    assert (result.meta["truncated"], result.meta["total"], result.caveats.total) == (True, 311, 311)
    assert "(Not shown: 30 in b/c/x, 20 in b/d/, 10 in a/, 1 in z.)" in result.text
    assert result.caveats.cursor in result.text
    labels = {0: None, 300: "Only the first 300 of 311 matches are", 1000: "Full grep result"}
    assert (result.spill and result.spill.label) == labels[spill]
    assert not spill or result.spill.content.count(": hit") == min(spill, 311)


def test_files_mode_is_cut_by_files(crowded):
    result = grep(crowded, "hit", {"budget": {"spill": 9}}, output_mode="files", max_results=1)
    assert result.text.startswith("Found 1 of 4 files\n\na/x\n")
    assert "(Not shown: 1 in b/c/, 1 in b/d/, 1 in z.)" in result.text
    assert result.spill.content == "Found 4 files\n\na/x\nb/c/x\nb/d/x\nz"


@pytest.mark.parametrize(
    ("key", "arguments", "budget"),
    [
        ("matches", {}, {"matches": 100}),
        ("matches", {"context": 2, "max_results": 500}, {"max_matches": 70}),
        ("matches", {"context": 1}, {"text_bytes": 200}),
        ("files", {"output_mode": "files", "max_results": 3}, {}),
        ("counts", {"output_mode": "counts", "max_results": 1}, {}),
    ],
)
def test_pages_join_to_the_whole_answer(crowded, key, arguments, budget):
    pages = [grep(crowded, "hit", {"budget": budget}, **arguments)]
    while cursor := pages[-1].caveats.cursor:
        pages.append(grep(crowded, "hit", {"budget": budget}, **arguments, cursor=cursor))
    whole = grep(crowded, "hit", **arguments | {"max_results": 1000})
    assert len(pages) > 1
    assert [entry for page in pages for entry in page.value[key]] == whole.value[key]
    assert pages[-1].text.endswith("(This is the last page.)")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("hit" + "x" * 17, "hit" + "x" * 17),
        ("hit" + "x" * 18, "hit" + "x" * 17 + " (line truncated)"),
        ("x" * 50 + "hit" + "y" * 50, "…xxxxxxxhityyyyyyy (line truncated)"),
        ("x" * 50 + "hit", "…" + "x" * 14 + "hit (line truncated)"),
        ("é" * 50 + "hit" + "é" * 50, "…éééhitééé (line truncated)"),
        ("x" * 50 + "hi" + "t" * 50, "…hi" + "t" * 15 + " (line truncated)"),
        ("hit\r", "hit"),
        (b"hit \xe9", "hit \ufffd"),
    ],
)
def test_a_long_line_is_clipped_around_its_match(root, line, expected):
    write(root, {"long": line + (b"\n" if isinstance(line, bytes) else "\n")})
    assert grep(root, "hit+", {"budget": {"line_bytes": 20}}).value["matches"][0]["line"] == expected


def test_the_card_fits_its_limit_even_for_one_file(root):
    write(root, {"wide": ("hit" + '"' * 900 + "\n") * 100})
    result = grep(root, "hit", {"budget": {"text_bytes": 1 << 20, "line_bytes": 1000}})
    assert len(result.value["matches"]) == 100
    assert 65536 - 1900 < len(msgspec.json.encode(result.meta)) <= 65536
    assert (result.meta["truncated"], result.meta["total"]) == (True, 100)


def test_a_hint_that_runs_out_of_time_is_left_out(root):
    params = ToolParams(name="grep", arguments={"pattern": "NEEDLE"}, budget=Budget(hint_ms=0))
    assert call_tool(params, Snapshot(bytes(root)), Job()).text == "No matches found"


@pytest.mark.skipif(os.getuid() == 0, reason="root reads everything")
def test_an_unreadable_file_is_stated(root):
    (root / "a.txt").chmod(0)
    assert "(Not searched in full: a.txt: Permission denied" in grep(root, "needle").text
    assert grep(root, "needle", path="a.txt").outcome == "failed"


def test_a_fifo_is_refused_rather_than_waited_on(root):
    os.mkfifo(root / "pipe")
    assert grep(root, "x", {"confined": False}, path="pipe").outcome == "invalid-input"


def test_a_late_nul_is_stated(root):
    write(root, {"late": b"hit\n" + b"x\n" * 100000 + b"\0hit\n"})
    assert "(Not searched in full: late: stopped searching a binary file" in grep(root, "hit").text


def test_host_flags_widen_a_search_but_cannot_reshape_it(root):
    assert places(grep(root, "concealed|logged", {"flags": ("-uu",)})) == [
        (".hidden.py", 1),
        ("debug.log", 1),
    ]
    assert places(grep(root, "needle", {"flags": ("--max-filesize=30",)})) == [("src/b.py", 2)]
    for flags in [("-l",), ("-e", "x"), ("src",), ("--bogus",)]:
        assert grep(root, "needle", {"flags": flags}).outcome == "invalid-input"


def test_confinement_resolves_links(root, tmp_path):
    write(tmp_path, {"outside/note": "needle\n"})
    (root / "door").symlink_to(tmp_path / "outside")
    for host, path in [({}, "door"), ({}, "door/note"), ({}, "../missing"), ({"cwd": str(tmp_path)}, None)]:
        assert grep(root, "needle", host, path=path).outcome == "denied"
    assert call(root, "glob", {"pattern": "*", "path": "door"}).outcome == "denied"
    assert places(grep(root, "needle", {"confined": False}, path="door")) == [("door/note", 1)]


def test_a_denied_file_leaves_no_trace(root):
    write(root, dict.fromkeys(["vault/key.txt", "prod.pem", ".prod.pem"], f"needle\n{SECRET}\n"))
    write(root, {"blob.pem": f"\0{SECRET}\n"})
    (root / "alias").symlink_to("prod.pem")
    (root / "door").symlink_to("vault")
    host = {"deny": ("*.pem", "vault/"), "budget": {"spill": 99}}
    empty = [
        grep(root, SECRET, host),
        grep(root, SECRET, host, include="*"),
        grep(root, SECRET.upper(), host),
        grep(root, rf"{SECRET}\|other", host),
        grep(root, SECRET, host | {"flags": ("-L", "-uuu")}, output_mode="counts"),
    ]
    assert [result.text for result in empty] == ["No matches found"] * 5
    others = [
        grep(root, "needle", host, context=3, max_results=1),
        grep(root, "needle", host, output_mode="counts"),
        call(root, "glob", {"pattern": "*"}, **host),
    ]
    assert [result.meta["total"] for result in others] == [3, 2, 5]
    assert not any(word in repr(others) for word in (SECRET, "pem", "vault"))
    for path in ["prod.pem", "alias", "door", "door/key.txt", "src/../vault/key.txt", "missing.pem"]:
        assert grep(root, SECRET, host, path=path).outcome == "denied"
    assert grep(root, SECRET, host | {"cwd": "vault"}).outcome == "denied"
