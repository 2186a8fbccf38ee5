"""Arguments as models send them, and answers that are never silently empty. By scan, and from an index."""

import os
import unicodedata

import pytest

from support.daemons import Daemon
from support.tool_calls import call, write
from tgrepd import Client
from tgrepd.tools import Budget

FILES = {
    ".git/HEAD": "ref: refs/heads/main\n",
    ".git/config": "# word\n",
    ".gitignore": ".env\n*.log\nnode_modules\ndist/\nscripts/*\n!.editorconfig\n",
    ".editorconfig": "# whitelisted\n",
    ".env": "word=secret\n",
    ".github/workflows/ci.yml": "word: ci\n",
    "app/[id]/page.tsx": "route\n",
    "app/(shop)/my page.tsx": "route\n",
    "debug.log": "word logged\n",
    "dist/out.js": "word built\n",
    "docs/" + unicodedata.normalize("NFD", "café.md"): unicodedata.normalize("NFD", "résumé\n"),
    "go/condensation.go": "package main\n",
    "node_modules/.pnpm/left/node_modules/left/index.js": "leftPad\n",
    "pkg/api/src/h.ts": "word h\n",
    "scripts/deploy.sh": "deploying\n",
    "src/a.js": "word js\n",
    "src/a.spec.ts": "word spec\nimport x\n",
    "src/a.ts": "word a\nimport x\nimport y\n",
    "text/blob.bin": b"\0\nembedded\n",
    "text/code.txt": 'x = score(1)\nhtml(json.data)\na[0] = 1\nfoo\nbar\nprintf("%d\\n")\nv interface{}\n',
    "text/dos.txt": "first;\r\nsecond\r\n",
    "text/gbk.txt": "chinese 中文\n".encode("gbk"),
    "text/latin.txt": "latin naïve\n".encode("latin-1"),
    "text/wide.txt": "widened\n".encode("utf-16-le"),
}
OWN = ["pkg/api/src/h.ts", "src/a.js", "src/a.spec.ts", "src/a.ts"]
TYPESCRIPT = ["pkg/api/src/h.ts", "src/a.spec.ts", "src/a.ts"]
EVERYWHERE = {"ignored": True, "hidden": True}
IN_API = ["pkg/api/src/h.ts"]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("home") / "project"
    write(root, FILES)
    for age, name in enumerate(FILES):
        os.utime(root / name, (1000 + age, 1000 + age))
    (root / "node_modules/left").symlink_to(".pnpm/left/node_modules/left")
    (root / "linked").mkdir()
    (root / "linked/docs").symlink_to("../go")
    return root


@pytest.fixture(scope="module", params=["scan", "index"])
def ask(request, root):
    """Calls a tool. `{root}` in an argument stands for the root, whose parent is the home directory."""

    def filled(arguments):
        return {k: v.replace("{root}", str(root)) if isinstance(v, str) else v for k, v in arguments.items()}

    env = {"HOME": str(root.parent)}
    if request.param == "scan":
        yield lambda name, arguments: call(root, name, filled(arguments), env=env)
        return
    with Daemon(root), Client(root) as client:
        assert client.tool("grep", {"pattern": "word"}).source == "index"
        yield lambda name, arguments: client.tool(
            name, filled(arguments), env=env, budget=Budget(hint_ms=60000)
        )


def files(result):
    assert result.outcome == "ok", result.text
    return sorted(result.value.get("paths") or {match["path"] for match in result.value.get("matches", ())})


def notes(result):
    return " ".join(result.caveats.notes)


GLOBS = [
    ("pkg/api", "src/*.ts", IN_API),
    ("pkg/api", "pkg/api/src/*.ts", IN_API),
    ("pkg/api", "**/api/**/*.ts", IN_API),
    ("{root}/pkg/api/", "./src/h.ts", IN_API),
    ("pkg", "*/*.ts", []),
    (["pkg/api", "."], "src/*.js", ["./src/a.js"]),
    ("", "./src/*.js", ["src/a.js"]),
    ("", "/src/*.js", ["src/a.js"]),
    ("", "{root}/src/*.js", ["src/a.js"]),
    ("", "~/project/src/*.js", ["src/a.js"]),
    ("", "src\\*.js", ["src/a.js"]),
    ("", ".\\pkg\\**\\*.ts", IN_API),
    ("", "pkg/**.ts", IN_API),
    ("", "pkg", IN_API),
    ("", "pkg/api/", IN_API),
    ("", "{pkg,src}/**/*.ts", TYPESCRIPT),
    ("", '"*.ts"', TYPESCRIPT),
    ("", "*.ts,src/*.js", OWN),
    ("", "*.ts src/*.js", OWN),
    ("", ["*.ts", "src/*.js"], OWN),
    ("", '["*.ts", "src/*.js"]', OWN),
    ("src", "*.{ts, js}", OWN[1:]),
    ("src", "*.(ts|js)", OWN[1:]),
    ("src", "*.ts,!*.spec.ts", ["src/a.ts"]),
    ("src", "**/!(*.spec).ts", ["src/a.ts"]),
    ("", ".github/workflows/*.yml", [".github/workflows/ci.yml"]),
    ("", "**/.github/**", [".github/workflows/ci.yml"]),
    ("", ".git/config", [".git/config"]),
    ("", ".env*", [".env"]),
    ("", "debug.log", ["debug.log"]),
    ("", "dist/*.js", ["dist/out.js"]),
    ("", "**/dist/*.js", ["dist/out.js"]),
]


