"""The plugin, in the real harness. One that fails to load is silent, so the daemon's log is the witness."""

import json
import os
import re
import shlex
import shutil
import signal
import socketserver
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from support.daemons import TGREPD, Daemon, log_of, run, status_of, wait_until
from support.harness import Call, Harness, environment, insert, unavailable
from tgrepd.dsh.install import PLUGIN
from tgrepd.tools import Registry
from tgrepd_protocol import VERSION
from tgrepd_protocol.errors import InternalError
from tgrepd_protocol.framing import failure

CONTROL = insert("control", Path(__file__).parents[1] / "support/control.mjs")
NEEDLE = Call("grep", {"pattern": "needle", "path": "src/b.py"})
FOUND = "Found 1 match\n\nsrc/b.py\nLine 2: needle two"
FILES = {
    ".git/HEAD": b"needle\n",
    ".gitignore": b"*.log\nbuild/\n",
    ".dot.py": b"needle hidden\n",
    "-flag.txt": b"--help\n",
    "a.txt": b"needle one\r\nlatin \xe9 needle\nneedle" + "é".encode() * 2000 + b"\n",
    "blob": b"needle\0\n",
    "build/out.py": b"needle built\n",
    "build/lines": b"\n" * 100001,
    "build/wide": (b"wide " + b"x" * 900 + b"\n") * 100,
    "debug.log": b"needle logged\n",
    "lib/c.py": b"class Three:\n    pass\n",
    "many.txt": b"".join(b"many %d\n" % number for number in range(1, 401)),
    "src/b.py": b"Needle upper\nneedle two\n",
}


def plugin(**config):
    return insert("tgrepd", PLUGIN / "index.mjs", {"command": TGREPD, **config})


def control(action):
    return Call("control", {"action": action})


def grep(pattern, **arguments):
    return Call("grep", {"pattern": pattern, **arguments})


def make_tree(root):
    for age, (name, content) in enumerate(FILES.items()):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
        os.utime(root / name, (1000 - age, 1000 - age))
    return root


def served(daemon):
    """How many tool calls the daemon has logged. It logs before it takes the next request."""
    daemon.call("status")
    return sum(entry["event"] == "tool" for entry in daemon.log())


def is_ours(tool):
    return tool["description"] == Registry()[tool["name"]].description


@pytest.fixture
def root(tmp_path):
    return make_tree(tmp_path / "root")


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(make_tree(tmp_path_factory.mktemp("served"))) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def harness(daemon, tmp_path_factory):
    with Harness(daemon.root, tmp_path_factory.mktemp("harness"), [plugin(), CONTROL]) as harness:
        yield harness


def test_the_shipped_files_follow_the_python_package():
    shipped = json.loads((PLUGIN / "tools.json").read_text())
    assert shipped == json.loads(run([sys.executable, "-m", "tgrepd.tools"]).stdout)
    assert json.loads((PLUGIN / "package.json").read_text())["version"] == VERSION


def test_the_stock_arguments_get_the_stock_tools_answers_and_cards(harness, daemon, tmp_path):
    root = make_tree(tmp_path / "root")
    calls = [
        *(
            grep("two|built|one", path=path)
            for path in (".", "src", "./src/", "a.txt", "build", "src/../src")
        ),
        grep("needle", path="blob"),
        *(grep("two|one|logged", include=glob) for glob in ("debug.log", "*.py", "*.{py,txt}", "src/*")),
        *map(grep, ("absent", "--help", r"(?i)^needle \w+$", "(", "")),
        grep("needle", path="nowhere"),
        grep("needle", include="[z"),
        *(Call("glob", {"pattern": pattern}) for pattern in ("src/**", "*.log", "*.rs", "HEAD", "[z")),
        Call("glob", {"pattern": "*.py", "path": "./build"}),
    ]
    with Harness(root, tmp_path) as stock:
        expected = stock.run(*calls).results
    before = served(daemon)
    for call, ours, theirs in zip(calls, harness.run(*calls).results, expected, strict=True):
        assert ours.is_error == theirs.is_error, call
        # The stock tools give a bad argument no code.
        assert ours.error == theirs.error or not theirs.error, call
        if not ours.is_error:
            # The stock grep lists files in whatever order its threads finish.
            for card in (ours.meta, theirs.meta):
                card.get("files", []).sort(key=lambda file: file["path"])
            assert ours.meta == theirs.meta, call
            paragraphs = [part for part in ours.text.split("\n\n") if not part.startswith("(")]
            assert sorted(paragraphs) == sorted(theirs.text.split("\n\n")), call
    assert served(daemon) - before == len(calls)


