"""On a volume that ignores case and Unicode normalisation. Tests write to its backing directory."""

import ctypes.util
import os
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest

from support.daemons import RpcError, wait_until
from support.keepers import ask, write
from support.programs import lacking
from tgrepd_engine.agent import call_tool
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import OutsideRoot
from tgrepd_protocol.tools import ToolParams

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))


@pytest.fixture
def backing(tmp_path):
    files = {".git/HEAD": "", "src/Button.tsx": "needle\n", f"src/{COMPOSED}.ts": "needle\n"}
    secrets = dict.fromkeys([".env", "Keys/a.txt", f"{DECOMPOSED}.key"], "secret\n")
    write(tmp_path / "backing/Repo", files | secrets | {"../Repo2/f.txt": "secret\n"})
    return tmp_path / "backing/Repo"


@pytest.fixture
def volume(tmp_path, backing):
    if not (os.access("/dev/fuse", os.W_OK) and ctypes.util.find_library("fuse3")):
        lacking("FUSE")
    mount = tmp_path.resolve() / "volume"
    mount.mkdir()
    script = Path(__file__).parents[2] / "support/folding_volume.py"
    with subprocess.Popen([sys.executable, "-P", script, backing.parent, mount]) as server:
        try:
            wait_until(lambda: server.poll() is not None or (mount / "REPO").exists(), "the mount")
            assert server.poll() is None
            yield mount / "Repo"
        finally:
            server.terminate()


@pytest.mark.linux
@pytest.mark.root
def test_a_daemon_on_such_a_volume(backing, volume, daemons):
    daemon = daemons.start(volume)
    assert daemon.call("status")["watch_mode"] == "sweep"
    (backing / "src/Button.tsx").rename(backing / "src/button.tsx")
    (backing / f"src/{COMPOSED}.ts").rename(backing / f"src/{DECOMPOSED}.ts")
    assert ask(daemon) == ["src/button.tsx:needle", f"src/{DECOMPOSED}.ts:needle"]
    (backing / "src").rename(backing / "Src")
    assert ask(daemon, glob=["*.tsx"]) == ["Src/button.tsx:needle"]

    # A path prints as it was typed, and is inside the root however that is spelled.
    assert ask(daemon, paths=["SRC/BUTTON.tsx"]) == ["SRC/BUTTON.tsx:needle"]
    assert ask(daemon, paths=["SRC"], glob=["*.tsx"]) == ["SRC/button.tsx:needle"]
    assert ask(daemon, paths=[f"{volume.parent}/rEPO/Src"], glob=["*.tsx"]) == ["Src/button.tsx:needle"]
    with pytest.raises(RpcError) as refusal:
        ask(daemon, "secret", paths=["../repo2"])
    assert refusal.value.code == OutsideRoot.code

    deny = ["/.env", "keys/", f"{COMPOSED.upper()}.key"]
    assert len(ask(daemon, "secret", hidden=True)) == 3
    for paths in ([], [".ENV"], ["KEYS"], [f"{volume.parent}/REPO/.Env"], [f"{COMPOSED}.key"]):
        for no_index in (False, True):
            assert ask(daemon, "secret", hidden=True, deny=deny, paths=paths, no_index=no_index) == []
    daemon.stop()


@pytest.mark.linux
@pytest.mark.root
@pytest.mark.parametrize("path", [".ENV", "../REPO/.env", "keys/A.TXT"])
def test_a_tool_is_denied_every_spelling(volume, path):
    call = ToolParams(name="grep", arguments={"pattern": "secret", "path": path}, deny=("/.env", "/Keys"))
    result = call_tool(call, Snapshot(bytes(volume)), Job())
    assert (result.outcome, "secret" in result.text) == ("denied", False)


def test_elsewhere_deny_tells_spellings_apart(root, keep):
    write(root, {"build/f.txt": "thread\n"})
    if (root / "BUILD").exists():
        pytest.skip("this volume ignores case")
    write(root, {"BUILD": "thread\n"})
    kept = keep(root)
    for no_index in (False, True):
        assert kept.search("thread", deny=("build",), no_index=no_index) == ["BUILD:thread"]
