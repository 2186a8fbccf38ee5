"""A daemon's status in words, for a person."""

import os
from typing import Any

from tgrepd.library.spawn import last_failure, runtime_problem
from tgrepd.library.start_rules import why_not_to_start
from tgrepd_protocol.discovery import find_workspace
from tgrepd_protocol.settings import load_settings

State = dict[str, Any]
_PROBLEMS = {
    "index_error": "{}",
    "save_error": "the index could not be saved: {}",
    "state_problem": "the index is kept in memory only: {}",
}


def size(count: float) -> str:
    for unit in ("bytes", "KiB", "MiB"):
        if count < 1024:
            return f"{count:.0f} {unit}"
        count /= 1024
    return f"{count:.1f} GiB"


def duration(seconds: float) -> str:
    for unit, next_unit in (("s", 60), ("min", 60), ("h", 24)):
        if seconds < 2 * next_unit:
            return f"{seconds:.0f} {unit}"
        seconds /= next_unit
    return f"{seconds:.0f} days"


def printable(path: str) -> str:
    """A path on one line, with nothing that a terminal would obey."""
    return "".join(each if each.isprintable() or each >= "\ud800" else ascii(each)[1:-1] for each in path)


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _files(state: State) -> str:
    if state["indexing"]:
        return f"{state['index_progress']:,} of {state['index_total']:,} indexed so far; the rest are scanned"
    read_each_time = f"; {count:,} could not be indexed" if (count := state["unindexed_files"]) else ""
    return f"{state['num_files']:,}, with an index of {size(state['index_bytes'])}{read_each_time}"


def running(state: State) -> str:
    started_by = "a client" if state["automatic"] else "hand"
    exits = f"exits after {duration(state['idle_timeout'])}" if state["idle_timeout"] else "never exits"
    rows = [
        ["workspace", printable(state["root"])],
        ["daemon", f"pid {state['pid']}, version {state['version']}, started by {started_by}"],
        ["files", _files(state)],
        ["changes", "; ".join(filter(None, (state["watch_mode"], state.get("watch_reason"))))],
        ["memory", f"{size(state['memory_bytes'])} of at most {size(state['max_memory_bytes'])}"],
        ["time", f"up {duration(state['uptime_seconds'])}, idle {duration(state['idle_seconds'])}; {exits}"],
        ["log", printable(state["log_file"])],
    ]
    rows += [["problem", text.format(state[key])] for key, text in _PROBLEMS.items() if state.get(key)]
    if state["state_directory"] != (old := f"{state['root']}/.tgrepd") and os.path.isfile(f"{old}/seal"):
        rows.append(["note", f"an earlier version left {printable(old)}, which you can delete"])
    return table(rows)


def listing(states: list[State]) -> str:
    rows = [["PID", "FILES", "MEMORY", "IDLE", "MODE", "ROOT"]]
    for state in states:
        figures = ["-", "-", "-", "frozen"]
        if state["running"]:
            figures = [f"{state['num_files']:,}", size(state["memory_bytes"])]
            figures += [duration(state["idle_seconds"]), state["watch_mode"]]
        rows.append([str(state["pid"]), *figures, printable(state["root"])])
    return table(rows)


def obstacle(root: str) -> str | None:
    """Why a search would get no daemon, if something stands in the way."""
    return why_not_to_start(root) or runtime_problem() or last_failure(root)


def what_starts_one(root: str) -> str:
    if find_workspace(root) is None:
        return "this is no git, jj or hg checkout; `tgrepd index` starts one all the same"
    if not load_settings().autostart:
        return "the autostart setting is off; `tgrepd index` starts one"
    return "the next search starts one"