def test_the_model_gets_the_extra_parameters_and_coded_errors(harness):
    script = harness.run(
        grep("NEEDLE", path="src", case_insensitive=True, max_results=1),
        grep("("),
        grep({}),
        grep("TWO", path=["src", "a.txt"], glob="*.py,*.js", head_limit="5", **{"-i": "true"}),
    )
    assert all(is_ours(script.tools()[tool.name]) for tool in Registry())
    assert script.texts[0].startswith("Found 1 of 2 matches\n\nsrc/b.py\nLine 1: Needle upper\n")
    assert script.results[1].error == {"name": "SearchError", "code": "SEARCH_INVALID_PATTERN"}
    assert script.texts[2].startswith("Error: invalid parameters")
    assert script.texts[3] == FOUND


def test_outline_comes_with_grep(harness):
    found, missing = harness.run(
        *(Call("outline", {"path": path}) for path in ("lib/c.py", "nowhere"))
    ).results
    assert found.text.endswith("lib/c.py\n1-2: class Three")
    assert (missing.is_error, missing.error["code"]) == (True, "SEARCH_FAILED")
    harness.run(control("denyNextAgent"))
    assert "outline" not in harness.run().tools()


def test_the_budget_holds_with_the_plugins_own_notes(harness):
    [text] = harness.run(grep("wide", path="build/wide")).texts
    assert 14000 < len(text.encode()) <= 16000
    assert re.search(r"Full grep result stored at: \S+\. .*\)$", text)


def test_a_cut_result_is_spilled_where_the_model_can_grep_it(harness):
    def in_spill(texts):
        return grep("many 400", path=re.search(r"Full grep result stored at: (\S+)\. ", texts[0])[1])

    cut, again, most = harness.run(grep("many"), in_spill, grep("many", max_results=999)).results
    assert cut.text.startswith("Found 250 of 400 matches\n")
    assert (cut.meta["truncated"], cut.meta["total"]) == (True, 400)
    assert again.text.endswith("\nLine 403: Line 400: many 400")
    assert most.text.startswith("Found 300 of 400 matches\n")


def test_paths_follow_the_working_directory(harness, daemon):
    before = served(daemon)
    moved = Call("working_directory", {"cd": "src"})
    texts = harness.run(moved, grep("two"), grep("two", path=f"{daemon.root}/src")).texts
    assert texts[1:] == ["Found 1 match\n\nb.py\nLine 2: needle two"] * 2
    assert served(daemon) - before == 2


def test_a_subagent_is_served(harness, daemon):
    before, child = served(daemon), harness.script(NEEDLE)
    harness.run(Call("subagent", {"description": "search", "prompt": child.prompt}))
    assert wait_until(lambda: child.texts) == [FOUND]
    assert served(daemon) - before == 1


def test_a_denied_agent_gets_no_grep_until_it_is_allowed(harness, daemon):
    harness.run(control("denyNextAgent"))
    before = served(daemon)
    script = harness.run(NEEDLE, control("allow"), NEEDLE, control("deny"), NEEDLE)
    assert ["grep" in script.tools(step) for step in (0, 2, 4)] == [False, True, False]
    assert is_ours(script.tools(4)["glob"])
    assert script.texts[::2] == ['Error: unknown tool "grep"', FOUND, 'Error: unknown tool "grep"']
    assert served(daemon) - before == 1


def test_a_value_that_a_policy_replaces_loses_its_text_and_card(harness):
    result = harness.run(control("redactNextResult"), NEEDLE).results[1]
    assert result.text == "Found 1 match\n\nsrc/b.py\nLine 2: redacted"
    assert "needle" not in repr(result.meta)


