"""The `glob` tool: files by name, hidden and ignored ones too, oldest first."""

from collections import Counter

from tgrepd_engine.agent import present
from tgrepd_engine.agent.target import Target
from tgrepd_engine.files.globs import parse_rule
from tgrepd_engine.output import pages
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import InvalidInput, InvalidPattern
from tgrepd_protocol.search import Scope
from tgrepd_protocol.tools import Caveats, GlobArguments, GlobValue, Spill, ToolParams, ToolResult

VERSION_CONTROL = "{.git,.svn,.hg,.bzr,.jj,.sl}"
NOT_VERSION_CONTROL = (f"!**/{VERSION_CONTROL}", f"!**/{VERSION_CONTROL}/**")


def checked(pattern: str) -> str:
    """A model's bad glob is reported as its bad regex is."""
    try:
        parse_rule(pattern)
    except InvalidInput as error:
        raise InvalidPattern(str(error)) from None
    return pattern


def glob(arguments: GlobArguments, call: ToolParams, source: Snapshot, job: Job) -> ToolResult:
    budget = call.budget
    target = Target(arguments.path or "", call, source)
    scope = Scope(
        glob=(checked(arguments.pattern), *NOT_VERSION_CONTROL), hidden=True, no_ignore=True, sort="modified"
    )
    result = pages.files(target.scope(scope), source, job)
    paths = list(map(target.show, result.files))
    shown, total = paths[: budget.paths], len(paths)
    caveats, spill = Caveats(notes=target.notes(result.errors, result.may_lag)), None
    if len(shown) < total:
        caveats.total = total
        caveats.notes.append(f"Showing {len(shown)} of {total} paths. Narrow pattern or path to see others.")
        caveats.notes += present.places(Counter(paths[budget.paths :]))
        if budget.spill > len(shown):
            label = present.spill_label(budget.spill, total, "path", "Full sorted result")
            spill = Spill(label, "\n".join(paths[: budget.spill]))
    meta = present.paths_card(shown, total, budget.meta_bytes)
    text = "\n".join(shown) or "No files found"
    return present.answer([text], GlobValue(target.name, shown), meta, caveats, spill, result.source)
