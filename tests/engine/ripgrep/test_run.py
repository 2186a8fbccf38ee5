"""What depends on the caller: terminals, pipes, the config file, and running inside the daemon."""

import errno
import os
import queue
import shlex
import subprocess
import threading
import tracemalloc

import pytest

from support import daemons
from tgrepd_engine.ripgrep.run import Caller, run
from tgrepd_engine.runtime.job import Job, NotQuick
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_platform.ripgrep import RIPGREP_MAPS_FILES
from tgrepd_protocol.errors import Cancelled, OutsideRoot

IN_DAEMON = {"stdin": None}


@pytest.fixture
def root(tmp_path):
    root = tmp_path.resolve() / "root"
    root.mkdir()
    (root / "a.txt").write_text("foo\nFoo\n")
    return root


@pytest.fixture
def trg(root):
    """Returns the exit code, standard output and standard error."""

    def trg(command, *, env=None, job=None, write=None, stdin=b"", **caller):
        written = {1: bytearray(), 2: bytearray()}
        (root.parent / "stdin").write_bytes(stdin if isinstance(stdin, bytes) else b"")
        with open(root.parent / "stdin") as file:
            descriptor = file.fileno() if isinstance(stdin, bytes) else stdin
            who = Caller(str(root), env or {}, stdin=descriptor, stdin_readable=bool(stdin), **caller)
            source = Snapshot(bytes(root), confined=stdin is None)
            collect = write or (lambda stream, data: written[stream].extend(data))
            code = run(shlex.split(command), who, source, job or Job(), collect)
        return code, written[1].decode(), written[2].decode()

    return trg


def refuse_writes(stream, data):
    raise AssertionError(f"wrote {data!r}")


@pytest.mark.parametrize("env", [{}, {"TERM": "dumb"}, {"TERM": "xterm", "NO_COLOR": "1"}])
def test_a_terminal_gets_headings_and_numbers(trg, env):
    assert trg("foo", tty=True, env=env) == (0, "a.txt\n1:foo\n", "")


def test_a_capable_terminal_gets_color(trg):
    assert trg("-NI foo", tty=True, env={"TERM": "xterm"})[1] == "\x1b[0m\x1b[1m\x1b[31mfoo\x1b[0m\n"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("foo", "foo piped\n"),
        ("-H foo", "<stdin>:foo piped\n"),
        ("foo a.txt", "foo\n"),
        ("foo a.txt - a.txt", "a.txt:foo\n<stdin>:foo piped\na.txt:foo\n"),
        ("-l foo", "<stdin>\n"),
        ("--files", "a.txt\n"),
        ("-f -", "a.txt:Foo\n"),
    ],
)
def test_standard_input(trg, command, output):
    assert trg(command, stdin=b"foo piped\nFoo\r\n") == (0, output, "")


def test_standard_input_has_no_line_numbers_on_a_terminal(trg):
    assert trg("foo", stdin=b"foo\n", tty=True)[1] == "foo\n"


@pytest.mark.parametrize("named", [False, True], ids=["standard input", "FIFO"])
def test_a_match_from_a_pipe_appears_before_the_pipe_ends(trg, root, named):
    os.mkfifo(root / "pipe")
    writer = os.open(root / "pipe", os.O_RDWR)
    reader = os.open(root / "pipe", os.O_RDONLY)
    printed = queue.Queue()
    arguments = {"stdin": reader, "write": lambda _, data: printed.put(data)}
    thread = threading.Thread(target=trg, args=["-n foo" + " pipe" * named], kwargs=arguments)
    thread.start()
    try:
        for piece, expected in (b"hay\nfoo\nfo", b"2:foo\n"), (b"o again\n", b"3:foo again\n"):
            os.write(writer, piece)
            while not (data := printed.get(timeout=60)):
                pass
            assert data == expected
    finally:
        os.close(writer)
        thread.join()
        os.close(reader)


def test_a_large_input_is_searched_in_little_memory(trg, root):
    (root / "big").write_bytes((b"~" * 99 + b"\n") * 200_000 + b"foo\n")
    trg("-nB1 foo a.txt")
    with open(root / "big") as file:
        tracemalloc.start()
        try:
            output = trg("-nB1 foo", stdin=file.fileno())[1]
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert output == f"200000-{'~' * 99}\n200001:foo\n"
    assert peak < 2_000_000


def test_a_read_error_names_the_input(trg, root):
    descriptor = os.open(root, os.O_RDONLY)
    try:
        assert trg("foo", stdin=descriptor) == (2, "", "trg: <stdin>: Is a directory (os error 21)\n")
    finally:
        os.close(descriptor)


def test_a_closed_pipe_ends_the_search_quietly(trg, root):
    (root / "big").write_text("foo\n" * 200_000)
    streams = []

    def write(stream, data):
        streams.append(stream)
        raise BrokenPipeError

    assert trg("foo", write=write)[0] == 0
    assert streams == [1]


def test_a_full_disk_is_an_error(trg):
    messages = []

    def write(stream, data):
        if stream == 1:
            raise OSError(errno.ENOSPC, "No space left on device")
        messages.append(data)

    assert trg("foo", write=write)[0] == 2
    assert messages == [b"trg: cannot write: No space left on device (os error 28)\n"]


def test_the_file_that_takes_the_output_is_not_searched(trg, root):
    (root / "out").write_text("foo\n")
    info = os.stat(root / "out")
    assert trg("-l foo", output_file=(info.st_dev, info.st_ino))[1] == "a.txt\n"


