"""Where the checks keep what they download, and how they run programs."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).parents[2]
TOOLS = Path(os.environ.get("TGREPD_TOOLS") or CHECKOUT / ".tools").absolute()
# The folders that hold our packages.
SOURCES = ("platform", "protocol", "engine", "daemon", "client", "toolsearch")
UV = (sys.executable, "-m", "uv", "--quiet")
OLDEST_MACOS = "13.0"


def output(*command: str | Path, env: dict[str, str] | None = None, **options: Any) -> str:
    """Run a program, with `env` added to ours. Raises CalledProcessError if it fails."""
    env = os.environ | (env or {})
    text: str = subprocess.check_output(command, env=env, text=True, **{"cwd": CHECKOUT, **options})
    return text
