"""Every ignore source, glob and type, with ripgrep's precedence."""

import pytest

from support.ways import GLOBAL_IGNORE

SOURCES = [".rgignore", ".ignore", ".gitignore", ".git/info/exclude", GLOBAL_IGNORE, ".extra"]
KINDS = ["dot", "exclude", "extra", "git", "global", "parent", "rg"]
PROJECT = [
    *(".config/tool.py", ".env", "README.MD", "build/made.c", "docs/guide.md"),
    *("src/deep/util.h", "src/main.c", "src/main.py", "src/out.log"),
]


def listing(names):
    return "".join(f"{name}\n" for name in names.split()).encode()


@pytest.mark.parametrize("rank", range(len(SOURCES) - 1), ids=SOURCES[:-1])
def test_each_ignore_source_beats_the_next(tree, rank):
    rules = {SOURCES[rank]: b"!kept\ndropped\n", SOURCES[rank + 1]: b"kept\n!dropped\n"}
    ways = tree({".extra": b"", **rules, "kept": b"needle\n", "dropped": b"needle\n"})
    ways.expect("-l needle --ignore-file .extra", b"kept\n")


def test_each_source_can_be_turned_off(tree):
    rules = {
        ".ignore": b"parent\n",
        ".git/info/exclude": b"exclude\n",
        GLOBAL_IGNORE: b"global\n",
        "sub/.extra": b"extra\n",
        "sub/.gitignore": b"git\n",
        "sub/.ignore": b"dot\n",
        "sub/.rgignore": b"rg\n",
    }
    ways = tree({**rules, **{f"sub/{kind}": b"needle\n" for kind in KINDS}, "sub/hay": b""})
    for flags, found in {
        "": "",
        "--no-ignore-dot": "dot parent rg",
        "--no-ignore-exclude": "exclude",
        "--no-ignore-files": "extra",
        "--no-ignore-global": "global",
        "--no-ignore-parent": "exclude parent",
        "--no-ignore-vcs": "exclude git global",
        "--no-ignore": "dot exclude git global parent rg",
        "-u --ignore-dot": "exclude git global parent",
        "-u --ignore": "",
    }.items():
        ways.expect(f"-l needle --ignore-file .extra {flags}", listing(found), cwd="sub")


def test_a_deeper_file_and_a_later_line_win(tree):
    files = dict.fromkeys(["a.log", "keep.log", "sub/a.log", "gone/keep.log"], b"needle\n")
    ways = tree({".gitignore": b"*.log\n!keep.log\ngone/\n", "sub/.gitignore": b"!a.log\n", **files})
    ways.expect("-l needle", b"keep.log\nsub/a.log\n")


def test_gitignore_needs_a_repository(tree):
    ways = tree({".gitignore": b"a\n", "a": b"needle\n", "b": b"needle\n"}, repository=False)
    ways.expect("-l needle", b"a\nb\n")
    ways.expect("-l needle --no-require-git", b"b\n")


def test_an_ignore_file_can_reveal_a_hidden_file(tree):
    ways = tree({".ignore": b"!.github\n", ".github/ci.yml": b"needle\n", ".other": b"needle\n"})
    ways.expect("-l needle", b".github/ci.yml\n")


def test_globs_types_and_limits(tree):
    files = dict.fromkeys(PROJECT, b"needle\n") | {"docs/guide.md": b"needle\n" * 200}
    ways = tree({".gitignore": b"/build\n*.log\n", **files})
    for flags, found in {
        "": "README.MD docs/guide.md src/deep/util.h src/main.c src/main.py",
        "--hidden -g '!src' -g '!docs'": ".config/tool.py .env README.MD",
        "-uu": " ".join(PROJECT),
        "-g '*.{c,h}'": "src/deep/util.h src/main.c",
        "-g 'src/*'": "src/main.c src/main.py src/out.log",
        "-g '*.c' -g '!main.*' -g '*.py'": "src/main.py",
        "-g .env": ".env",
        "-g '*.md'": "docs/guide.md",
        "--iglob '*.md'": "README.MD docs/guide.md",
        "-t c": "src/deep/util.h src/main.c",
        "-t c -T cpp": "src/main.c",
        "-T cpp -t c": "src/deep/util.h src/main.c",
        "-t py -g '*.c'": "src/main.c",
        "--type-add 'mine:*.log' -t mine": "",
        "--type-add 'mine:include:c,py' -t mine": "src/deep/util.h src/main.c src/main.py",
        "--type-clear c --type-add 'c:*.py' -t c": "src/main.py",
        "-d 1": "README.MD",
        "-d 1 src": "src/main.c src/main.py",
        "--max-filesize 1K -g '*.md' -g '*.py'": "src/main.py",
        "--sortr path src": "src/main.py src/main.c src/deep/util.h",
        "./src/deep docs/ src/out.log": "./src/deep/util.h docs/guide.md src/out.log",
    }.items():
        ways.expect(f"-l needle {flags}", listing(found), code=0 if found else 2)
        ways.expect(f"--files -g '!.git*' {flags}", listing(found))


def test_from_a_subdirectory(tree):
    ways = tree({".gitignore": b"/src/out.log\n", **dict.fromkeys(PROJECT, b"needle\n")})
    ways.expect("-l needle", listing("deep/util.h main.c main.py"), cwd="src")
    ways.expect("-l needle -g /main.c", listing("main.c"), cwd="src")
    ways.expect(
        "-l needle ../docs .", listing("../docs/guide.md ./deep/util.h ./main.c ./main.py"), cwd="src"
    )


def test_rules_see_an_absolute_path_less_the_callers_directory(tree):
    ways = tree({GLOBAL_IGNORE: b"ab*\n", **dict.fromkeys(["ab/f", "ab.md", "abc/g", "x/ab", "y"], b"")})
    found = "".join(f"{ways.root}/{name}\n" for name in ["ab/f", "ab.md", "abc/g", "y"]).encode()
    for flags in ("", "--no-ignore -g '!ab*'", f"--no-ignore-global --ignore-file ../{GLOBAL_IGNORE}"):
        ways.expect(f"--files {flags} {ways.root}", found, cwd="ab")


def test_a_missing_path_is_an_error_and_the_rest_is_searched(tree):
    ways = tree({"a.txt": b"needle\n"})
    ways.expect("needle missing a.txt", b"a.txt:needle\n", code=2)
    ways.expect("-q needle missing a.txt", b"", code=0)
