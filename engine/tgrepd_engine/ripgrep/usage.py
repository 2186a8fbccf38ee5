"""`--help` and the shell completions, written from the flag table."""

import shlex
import textwrap
from importlib.metadata import version

from tgrepd_engine.ripgrep.flag import Flag
from tgrepd_engine.ripgrep.flags import FLAGS, SECTIONS
from tgrepd_engine.ripgrep.options import Options

WIDTH = 100
HELP_COLUMN = 36
INTRODUCTION = """\
trg searches files for a pattern. It takes ripgrep's flags and gives ripgrep's answers, from an index
that a daemon keeps current. Hidden, ignored and binary files are skipped unless you ask for them.

Usage:
  trg [FLAGS] PATTERN [PATH...]
  trg [FLAGS] -e PATTERN... [PATH...]
  trg [FLAGS] --files [PATH...]
  command | trg [FLAGS] PATTERN
"""
CLOSING = """
Of two flags that disagree, the later wins. The flag in brackets undoes the one that it follows.
The exit code is 0 for a match, 1 for none, and 2 after an error.
"""
LIST_TYPES = "trg --no-config --type-list | cut -d: -f1"


def synopsis(flag: Flag) -> str:
    return ", ".join(flag.names.split()) + (f" {flag.value.name}" if flag.value else "")


def help_text() -> str:
    lines = [INTRODUCTION.rstrip()]
    for title, flags in SECTIONS.items():
        lines.append(f"\n{title}:")
        for flag in flags:
            head = ("      " if flag.names.startswith("--") else "  ") + synopsis(flag)
            text = flag.help
            if flag.value and flag.value.choices:
                text += f" ({', '.join(flag.value.choices)})"
            if flag.negation:
                text += f" [{flag.negation}]"
            if len(head) + 2 > HELP_COLUMN:
                lines.append(head)
                head = ""
            first, rest = head.ljust(HELP_COLUMN), " " * HELP_COLUMN
            lines += textwrap.wrap(
                text, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
            )
    return "\n".join(lines) + "\n" + CLOSING


def _bash() -> str:
    cases = []
    for flag in FLAGS:
        if flag.value:
            words = f"$({LIST_TYPES})" if flag.value.name == "TYPE" else " ".join(flag.value.choices)
            action = f'words="{words}"' if words else "return"
            cases.append(f"        {'|'.join(flag.names.split())}) {action} ;;\n")
    names = " ".join(name for flag in FLAGS for name in flag.spellings)
    return f"""\
_trg() {{
    local word=$2 previous=$3 words
    [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD-2]}}
    case $previous in
{"".join(cases)}        *) [[ $word == -* ]] || return; words="{names}" ;;
    esac
    COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _trg trg
"""


def _zsh() -> str:
    specs = []
    for flag in FLAGS:
        argument = ""
        if flag.value:
            actions = {"PATH": "_files", "TYPE": "_trg_types"}
            action = f"({' '.join(flag.value.choices)})" if flag.value.choices else " "
            argument = f":{flag.value.name.replace(':', ' ')}:{actions.get(flag.value.name, action)}"
        for name in flag.names.split():
            joiner = "" if not flag.value else "=" if name.startswith("--") else "+"
            specs.append(f"*{name}{joiner}[{flag.help}]{argument}")
        if flag.negation:
            specs.append(f"*{flag.negation}[Undo {flag.names.split()[-1]}]")
    arguments = " \\\n    ".join(map(shlex.quote, [*specs, "*:path:_files"]))
    return f"""\
#compdef trg
_trg_types() {{ compadd "$@" -- $({LIST_TYPES}) }}
_trg() {{
  _arguments -s -S \\
    {arguments}
}}
# Found on fpath, this file is the completion function. Sourced, it only defines it.
if [[ $funcstack[1] == _trg ]]; then _trg "$@"; else compdef _trg trg; fi
"""


def _fish() -> str:
    commands = []
    for flag in FLAGS:
        words = ["complete", "-c", "trg", "-d", flag.help]
        for name in flag.names.split():
            words += ["-l", name[2:]] if name.startswith("--") else ["-s", name[1]]
        if flag.value and flag.value.name == "PATH":
            words += ["-r", "-F"]
        elif flag.value:
            choices = f"({LIST_TYPES})" if flag.value.name == "TYPE" else " ".join(flag.value.choices)
            words += ["-x", "-a", choices]
        commands.append(words)
        if flag.negation:
            commands.append([*words[:4], f"Undo {flag.names.split()[-1]}", "-l", flag.negation[2:]])
    return "".join(shlex.join(words) + "\n" for words in commands)


COMPLETIONS = {"bash": _bash, "zsh": _zsh, "fish": _fish}


def describe_command(options: Options) -> str:
    """The text for `--help`, `--version` or `--generate`."""
    if options.about == "version":
        return f"trg {version('tgrepd')}\n"
    if options.about == "pcre2-version":
        return (
            f"PCRE2 syntax is available, through the regex module {version('regex')} and not PCRE2 itself\n"
        )
    return help_text() if options.about else COMPLETIONS[options.shell]()
