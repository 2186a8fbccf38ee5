"""Nothing of a daemon's is in the work tree, and nothing in the tree is taken for a daemon's."""

import json
import os
import shutil
import socket
import stat
import subprocess
import tarfile
import time
from pathlib import Path

import pytest

from support.daemons import TGREPD, TRG, log_of, record_of, run, status_of, wait_indexed, wait_until
from support.workloads import NEEDLE_OUTPUT, NEEDLES, make_workspace, rows
from tgrepd import Client
from tgrepd_protocol import PROTOCOL, VERSION, installed_at
from tgrepd_protocol.discovery import find_workspace


def picture(root):
    """A directory's change time moves with whatever is made or removed in it, however briefly."""
    return {path: (path.lstat().st_ino, path.lstat().st_ctime_ns) for path in (root, *root.rglob("*"))}


def test_a_daemons_whole_life_touches_nothing_in_the_tree(needles, daemons, tmp_path):
    (needles / ".tgrepd").mkdir()
    (needles / ".tgrepd/config.toml").write_text("tracked = true\n")
    (needles / ".tgrepd/notes.txt").write_text("my needle\n")
    before = picture(needles)
    assert run(TRG, "needle", cwd=daemons.adopt(needles)).stdout == NEEDLE_OUTPUT
    assert run(TGREPD, "index", cwd=needles).returncode == 0
    assert run(TRG, "--hidden", "my needle", cwd=needles).stdout == b".tgrepd/notes.txt:my needle\n"
    shutil.copytree(needles, tmp_path / "copy")
    with tarfile.open(tmp_path / "sdist.tar", "w") as archive:
        archive.add(needles)
        assert len(archive.getnames()) == len(before)
    assert run(TGREPD, "stop", needles).returncode == 0
    assert picture(needles) == before


def test_git_can_stash_and_clean_everything_around_a_search(needles, daemons):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=needles, stderr=subprocess.STDOUT)

    git("init", "-q"), git("add", "-A"), git("commit", "-qm", "first")
    assert run(TRG, "needle", cwd=daemons.adopt(needles)).stdout == NEEDLE_OUTPUT
    assert git("clean", "-xfd") == b""
    pid = wait_indexed(needles)["pid"]
    (needles / "new.txt").write_text("new\n")
    git("stash", "-a")
    assert run(TRG, "needle", cwd=needles).stdout == NEEDLE_OUTPUT
    git("stash", "pop")
    assert (git("status", "--porcelain", "--ignored"), status_of(needles)["pid"]) == (b"?? new.txt\n", pid)


def test_state_is_owner_only_under_umask_zero(needles, daemons, tmp_path):
    env = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert run(TRG, "needle", cwd=daemons.adopt(needles), env=env, umask=0).stdout == NEEDLE_OUTPUT
    status = wait_indexed(needles)
    state, cache = Path(status["state_directory"]), tmp_path / "cache/tgrepd"
    assert json.loads((state / "serve.json").read_text()) == {
        "pid": status["pid"],
        "socket": str(state / "serve.sock"),
        "root": str(needles),
        "version": VERSION,
        "protocol": PROTOCOL,
        "automatic": True,
        "installed_at": installed_at(),
    }
    assert (Path(status["cache_directory"]), Path(status["log_file"]).is_relative_to(cache)) == (cache, True)
    everything = (state.parent, state, *state.iterdir(), cache, *cache.rglob("*"))
    assert [path for path in everything if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_a_client_with_no_environment_finds_the_daemon(needles, daemons):
    shutil.rmtree(needles / ".git")
    daemons.start(needles)
    bare = subprocess.run([*TRG, "--stats", "needle", "."], cwd=needles / "src", env={}, capture_output=True)
    assert b"source: index" in bare.stdout


def test_a_shipped_record_is_not_followed(needles, daemons, tmp_path):
    (needles / ".tgrepd").mkdir(0o700)
    (needles / ".tgrepd/serve.sock").symlink_to(tmp_path / "s")
    with socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX) as decoy:
        decoy.setblocking(False)
        (needles / ".tgrepd/serve.json").write_text(json.dumps({"socket": decoy.getsockname()}))
        assert run(TGREPD, "status", needles).returncode == 1
        assert run(TRG, "needle", cwd=needles).stdout == NEEDLE_OUTPUT
        with pytest.raises(BlockingIOError):
            decoy.accept()


