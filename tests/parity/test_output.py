"""What each output flag prints."""

import json

FILES = {
    "a.txt": b"one\n  foo bar foo\nthree\nfour\nfive\nFoo\nfoo\n",
    "sub/b.txt": b"bar\nfoobar",
    "z.txt": b"none\n",
}
RESET, RED = "\x1b[0m", "\x1b[0m\x1b[1m\x1b[31m"

LINES = {
    "foo": "a.txt:  foo bar foo|a.txt:foo|sub/b.txt:foobar|",
    "foo a.txt": "  foo bar foo|foo|",
    "-Hn foo a.txt": "a.txt:2:  foo bar foo|a.txt:7:foo|",
    "-Iw foo": "  foo bar foo|foo|",
    "-ixn foo": "a.txt:6:Foo|a.txt:7:foo|",
    "-Sc foo a.txt": "3|",
    "-Sc Foo a.txt": "1|",
    "-v o a.txt": "three|five|",
    "-m1 foo": "a.txt:  foo bar foo|sub/b.txt:foobar|",
    "-nC1 bar": "a.txt-1-one|a.txt:2:  foo bar foo|a.txt-3-three|--|sub/b.txt:1:bar|sub/b.txt:2:foobar|",
    "-nB1 foo a.txt": "1-one|2:  foo bar foo|--|6-Foo|7:foo|",
    "-nA0 -C1 four a.txt": "3-three|4:four|",
    "-n -m1 -A2 ^f a.txt": "4:four|5:five|6-Foo|",
    "-A1 --context-separator '~\\t' -e one -e five a.txt": "one|  foo bar foo|~\t|five|Foo|",
    "-A1 --no-context-separator -e one -e five a.txt": "one|  foo bar foo|five|Foo|",
    "-n --passthru foo sub/b.txt": "1-bar|2:foobar|",
    "-ob foo a.txt": "6:foo|14:foo|38:foo|",
    "-r '<$1>' 'f(o+)' sub": "sub/b.txt:<oo>bar|",
    "-or '${1}x' '(b)ar' a.txt": "bx|",
    "--column bar": "a.txt:2:7:  foo bar foo|sub/b.txt:1:1:bar|sub/b.txt:2:4:foobar|",
    "--vimgrep 'foo\\b' a.txt": "a.txt:2:3:  foo bar foo|a.txt:2:11:  foo bar foo|a.txt:7:1:foo|",
    "--heading -n bar": "a.txt|2:  foo bar foo||sub/b.txt|1:bar|2:foobar|",
    "--trim bar a.txt": "foo bar foo|",
    "-0 foobar": "sub/b.txt\0foobar|",
    "--path-separator '\\' --field-match-separator ' = ' foobar": "sub\\b.txt = foobar|",
    "-M5 foo a.txt": "[Omitted long matching line]|foo|",
    "-M5 --column bar a.txt": "2:7:[Omitted long line with 1 matches]|",
    "-M5 --max-columns-preview bar a.txt": "  foo [... omitted end of long line]|",
    "-M5 --max-columns-preview --column foo a.txt": "2:3:  foo [... 1 more match]|7:1:foo|",
    "-Un 'ur\\nfi' a.txt": "4:four|5:five|",
    "-Uo 'ur\\nfi' a.txt": "ur|fi|",
    "-U --vimgrep 'ur\\nfi'": "a.txt:4:3:four|",
    "-U --multiline-dotall -r - 'one.*five' a.txt": "-|",
    "-P 'foo(?=bar)'": "sub/b.txt:foobar|",
    "--color always foobar sub/b.txt": f"{RED}foobar{RESET}|",
    "-p oob": f"{RESET}\x1b[35msub/b.txt{RESET}|{RESET}\x1b[32m2{RESET}:f{RED}oob{RESET}ar|",
    "--color=ansi --colors=match:none --colors=match:bg:0,1,2 ne z.txt": (
        f"no{RESET}\x1b[48;2;0;1;2mne{RESET}|"
    ),
}
SUMMARIES = {
    "-c foo": "a.txt:2|sub/b.txt:1|",
    "-co foo": "a.txt:3|sub/b.txt:1|",
    "--count-matches --include-zero foo": "a.txt:3|sub/b.txt:1|z.txt:0|",
    "-cv foo": "a.txt:5|sub/b.txt:1|z.txt:1|",
    "-cm1 foo": "a.txt:1|sub/b.txt:1|",
    "-Uc 'e\\nf' a.txt": "1|",
    "-c -l foo": "a.txt|sub/b.txt|",
    "--files-without-match foo": "z.txt|",
    "--files": "a.txt|sub/b.txt|z.txt|",
}


def test_lines_and_summaries(tree):
    ways = tree(FILES)
    for command, expected in (LINES | SUMMARIES).items():
        ways.expect(command, expected.replace("|", "\n").encode())


def test_exit_codes(tree):
    ways = tree(FILES | {".empty": b""})
    codes = {"-q foo": 0, "-q absent": 1, "-m0 foo": 1, "-f .empty": 1, "-q --files-without-match o": 1}
    for command, code in (
        codes | {"(": 2, "-t nonsense foo": 2, "-t !c foo": 2, "-m0 -g '[' foo": 2, "": 2}
    ).items():
        ways.expect(command, b"", code=code)


def test_json(tree):
    ways = tree({"a.txt": b"hay\nfoo \xe9\n", "b.txt": b"hay\n"})
    path = {"path": {"text": "a.txt"}}
    found = {"match": {"text": "foo"}, "replacement": {"text": "x"}, "start": 0, "end": 3}
    for way, (code, output, _) in ways.answers("--json -B1 -rx foo").items():
        begin, context, match, end, summary = (json.loads(line) for line in output.splitlines())
        assert (code, begin) == (0, {"type": "begin", "data": path}), way
        assert context["data"] == path | {
            "lines": {"text": "hay\n"}, "line_number": 1, "absolute_offset": 0, "submatches": []
        }  # fmt: skip
        assert match["data"] == path | {
            "lines": {"bytes": "Zm9vIOkK"}, "line_number": 2, "absolute_offset": 4, "submatches": [found]
        }  # fmt: skip
        assert (end["data"]["binary_offset"], end["data"]["stats"]["matches"]) == (None, 1), way
        totals = summary["data"]["stats"]
        assert (totals["searches"], totals["searches_with_match"], totals["bytes_searched"]) == (2, 1, 14), (
            way
        )


def test_stats(tree):
    ways = tree(FILES)
    totals = b"\n4 matches\n3 matched lines\n2 files contained matches\n3 files searched\n0 bytes printed\n"
    ways.expect("-q --stats foo", totals)
    plan, candidates = ways.answers("--stats foobar")["fresh index"].output.splitlines()[-3:-1]
    assert plan.startswith(b"plan: ") and b"foo" in plan
    assert candidates == b"candidates: 1"
