"""Replays the `Grep` and `Glob` calls of public agent transcripts, changing nothing in them but the root.

    git clone https://github.com/entireio/cli && python -m benchmarks.transcripts cli

The transcripts are that project's own, on its branch `entire/checkpoints/v1`. Nothing here is timed.
"""

import argparse
import json
import os
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.matrix.processes import scratch_cache, serving
from tgrepd.tools import Budget, Toolbox, ToolResult

BRANCH = "entire/checkpoints/v1"
TOOLS = {"Grep": "grep", "Glob": "glob"}
LEAST_ACCEPTED = 0.99
# The project's code is all beneath this, so a recorded directory is a checkout or lies in this part of one.
CODE = "/cmd/entire"


class Call(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    cwd: str


def calls(repository: Path) -> list[Call]:
    """Each call once, though a checkpoint repeats its session's earlier ones."""
    found: dict[str, Call] = {}
    for transcript in _transcripts(repository):
        for line in transcript.split(b"\n"):
            if b'"name":"Grep"' in line or b'"name":"Glob"' in line:
                try:
                    entry = json.loads(line)
                except ValueError:
                    continue
                for use in _tool_uses(entry):
                    found[use["id"]] = Call(TOOLS[use["name"]], use["input"], entry["cwd"])
    return [found[key] for key in sorted(found)]


def _transcripts(repository: Path) -> Iterator[bytes]:
    def git(*arguments: str) -> bytes:
        return subprocess.check_output(["git", "-C", repository, *arguments], stderr=subprocess.DEVNULL)

    branches = git("for-each-ref", "--format=%(refname)", f"refs/heads/{BRANCH}", f"refs/remotes/*/{BRANCH}")
    if not branches:
        raise SystemExit(f"{repository} has no branch {BRANCH}")
    entries = git("ls-tree", "-r", branches.split()[0].decode()).decode().splitlines()
    blobs = sorted({entry.split()[2] for entry in entries if entry.endswith("/full.jsonl")})
    missing = 0
    for blob in blobs:
        try:
            yield git("cat-file", "blob", blob)
        except subprocess.CalledProcessError:
            missing += 1
    print(f"Read {len(blobs) - missing} of {len(blobs)} transcripts; a partial clone lacks any others.")


def _tool_uses(node: Any) -> Iterator[dict[str, Any]]:
    """A subagent's calls are nested in its parent's entries."""
    if isinstance(node, dict) and node.get("type") == "tool_use" and node.get("name") in TOOLS:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _tool_uses(child)


def rerooted(recorded: list[Call], root: Path) -> list[Call]:
    """With `root` in place of whichever checkout a path was in."""
    checkouts = sorted({call.cwd.partition(CODE)[0] for call in recorded}, key=len, reverse=True)

    def moved(value: Any) -> Any:
        for checkout in checkouts if isinstance(value, str) else ():
            if f"{value}/".startswith(f"{checkout}/"):
                return f"{root}{value.removeprefix(checkout)}"
        return value

    return [
        Call(tool, {name: moved(value) for name, value in arguments.items()}, moved(cwd))
        for tool, arguments, cwd in recorded
    ]


def ripgrep_finds(call: Call, *flags: str) -> bool:
    """Whether ripgrep has anything for the same call."""
    given = call.arguments
    if call.tool == "glob":
        command = ["--files", "--hidden", "--no-ignore", "--glob", given["pattern"]]
    else:
        command = [*flags, "--regexp", given["pattern"]]
        command += ["--ignore-case"] * bool(given.get("-i"))
        command += ["--multiline", "--multiline-dotall"] * bool(given.get("multiline"))
        command += [f"--{name}={given[name]}" for name in ("glob", "type") if given.get(name)]
    path = given.get("path") or given.get("file_path") or "."
    command = ["rg", "--no-config", "--quiet", *command, "--glob=!.git", "--", path]
    return (
        subprocess.run(command, cwd=call.cwd, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0
    )


def judge(call: Call, result: ToolResult) -> str:
    """A verdict that starts with FAULT fails the replay."""
    if len(result.text.encode()) > Budget().text_bytes:
        return "FAULT: over the budget"
    if result.outcome not in ("ok", "not-found"):
        return "refused"
    if result.meta and result.meta["total"]:
        was_reread = any(note.startswith("The pattern") for note in result.caveats.notes)
        return "found, by another reading of the pattern" if was_reread else "found"
    if ripgrep_finds(call):
        return "FAULT: empty where ripgrep finds something"
    if result.outcome == "not-found":
        return "the path is not in this checkout"
    if call.tool == "grep" and ripgrep_finds(call, "--hidden"):
        is_noted = "hidden: true" in result.text
        return "only in hidden files, and says so" if is_noted else "FAULT: silent about hidden files"
    return "empty, with a hint" if result.caveats.notes else "empty"


def _leaves_the_checkout(call: Call, root: Path) -> bool:
    """Whether it names a place outside the checkout that this machine has too, such as /tmp."""
    path = call.arguments.get("path") or (call.arguments["pattern"] if call.tool == "glob" else "")
    location = os.path.realpath(os.path.join(call.cwd, os.path.expanduser(path.partition("*")[0])))
    return os.path.exists(location) and not Path(location).is_relative_to(root)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.transcripts", description=__doc__)
    parser.add_argument("tree", type=Path, help="a checkout of the project, which is searched")
    parser.add_argument("--repository", type=Path, help="where the transcripts' branch is; default: the tree")
    parser.add_argument("--show", metavar="WORD", default="refused", help="print calls with such a verdict")
    options = parser.parse_args()
    root = options.tree.resolve()
    verdicts: Counter[str] = Counter()
    recorded = rerooted(calls(options.repository or root), root)
    with scratch_cache(), serving(root), Toolbox(root, confined=False) as tools:
        for call in recorded:
            if not os.path.isdir(call.cwd) or _leaves_the_checkout(call, root):
                verdicts["not sent: its directory is gone, or is one of this machine's own"] += 1
                continue
            result = tools.call(*call)
            verdicts[verdict := judge(call, result)] += 1
            if options.show in verdict or "FAULT" in verdict:
                print(f"{verdict}: {call.tool} {json.dumps(call.arguments)}\n  {result.text[-300:]!r}")
    for verdict, count in verdicts.most_common():
        print(f"{count:6}  {verdict}")
    sent = sum(count for verdict, count in verdicts.items() if not verdict.startswith("not sent"))
    accepted = 1 - verdicts["refused"] / sent
    print(f"{len(recorded)} calls, {sent} sent, {accepted:.2%} of those accepted")
    return int(accepted < LEAST_ACCEPTED or any("FAULT" in verdict for verdict in verdicts))


if __name__ == "__main__":
    raise SystemExit(main())