def test_messages(trg):
    assert trg("foo missing") == (2, "", "trg: missing: No such file or directory (os error 2)\n")
    assert trg("foo missing --no-messages") == (2, "", "")
    assert trg("foo -g none")[2].startswith("trg: no files were searched")
    assert trg("-f - -", stdin=b"x")[2].startswith("trg: -f - reads patterns from standard input")
    assert trg("-f -", stdin=b"ok\n\xe9\n")[2] == "trg: -:2: '\\udce9' is not valid UTF-8\n"
    assert trg("-f /dev/zero")[2] == "trg: /dev/zero: the file is larger than 64 MiB\n"


def test_type_list(trg):
    assert "\nmine: *.a, *.b\n" in trg("--type-list --type-add mine:*.b --type-add mine:*.a")[1]


def test_threads_reach_the_job(trg):
    job = Job()
    trg("-j3 foo", job=job)
    assert job.threads == 3


@pytest.mark.parametrize("where", [{}, IN_DAEMON], ids=["in process", "in the daemon"])
def test_the_config_file_comes_before_the_command_line(trg, tmp_path, where):
    (tmp_path / "config").write_bytes(b"# a comment\r\n\r\n  --ignore-case \r\n--replace\r\n<$0>\r\n")
    env = {"RIPGREP_CONFIG_PATH": str(tmp_path / "config")}
    assert trg("-I foo", env=env, **where)[1] == "<foo>\n<Foo>\n"
    assert trg("-Is foo", env=env, **where)[1] == "<foo>\n"
    assert trg("-I --no-config foo", env=env, **where)[1] == "foo\n"


def test_a_missing_config_file_is_only_a_warning(trg):
    code, output, message = trg("foo", env={"RIPGREP_CONFIG_PATH": "missing"})
    assert (code, output) == (0, "a.txt:foo\n")
    assert "RIPGREP_CONFIG_PATH" in message and "missing: No such file" in message


@pytest.mark.parametrize("content", ["secret\n", "--secret\n"])
def test_the_daemon_does_not_echo_a_config_file(trg, tmp_path, content):
    (tmp_path / "config").write_text(content)
    with pytest.raises(OutsideRoot) as refusal:
        trg("foo", env={"RIPGREP_CONFIG_PATH": str(tmp_path / "config")}, write=refuse_writes, **IN_DAEMON)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "command",
    ["foo a.txt -", "-f -", "--no-index foo", "foo missing a.txt ..", "-f ../stdin", "-f pipe", "foo pipe"],
)
def test_the_daemon_hands_back_what_is_not_its_to_read(trg, root, command):
    os.mkfifo(root / "pipe")
    with pytest.raises(OutsideRoot):
        trg(f"--line-buffered {command}", write=refuse_writes, **IN_DAEMON)


def test_a_quick_job_writes_nothing_before_it_gives_up(trg, root):
    (root / "big").write_text("foo\n" * 200_000)
    with pytest.raises(NotQuick):
        trg("--line-buffered foo a.txt big", job=Job(quick=True), write=refuse_writes, **IN_DAEMON)


def test_cancelling_stops_a_search_in_mid_file(trg, root):
    (root / "big").write_text("foo\n" * 1_000_000)
    job = Job()
    sizes = []

    def write(stream, data):
        sizes.append(len(data))
        job.cancel()

    with pytest.raises(Cancelled):
        trg("foo big", job=job, write=write)
    assert sum(sizes) < 1_000_000


def test_a_quick_job_holds_only_so_much_output(trg, root):
    (root / "a.txt").write_text("foo\n" * 20)
    with pytest.raises(NotQuick):
        trg(f"-r {'x' * 100_000} foo a.txt", job=Job(quick=True), write=refuse_writes, **IN_DAEMON)


def test_an_ascii_locale_changes_nothing(root):
    (root / "é.txt").write_text("École\n")
    env = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done = daemons.run(daemons.TRG, "-i", "é", "-g", "é*", "-r", "ß", cwd=root, env=env)
    assert (done.stdout.decode(), done.stderr) == ("é.txt:ßcole\n", b"")


def test_head_can_close_the_pipe_of_a_real_process(root):
    (root / "big").write_text("foo\n" * 500_000)
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*daemons.TRG, "foo", "big"], cwd=root, **pipes) as process:
        assert process.stdout.readline() == b"foo\n"
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize(("flags", "lines"), [("", 2), ("-m1", 1), ("-P", 1), ("--passthru", 1)])
def test_an_inverted_search_counts_a_hidden_line_for_each_buffer(trg, root, flags, lines):
    (root / "a.txt").write_bytes(b"\0a\n" + b"b\n" * 9)
    assert f"\n{lines} matched lines\n" in trg(f"-v --binary --stats {flags} foo")[1]


@pytest.mark.skipif(not RIPGREP_MAPS_FILES, reason="ripgrep reads this file in buffers")
def test_context_past_the_limit_of_an_inverted_search_of_a_named_file(trg, root):
    (root / "a.txt").write_text("one\nfoo")
    assert trg("-nv -m1 -A1 foo a.txt")[1] == "1:one\n2-foo\n"


def test_passthru_with_crlf_leaves_a_bare_line_feed_on_its_line(trg):
    assert trg("--crlf --passthru -n ^$", stdin=b"a\nb\r\n")[1] == "1:a\n2-b\r\n"