@pytest.mark.parametrize(("path", "glob", "expected"), GLOBS)
def test_a_glob_means_the_same_to_both_tools(ask, path, glob, expected):
    assert files(ask("grep", {"pattern": "word", "path": path, "include": glob})) == expected
    assert files(ask("glob", {"pattern": glob, "path": path})) == expected


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("app/[id]/*.tsx", "app/[id]/page.tsx"),
        ("**/[id]/page.tsx", "app/[id]/page.tsx"),
        ("app/\\[id\\]/page.tsx", "app/[id]/page.tsx"),
        ("app/(shop)/my page.tsx", "app/(shop)/my page.tsx"),
        ("café.md", "docs/" + unicodedata.normalize("NFD", "café.md")),
        ("node_modules/left/*.js", "node_modules/left/index.js"),
    ],
)
def test_a_glob_may_spell_out_odd_names_and_links(ask, glob, expected):
    assert files(ask("glob", {"pattern": glob})) == [expected]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"include": "*"}, OWN),
        ({"include": "**/*"}, OWN),
        ({"include": "*.*"}, OWN),
        ({"include": "**/*.js"}, ["src/a.js"]),
        ({"include": ["*", "dist/none.js", "**/.git/none"]}, OWN),
        ({"include": ".*"}, []),
        ({"include": "!*.spec.ts"}, ["pkg/api/src/h.ts", "src/a.js", "src/a.ts"]),
        ({"exclude": ["src/*.ts", "pkg"]}, ["src/a.js"]),
        ({"include": "{src,pkg/api}/**", "exclude": "pkg"}, OWN[1:]),
        ({"exclude": "!src/**"}, ["pkg/api/src/h.ts"]),
        ({"path": ["pkg/api", "src"], "exclude": "src/*.ts"}, ["src/a.js"]),
        ({"hidden": True}, [".github/workflows/ci.yml", *OWN]),
        ({"ignored": "true"}, ["debug.log", "dist/out.js", *OWN]),
        ({"ignored": 1, "hidden": 1}, [".env", ".github/workflows/ci.yml", "debug.log", "dist/out.js", *OWN]),
        ({"path": "", "include": " ", "exclude": [], "cursor": "", "context": "", "type": None}, OWN),
        ({"path": "undefined", "max_results": 0, "-n": True, "explanation": "why"}, OWN),
        ({"path": ["src", "src/a.ts", "pkg"]}, OWN),
        ({"path": "src pkg"}, OWN),
        ({"path": "src, pkg"}, OWN),
        ({"path": "pkg\\api"}, IN_API),
        ({"path": "~/project/pkg"}, IN_API),
        ({"path": "file://{root}/pkg"}, IN_API),
        ({"path": "'pkg' "}, IN_API),
        ({"path": "/pkg/api/src/h.ts:1"}, IN_API),
        ({"path": "src/*.js"}, ["src/a.js"]),
        ({"path": "pkg/*/src", "glob": "*.ts"}, IN_API),
        ({"file_path": "pkg"}, IN_API),
        ({"dir_path": "src", "include_pattern": "*.js"}, ["src/a.js"]),
        ({"type": "typescript"}, TYPESCRIPT),
        ({"type": "javascript"}, ["src/a.js"]),
        ({"pattern": "WORD", "case_insensitive": "true"}, OWN),
        ({"pattern": "WORD", "-i": True}, OWN),
        ({"pattern": "WORD", "caseSensitive": False}, OWN),
        ({"pattern": ["word h", "word js"]}, OWN[:2]),
        ({"pattern": "wor.", "literal": True}, []),
        ({"pattern": "word a.import", "multiline": True}, ["src/a.ts"]),
        ({"also": "import x"}, OWN[2:]),
        ({"also": ["import x", "import y"]}, ["src/a.ts"]),
        ({"also": "import", "without": "import y"}, ["src/a.spec.ts"]),
        ({"without": ["import", "absent("]}, OWN[:2]),
    ],
)
def test_arguments_are_taken_as_meant(ask, arguments, expected):
    assert files(ask("grep", {"pattern": "word", **arguments})) == expected


