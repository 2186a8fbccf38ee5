"""Generated patterns and texts, and our matcher's answer beside ripgrep's."""

import base64
import json
import os
import random
import subprocess
from pathlib import Path

from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import InvalidPattern
from tgrepd_protocol.search import SearchParams

# Makes the fuzz tests of the pattern and argument parsers so many times as long.
FUZZ_SCALE = int(os.environ.get("FUZZ_SCALE", "1"))

FLAGS = {
    "case_insensitive": "-i",
    "smart_case": "-S",
    "word_boundary": "-w",
    "line_regexp": "-x",
    "fixed_string": "-F",
    "crlf": "--crlf",
    "no_unicode": "--no-unicode",
}
LETTERS = [*"aaabbbkKsSA_1 -.", "é", "É", "\u212a", "ſ", "ß", "σ", "Σ", "日", "😀", "٣", "\u0301", "\xa0"]
ATOMS = r""". . \w \W \d \D \s \S [ab] [^a] [a-k] [^\s] [\w-] [é-ü] [^é] [[:alpha:]] [[:^upper:]] \pL \p{Lu}
    \P{Ll} \p{Greek} \x61 \xE9 \x{212A} \. \t []a] [\d\s]""".split()  # noqa: SIM905
RUST_ATOMS = r"""[a-z&&[^b]] [\w--\d] [a-c~~b-k] [^[^k]] (?-u:\w) (?-u:.) (?-u:\xE9) (?-u:[^a]) \u00e9
    (?-u:\b) (?-u:\B) \< \> \b{start} \b{end} \b{start-half} \b{end-half} (?R:$) (?-m:^)""".split()  # noqa: SIM905
PCRE2_ATOMS = [
    r"\h",
    r"\H",
    r"\R",
    r"\N",
    r"\Q.a\E",
    r"\141",
    "{",
    "(?<=a)",
    r"(?<!\w)",
    "(?<=é|ab)",
    r"(.)\1",
]
LOOKS = ["^", "$", r"\b", r"\b", r"\B", r"\A", r"\z"]
REPEATS = ["*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{1,}", "{1,2}?", "{0}"]
GROUPS = ["(", "(", "(?:", "(?:", "(?i:", "(?-i:", "(?U:", "(?s:", "(?x: "]
SYNTAX = [
    *r"\\\[[]](()){}{}^$.|?*+-,:=!<>&~#012abdxuiPpQEkRw_ é",
    "(?",
    "[:alpha:]",
    "&&",
    "--",
    "{1,2}",
    "(?x)",
]


class CancelledAfter(Job):
    def __init__(self, checks):
        super().__init__()
        self.checks = checks

    def check(self):
        self.checks -= 1
        self.cancelled = self.checks < 0
        super().check()


def random_pattern(rng: random.Random, pcre2: bool = False, depth: int = 0) -> str:
    def piece() -> str:
        roll = rng.random()
        if roll < 0.12:
            return rng.choice(LOOKS + [r"\K"] * (pcre2 and not depth))
        if roll < 0.55:
            atom = rng.choice(LETTERS)
        elif roll < 0.85 or depth > 1:
            atom = rng.choice(ATOMS + (PCRE2_ATOMS if pcre2 else RUST_ATOMS))
        else:
            opening = rng.choice(GROUPS + ["(?=", "(?!", "(?>"] * pcre2)
            atom = f"{opening}{random_pattern(rng, pcre2, depth + 1)})"
        return atom + rng.choice(REPEATS + ["*+", "++"] * pcre2) * (rng.random() < 0.3)

    arms = rng.choice([1, 1, 1, 2, 3])
    shared = piece() if rng.random() < 0.15 else ""
    return "|".join(shared + "".join(piece() for _ in range(rng.randint(arms == 1, 3))) for _ in range(arms))


def random_syntax(rng: random.Random) -> str:
    """Mostly malformed."""
    return "".join(rng.choices(SYNTAX, k=rng.randint(1, 8)))


def random_text(rng: random.Random, *, invalid: bool = True, line_end: bytes = b"\n") -> bytes:
    narrow = [letter.encode() for letter in LETTERS if letter.isascii()]
    wide = [letter.encode() for letter in LETTERS] + [b"\xe9", b"\xff", b"\xed\xa0\x80"] * invalid
    alphabets = [narrow] if rng.random() < 0.3 else [narrow, wide]
    lines = [b"".join(rng.choices(rng.choice(alphabets), k=rng.randint(0, 7))) for _ in range(30)]
    return line_end.join(lines) + rng.choice([line_end, b"a"])


def random_options(rng: random.Random) -> dict:
    options = {name: True for name in FLAGS if rng.random() < (0.03 if name == "fixed_string" else 0.12)}
    for stronger, weaker in [("case_insensitive", "smart_case"), ("line_regexp", "word_boundary")]:
        if stronger in options:
            options.pop(weaker, None)
    return options


def differences(ripgrep: str, folder: Path, rng: random.Random, pattern: str, pcre2: bool = False) -> list:
    """Where we and ripgrep disagree about `pattern`, under generated options and on a generated text."""
    options = random_options(rng)
    text = random_text(rng, invalid=not pcre2, line_end=b"\r\n" if "crlf" in options else b"\n")
    params = SearchParams(pattern=pattern, replace="$1|$2", engine="pcre2" if pcre2 else "default", **options)
    (folder / "text").write_bytes(text)
    ours, theirs = our_answer(params, text), ripgrep_answer(ripgrep, params, folder / "text")
    if ours is None or theirs is None:
        # A backreference inside its own group is one of the refusals that are ours alone.
        return [] if ours is theirs or (pcre2 and r"\1" in pattern) else [(params, ours, theirs)]
    found = []
    for offset in sorted({*ours, *theirs}):
        line = text[offset:].partition(b"\n")[0]
        mine, expected = ours.get(offset), theirs.get(offset)
        if mine is not None and expected is not None:
            # ripgrep's printer looks for spans with earlier lines in view, and not at the end of the file.
            if pcre2 or r"\A" in pattern or "(?-m:^)" in pattern:
                continue
            mine = [match for match in mine if offset + match[0] < len(text)]
        if mine != expected:
            found.append((params, line, mine, expected))
    return found


def our_answer(params: SearchParams, text: bytes) -> dict | None:
    """By the offset of each matching line, its spans and their replacements. None if refused."""
    try:
        matcher = compile_pattern(params)
    except InvalidPattern:
        return None
    answer = {}
    for start, end in matcher.matching_lines(text, 0, len(text), Job()):
        line = text[start:end]
        if line.endswith(b"\n"):
            line = line[:-1].removesuffix(b"\r") if params.crlf else line[:-1]
        answer[start] = matcher.replacements(line, 0, len(line), params.replace.encode(), Job())
    return answer


def ripgrep_answer(ripgrep: str, params: SearchParams, path: Path) -> dict | None:
    flags = [flag for name, flag in FLAGS.items() if getattr(params, name)]
    command = [ripgrep, "--no-config", "--json", "-Enone", f"--engine={params.engine}", "-r", params.replace]
    result = subprocess.run([*command, *flags, f"--regexp={params.pattern}", path], capture_output=True)
    if result.returncode == 2:
        return None
    messages = [json.loads(line) for line in result.stdout.splitlines()]
    return {
        data["absolute_offset"]: [
            (hit["start"], hit["end"], _bytes(hit["replacement"])) for hit in data["submatches"]
        ]
        for data in (message["data"] for message in messages if message["type"] == "match")
    }


def _bytes(field: dict) -> bytes:
    return field["text"].encode() if "text" in field else base64.b64decode(field["bytes"])
