"""`tgrepd install` and `uninstall` on agents' settings as people save them."""

import json
import os
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.homes import contents
from tgrepd.cli import main
from tgrepd.install import jsonc
from tgrepd.install.entries import DirectoryHook, Server

SETTINGS = {
    "claude": ".claude.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "opencode": ".config/opencode/opencode.json",
    "cursor": ".cursor/mcp.json",
    "dsh": ".dsh/cordis.patch.yml",
}
MCP = [sys.executable, "-P", "-m", "tgrepd", "mcp"]
JSON_TEXTS = [
    "",
    " \n",
    "// only a comment",
    "{}",
    "{\n}\n",
    "{ /* nothing yet */ }",
    "{\n  // nothing yet\n}\n",
    '{"a": 1}',
    '{"a":1,}',
    '{"mcpServers": {}}',
    '{\n  "mcpServers": {\n    // "old": {}\n  }\n}\n',
    '{\n\t"url": "http://x/*y*/", // why\n\t"é😀": [1, 2,], /* } */\n}\n',
    '// head\n{\n    "mcpServers": {\n        "other": {"command": "x"} // mine\n    },\n    "z": 1.0e0\n}',
    '{\n  "mcpServers": {"a": {}},\n  "mcpServers": {"b": {}}\n}\n',
    '{ "a": 1\n, "b": "\\ud800 \u2028"\n}\n',
]
TOML_TEXTS = [
    "",
    "# only a comment",
    'model = "x" # why\n',
    '[mcp_servers.other]\ncommand = "x"\n\n# about é\n[tui]\nx = 1\n\n\n',
    "[mcp_servers]\n",
    'mcp_servers.other.command = "x"\n',
    '[mcp_servers.a]\ncommand = "x"\n[tui]\n[mcp_servers."b c"]\ncommand = """\ny"""\n[[skills.config]]\n',
    'mcp_servers = {other = {command = "x"}}\n',
]
SAVINGS = {
    "plain": lambda text: text.encode(),
    "bom-crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "mixed": lambda text: text.replace("\n", "\r\n", 1).encode(),
    "utf-16": lambda text: text.encode("utf-16"),
}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def listed(capsys):
    capsys.readouterr()
    assert main(["install"]) == 0
    return {line[:10].strip(): line[28:] for line in capsys.readouterr().out.splitlines()[:-2]}


def test_an_empty_home_is_set_up_and_left_empty(user_home, capsys):
    everything = [*SETTINGS, "rg"]
    assert listed(capsys) == {**dict.fromkeys(SETTINGS, "not found"), "rg": "not installed"}
    assert main(["install", *everything]) == 0
    said, installed = capsys.readouterr().out, contents(user_home)
    assert all(str(user_home / path) in said for path in SETTINGS.values())
    assert listed(capsys) == dict.fromkeys(everything, "installed")
    assert main(["install", *everything]) == 0
    assert capsys.readouterr().out.count("is set up already") == len(everything)
    assert contents(user_home) == installed
    assert [main(["uninstall", name]) for name in everything] == [0] * len(everything)
    assert contents(user_home) == {}
    assert main(["uninstall", *everything]) == 0
    assert contents(user_home) == {}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(
    ("client", "text"),
    [*(("gemini", text) for text in JSON_TEXTS), *(("codex", text) for text in TOML_TEXTS)],
)
def test_the_server_comes_and_goes_without_a_trace(user_home, client, text, saving):
    load, key = (tomllib.loads, "mcp_servers") if client == "codex" else (jsonc.load, "mcpServers")
    path = save(user_home / SETTINGS[client], SAVINGS[saving](text))
    before, expected = contents(user_home), {key: {}} | ({} if jsonc.is_blank(text) else load(text))
    assert main(["install", client]) == 0
    added = path.read_bytes().decode("utf-16" if saving == "utf-16" else "utf-8-sig")
    settings = load(added)
    assert Server.command(settings[key].pop("tgrepd")) == MCP
    assert settings == expected
    if saving == "bom-crlf" and "\n" in text:
        assert added.count("\n") == added.count("\r\n")
    assert main(["uninstall", client]) == 0
    assert contents(user_home) == before


@st.composite
def commented_json(draw):
    """Claude Code's settings, with any space or comment between any two tokens."""
    tokens = draw(
        st.sampled_from(
            [
                "{ }",
                '{ "a" : [ 1 , ] , }',
                '{ "hooks" : { } , "b" : "//" }',
                '{ "hooks" : { "PreToolUse" : [ ] } }',
                '{ "hooks" : { "PreToolUse" : [ { "hooks" : [ ] } ] , "Stop" : [ ] } }',
                '{ "hooks" : { "PreToolUse" : [ { } , 1 , ] } }',
            ]
        )
    ).split()
    gaps = st.sampled_from(["", " ", "\n", "\n\t", ' // c,"}\n', "/* ] */"])
    return draw(gaps) + "".join(token + draw(gaps) for token in tokens)