def test_programs_get_whole_values_and_their_types(daemon, tmp_path):
    if sys.platform == "linux" and not shutil.which("bwrap"):
        unavailable("bwrap")
    code = """
        const all = await tools.grep({pattern: "many"});
        const few = await tools.grep({pattern: "many", max_results: 2});
        const huge = await tools.grep({pattern: "^", path: "build"}).catch((error) => error.message);
        const files = await tools.glob({pattern: "b.py"});
        const wide = await tools.grep({pattern: "wide", path: "build/wide"});
        const {matches} = all;
        if (wide.matches.length != 100 || wide.matches[99].line.length != 905) throw new Error("cut");
        return JSON.stringify([Object.keys(all), matches.length, matches[399], few.total, files, huge]);
    """
    before = served(daemon)
    with Harness(daemon.root, tmp_path, [plugin(), {"id": "tools", "config": {"mode": "ptc"}}]) as harness:
        script = harness.run(Call("run_code", {"code": code, "description": "search"}))
    last = {"path": "many.txt", "lineNumber": 400, "line": "many 400"}
    *values, refusal = json.loads(script.texts[0])
    assert "over 100000 entries" in refusal
    assert values == [["matches"], 400, last, 400, {"root": ".", "paths": ["src/b.py"]}]
    assert "case_insensitive?: boolean" in json.dumps(script.requests[0])
    assert "path?: string | string[]" in json.dumps(script.requests[0])
    assert served(daemon) - before == 5


def test_the_first_search_starts_a_daemon_that_goes_with_the_harness(root, tmp_path, daemons):
    daemons.adopt(root)
    patch = [plugin(daemonReadyTimeoutMs=120000, daemonIdleTimeoutMs=90000, daemonArgs=["--exclude", "x"])]
    with Harness(root, tmp_path, patch) as harness:
        first, second = harness.run(NEEDLE, NEEDLE).texts
        status = status_of(root)
        notice = (
            rf"\(tgrepd started a daemon for this workspace, pid {status['pid']}\. This search (scanned|used)"
        )
        assert re.match(f"{FOUND}\n\n{notice}", first)
        assert second == FOUND
        assert (status["idle_timeout"], status["exclude"]) == (90, ["x"])
        if sys.platform == "linux":
            assert b"scripted-model-key" not in Path(f"/proc/{status['pid']}/environ").read_bytes()
        run(TGREPD, "stop", root, check=True)
        assert harness.run(NEEDLE).texts == [FOUND]
        assert status_of(root)["pid"] != status["pid"]
    wait_until(lambda: not status_of(root), "the daemon to stop", 30)


def test_a_failed_start_names_its_reason_once_and_the_search_answers(root, tmp_path):
    with Harness(root, tmp_path, [plugin(daemonArgs=["--bogus"], daemonReadyTimeoutMs=120000)]) as harness:
        first, second = harness.run(NEEDLE, grep("NEEDLE")).texts
    assert re.fullmatch(
        rf"{FOUND}\n\n\(tgrepd's daemon did not start: .*--bogus.*scanned the files\.\)", first
    )
    assert second.startswith("No matches found")
    assert "daemon" not in second


def test_without_python_the_stock_tool_answers_what_it_can(root, tmp_path):
    with Harness(root, tmp_path, [plugin(command=[str(tmp_path / "gone")])]) as harness:
        plain, extended = harness.run(NEEDLE, grep("x", case_insensitive=True)).results
    assert re.fullmatch(
        rf"{FOUND}\n\n\(tgrepd could not answer: .*ENOENT.*stock tool answered instead\.\)", plain.text
    )
    assert (extended.is_error, extended.error["code"]) == (True, "SEARCH_FAILED")


def test_settings_a_timeout_and_unloading(root, tmp_path, daemons):
    (root / "slow").write_text("a" * 60 + "!\n")
    daemon = daemons.start(root)
    settings = {"maxLines": 2, "maxSpillLines": 3, "deny": ["*.log"]}
    settings |= {
        "extraArgs": ["--hidden", "-g!.git", "-P"],
        "maxFileSize": "3900",
        "confineToWorkspace": True,
    }
    stock = {"id": "tool-fs-search", "config": {"sampleOverCapGlobResults": False, "timeoutMs": 3000}}
    with Harness(root, tmp_path, [plugin(**settings), stock, CONTROL]) as harness:
        calls = [grep("needle"), grep("many"), grep("x", path="debug.log"), grep("x", path="..")]
        hidden, cut, denied, outside, late = harness.run(*calls, grep(r"^(a|aa)+\1(?=c)")).results
        assert sorted(file["path"] for file in hidden.meta["files"]) == [".dot.py", "src/b.py"]
        assert cut.text.startswith("Found 2 of 400 matches\n")
        assert "(Only the first 3 of 400 matches are stored at: " in cut.text
        assert "deny rule" in denied.text
        assert "outside the workspace" in outside.text
        assert late.error["code"] in ("TOOL_TIMEOUT", "SEARCH_ABORTED")
        wait_until(lambda: served(daemon) == 5, "the search to stop")
        script = harness.run(control("unload"), NEEDLE)
        assert [is_ours(script.tools(step)["grep"]) for step in (0, 1)] == [True, False]
        assert not is_ours(harness.run().tools()["grep"])
        assert (script.texts[1], served(daemon)) == (FOUND, 5)
        wait_until(lambda: daemon.call("status")["connections"] == 1, "the socket to close")
    assert daemon.call("status")["pid"] == daemon.pid


