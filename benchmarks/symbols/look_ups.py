"""Do the definition look-ups of public agent transcripts get the whole body?"""

import os
import re
from collections import Counter
from pathlib import Path

from benchmarks import transcripts
from benchmarks.matrix.processes import serving
from benchmarks.symbols import oracle, servers
from benchmarks.symbols.oracle import Tag
from benchmarks.transcripts import Call
from tgrepd.tools import Toolbox

# An alternative of a pattern, in the transcripts' one language.
_LOOK_UP = re.compile(r"(?:^|\|)(\^?(?:func|type)\b[^|]*)")


def report(root: Path, repository: Path, show_misses: bool) -> str:
    tags = oracle.definitions(root, "go")
    tally: Counter[str] = Counter()
    with serving(root), Toolbox(root) as tools:
        for call in transcripts.rerooted(transcripts.calls(repository), root):
            if call.tool != "grep" or not _LOOK_UP.search(call.arguments.get("pattern", "")):
                continue
            tally["look-ups"] += 1
            if not (wanted := _wanted(call, tags, root, tools)):
                continue
            tally["whose name still exists"] += 1
            if call.arguments.get("output_mode", "content") != "content":
                continue
            tally["that ask for lines"] += 1
            for order in ("relevance", "path"):
                text = tools.call("grep", call.arguments | {"order": order}, call.cwd).text
                shown = {(_located(path, call), line) for path, line, _ in servers.shown_lines(text)}
                lines = {(root / tag.path, line) for tag in wanted for line in range(tag.line, tag.end + 1)}
                tally[f"with every body whole, in {order} order"] += lines <= shown
                if show_misses and order == "relevance" and not lines <= shown:
                    print(f"  {call.arguments}: {len(wanted)} definitions, {len(lines)} lines")
    return "\n".join(f"{count:6}  {what}" for what, count in tally.items())


def _wanted(call: Call, tags: dict[str, list[Tag]], root: Path, tools: Toolbox) -> set[Tag]:
    """The definitions in the call's scope whose whole name it spells, and whose first line it matches."""
    listing = {"output_mode": "files", "order": "path", "head_limit": None, "offset": None}
    in_scope = (tools.call("grep", call.arguments | listing, call.cwd).value or {}).get("files", [])
    files = {_located(path, call) for path in in_scope}
    return {
        tag
        for alternative in _LOOK_UP.findall(call.arguments["pattern"])
        for name in re.findall(r"\w+", re.sub(r"\\.", " ", alternative))
        for tag in tags.get(name, ())
        if tag.is_function_or_type and root / tag.path in files and _matches(alternative, root, tag)
    }


def _located(path: str, call: Call) -> Path:
    return Path(os.path.normpath(os.path.join(call.cwd, path)))


def _matches(pattern: str, root: Path, tag: Tag) -> bool:
    try:
        return bool(re.search(pattern, (root / tag.path).read_text().split("\n")[tag.line - 1]))
    except re.error:
        # It was cut out of a group, or is not in Python's dialect.
        return False
