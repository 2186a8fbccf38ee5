"""Where names are defined, according to universal-ctags."""

import json
import random
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from benchmarks.matrix.queries import list_files


class Kinds(NamedTuple):
    """ctags's name for a language, its suffixes, and its kinds of function and type."""

    language: str
    suffixes: tuple[str, ...]
    kinds: str


LANGUAGES = {
    "bash": Kinds("Sh", (".sh", ".bash"), "function"),
    "c": Kinds("C", (".c", ".h"), "function macro struct union enum typedef"),
    "c++": Kinds("C++", (".cc", ".cpp", ".h", ".hpp"), "function macro class struct union enum typedef"),
    "c#": Kinds("C#", (".cs",), "method class struct interface enum"),
    "go": Kinds("Go", (".go",), "func struct interface type talias"),
    "java": Kinds("Java", (".java",), "method class interface enum annotation"),
    "javascript": Kinds("JavaScript", (".js", ".mjs"), "function method generator class"),
    "kotlin": Kinds("Kotlin", (".kt",), "method class interface object typealias"),
    "lua": Kinds("Lua", (".lua",), "function"),
    "php": Kinds("PHP", (".php",), "function class interface trait"),
    "python": Kinds("Python", (".py",), "function member class"),
    "ruby": Kinds("Ruby", (".rb",), "method singletonMethod class module"),
    "rust": Kinds("Rust", (".rs",), "function method macro struct enum interface typedef"),
    "typescript": Kinds(
        "TypeScript", (".ts", ".tsx"), "function method generator class interface enum alias"
    ),
}
VALUES = ("variable", "var", "constant", "const", "enumerator", "enumConstant")


class Tag(NamedTuple):
    path: str
    line: int
    # Not known in every language.
    end: int
    # Otherwise it is a variable, a constant or a method of an interface.
    is_function_or_type: bool


def definitions(
    root: Path, language: str, most_files: int | None = None, seed: int = 0
) -> dict[str, list[Tag]]:
    """By name, in the files that ripgrep would search, or a sample of them."""
    name, suffixes, kinds = LANGUAGES[language]
    paths = [path for path in list_files(root) if path.endswith(suffixes)]
    if most_files and most_files < len(paths):
        paths = random.Random(seed).sample(paths, most_files)
    files = "\n".join(paths)
    command = ["ctags", f"--language-force={name}", "--output-format=json", "--fields=+neK", "--sort=no"]
    done = subprocess.run(
        [*command, "-L", "-", "-f", "-"], input=files.encode(), cwd=root, capture_output=True, check=True
    )
    found = defaultdict(list)
    for tag in map(json.loads, done.stdout.splitlines()):
        kind, line = tag.get("kind"), tag.get("line")
        if kind == "alias" and not re.search(rf"\btype\s+{re.escape(tag['name'])}\s*[=<]", tag["pattern"]):
            # ctags takes `import { type Name }` for a definition.
            continue
        if kind in (*kinds.split(), *VALUES) and tag["name"].isidentifier():
            is_main = kind not in VALUES and tag.get("scopeKind") != "interface"
            found[tag["name"]].append(Tag(tag["path"], line, tag.get("end", line), is_main))
    return dict(found)