def test_other_tools_names_shape_the_answer(ask):
    def value(**arguments):
        return ask("grep", {"query": "import x", "path": "src/a.ts", **arguments}).value

    for arguments, lines in [({"-A": 1}, [3]), ({"-B": "1"}, [1]), ({"-C": 900}, [1, 3])]:
        assert [line["lineNumber"] for line in value(**arguments)["context"]] == lines
    assert [line["lineNumber"] for line in value(context=1, after=0)["context"]] == [1]
    assert value(output_mode="files_with_matches") == value(names_only=True) == {"files": ["src/a.ts"]}
    assert value(output_mode="count") == {"counts": [{"path": "src/a.ts", "count": 1}]}
    assert value(output_mode="content") == value()
    for limit in ({"max_results": "2"}, {"head_limit": 2.0}, {"limit": 9, "offset": 2}):
        assert len(ask("grep", {"pattern": "word", **limit}).value["matches"]) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"colour": "red"}, "unknown argument 'colour'; this tool takes pattern, path, include, exclude,"),
        ({"output_mode": "json"}, "one of lines, files, counts"),
        ({"max_results": "many"}, "max_results"),
        ({"offset": 10**9}, "pages go no further"),
        ({"hidden": "perhaps"}, "hidden"),
        ({"-A": 1, "after": 2}, "another value"),
        ({"exclude_pattern": "import.*"}, "exclude takes globs"),
        ({"pattern": "absent("}, "unclosed group"),
        ({"pattern": "SCORE("}, "case_insensitive: true finds 1 match"),
        ({"also": "(?<=a)b"}, "in also or without"),
        ({"also": "a\\nb"}, "in also or without"),
        ({"path": "src/api/h.ts"}, "Near names: pkg/api/src/h.ts"),
        ({"path": "C:\\Users\\me\\project\\src\\a.js"}, "Near names: src/a.js"),
    ],
)
def test_what_is_not_certain_is_refused_with_what_would_do(ask, arguments, cause):
    result = ask("grep", {"pattern": "word", **arguments})
    assert result.outcome in ("invalid-input", "not-found")
    assert cause in result.text
    assert not any(flag in result.text for flag in (" -U", " -P", " -a", "(--"))


@pytest.mark.parametrize(
    ("pattern", "lines", "how"),
    [
        ("score(", ["x = score(1)"], "as plain text"),
        ("html(json.data)", ["html(json.data)"], "as plain text"),
        ("a[0]", ["a[0] = 1"], "as plain text"),
        ('printf("%d\\n")', ['printf("%d\\n")'], "as plain text"),
        ("interface{}", ["v interface{}"], "as plain text"),
        (r"^x.*score(|absent(", ["x = score(1)"], "with its brackets as plain text"),
        (r"foo\|bar", ["foo", "bar"], "with \\| between alternatives"),
        (r"^\(foo\|absent\)$", ["foo"], "with \\| between alternatives"),
        (r"score(\|absent(", ["x = score(1)"], "with \\| between alternatives"),
        (r"\\bscore\\(", ["x = score(1)"], "with each \\\\ as one \\"),
        (r"foo\nbar", ["foo", "bar"], "across lines"),
        ("foo\nbar", ["foo", "bar"], "across lines"),
        (r"foo[\s\S]*?bar", ["foo", "bar"], "across lines"),
        (r"(?<=x = )score", ["x = score(1)"], "with look-around"),
        ("first;$", ["first;"], "for lines that end in CRLF"),
        (r"first;\nsecond", ["first;", "second"], "across lines, and for lines that end in CRLF"),
    ],
)
def test_an_evident_reading_is_used_and_stated(ask, pattern, lines, how):
    result = ask("grep", {"pattern": pattern, "path": "text"})
    assert [match["line"] for match in result.value["matches"]] == lines
    [note] = result.caveats.notes
    assert f"was read {how}" in note


@pytest.mark.parametrize("pattern", [r"foo \| bar", r"foo\|\|bar", r"^\|", r"foo\s+bar", r"(?<=absent)foo"])
def test_no_reading_is_made_up(ask, pattern):
    result = ask("grep", {"pattern": pattern, "path": "text/code.txt"})
    assert result.text == "No matches found"


