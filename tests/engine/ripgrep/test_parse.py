import re
import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict

from support.patterns import FUZZ_SCALE
from tgrepd_engine.ripgrep.flags import FLAGS
from tgrepd_engine.ripgrep.options import Options, PatternFile
from tgrepd_engine.ripgrep.parse import ACTIONS, parse
from tgrepd_engine.ripgrep.run import Caller, run
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import InvalidInput, OutsideRoot

DEFAULTS = asdict(Options())
TGREP_ONLY = {"--no-index", "--index-path", "--no-max-filesize"}


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        ("-inA3 x", {"case_insensitive": True, "line_number": True, "after_context": 3, "paths": ("x",)}),
        ("-A=3", {"after_context": 3}),
        ("-A +3", {"after_context": 3}),
        ("--after-context=3 --after-context 4", {"after_context": 4}),
        ("-A1 -C5", {"after_context": 1, "before_context": 5}),
        ("-C5 --passthru", {"passthru": True}),
        ("-B2 --passthru -A1", {"after_context": 1}),
        ("-e -v -e=x -e==y -f -", {"pattern_sources": ("-v", "x", "=y", PatternFile("-"))}),
        ("a - -- -v --", {"paths": ("a", "-", "-v", "--")}),
        ("-r \udcc3\udca9", {"replace": "é"}),
        ("--replace=", {"replace": ""}),
        ("-iS", {"smart_case": True}),
        ("-Sis", {}),
        ("-wx", {"line_regexp": True}),
        ("-a --binary", {"binary": True}),
        ("--binary --no-text", {}),
        ("-.", {"hidden": True}),
        ("-uu --ignore", {"hidden": True, "unrestricted": 2}),
        ("--json -l --no-json", {"mode": "with-matches"}),
        ("--files -c", {"mode": "count"}),
        ("--sortr modified --sort none", {}),
        ("--maxdepth 2", {"max_depth": 2}),
        ("--max-filesize 2M", {"max_filesize": 2 << 20}),
        ("--max-filesize 2M --no-max-filesize", {}),
        ("--type-add a:x --type-clear a --type-add a:y", {"type_add": ("a:y",), "type_clear": ("a",)}),
        (r"--context-separator '\x00\t\q'", {"context_separator": b"\0\t\\q"}),
        ("--index-path /x -j2", {"index_path": "/x", "threads": 2}),
    ],
)
def test_fields(command, changed):
    fields = asdict(parse(shlex.split(command)))
    assert {name: value for name, value in fields.items() if value != DEFAULTS[name]} == changed


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("--ignore-cas", "unrecognized flag --ignore-cas\n\nsimilar flags: --ignore-case"),
        ("-iy", "unrecognized flag -y"),
        ("-A", "flag -A: its NUM is missing"),
        ("-A x", "flag -A: 'x' is not a whole number"),
        ("-m ٣", "flag -m: '٣' is not a whole number"),
        ("-m 18446744073709551616", "flag -m: the number is too large"),
        ("-n=3", "flag -n: it takes no value, and got '3'"),
        ("--count=", "flag --count: it takes no value"),
        ("-uuuu", "flag -u: it can be given at most three times"),
        ("--max-filesize 2k", "'2k' is not a size"),
        ("--color yes", "'yes' is not one of auto, always, ansi, never"),
        ("--colors match:fg:256", "'256' is not a color"),
        ("--colors match", "'match' is not PART:fg:COLOR"),
        ("--path-separator //", "'//' is 2 bytes long"),
        ("-E utf-32", "unknown encoding: utf-32"),
        ("-e \udce9", "is not valid UTF-8"),
        ("-f \0", "cannot be the name of a file"),
    ],
)
def test_refusals(command, message):
    with pytest.raises(InvalidInput, match=re.escape(message)):
        parse(command.split())


def test_no_spelling_is_used_twice():
    spellings = [name for flag in FLAGS for name in flag.spellings]
    assert len(spellings) == len(set(spellings))


def test_each_of_ripgreps_flags_is_taken(ripgrep):
    script = subprocess.check_output([ripgrep, "--generate", "complete-bash"], text=True)
    theirs = {word for word in re.search(r'opts="(-.*?)"', script)[1].split() if word.startswith("-")}
    aliases = {"--maxdepth", "--passthrough"}
    assert set(ACTIONS) - TGREP_ONLY - aliases == theirs


ODD_TEXT = st.text(st.sampled_from("-=,:\\/*[{!(.0129KaAcefr \n\0é\udce9\ud800"), max_size=6)
VALUES = st.sampled_from(["0", "3", "9" * 19, "9" * 5000, "a", "c", "path", "always", "match:fg:1", "latin1"])
NAMES = st.sampled_from(sorted(ACTIONS))
CLUSTERS = st.text(st.sampled_from([name[1] for name in ACTIONS if len(name) == 2]), max_size=4).map(
    "-".__add__
)
ARGUMENTS = st.one_of(NAMES, CLUSTERS, VALUES, ODD_TEXT, st.tuples(NAMES, VALUES | ODD_TEXT).map("=".join))


@pytest.fixture(scope="module")
def small_tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("fuzz")
    (root / "a").write_text("a 3\npath\n0\n")
    return root


@settings(max_examples=1000 * FUZZ_SCALE)
@given(st.lists(ARGUMENTS, max_size=6))
def test_any_arguments_end_in_an_exit_code(small_tree, argv):
    """The source is confined, so that no generated path leads out of the tree."""
    written = {1: b"", 2: b""}
    source = Snapshot(bytes(small_tree), confined=True)
    try:
        code = run(argv, Caller(str(small_tree), {}), source, Job(), written.__setitem__)
    except OutsideRoot:
        assert written == {1: b"", 2: b""}
    else:
        assert code in (0, 1) or written[2].startswith(b"trg: ") or "--no-messages" in argv