@settings(max_examples=300)
@given(commented_json())
def test_any_layout_is_kept(tmp_path_factory, text):
    hook = DirectoryHook(tmp_path_factory.getbasetemp() / "settings.json", ("hooks", "PreToolUse"))
    added = hook.added_to(text)
    assert jsonc.load(added)["hooks"]["PreToolUse"][-1] == hook.fields({})
    assert hook.removed_from(added, len(hook.containers(text))) == text


def test_what_the_user_adds_later_outlives_uninstall(user_home):
    main(["install", "codex", "gemini", "claude"])
    codex, gemini, claude = (user_home / SETTINGS[name] for name in ("codex", "gemini", "claude"))
    later = '\n# my projects\n[projects."/a"]\ntrust_level = "trusted"\n'
    codex.write_text(codex.read_text() + '[mcp_servers.tgrepd.env]\nA = "1"\n' + later)
    gemini.write_text(gemini.read_text().replace('"tgrepd": {', '// a note\n    "tgrepd": {'))
    save(claude, json.loads(claude.read_text()) | {"numStartups": 1})
    assert main(["uninstall", "codex", "gemini", "claude"]) == 0
    assert codex.read_text() == later
    assert jsonc.load(gemini.read_text()) == {"mcpServers": {}}
    assert "// a note" in gemini.read_text()
    assert json.loads(claude.read_text()) == {"numStartups": 1}


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ('mcp_servers.tgrepd.command = "tgrepd"\nmcp_servers.tgrepd.args = ["mcp"]\nx = 1\n', "x = 1\n"),
        ('[mcp_servers]\ntgrepd = {command = "tgrepd", args = ["mcp"]}\n', "[mcp_servers]\n"),
        (
            '[mcp_servers.tgrepd]\ncommand = "tgrepd"\nargs = ["mcp"]\n# a\n[a]\n'
            '[mcp_servers.tgrepd.tools.grep]\napproval_mode = "approve"\n# b\n[b]\n',
            "# a\n[a]\n# b\n[b]\n",
        ),
    ],
)
def test_each_way_to_write_a_toml_table_is_understood(user_home, text, rest):
    path = save(user_home / SETTINGS["codex"], text.encode())
    assert main(["install", "codex"]) == 0
    assert Server.command(tomllib.loads(path.read_text())["mcp_servers"]["tgrepd"]) == MCP
    assert ("# a\n[a]" in path.read_text()) == ("# a" in text)
    assert main(["uninstall", "codex"]) == 0
    assert path.read_text() == rest


def test_a_server_added_by_hand_keeps_its_options(user_home, capsys):
    by_hand = {"command": "tgrepd", "args": ["mcp", "--deny", ".env"], "env": {"A": "1"}, "alwaysLoad": False}
    claude = save(user_home / SETTINGS["claude"], {"mcpServers": {"tgrepd": by_hand}})
    toml = b'[mcp_servers."tgrepd"] # mine\ncommand = "/old/python"\nargs = ["-m", "tgrepd", "mcp", "/w"]\n'
    codex = save(user_home / SETTINGS["codex"], toml + b"[mcp_servers.tgrepd.env]\nA = '1'\n")
    assert "by hand" in listed(capsys)["claude"]
    assert main(["install", "claude", "codex"]) == 0
    assert json.loads(claude.read_text())["mcpServers"]["tgrepd"] == by_hand | {
        "command": MCP[0],
        "args": [*MCP[1:], "--deny", ".env"],
        "type": "stdio",
    }
    server = tomllib.loads(codex.read_text())["mcp_servers"]["tgrepd"]
    assert (Server.command(server), server["env"]) == ([*MCP, "/w"], {"A": "1"})
    assert "# mine" in codex.read_text()


def test_opencode_is_set_up_once_in_the_file_that_the_user_has(user_home):
    first = save(user_home / ".config/opencode/opencode.json", b"{}")
    main(["install", "opencode"])
    second = save(first.with_suffix(".jsonc"), b"{} // later")
    main(["install", "opencode"])
    assert json.loads(first.read_text()) == {"mcp": {"tgrepd": {"type": "local", "command": MCP}}}
    main(["uninstall", "opencode"])
    assert (first.read_text(), second.read_text()) == ("{}", "{} // later")
    main(["install", "opencode"])
    assert "tgrepd" in second.read_text()


@pytest.mark.parametrize(
    ("client", "variable", "files"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", {".claude.json", "settings.json"}),
        ("codex", "CODEX_HOME", {"config.toml"}),
        ("gemini", "GEMINI_CLI_HOME", {".gemini", ".gemini/settings.json"}),
        ("opencode", "XDG_CONFIG_HOME", {"opencode", "opencode/opencode.json"}),
    ],
)
def test_an_agents_own_variable_moves_its_settings(user_home, monkeypatch, client, variable, files):
    monkeypatch.setenv(variable, str(user_home / "moved"))
    assert main(["install", client]) == 0
    assert set(contents(user_home / "moved")) == files