def test_an_answer_that_has_matches_is_not_read_again(ask):
    assert ask("grep", {"pattern": r"a[0]|^foo$"}).text == "Found 1 match\n\ntext/code.txt\nLine 4: foo"


@pytest.mark.parametrize(
    ("arguments", "reason", "remedy"),
    [
        ({"pattern": "word: ci"}, "hidden: true", {"hidden": True}),
        ({"pattern": "leftPad", "path": "node_modules"}, "ignored: true with hidden: true", EVERYWHERE),
        ({"pattern": "deploying", "path": "scripts"}, "ignored: true", {"ignored": True}),
        ({"pattern": "word", "include": "*.log"}, "ignored: true", {"ignored": True}),
        ({"pattern": "secret"}, "ignored: true with hidden: true", EVERYWHERE),
        ({"pattern": "package", "path": "linked"}, "in linked/docs/condensation.go", {"follow": True}),
        ({"pattern": "embedded"}, "binary files are searched only when path", {"path": "text/blob.bin"}),
        ({"pattern": "naïve"}, 'encoding: "windows-1252"', {"encoding": "windows-1252"}),
        ({"pattern": "中文"}, 'encoding: "gbk"', {"encoding": "gbk"}),
        ({"pattern": "widened"}, 'encoding: "utf-16le"', {"encoding": "utf-16le"}),
        ({"pattern": "word", "path": "src/*.rs"}, "path src/*.rs selected no file", {"path": "src"}),
        ({"pattern": "WORD"}, "case_insensitive: true", {"case_insensitive": True}),
        ({"pattern": "résumé"}, r"re\x{301}sume\x{301}", {"pattern": r"re\x{301}sume\x{301}"}),
        ({"pattern": "wor.", "literal": True}, "literal: false", {"literal": False}),
        ({"pattern": "word", "also": "absent"}, "the pattern alone finds 4 matches", {"also": None}),
        ({"pattern": "word", "include": "api/src/*.ts"}, "near names: pkg/api/src/h.ts", {"include": "h.ts"}),
    ],
)
def test_an_empty_answer_names_its_reason_and_an_argument_that_works(ask, arguments, reason, remedy):
    result = ask("grep", arguments)
    assert result.text.startswith("No matches found\n\n(")
    assert reason in notes(result)
    assert files(ask("grep", arguments | remedy))


def test_any_answer_notes_the_hidden_files_that_match(ask):
    for mode in ("lines", "files", "counts"):
        note = notes(ask("grep", {"pattern": "word", "output_mode": mode}))
        assert note == "Hidden files were left out; hidden: true adds 1 match in .github/workflows/ci.yml."
    # As for ripgrep, an ignore file can let a hidden name in.
    allowed = ask("grep", {"pattern": "whitelisted"})
    assert (files(allowed), notes(allowed)) == ([".editorconfig"], "")
    assert notes(ask("grep", {"pattern": "word", "path": ["src", "nowhere"]})) == "No such path: nowhere."


def test_bad_bytes_are_replaced_and_the_line_is_kept(ask):
    lines = [match["line"] for match in ask("grep", {"pattern": "^(chinese|latin) "}).value["matches"]]
    assert sorted(lines) == ["chinese \ufffd\ufffd\ufffd\ufffd", "latin na\ufffdve"]


def test_glob_lists_the_projects_files_newest_first_and_then_ignored_ones(ask):
    own = ["src/a.ts", "src/a.spec.ts", "src/a.js", "pkg/api/src/h.ts"]
    ignored = ["node_modules/.pnpm/left/node_modules/left/index.js", "dist/out.js"]
    result = ask("glob", {"pattern": "**/*.{ts,js}"})
    assert result.value == {"root": ".", "paths": own + ignored}
    assert notes(result) == f"From {ignored[0]} on, these are ignored files."
    assert ask("glob", {"pattern": "*.{ts,js}", "ignored": False}).text == "\n".join(own)
    assert ask("glob", {"pattern": ["pkg/**/*.ts", "src/*"]}).text == "\n".join(own)
    assert ask("glob", {"pattern": "*.ts", "exclude": "*.spec.ts"}).text == "src/a.ts\npkg/api/src/h.ts"
    assert ask("glob", {"glob_pattern": "A.J*", "case_sensitive": False}).text == "src/a.js"
    assert not any(path.startswith(".git/") for path in files(ask("glob", {"pattern": "*", "ignored": True})))


