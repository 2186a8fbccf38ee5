import json
import subprocess
import sys

import pytest

from support.daemons import RpcError, run
from tgrepd_protocol.errors import InvalidInput

TOOLS = [{"name": "send_invoice", "description": "Ask for money."}]
# The `tgrepd` command, as if the extra were not installed.
WITHOUT_EXTRA = [
    sys.executable,
    "-c",
    "import runpy, sys; sys.modules.update(bm25s=None, Stemmer=None, httpx2=None);"
    "runpy.run_module('tgrepd', run_name='__main__')",
]


def test_the_daemon_answers_from_each_requests_own_catalogue(daemons, tmp_path):
    daemon = daemons.start(tmp_path, indexed=False)
    assert daemon.call("tool_search", query="money", tools=TOOLS) == {
        "ranking": "bm25",
        "matches": [{"name": "send_invoice", "summary": "Ask for money."}],
        "total": 1,
        "inventory": [],
        "degraded": False,
        "reason": None,
    }
    reworded = [{"name": "send_invoice", "description": "Ask for payment."}]
    assert daemon.call("tool_search", query="money", tools=reworded)["matches"] == []
    with pytest.raises(RpcError, match="limit") as refusal:
        daemon.call("tool_search", query="money", limit=6, tools=TOOLS)
    assert refusal.value.code == InvalidInput.code


def test_without_the_extra_code_search_works_and_tool_search_says_why(tmp_path):
    def call(method, **params):
        return run(WITHOUT_EXTRA, "call", method, tmp_path, "--in-process", input=json.dumps(params).encode())

    (tmp_path / "a.txt").write_text("needle\n")
    assert json.loads(call("search", pattern="needle").stdout)["total"] == 1
    refused = call("tool_search", query="money", tools=TOOLS)
    assert refused.returncode == 2
    assert refused.stderr.decode().rstrip().endswith("install tgrepd with its `tool-search` extra")


def test_code_search_does_not_import_tool_search():
    entries = "tgrepd.cli, tgrepd.library.client, tgrepd.library.fallback, tgrepd_daemon.lifecycle.server"
    code = f"import sys, {entries}; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "tgrepd_daemon.rpc.methods" in modules
    assert modules.isdisjoint({"tgrepd_toolsearch", "bm25s", "Stemmer", "httpx2"})
