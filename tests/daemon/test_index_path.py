"""`--index-path` takes a directory of the daemon's own, and harms no other."""

import os

import pytest

from support.daemons import TGREPD, TRG, run
from support.workloads import NEEDLES, rows
from tgrepd import Client, InvalidInput


def snapshot(root):
    return {path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in root.rglob("*")}


@pytest.mark.parametrize(
    "files",
    [
        {"main.c": "mine"},
        {"serve.json": "{}"},
        {"serve.log/2024": "mine"},
        {".gitignore": "*.o\n"},
        {".gitignore": "*\n", "serve.log": "", "notes.txt": "mine"},
    ],
    ids="+".join,
)
def test_a_directory_with_the_users_files_is_refused_untouched(needles, files):
    for name, text in files.items():
        (needles / "mine" / name).parent.mkdir(parents=True, exist_ok=True)
        (needles / "mine" / name).write_text(text)
    before = snapshot(needles)
    refused = run(TGREPD, "serve", needles, "--index-path", "mine", text=True)
    assert refused.returncode == 2
    assert f"--index-path {needles.resolve()}/mine holds other files" in refused.stderr
    assert snapshot(needles) == before


@pytest.mark.parametrize("path", ["src", "a.txt", "."])
def test_a_scan_refuses_it_too_rather_than_hide_it(needles, path, monkeypatch):
    refused = run(TRG, "--index-path", path, "needle", cwd=needles, text=True)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "--index-path" in refused.stderr
    monkeypatch.setenv("TGREPD_INDEX_PATH", path)
    with pytest.raises(InvalidInput, match="--index-path"):
        Client(needles).search("needle")


@pytest.mark.parametrize("existing", [None, "state", "state/lost+found"])
def test_a_new_or_empty_directory_serves_and_serves_again(needles, daemons, existing, monkeypatch):
    if existing:
        os.makedirs(needles / existing)
    daemons.start(needles, "--index-path", "state").stop()
    assert list((needles / "state").glob("index/*.segment"))
    daemon = daemons.start(needles, "--index-path", "state")
    assert rows(daemon.call("search", pattern="needle")) == NEEDLES
    daemon.kill()
    monkeypatch.setenv("TGREPD_INDEX_PATH", "state")
    assert Client(needles).files(no_ignore=True).files == ["a.txt", "src/b.py"]