def test_a_linked_read_only_file_keeps_its_link_and_mode(user_home):
    real = save(user_home / "dotfiles/claude.json", b"{}")
    real.chmod(0o444)
    (user_home / ".claude.json").symlink_to("dotfiles/claude.json")
    before = contents(user_home)
    assert main(["install", "claude"]) == 0
    assert "tgrepd" in real.read_text()
    assert main(["uninstall", "claude"]) == 0
    assert contents(user_home) == before


@pytest.mark.ordinary_user
def test_a_file_in_a_read_only_directory_is_named_with_what_to_add(user_home, capsys):
    path = save(user_home / SETTINGS["codex"], b"")
    path.parent.chmod(0o555)
    assert main(["install", "codex"]) == 2
    path.parent.chmod(0o755)
    complaint = capsys.readouterr().err
    assert f"{path} was left as it is: Permission denied" in complaint
    assert "[mcp_servers.tgrepd]" in complaint


@pytest.mark.parametrize(
    ("client", "name", "content", "cause"),
    [
        ("claude", ".claude/settings.json", b'{\n// c\n"a": }', "line 3 column 6"),
        (
            "claude",
            ".claude/settings.json",
            b'{"hooks": {"PreToolUse": {}}}',
            "hooks.PreToolUse cannot be {}",
        ),
        ("claude", ".claude.json", b"[]", "its top level cannot be []"),
        ("claude", ".claude.json", b"null", "its top level cannot be null"),
        ("claude", ".claude.json", b"[" * 100_000, "recursion"),
        ("cursor", ".cursor/mcp.json", b"{} {}", "not valid JSON"),
        ("cursor", ".cursor/mcp.json", b'{"a": "\xe9"}', "decode"),
        ("cursor", ".cursor/mcp.json", b'{"mcpServers": {"tgrepd": 1}}', "not an object"),
        ("cursor", ".cursor/mcp.json/file", b"", "not a regular file"),
        ("codex", ".codex/config.toml", b"model = \n", "not valid TOML"),
        ("codex", ".codex/config.toml", b"[mcp_servers.tgrepd]\nurl = 'x'\n", "not a plain `tgrepd mcp`"),
        (
            "codex",
            ".codex/config.toml",
            b"[mcp_servers.tgrepd]\ncommand='jail'\nargs=['tgrepd','mcp']",
            "plain",
        ),
    ],
    ids=lambda value: str(value)[:24],
)
@pytest.mark.parametrize("action", ["install", "uninstall"])
def test_a_file_that_cannot_be_edited_safely_is_left(user_home, capsys, action, client, name, content, cause):
    save(user_home / name, content)
    before = contents(user_home)
    assert main([action, client]) == 2
    assert cause in capsys.readouterr().err
    assert contents(user_home) == before
    assert listed(capsys)[client].startswith("unknown: ")


def test_one_bad_file_does_not_stop_the_other_agents(user_home, capsys):
    save(user_home / SETTINGS["codex"], b"=")
    assert main(["install", "codex", "gemini"]) == 2
    assert listed(capsys)["gemini"] == "installed"


def test_the_hook_adds_the_directory_and_decides_nothing(user_home):
    main(["install", "claude"])
    settings = json.loads((user_home / ".claude/settings.json").read_text())
    assert list(settings) == ["hooks"]
    event = {"cwd": "/w/é", "tool_input": {"pattern": "a", "cwd": "/chosen/by/the/model"}}
    command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    reply = subprocess.check_output(command, shell=True, input=json.dumps(event, ensure_ascii=False).encode())
    assert json.loads(reply) == {
        "hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": {"pattern": "a", "cwd": "/w/é"}}
    }


def test_a_python_with_an_odd_path_stays_text(user_home, tmp_path):
    odd = tmp_path / 'it\'s "$(touch x)" `y` \\ é $HOME'
    odd.symlink_to(sys.prefix)
    python = str(odd / os.path.relpath(sys.executable, sys.prefix))
    done = subprocess.run(
        [python, "-m", "tgrepd", "install", "gemini", "claude", "codex", "rg"], capture_output=True, text=True
    )
    assert "Gemini CLI would read $HOME" in done.stderr
    codex = tomllib.loads((user_home / SETTINGS["codex"]).read_text())
    assert codex["mcp_servers"]["tgrepd"]["command"] == python
    hook = json.loads((user_home / ".claude/settings.json").read_text())["hooks"]["PreToolUse"][0]["hooks"][0]
    assert subprocess.check_output(hook["command"], shell=True, input=b'{"cwd": "/", "tool_input": {}}')
    assert subprocess.check_output([user_home / ".local/bin/rg", "-V"]).startswith(b"ripgrep 15.")


@pytest.mark.parametrize("argv", [["install", "claude", "vim"], ["install", "claude", "--dir", "x"]])
def test_a_mistyped_command_changes_nothing(user_home, argv):
    with pytest.raises(SystemExit, match="2"):
        main(argv)
    assert contents(user_home) == {}
