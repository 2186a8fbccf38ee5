"""Help, the manual, and the completions as real shells load them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tgrepd_engine.ripgrep.flags import FLAGS, SECTIONS
from tgrepd_engine.ripgrep.run import Caller, run
from tgrepd_engine.ripgrep.usage import synopsis
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot

MANUAL = Path(__file__).parents[3] / "docs/trg.md"

BASH = """source ./script; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
_trg trg "${@: -1}" "${@: -2:1}"; printf '%s\\n' "${COMPREPLY[@]}"
"""
FISH = 'source ./script; complete -C "$argv"'
# Completion needs a line editor, so an inner shell on a pseudo-terminal has the line typed into it.
ZSH = r"""zmodload zsh/zpty
zpty inner zsh -f -i
zpty -w inner 'autoload compinit; compinit -uD; source ./script; finish() { exit }; zle -N finish'
zpty -w inner 'compadd() { local -a found; [[ $* == *-[ODA]\ * ]] || builtin compadd -O found "$@"'
zpty -w inner 'print -l -- $found >>found; builtin compadd "$@" }; bindkey "^X" finish'
zpty -wn inner "$*"$'\t\C-x'
while zpty -r inner >/dev/null; do :; done
cat found
"""
SHELLS = {"bash": ["-c", BASH, "bash"], "fish": ["--no-config", "-c", FISH, "--"], "zsh": ["-fc", ZSH, "zsh"]}


def printed(*argv):
    pieces = []
    assert run(list(argv), Caller("/", {}), Snapshot(b"/"), Job(), lambda _, data: pieces.append(data)) == 0
    return b"".join(pieces).decode()


def test_help_names_every_spelling():
    words = set(printed("--help").translate(str.maketrans(",[]", "   ")).split())
    assert {name for flag in FLAGS for name in flag.spellings} <= words


def test_version():
    assert printed("-V").startswith("trg 0.")


def test_the_manual_lists_the_flag_table():
    manual = MANUAL.read_text()
    for title, flags in SECTIONS.items():
        rows = [
            f"| `{synopsis(flag)}` | {flag.help} |{f' `{flag.negation}`' if flag.negation else ''} |\n"
            for flag in flags
        ]
        assert f"### {title}\n\n| Flag | Meaning | Undone by |\n|---|---|---|\n{''.join(rows)}\n" in manual


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("trg --no-ignore-g", {"--no-ignore-global"}),
        ("trg --color a", {"always", "ansi", "auto"}),
        ("trg -t rus", {"rust"}),
    ],
)
def test_completion(tmp_path, shell, line, offered):
    if not shutil.which(shell):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{shell} is not installed")
    (tmp_path / "script").write_text(printed("--generate", f"complete-{shell}"))
    (tmp_path / ".git").mkdir()
    env = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "TERM": "vt100",
    }
    command = [shell, *SHELLS[shell], *line.split()]
    output = subprocess.check_output(command, cwd=tmp_path, env=env, text=True, timeout=60)
    assert {row.split("\t")[0] for row in output.splitlines() if row} == offered
