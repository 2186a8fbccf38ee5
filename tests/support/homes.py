"""Home directories for `tgrepd install` to write in."""

import os

AGENT_VARIABLES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "DSH_HOME")


def contents(directory):
    """Each entry's mode, and a file's bytes or a link's target."""

    def content(path):
        return os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None

    return {
        str(path.relative_to(directory)): (path.lstat().st_mode, content(path))
        for path in directory.rglob("*")
    }
