"""Which daemon a client uses: by path, by version, and not a frozen one."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tgrepd_protocol
from support.daemons import TGREPD, TRG, record_of, run, status_of, wait_indexed, wait_until
from support.workloads import NEEDLE_OUTPUT, NEEDLES, make_workspace, rows
from tgrepd import Client
from tgrepd.library.link import connect
from tgrepd.trg.arguments import LONG_WITH_VALUE, SHORT_WITH_VALUE, Arguments
from tgrepd_engine.ripgrep.flags import FLAGS
from tgrepd_protocol.plain_json import field, quote


def test_trg_knows_which_flags_take_a_value():
    names = {name.lstrip("-") for flag in FLAGS if flag.value for name in flag.names.split()}
    assert names == {*SHORT_WITH_VALUE, *LONG_WITH_VALUE}


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("word", "."),
        ("word repo other", "repo"),
        ("-nA 3 -tpy --glob *.c --color=never word repo", "repo"),
        ("-ie word repo", "repo"),
        ("--files repo", "repo"),
        ("-- -word -repo", "-repo"),
        ("word -", None),
        ("--no-index word", None),
        ("--version", None),
    ],
)
def test_the_searched_path(line, path):
    assert Arguments(line.split()).first_path(stdin_readable=False) == path


@given(
    st.text(
        st.characters(exclude_categories=["Cs"]) | st.characters(min_codepoint=0xDC80, max_codepoint=0xDCFF)
    )
)
def test_trgs_own_json_is_json(text):
    message = b'{"text":%b,"fd":2}' % quote(text + '"fd":1')
    assert json.loads(message.decode())["text"] == text + '"fd":1'
    assert field(message, "fd") == "2"


def test_the_searched_path_picks_the_daemon(needles, daemons, tmp_path):
    other = make_workspace(tmp_path / "other")
    run(TRG, "needle", "../w/src", cwd=other, env={"TGREPD_AUTOSTART": "1"})
    wait_indexed(daemons.adopt(needles))
    assert status_of(other) is None
    for cwd, path in ((tmp_path, "w"), (other, "../w"), (tmp_path, str(needles))):
        output = run(TRG, "--stats", "needle", path, cwd=cwd, text=True).stdout
        assert output.startswith(f"{path}/a.txt:one needle\n") and output.endswith("source: index\n")


def test_a_client_in_a_subdirectory_shares_the_checkouts_daemon(needles, daemons):
    (needles / "src/hush.txt").write_text("hushed needle\n")

    def check(client, source):
        found = client.search("needle", deny=["/hush.txt"])
        assert (rows(found), found.source) == ([("b.py", 2, "two needle")], source)
        assert client.files().files == ["b.py", "hush.txt"]
        assert client.tool("grep", {"pattern": "needle", "path": ".."}, confined=True).outcome == "denied"

    check(Client(needles / "src", autostart=False), "scan")
    with Client(daemons.adopt(needles) / "src") as client:
        assert client.status().root == str(needles)
        wait_indexed(needles)
        check(client, "index")
    assert status_of(needles / "src") is None


def test_a_checkout_of_dotfiles_does_not_claim_the_directories_in_a_home(needles, monkeypatch):
    monkeypatch.setenv("HOME", str(needles))
    assert Client(needles / "src").workspace == str(needles / "src")


@pytest.fixture
def installation(tmp_path):
    """The environment for another, later installation of one package."""
    shutil.copytree(Path(tgrepd_protocol.__file__).parent, tmp_path / "site/tgrepd_protocol")
    return {"PYTHONPATH": str(tmp_path / "site")}


def start(root, env=None):
    return json.loads(run(TGREPD, "start", root, env=env, check=True).stdout)["pid"]


def test_new_code_under_one_version_number_ends_the_daemon(needles, daemons, installation):
    old = start(daemons.adopt(needles), installation)
    with open(f"{installation['PYTHONPATH']}/tgrepd_protocol/errors.py", "a") as module:
        module.write("# upgraded\n")
    wait_until(lambda: not record_of(needles).exists(), "the old daemon to leave")
    assert start(needles, installation) != old


@pytest.mark.parametrize("version", [tgrepd_protocol.VERSION, "10.0.0"])
def test_the_later_of_two_installations_takes_over_once(needles, daemons, installation, version):
    module = Path(installation["PYTHONPATH"], "tgrepd_protocol/__init__.py")
    module.write_text(module.read_text().replace(tgrepd_protocol.VERSION, version))
    first, *others = (start(daemons.adopt(needles), env) for env in (None, installation, None, installation))
    assert len(set(others)) == 1 and first not in others


def test_only_the_first_search_waits_for_a_frozen_daemon(needles, daemons):
    daemon = daemons.start(daemons.adopt(needles))
    os.kill(daemon.pid, signal.SIGSTOP)
    assert run(TRG, "needle", cwd=needles).stdout == NEEDLE_OUTPUT
    assert connect(str(needles)) is None
    assert rows(Client(needles).search("needle")) == NEEDLES
    os.kill(daemon.pid, signal.SIGCONT)
    wait_until(lambda: Client(needles).search("needle").source == "index")
    assert status_of(needles)["pid"] == daemon.pid


@pytest.mark.parametrize("module", ["msgspec", "_socket"])
@pytest.mark.parametrize("start", [TRG[-1], "sys.argv.insert(1, 'search'); import tgrepd.__main__"])
def test_no_crash_exits_with_1(needles, start, module):
    script = f"import sys; sys.modules[{module!r}] = None; {start}"
    result = run([sys.executable, "-c", script], "needle", cwd=needles)
    assert (result.returncode, b"ModuleNotFoundError" in result.stderr) == (2, True)
