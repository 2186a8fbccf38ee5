"""Small random trees that use every ignore source, and files saved in every way."""

import os
from pathlib import Path
from random import Random

WORDS = (
    *("foo", "bar", "baz", "Foo", "FOO", "foobar", "foo_bar", "needle", "Needle", "kelvin", "ask", "a", "b"),
    *(
        "ab",
        "x1",
        "42",
        "a.b",
        "(x)",
        "-",
        "a:24:b",
        "é",
        "École",
        "straße",
        "\u212aelvin",
        "aſk",
        "σας",
        "日本語",
    ),
)
GAPS = (" ", " ", " ", " ", "", "\t", ", ", "_", "  ")
DIRECTORIES = ("src", "lib", "build", "a", "a.b", "a-b", ".hidden", "Docs", "x y")
NAMES = (
    *("a.txt", "b.txt", "main.c", "util.h", "app.py", "lib.rs", "index.ts", "out.log", "keep.log", "README"),
    *("Makefile", ".env", ".a.py", "data.bin", "A.TXT", "a:b.txt", "x y.md", "é.txt", "a", "build", "[a].c"),
)
GLOBS = (
    *("*.log", "*.txt", "*.py", "*.c", "*.{c,h}", "*", "**", "a", "a*", "?.txt", "[ab].txt", "[!a]*.txt"),
    *(
        "build",
        "build/",
        "/build",
        "src/",
        "src/*",
        "src/**",
        "/src/*.c",
        "**/lib",
        "**/lib/**",
        "a/**/*.txt",
    ),
    *(
        "keep.log",
        ".*",
        ".hidden",
        ".hidden/",
        ".env",
        "README",
        "readme",
        "*.TXT",
        "x y*",
        "*/",
        "/*",
        "*/*",
    ),
    *("/a.txt", "lib/a.txt", "\\[a\\].c", "docs", "é*", "link*", "*.bin", "src/lib", "**/*.rs"),
)
IGNORE_FILES = (".gitignore", ".gitignore", ".ignore", ".rgignore")
LEGACY_CODECS = ("cp932", "euc-jp", "iso-2022-jp", "gb18030", "big5", "cp949")
EXTRA_IGNORE = "extra-ignore"
PATTERN_FILE = ".patterns"


class Tree:
    """`root` is the workspace. Above it lie a parent with ignore files, and a home with git's global one.

    A `crowd` of further files reaches the code that splits a search into tasks.
    """

    def __init__(self, base: Path, random: Random, crowd: int = 0) -> None:
        self.random = random
        self.root = base.resolve() / "outer" / "work"
        home = base.resolve() / "home"
        self.env = {"HOME": str(home), "GIT_CONFIG_SYSTEM": os.devnull}
        self.directories = [self.root]
        self.files: list[Path] = []
        self.root.mkdir(parents=True)
        (home / ".config/git").mkdir(parents=True)
        self._maybe_rules(home / ".config/git/ignore", 0.3)
        self._maybe_rules(self.root.parent / random.choice(IGNORE_FILES), 0.3)
        self._maybe_rules(self.root / EXTRA_IGNORE, 1)
        (self.root / PATTERN_FILE).write_text("".join(f"{word}\n" for word in random.sample(WORDS, 3)))
        self._maybe_repository(self.root.parent, 0.15)
        self._maybe_repository(self.root, 0.8)
        for _ in range(random.randint(1, 6)):
            self._add_directory()
        for directory in self.directories:
            for name in IGNORE_FILES:
                self._maybe_rules(directory / name, 0.15)
        for _ in range(random.randint(6, 18)):
            self._add_file()
        for number in range(crowd):
            (random.choice(self.directories) / f"{number}-{random.choice(NAMES)}").write_bytes(
                self._content()
            )
        for number in range(random.choice((0, 0, 1, 2))):
            target = random.choice([*self.directories, *self.files, self.root / "missing"])
            (random.choice(self.directories) / f"link{number}").symlink_to(target)

    def edit(self) -> list[Path]:
        """Change a few things, and return their paths."""
        random = self.random
        rewritten, removed = random.choice(self.files), random.choice(self.files)
        rewritten.write_bytes(self._content())
        if len(self.files) > 1:
            removed.unlink()
            self.files.remove(removed)
        rules = random.choice(self.directories) / random.choice(IGNORE_FILES)
        self._maybe_rules(rules, 0.5)
        return [rewritten, removed, rules, self._add_directory(), self._add_file(), self._add_file()]

    def _add_directory(self) -> Path:
        path = self.random.choice(self.directories) / self.random.choice(DIRECTORIES)
        if not path.exists():
            path.mkdir()
            self.directories.append(path)
            self._maybe_repository(path, 0.12)
        return path

    def _add_file(self) -> Path:
        path = self.random.choice(self.directories) / self.random.choice(NAMES)
        if not path.exists():
            path.write_bytes(self._content())
            self.files.append(path)
        return path

    def _maybe_repository(self, directory: Path, chance: float) -> None:
        if self.random.random() >= chance:
            return
        git = directory / ".git"
        if self.random.random() < 0.2:
            # A worktree, whose exclude file lies in the repository that it came from.
            shared = Path(self.env["HOME"], "main.git")
            (shared / "worktrees/w").mkdir(parents=True, exist_ok=True)
            (shared / "worktrees/w/commondir").write_text("../..\n")
            git.write_text(f"gitdir: {shared}/worktrees/w\n")
            git = shared
        if not (git / "info").exists():
            (git / "info").mkdir(parents=True)
            self._maybe_rules(git / "info/exclude", 0.4)

    def _maybe_rules(self, path: Path, chance: float) -> None:
        random = self.random
        if random.random() < chance:
            marks = ("", "", "", "", "!", "!", "#")
            rules = [random.choice(marks) + random.choice(GLOBS) for _ in range(random.randint(1, 4))]
            path.write_text(random.choice(("\n", "\n", "\n", "\r\n", " \n")).join(rules) + "\n")

    def _line(self) -> str:
        random = self.random
        words = [random.choice(WORDS) + random.choice(GAPS) for _ in range(random.choice((0, 1, 1, 2, 3, 5)))]
        return random.choice(("", "", "", "  ", "\t")) + "".join(words).removesuffix(" ")

    def _content(self) -> bytes:
        """No line nears 64 KiB: ripgrep's buffer would grow, and change its answer for the next file."""
        random = self.random
        lines = [self._line() for _ in range(random.choice((0, 1, 2, 4, 8, 12)))]
        size = random.choices((0, 10_000, 70_000), (86, 13, 1))[0]
        while size > 0:
            filler = "~" * random.choice((90, 400, 700, 2040) if size < 20_000 else (2040, 4090))
            position = random.randint(0, len(lines))
            lines[position:position] = [filler + random.choice(("", self._line())), self._line()]
            size -= len(filler)
        line_end = random.choice(("\n",) * 6 + ("\r\n",))
        text = line_end.join(lines) + random.choice((line_end,) * 5 + ("",))
        if random.random() < 0.12:
            position = random.choice((random.randint(0, len(text)), max(0, len(text) - 20)))
            text = text[:position] + "\0" + text[position:]
        codec = random.choice(("utf-8",) * 16 + ("utf-8-sig", "utf-16", "utf-16-be", "latin-1"))
        codec = random.choice(LEGACY_CODECS) if random.random() < 0.1 else codec
        return ("\ufeff" * (codec == "utf-16-be") + text).encode(codec, "replace")
