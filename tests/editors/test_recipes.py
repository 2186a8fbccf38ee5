"""Runs the recipes of docs/editors.md in the real editors."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import sysconfig
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.daemons import PATIENCE, wait_until
from support.programs import program
from support.workloads import make_workspace

PAGE = (Path(__file__).parents[2] / "docs/editors.md").read_text()
CLEAR_LINE = "\x15"
NO_CONFIGURATION = ["-u", "NONE", "-i", "NONE", "-N", "-n"]
# Vim script that keeps the quickfix list in a file, as JSON.
REPORTER = """
function Report(...)
  let items = map(getqflist(), {_, i -> [fnamemodify(bufname(i.bufnr), ':t'), i.lnum, i.col, i.text]})
  let state = {'title': getqflist({'title': 1}).title, 'items': items, 'typed': getcmdline()}
  call writefile([json_encode(state)], $REPORT . '.new')
  call rename($REPORT . '.new', $REPORT)
endfunction
call timer_start(20, 'Report', {'repeat': -1})
"""
NEEDLES = [["a.txt", 1, 5, "one needle"], ["b.py", 2, 5, "two needle"]]


@pytest.fixture
def daemon(tmp_path, daemons, monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    return daemons.start(make_workspace(tmp_path / "my work"), "--log-patterns")


def recipe(heading, directory):
    """Saves the code under a heading, and returns the file."""
    language, code = re.search(rf"(?ms)^## {re.escape(heading)}\n.*?^```(\w+)\n(.*?)^```", PAGE).groups()
    path = directory / f"recipe.{language}"
    path.write_text(code)
    return path


def served(daemon, method):
    return [entry for entry in daemon.log() if entry["event"] == method]


class Vim:
    """Vim or Neovim on a terminal that nobody looks at."""

    def __init__(self, terminal, report):
        self._terminal, self._report = terminal, report
        self._screen = b""

    def type(self, keys):
        os.write(self._terminal, keys.encode())

    def wait_for(self, **expected):
        def shown():
            while select.select([self._terminal], [], [], 0)[0]:
                self._screen += os.read(self._terminal, 1 << 16)
            assert not re.search(rb"E\d+: ", self._screen), self._screen
            try:
                state = json.loads(self._report.read_text())
            except FileNotFoundError:
                return None
            return state if expected.items() <= state.items() else None

        return wait_until(shown, f"the editor to show {expected}", 60)


@contextmanager
def running(editor, heading, directory, cwd):
    (directory / "reporter.vim").write_text(REPORTER)
    scripts = ["-S", recipe(heading, directory), "-S", directory / "reporter.vim"]
    env = {**os.environ, "TERM": "vt100", "LINES": "40", "COLUMNS": "400", "REPORT": f"{directory}/report"}
    command = [program(editor), *NO_CONFIGURATION, *scripts]
    ours, its = pty.openpty()
    with subprocess.Popen(command, cwd=cwd, env=env, stdin=its, stdout=its, stderr=its) as process:
        try:
            vim = Vim(ours, directory / "report")
            vim.wait_for(items=[])
            yield vim
        finally:
            process.kill()
            os.close(ours)
            os.close(its)


@pytest.mark.parametrize("editor", ["vim", "nvim"])
def test_grepprg(daemon, tmp_path, editor):
    with running(editor, "Vim and Neovim: `:grep`", tmp_path, daemon.root) as vim:
        vim.type(":silent grep! 'ne+dle'\r")
        vim.wait_for(items=NEEDLES)
    assert wait_until(lambda: served(daemon, "run"))[0]["source"] == "index"


@pytest.mark.parametrize(
    ("editor", "heading"), [("vim", "Vim: live search"), ("nvim", "Neovim: live search")]
)
def test_live_search(daemon, tmp_path, editor, heading):
    with running(editor, heading, tmp_path, daemon.root / "src") as vim:
        vim.type(":Live\rneedle")
        vim.wait_for(typed="needle", items=NEEDLES, title="2 lines")
        vim.type("(")
        vim.wait_for(typed="needle(", items=[])
        vim.type(f"{CLEAR_LINE}two")
        vim.wait_for(typed="two", items=[["b.py", 2, 1, "two needle"]], title="1 lines")

        # Paused, the daemon finds each slow search together with its cancellation.
        daemon.process.send_signal(signal.SIGSTOP)
        os.waitpid(daemon.pid, os.WUNTRACED)
        (daemon.root / "hay.txt").write_text("hay hay\n" * 2_000_000)
        vim.type(rf"{CLEAR_LINE}\w+\s\w+{CLEAR_LINE}one")
        vim.wait_for(typed="one")
        daemon.process.send_signal(signal.SIGCONT)
        vim.wait_for(items=[["a.txt", 1, 1, "one needle"]])
    wait_until(
        lambda: "Cancelled" in [entry.get("error") for entry in served(daemon, "search")], "a cancel", 20
    )


def test_emacs(daemon, tmp_path):
    subprocess.run(["git", "init", "-q", daemon.root], check=True)
    (daemon.root / "odd:1:name.txt").write_text("\n-it's $(a) needle\n")
    visit_each_match = r"""
    (dolist (pattern '("needle" "-it's \\$\\(a"))
      (with-current-buffer (trg pattern)
        (while (get-buffer-process (current-buffer)) (accept-process-output nil 0.05))
        (goto-char (point-min))
        (while (search-forward "\0" nil t)
          (save-excursion
            (compile-goto-error)
            (princ (format "%s %d\n" (buffer-name) (line-number-at-pos)))))))
    """
    command = [program("emacs"), "-Q", "--batch", "-l", recipe("Emacs", tmp_path), "--eval", visit_each_match]
    result = subprocess.run(
        command, cwd=daemon.root / "src", capture_output=True, text=True, timeout=PATIENCE
    )
    expected = ["a.txt 1", "odd:1:name.txt 2", "b.py 2", "odd:1:name.txt 2"]
    assert result.stdout.splitlines() == expected, result.stderr
    wait_until(lambda: len(served(daemon, "run")) == 2, "the daemon's log", 20)