def test_a_relative_cache_variable_names_nothing_in_the_tree(needles, daemons):
    status = daemons.start(needles, env={"XDG_CACHE_HOME": str(needles).lstrip("/")}).record
    assert Path(status["cache_directory"]).is_relative_to(Path.home())


def test_a_cache_inside_the_workspace_is_left_out_of_results(needles, daemons, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(needles / "cache"))
    daemon = daemons.start(needles)
    assert daemon.call("files")["files"] == Client(needles).scan("files", {}).files == ["a.txt", "src/b.py"]


def test_without_a_cache_the_index_is_kept_in_memory(needles, daemons):
    daemon = daemons.start(needles, env={"XDG_CACHE_HOME": str(needles / "a.txt")})
    result = daemon.call("search", pattern="needle")
    assert (rows(result), result["source"]) == (NEEDLES, "index")
    assert b"in memory only" in run(TGREPD, "status", needles).stdout
    assert b'"started"' in run(TGREPD, "logs", needles).stdout


def test_index_path_gives_the_layout_of_the_first_release(tmp_path_factory, daemons):
    root = make_workspace(tmp_path_factory.mktemp("w"))
    status = daemons.start(root, "--index-path", ".tgrepd").record
    assert status["state_directory"] == status["cache_directory"] == str(root / ".tgrepd")
    assert {"serve.json", "serve.sock", "serve.log", ".gitignore"} <= set(os.listdir(root / ".tgrepd"))
    assert run(TRG, "-uuu", "--files", "-g", "!.git", cwd=root).stdout == b"a.txt\nsrc/b.py\n"
    assert not log_of(root).exists()


@pytest.mark.parametrize(
    ("marker", "counts"),
    [
        (".git/HEAD", True),
        (".git", True),
        (".jj/repo", True),
        (".hg/requires", True),
        (".tgrepd/seal", False),
    ],
)
def test_what_makes_a_workspace(tmp_path, marker, counts):
    (tmp_path / marker).parent.mkdir(exist_ok=True)
    (tmp_path / marker).write_text("gitdir: elsewhere\n")
    (tmp_path / "sub/.git").mkdir(parents=True)
    (tmp_path / "sub/.hg").touch()
    assert find_workspace(str(tmp_path / "sub/file")) == (str(tmp_path) if counts else None)


def test_a_directory_that_was_named_stays_a_workspace(needles, daemons):
    (needles / ".git/HEAD").unlink()
    assert run(TGREPD, "index", daemons.adopt(needles)).returncode == 0
    assert run(TGREPD, "stop", cwd=needles / "src").stdout.startswith(b"stopped")
    run(TRG, "needle", cwd=needles / "src")
    assert wait_indexed(needles)["root"] == str(needles)


def test_a_new_daemon_removes_what_gone_ones_left(needles, daemons, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    gone, unused, recent = (make_workspace(tmp_path / name) for name in ("gone", "unused", "recent"))
    for root in (gone, unused, recent):
        daemons.start(root, indexed=False).kill()
    left = record_of(recent).parent
    shutil.rmtree(gone)
    for path in log_of(unused).parent.iterdir():
        os.utime(path, (0, time.time() - 31 * 86400))
    daemons.start(needles, indexed=False)
    wait_until(lambda: not any(path.exists() for path in (left, log_of(gone).parent, log_of(unused).parent)))
    assert log_of(recent).exists()