def test_files_on_another_machine_are_left_to_the_stock_tools(root, tmp_path):
    with Harness(root, tmp_path, [plugin(autoStartDaemon=False), CONTROL]) as harness:
        script = harness.run(control("goRemote"), NEEDLE)
    assert [is_ours(script.tools(step)["grep"]) for step in (0, 1)] == [True, False]


def test_a_subdirectory_shares_its_checkouts_daemon_until_that_freezes(root, tmp_path, daemons):
    daemon = daemons.start(root)
    with Harness(
        root / "src", tmp_path, [plugin(daemonReadyTimeoutMs=120000, confineToWorkspace=True)]
    ) as harness:
        found, outside = harness.run(grep("needle"), grep("needle", path="..")).texts
        assert (found, served(daemon), status_of(root / "src")) == (FOUND.replace("src/", ""), 2, None)
        assert "outside the workspace" in outside
        os.kill(daemon.pid, signal.SIGSTOP)
        assert harness.run(grep("needle")).texts == [found]


def test_a_fault_of_the_daemons_costs_a_scan(root, tmp_path):
    """A stand-in for `tgrepd start` leads the plugin to a socket that answers only with that error."""

    class Faulty(socketserver.StreamRequestHandler):
        def handle(self):
            for line in self.rfile:
                asked.append(request := json.loads(line))
                self.wfile.write(failure(request["id"], InternalError("internal error")) + b"\n")

    asked, record = [], json.dumps({"socket": str(tmp_path / "s"), "pid": 0})
    command = ["sh", "-c", f'[ "$1" = start ] && echo "$0" || exec {shlex.join(TGREPD)} "$@"', record]
    with socketserver.ThreadingUnixStreamServer(str(tmp_path / "s"), Faulty) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with Harness(root, tmp_path, [plugin(command=command)]) as harness:
            assert (harness.run(NEEDLE).texts, len(asked)) == ([FOUND], 1)
        server.shutdown()


def test_a_daemon_can_be_left_running(root, tmp_path, daemons):
    settings = plugin(stopDaemonOnExit=False, daemonReadyTimeoutMs=120000, extraArgs=None)
    with Harness(daemons.adopt(root), tmp_path, [settings]) as harness:
        [text] = harness.run(NEEDLE).texts
    assert f"pid {status_of(root)['pid']}." in text


@pytest.mark.parametrize("setting", ["enabled", "preferServer", "autoStartDaemon"])
def test_a_setting_that_is_off_starts_no_daemon(root, tmp_path, setting):
    with Harness(root, tmp_path, [plugin(**{setting: False})]) as harness:
        script = harness.run(NEEDLE)
    assert script.texts == [FOUND]
    assert is_ours(script.tools()["grep"]) == (setting != "enabled")
    assert not log_of(root).exists()


@pytest.mark.parametrize("flags", [(), ("--profile", "sdk", "--tool-search")])
def test_an_installed_plugin_survives_the_users_own_config(root, tmp_path, flags):
    # The interpreter must not be misled by a package in the workspace.
    (root / "tgrepd.py").write_text("raise SystemExit('the workspace was imported')\n")
    run(TGREPD, "dsh", "install", *flags, env=environment(tmp_path), check=True)
    with Harness(
        root, tmp_path, [{"id": "tgrepd", "config": {"preferServer": False, "maxLines": 7}}]
    ) as harness:
        script = harness.run(grep("many"))
    assert script.texts[0].startswith("Found 7 of 400 matches\n")
    assert ("tool_search" in script.tools()) == bool(flags)


def test_it_works_as_a_bundle(daemon, tmp_path):
    if not shutil.which("pnpm"):
        unavailable("pnpm")
    harness = Harness(daemon.root, tmp_path)
    folder = run(TGREPD, "dsh", "path", text=True).stdout.strip()
    add = [Path(sys.executable).with_name("dsh"), "plugin", "--profile", "sdk", "add", f"file:{folder}"]
    offline = {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
    subprocess.run(add, env=os.environ | environment(tmp_path) | offline, check=True, timeout=120)
    before = served(daemon)
    with harness:
        assert harness.run(NEEDLE).texts == [FOUND]
    assert served(daemon) - before == 1
