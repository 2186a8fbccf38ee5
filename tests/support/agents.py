"""How to run each real agent for one turn against a scripted model, with its telemetry and updates off."""

import json
from collections.abc import Callable
from typing import NamedTuple

from support.scripted_model import PROMPT


class Agent(NamedTuple):
    prefix: str  # of our tools' names
    settings_file: str
    settings: str  # the user's own, from before `tgrepd install`
    launch: Callable  # from the model's URL to a command and its variables


def _claude(url):
    return ["claude", "--print", PROMPT], {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "scripted",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        # As with Anthropic's own endpoint, where MCP tools are by default hidden behind a search.
        "ENABLE_TOOL_SEARCH": "true",
    }


def _codex(url):
    provider = f'model_providers.scripted={{name="scripted", base_url="{url}/v1", wire_api="responses"}}'
    return ["codex", "exec", "-c", "model_provider=scripted", "-c", provider, PROMPT], {}


def _gemini(url):
    return ["gemini", "--model", "gemini-2.5-pro", "--approval-mode", "yolo", "--prompt", PROMPT], {
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": "scripted",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }


def _opencode(url):
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1"}, "models": {"m": {}}}
    return ["opencode", "run", PROMPT], {
        "OPENCODE_CONFIG_CONTENT": json.dumps({"model": "scripted/m", "provider": {"scripted": provider}}),
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    }


AGENTS = {
    "claude": Agent(
        "mcp__tgrepd__",
        ".claude/settings.json",
        '{\n  "env": {\n    "DISABLE_AUTOUPDATER": "1"\n  }\n}\n',
        _claude,
    ),
    "codex": Agent(
        "mcp__tgrepd.",
        ".codex/config.toml",
        'sandbox_mode = "read-only" # mine\n\n[analytics]\nenabled = false\n',
        _codex,
    ),
    "gemini": Agent(
        "mcp_tgrepd_",
        ".gemini/settings.json",
        '{\n  // mine\n  "security": {"auth": {"selectedType": "gemini-api-key"}},\n'
        '  "privacy": {"usageStatisticsEnabled": false}\n}\n',
        _gemini,
    ),
    "opencode": Agent(
        "tgrepd_",
        ".config/opencode/opencode.jsonc",
        '{\n  "$schema": "https://opencode.ai/config.json",\n  "autoupdate": false, // mine\n}\n',
        _opencode,
    ),
}
