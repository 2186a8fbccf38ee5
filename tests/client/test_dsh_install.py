"""`tgrepd dsh install` and `uninstall` on patch files as people write them."""

import sys

import pytest
import yaml

from support.homes import contents
from tgrepd.dsh import patches
from tgrepd.dsh.install import main

ROW = {"insert": [{"id": "tgrepd", "name": 'file:///a "b": #c'}]}
OTHER = "# mine\n- id: other # keep\n  config:\n    port: !!js process.env.PORT\n"


@pytest.fixture
def home(user_home, monkeypatch):
    home = user_home / "d$h 'home' #1"
    monkeypatch.setenv("DSH_HOME", str(home))
    for profile in ("sdk", "web"):
        (home / "profiles" / profile).mkdir(parents=True)
        (home / "profiles" / profile / "cordis.patch.yml").write_text(OTHER)
    return home


def holders(home, row="tgrepd"):
    files = sorted(home.rglob("cordis.patch.yml"))
    return [str(path.parent.relative_to(home)) for path in files if patches.inserts(path.read_text(), row)]


@pytest.mark.parametrize(
    "text",
    [
        "# template\n[]\n",
        "- id: a\n",
        "- id: a",
        "# é 😀\r\n- id: a\r\n  disabled: true # why\r\n",
        "\ufeff- id: a\n",
        "---\n  - id: a\n  -\n    id: b\n...\n",
        '[{"id": "a"}, {"id": "b"}]',
        "[ # flow\n  {id: a},\n]\n",
        "- insert:\n  - {id: tgrep, name: dsh-tgrep}\n",
    ],
)
def test_a_row_comes_and_goes_without_a_trace(text):
    added = patches.with_row(text, "tgrepd", ROW["insert"][0]["name"])
    assert yaml.safe_load(added) == [ROW, *yaml.safe_load(text)]
    assert patches.with_row(added, "tgrepd", "another") == added
    assert patches.without_row(added, "tgrepd") == text


@pytest.mark.parametrize("text", ["", "# only a comment", "---\n"])
def test_a_file_without_a_list_gets_one(text):
    added = patches.with_row(text, "tgrepd", ROW["insert"][0]["name"])
    assert yaml.safe_load(added) == [ROW]
    assert yaml.safe_load(patches.without_row(added, "tgrepd")) == []


def test_a_reformatted_row_and_its_settings_are_found():
    row = "- insert:\n    - id: tgrepd\n      name: x\n      config:\n        note: |\n          text\n"
    assert (
        patches.without_row(f"{row}{OTHER}- id: tgrepd\n  config: {{maxLines: 9}}\n# end\n", "tgrepd")
        == OTHER + "# end\n"
    )
    assert patches.without_row("[{id: a}, {insert: [{id: tgrepd}]}]", "tgrepd") == "[{id: a}]"


def test_install_covers_every_profile_once(home):
    assert [main(["install"]), main(["install"]), main(["install", "--profile", "web"])] == [0, 0, 0]
    assert holders(home) == ["."]
    assert len(yaml.safe_load((home / "cordis.patch.yml").read_text())) == 1
    assert main(["uninstall", "--profile", "web"]) == 2
    assert main(["uninstall"]) == 0
    assert holders(home) == []
    assert not (home / "tgrepd").exists()


def test_profiles_are_installed_and_uninstalled_alone(home):
    main(["install", "--profile", "web"])
    assert holders(home) == ["profiles/web"]
    main(["install", "--tool-search"])
    assert holders(home) == holders(home, "tgrepd-tool-search") == ["profiles/sdk", "profiles/web"]
    main(["uninstall", "--profile", "web"])
    assert holders(home) == holders(home, "tgrepd-tool-search") == ["profiles/sdk"]
    assert (home / "tgrepd/index.mjs").exists()
    main(["uninstall"])
    assert [path.read_text() for path in home.rglob("cordis.patch.yml")] == [OTHER, OTHER]


def test_a_linked_file_keeps_its_link_and_mode(home, tmp_path):
    real = tmp_path / "dotfiles.yml"
    real.write_text(OTHER)
    real.chmod(0o640)
    (home / "cordis.patch.yml").symlink_to(real)
    main(["install"])
    assert patches.inserts(real.read_text(), "tgrepd")
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("action", "content", "cause"),
    [
        ("install", b"- id: [unclosed\n", "not valid YAML"),
        ("install", b"id: a\n", "not a list"),
        ("install", b"# \xe9\n", "decode"),
        ("uninstall", b"- insert: [{id: tgrepd}, {id: mine}]\n", "shares its `insert` list"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_left(home, capsys, action, content, cause):
    (home / "cordis.patch.yml").write_bytes(content)
    assert main([action]) == 2
    assert cause in capsys.readouterr().err
    assert (home / "cordis.patch.yml").read_bytes() == content


def test_a_profile_name_is_not_a_path(home, capsys):
    with pytest.raises(SystemExit):
        main(["install", "--profile", "../elsewhere"])
    assert "not the name of a profile" in capsys.readouterr().err


@pytest.mark.parametrize("content", [b"", b"# mine\n", b"[]", b"\xef\xbb\xbf# mine\r\n- id: a\r\n"])
def test_a_patch_file_ends_as_it_began(home, user_home, content):
    (home / "cordis.patch.yml").write_bytes(content)
    before = contents(user_home)
    assert main(["install"]) == 0
    assert holders(home) == ["."]
    assert main(["uninstall"]) == 0
    assert contents(user_home) == before


@pytest.mark.parametrize(
    ("marker", "command"),
    [
        ("uv-receipt.toml", "uv tool install --reinstall 'tgrepd[tool-search]"),
        ("pipx_metadata.json", "pipx install --force 'tgrepd[tool-search]"),
        ("neither", "pip install"),
    ],
)
def test_tool_search_is_refused_without_its_extra(home, tmp_path, monkeypatch, capsys, marker, command):
    before = contents(home)
    (tmp_path / marker).touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setitem(sys.modules, "bm25s", None)
    assert main(["install", "--tool-search"]) == 2
    assert command in capsys.readouterr().err
    assert contents(home) == before