@pytest.mark.parametrize(
    ("pattern", "note"),
    [
        ("*Condensation*", "Near names: go/condensation.go."),
        ("**/condensation.py", "Near names: go/condensation.go."),
        ("condensaton.go", "Near names: go/condensation.go."),
        ("lib/h.ts", "Near names: pkg/api/src/h.ts."),
        ("workflows/*.yml", "Near names: .github/workflows/ci.yml."),
        (".github/workflows/*.yaml", "Near names: .github/workflows/ci.yml."),
        ("*workflow*", "Near names: .github/workflows/ci.yml."),
        ("absent/*.rs", "There is no directory absent/."),
        (".go", "Near names: go/condensation.go."),
        ("linked/**/*.go", "follow: true finds 1 file, such as linked/docs/condensation.go."),
    ],
)
def test_an_empty_glob_gives_near_names(ask, pattern, note):
    result = ask("glob", {"pattern": pattern})
    assert result.text.startswith("No files found\n")
    assert notes(result).endswith(note)


def test_glob_does_not_walk_a_built_checkout_unasked(tmp_path):
    write(tmp_path, {".git/HEAD": "ref: refs/heads/main\n", ".gitignore": "node_modules\n*.log\n"})
    write(tmp_path, {f"node_modules/{number}/index.ts": "" for number in range(200)})
    write(tmp_path, {"own.ts": "", "own.log": ""})
    with Daemon(tmp_path), Client(tmp_path) as client:
        usual, log, absent = (
            client.tool("glob", {"pattern": glob}) for glob in ("**/*.ts", "*.log", "index*")
        )
        asked = client.tool("glob", {"pattern": "**/*.ts", "ignored": True})
        spelled = client.tool("glob", {"pattern": "**/node_modules/7/*"})
        program = client.tool("glob", {"pattern": "**/*.ts"}, for_program=True)
    note = "(Ignored directories (node_modules) were left out; ignored: true lists their files too.)"
    assert (usual.text, absent.text) == (f"own.ts\n\n{note}", f"No files found\n\n{note}")
    assert (asked.value["paths"][0], len(asked.value["paths"]), asked.caveats.total) == ("own.ts", 100, 201)
    assert (files(log), files(spelled)) == (["own.log"], ["node_modules/7/index.ts"])
    assert len(program.value["paths"]) == 201


@pytest.mark.parametrize("glob", ["../*", "/etc/*", "~/*", "door/*", "{src,..}/*"])
def test_a_glob_cannot_leave_the_workspace(tmp_path, glob):
    write(tmp_path, {"root/src/a": "word\n", "outside": "word\n"})
    (tmp_path / "root/door").symlink_to(tmp_path)
    for name, arguments in [("glob", {"pattern": glob}), ("grep", {"pattern": "word", "include": glob})]:
        assert call(tmp_path / "root", name, arguments).outcome == "denied"


def test_an_empty_answer_says_that_a_link_out_of_the_workspace_was_not_followed(tmp_path):
    write(tmp_path, {"root/own": "", "outside/a.txt": "word\n"})
    (tmp_path / "root/door").symlink_to(tmp_path / "outside")
    for name, pattern in [("glob", "*.txt"), ("grep", "word")]:
        assert notes(call(tmp_path / "root", name, {"pattern": pattern})).endswith("was not followed.")
        assert "door/a.txt" in call(tmp_path / "root", name, {"pattern": pattern}, confined=False).text


def test_the_roots_own_name_is_never_a_glob(tmp_path):
    root = tmp_path / "my [old] project, {v2}"
    write(root, {"src/a.ts": "", "build/out": "", "tools/build": ""})
    assert files(call(root, "glob", {"pattern": f"{root}/src/*.ts"})) == ["src/a.ts"]
    assert files(call(root, "glob", {"pattern": "build"})) == ["build/out", "tools/build"]


def test_a_glob_or_a_hint_cannot_reach_a_denied_file(root):
    for name, arguments in [
        ("grep", {"pattern": "word", "include": ".env"}),
        ("grep", {"pattern": "secret"}),
        ("grep", {"pattern": "word", "include": "dist/*.js"}),
        ("grep", {"pattern": "word", "path": "dis*"}),
        ("grep", {"pattern": "word", "path": "ci.yml"}),
        ("glob", {"pattern": "*CI*"}),
        ("glob", {"pattern": "**/.github/**"}),
    ]:
        result = call(root, name, arguments, deny=(".env", "dist/", ".github/"))
        assert not any(word in result.text for word in ("secret", "out.js", "workflows")), arguments
