"""A small workspace, and searches in it that take long or print much."""

import os

NEEDLES = [("a.txt", 1, "one needle"), ("src/b.py", 2, "two needle")]
NEEDLE_OUTPUT = b"a.txt:one needle\nsrc/b.py:two needle\n"
HAY_LINES = 20_000
HAY_LINE = "hay " * 15
# Counts each letter of the same file over and over: it keeps a thread busy for many minutes, in silence.
ENDLESS = {"pattern": r"\w", "count_matches": True, "paths": ["hay.txt"] * 3000}


def make_workspace(root):
    (root / ".git").mkdir(parents=True)
    (root / ".git/HEAD").write_text("ref: refs/heads/main\n")
    (root / "src").mkdir()
    (root / "a.txt").write_text("one needle\n")
    (root / "src/b.py").write_text("pass\ntwo needle\n")
    return type(root)(os.path.realpath(root))


def add_hay(root):
    (root / "hay.txt").write_text(f"{HAY_LINE}\n" * HAY_LINES)
    return root


def rows(result):
    """Of a raw result or a library one."""
    if isinstance(result, dict):
        return [(row["file"], row["line"], row["content"]) for row in result["matches"]]
    return [(row.file, row.line, row.content) for row in result.matches]
